"""Rotary position embeddings."""

import numpy as np

from inspector.graph.types import Array
from inspector.kernels.cpu.common import widened
from inspector.kernels.rotations import Rotation


def rotated(x: Array, cos: Array, sin: Array, rotation: Rotation) -> Array:
    """`x` has one head along its last axis. The result is not rounded to a narrow float yet."""
    pairs = rotation.pairs
    real, imaginary = slice(pairs), slice(pairs, 2 * pairs)
    if rotation.interleaved:
        real, imaginary = slice(0, 2 * pairs, 2), slice(1, 2 * pairs, 2)
    x, cos, sin = widened(x), *(widened(table[rotation.rows, np.arange(pairs)]) for table in (cos, sin))
    y = x.copy()
    y[..., real] = x[..., real] * cos - x[..., imaginary] * sin
    y[..., imaginary] = x[..., real] * sin + x[..., imaginary] * cos
    return y
