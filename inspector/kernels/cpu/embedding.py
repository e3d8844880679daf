"""EmbedLayerNormalization."""

import numpy as np

from inspector.graph.types import Array
from inspector.kernels.attending import check_shape
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.cpu.normalization import layer_normalization
from inspector.kernels.embeddings import lookups
from inspector.operators.operator import MICROSOFT


@kernel("EmbedLayerNormalization", since=1, domain=MICROSOFT)
def embed_layer_normalization(
    input_ids: Array,
    segment_ids: Array | None,
    word_embedding: Array,
    position_embedding: Array,
    segment_embedding: Array | None,
    gamma: Array,
    beta: Array,
    mask: Array | None = None,
    position_ids: Array | None = None,
    *,
    epsilon: float = 1e-12,
    mask_index_type: int = 1,
) -> tuple[Array, Array, Array]:
    same_type(word_embedding, position_embedding, gamma, beta)
    if position_ids is None:
        position_ids = np.arange(input_ids.shape[-1])[None]
    found = lookups((word_embedding, input_ids), (position_embedding, position_ids), (segment_embedding, segment_ids))
    check_shape("gamma", gamma, word_embedding.shape[1])
    check_shape("beta", beta, word_embedding.shape[1])
    check_shape("mask", mask, *input_ids.shape)
    words, *others = (widened(table[ids]) for table, ids in found)
    total = sum(others, words)
    y, *_ = layer_normalization(total, gamma, beta, epsilon=epsilon)
    lengths = np.zeros(len(input_ids)) if mask is None else (mask == 1).sum(axis=1)
    return y.astype(gamma.dtype, copy=False), lengths.astype(np.int32), total.astype(gamma.dtype, copy=False)
