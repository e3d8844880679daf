"""Values at which conversions and arithmetic tend to go wrong, the most readable first."""

import math
from functools import cache

import ml_dtypes
import numpy as np

from inspector.casts.semantics import convert, integer_range, precision
from inspector.graph.types import BOOL, FLOATING, Array, ElementType

_INTEGER_WIDTHS = (7, 8, 15, 16, 31, 32, 63, 64)
_PRECISIONS = (8, 11, 24, 53)


@cache
def edge_values(element: ElementType) -> Array:
    """For a type in `NUMERIC`."""
    if element == BOOL:
        values = np.array([True, False])
    elif element in FLOATING:
        values = convert(np.array(_floats(element)), element)
    else:
        low, high = integer_range(element)
        values = np.array([value for value in _integers() if low <= value <= high], element.dtype)
    _, first = np.unique(values.view(f"u{values.itemsize}"), return_index=True)
    values = values[np.sort(first)]
    values.flags.writeable = False
    return values


def _integers() -> list[int]:
    wrapping = [2**bits + step for bits in _INTEGER_WIDTHS for step in (0, -1, 1)]
    unrepresentable = [2**bits + 1 for bits in _PRECISIONS]
    # Just above a tie of the narrower float, by less than the wider one can hold.
    rounded_twice = [2**top + 2 ** (top - bits) + 1 for top in (14, 30, 62) for bits in _PRECISIONS if bits < top]
    return [2, -1, 0, 1, *_both_signs([300, *unrepresentable, *wrapping, 65519, 65520, 100000, *rounded_twice])]


def _floats(element: ElementType) -> list[float]:
    info, ulp = ml_dtypes.finfo(element.dtype), 2.0 ** (1 - precision(element))
    ordinary = [0.5, 1.5, 2.0, 2.5, 1.0, 0.0, 300.0, 1e5]
    underflowing = [1e-4, 1e-8, 1e-41, 1e-46, float(info.smallest_normal), float(info.smallest_subnormal)]
    rounded_up_to_whole = [0.9999, 1 - ulp / 2]
    rounded_twice = [1 + 2.0**-bits + ulp for bits in _PRECISIONS]
    large = [*map(float, _integers()), 1e30, 1e39, float(info.max), math.inf]
    return [-0.1, *_both_signs([0.1, *ordinary, *underflowing, *rounded_up_to_whole, *rounded_twice, *large]), math.nan]


def _both_signs(values: list) -> list:
    return [signed for value in values for signed in (value, -value)]
