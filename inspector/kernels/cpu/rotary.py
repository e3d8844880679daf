"""Rotary position embeddings."""

import math
from dataclasses import replace

import numpy as np

from inspector.graph.types import Array
from inspector.kernels import rotations
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.rotations import Rotation
from inspector.kernels.shapes import Integers
from inspector.operators.operator import MICROSOFT


def rotated(x: Array, cos: Array, sin: Array, rotation: Rotation) -> Array:
    """`x` has one head along its last axis. The result is not rounded to a narrow float yet."""
    pairs = rotation.pairs
    real, imaginary = slice(pairs), slice(pairs, 2 * pairs)
    if rotation.interleaved:
        real, imaginary = slice(0, 2 * pairs, 2), slice(1, 2 * pairs, 2)
    x = widened(x)
    cos, sin = (widened(table[rotation.rows, np.arange(pairs)]) * rotation.scale for table in (cos, sin))
    y = x.copy()
    y[..., real] = x[..., real] * cos - x[..., imaginary] * sin
    y[..., imaginary] = x[..., real] * sin + x[..., imaginary] * cos
    return y


@kernel("RotaryEmbedding", since=23)
def rotary_embedding(
    x: Array,
    cos_cache: Array,
    sin_cache: Array,
    position_ids: Array | None = None,
    *,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
) -> Array:
    rotation = rotations.standard(
        x.shape, cos_cache, sin_cache, position_ids, interleaved, num_heads, rotary_embedding_dim
    )
    return _embedded(x, cos_cache, sin_cache, rotation)


@kernel("RotaryEmbedding", since=1, domain=MICROSOFT)
@kernel("MRotaryEmbedding", since=1, domain=MICROSOFT)
def contrib_rotary_embedding(
    x: Array,
    position_ids: Array,
    cos_cache: Array,
    sin_cache: Array,
    *,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    is_packed_batching: int = 0,
    scale: float = 1.0,
    mrope_section: Integers = None,
    mrope_layout: int = 0,
) -> Array:
    if mrope_section is None:
        positions, scale = rotations.positions_from(x.shape, position_ids), 1.0  # no provider reads its scale
    else:
        positions = rotations.positions_by_section(x.shape, position_ids, mrope_section, mrope_layout)
    rotation = rotations.contrib(x.shape, positions, cos_cache, sin_cache, interleaved, num_heads, rotary_embedding_dim)
    return _embedded(x, cos_cache, sin_cache, replace(rotation, scale=scale))


def _embedded(x: Array, cos: Array, sin: Array, rotation: Rotation) -> Array:
    same_type(x, cos, sin)
    cos, sin = (table.reshape(math.prod(table.shape[:-1]), table.shape[-1]) for table in (cos, sin))
    return rotated(x.reshape(rotation.shape), cos, sin, rotation).reshape(x.shape).astype(x.dtype, copy=False)
