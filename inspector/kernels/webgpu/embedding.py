"""EmbedLayerNormalization."""

import numpy as np

from inspector.graph.types import FLOAT
from inspector.kernels.attending import check_shape
from inspector.kernels.embeddings import lookups
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.elementwise import binary
from inspector.kernels.webgpu.indexing import take
from inspector.kernels.webgpu.launch import formula, kernel, launch, same_type
from inspector.kernels.webgpu.normalization import layer_normalization
from inspector.kernels.webgpu.reduction import fold
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.operators.operator import MICROSOFT


@kernel("EmbedLayerNormalization", since=1, domain=MICROSOFT)
def embed_layer_normalization(
    input_ids: DeviceTensor,
    segment_ids: DeviceTensor | None,
    word_embedding: DeviceTensor,
    position_embedding: DeviceTensor,
    segment_embedding: DeviceTensor | None,
    gamma: DeviceTensor,
    beta: DeviceTensor,
    mask: DeviceTensor | None = None,
    position_ids: DeviceTensor | None = None,
    *,
    epsilon: float = 1e-12,
    mask_index_type: int = 1,
) -> tuple[DeviceTensor, ...]:
    same_type(word_embedding, position_embedding, gamma, beta)
    position_ids = position_ids or DeviceTensor.of(np.arange(input_ids.shape[-1])[None])
    found = lookups((word_embedding, input_ids), (position_embedding, position_ids), (segment_embedding, segment_ids))
    check_shape("gamma", gamma, word_embedding.shape[1])
    check_shape("beta", beta, word_embedding.shape[1])
    check_shape("mask", mask, *input_ids.shape)
    total, *others = (take(table, ids, 0) for table, ids in found)
    for rows in others:
        total = binary("add", total, rows, FLOAT)
    y, *_ = layer_normalization(total, gamma, beta, epsilon=epsilon)
    return converted(y, gamma.element), _mask_index(input_ids, mask), converted(total, gamma.element)


def _mask_index(input_ids: DeviceTensor, mask: DeviceTensor | None) -> DeviceTensor:
    if mask is None:
        return launch([], "ZERO", input_ids.element, input_ids.shape[:1], {})
    is_word = formula("truth({mask}.x == 1u)", mask.element, {"mask": mask})
    return fold("add", is_word, (1,), mask.element).reshape(mask.shape[:1])
