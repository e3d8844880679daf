"""Cast between the 13 numeric types."""

from functools import cache

import ml_dtypes
import numpy as np

from inspector.graph.types import BFLOAT16, BOOL, DOUBLE, FLOATING, SIGNED, Array, ElementType


def convert(x: Array, to: ElementType) -> Array:
    """Rounds once, to nearest even. Where the result is undefined it saturates, and NaN gives 0."""
    source = ElementType.of(x.dtype)
    with np.errstate(all="ignore"):
        if source == to:
            return x
        if source == BFLOAT16:
            return convert(x.astype(np.float32), to)
        if to == BFLOAT16:
            return np.asarray(float32_rounded_to_odd(x).astype(to.dtype))
        if source in FLOATING and to not in (*FLOATING, BOOL):
            low, high = integer_range(to)
            outside = undefined(x, to)
            if outside.any():
                bound = np.where(x > 0, to.dtype.type(high), np.where(x < 0, to.dtype.type(low), to.dtype.type(0)))
                return np.where(outside, bound, x.astype(to.dtype))
        return np.asarray(x.astype(to.dtype))


def undefined(x: Array, to: ElementType) -> Array:
    """Where the specification leaves the result open: a float that, truncated, does not fit the integer type."""
    if ElementType.of(x.dtype) not in FLOATING or to in (*FLOATING, BOOL):
        return np.zeros(x.shape, bool)
    low, high = integer_range(to)
    with np.errstate(all="ignore"):
        whole = np.trunc(x.astype(np.float64))
    return np.asarray(~((whole >= float(low)) & (whole < float(high + 1))))


def different_bits(a: Array, b: Array) -> Array:
    """Elementwise, for equal types and shapes. 0.0 differs from -0.0; a NaN's sign and payload are not specified."""
    if a.dtype == object or a.dtype.kind in "UScb":
        return np.asarray(a != b)
    raw = f"u{a.dtype.itemsize}"
    differs = np.asarray(a.view(raw) != b.view(raw))
    if ElementType.of(a.dtype).is_floating and differs.any():
        with np.errstate(all="ignore"):
            differs = np.asarray(differs & ~(np.isnan(a) & np.isnan(b)))
    return differs


@cache
def integer_range(element: ElementType) -> tuple[int, int]:
    """The least and greatest whole numbers of the type."""
    if element in FLOATING:
        largest = int(float(ml_dtypes.finfo(element.dtype).max))
        return -largest, largest
    half = 1 << (element.bits - 1)
    return (-half, half - 1) if element in SIGNED else (0, 2 * half - 1)


@cache
def precision(element: ElementType) -> int:
    """Significant bits of a floating type, the implicit one included."""
    return int(ml_dtypes.finfo(element.dtype).nmant) + 1


def holds(wide: ElementType, narrow: ElementType) -> bool:
    """Is every value of `narrow` a value of `wide`?"""
    if narrow in FLOATING:
        return wide == narrow or (wide in FLOATING and wide.bits > narrow.bits)
    low, high = integer_range(narrow)
    least, most = (-(1 << precision(wide)), 1 << precision(wide)) if wide in FLOATING else integer_range(wide)
    return least <= low and high <= most


def float32_rounded_to_odd(x: Array) -> Array:
    """An inexact result gets an odd last bit, so that rounding it again, to fewer bits, is as good as rounding once."""
    if x.dtype.kind in "iu" and x.dtype.itemsize == 8:
        # Folding the low bits into one makes the step to double exact.
        folded = (x & ~x.dtype.type(0xFFF)) | (((x & 0xFFF) != 0).astype(x.dtype) << 11)
        x = np.where(np.abs(x.astype(np.float64)) >= 2.0**53, folded, x)
    exact = x.astype(DOUBLE.dtype)
    nearest = exact.astype(np.float32)
    inexact = (nearest != exact) & np.isfinite(exact)
    truncated = np.where(np.abs(nearest) > np.abs(exact), np.nextafter(nearest, np.float32(0)), nearest)
    return np.asarray(truncated.view(np.uint32) | inexact.astype(np.uint32)).view(np.float32)
