"""Rotary position embeddings."""

from dataclasses import replace

from inspector.graph.types import ElementType
from inspector.kernels import rotations
from inspector.kernels.rotations import Rotation
from inspector.kernels.shapes import Integers
from inspector.kernels.webgpu.heads import Heads, broadcast_strides, index_table
from inspector.kernels.webgpu.launch import kernel, launch, same_type
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.operators.operator import MICROSOFT


def rotated(x: Heads, cos: DeviceTensor, sin: DeviceTensor, rotation: Rotation, output: ElementType) -> DeviceTensor:
    *row_strides, row_step = broadcast_strides(rotation.rows.shape)
    params = {
        "size": x.shape[3],
        "pairs": rotation.pairs,
        "interleaved": int(rotation.interleaved),
        "scale": float(rotation.scale),
        "row_step": row_step,
        "table_width": cos.shape[-1],
    }
    inputs = {"x": x.tensor, "cosines": cos, "sines": sin, "rows": index_table(rotation.rows)}
    return launch(["rotary"], "rotated(i)", output, x.shape, inputs, params=params, walk=x.walk(rows=[*row_strides, 0]))


@kernel("RotaryEmbedding", since=23)
def rotary_embedding(
    x: DeviceTensor,
    cos_cache: DeviceTensor,
    sin_cache: DeviceTensor,
    position_ids: DeviceTensor | None = None,
    *,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
) -> DeviceTensor:
    rotation = rotations.standard(
        x.shape, cos_cache, sin_cache, position_ids, interleaved, num_heads, rotary_embedding_dim
    )
    return _embedded(x, cos_cache, sin_cache, rotation)


@kernel("RotaryEmbedding", since=1, domain=MICROSOFT)
@kernel("MRotaryEmbedding", since=1, domain=MICROSOFT)
def contrib_rotary_embedding(
    x: DeviceTensor,
    position_ids: DeviceTensor,
    cos_cache: DeviceTensor,
    sin_cache: DeviceTensor,
    *,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    is_packed_batching: int = 0,
    scale: float = 1.0,
    mrope_section: Integers = None,
    mrope_layout: int = 0,
) -> DeviceTensor:
    if mrope_section is None:
        positions, scale = rotations.positions_from(x.shape, position_ids), 1.0  # no provider reads its scale
    else:
        positions = rotations.positions_by_section(x.shape, position_ids, mrope_section, mrope_layout)
    rotation = rotations.contrib(x.shape, positions, cos_cache, sin_cache, interleaved, num_heads, rotary_embedding_dim)
    return _embedded(x, cos_cache, sin_cache, replace(rotation, scale=scale))


def _embedded(x: DeviceTensor, cos: DeviceTensor, sin: DeviceTensor, rotation: Rotation) -> DeviceTensor:
    same_type(x, cos, sin)
    return rotated(Heads.of(x.reshape(rotation.shape)), cos, sin, rotation, x.element).reshape(x.shape)
