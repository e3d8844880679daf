"""The error function, which numpy lacks."""

import math
from functools import cache

import numpy as np

from inspector.graph.types import Array

_STEPS_PER_UNIT, _REACH = 4096, 4  # erf(4) is 1 in float
# Adding it rounds to the nearest tabled point, and leaves that point's number in the low bits.
_ROUNDER = np.float32(1.5 * 2**23 / _STEPS_PER_UNIT)
_FIRST_BITS = int((_ROUNDER - _REACH).view(np.int32))
_PIECE = 1 << 15  # its temporaries then stay in the cache


def erf(x: Array) -> Array:
    if x.dtype != np.float32:
        return np.vectorize(math.erf, otypes=[np.float64])(x)
    flat, y = x.reshape(-1), np.empty(x.size, np.float32)
    for start in range(0, x.size, _PIECE):
        _tabled_erf(flat[start : start + _PIECE], y[start : start + _PIECE])
    return y.reshape(x.shape)


def _tabled_erf(x: Array, y: Array) -> None:
    """The tangent at the nearest tabled point, which is within a quarter of a float's step of the curve."""
    values, slopes = _erf_table()
    x.clip(-_REACH, _REACH, y)
    nearest = y + _ROUNDER
    rows = (nearest.view(np.int32) - _FIRST_BITS).astype(np.intp)
    nearest -= _ROUNDER
    y -= nearest
    y *= slopes.take(rows, mode="clip")  # the row of a NaN is out of range
    y += values.take(rows, mode="clip")


@cache
def _erf_table() -> tuple[Array, Array]:
    """The value at 0 is -0.0, as adding that keeps the sign of a zero."""
    points = np.arange(_REACH * _STEPS_PER_UNIT + 1) / _STEPS_PER_UNIT
    values, slopes = np.array([*map(math.erf, points.tolist())]), 2 / math.sqrt(math.pi) * np.exp(-(points**2))
    return np.r_[-values[::-1], values[1:]].astype(np.float32), np.r_[slopes[::-1], slopes[1:]].astype(np.float32)
