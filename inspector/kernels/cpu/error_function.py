"""The error function, which numpy lacks."""

import math
from functools import cache

import numpy as np

from inspector.graph.types import Array

_STEPS_PER_UNIT, _REACH = 256, 4  # erf(4) is 1 in float
_PIECE = 1 << 14  # its temporaries then stay in the cache


def erf(x: Array) -> Array:
    if x.dtype != np.float32:
        return np.vectorize(math.erf, otypes=[np.float64])(x)
    flat, y = x.reshape(-1), np.empty(x.size, np.float32)
    for start in range(0, x.size, _PIECE):
        y[start : start + _PIECE] = _tabled_erf(flat[start : start + _PIECE])
    return y.reshape(x.shape)


def _tabled_erf(x: Array) -> Array:
    """A cubic around the nearest tabled point."""
    reach = np.minimum(np.abs(x), np.float32(_REACH))
    nearest = np.rint(reach * _STEPS_PER_UNIT)
    point = nearest / _STEPS_PER_UNIT
    h, row = reach - point, nearest.astype(np.intp)
    value, slope = (column.take(row, mode="clip") for column in _erf_table())
    return np.copysign(value + slope * h * (1 - h * (point - h * (2 * point * point - 1) / 3)), x)


@cache
def _erf_table() -> tuple[Array, Array]:
    points = np.arange(_REACH * _STEPS_PER_UNIT + 1) / _STEPS_PER_UNIT
    values, slopes = np.array([math.erf(point) for point in points]), 2 / math.sqrt(math.pi) * np.exp(-(points**2))
    return values.astype(np.float32), slopes.astype(np.float32)
