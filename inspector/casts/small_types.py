"""Cast to and from the types of 8 bits and fewer that lie outside the 13: float8, float6, float4, int4 and int2."""

import ml_dtypes
import numpy as np

from inspector.casts.semantics import convert, float32_rounded_to_odd
from inspector.graph.types import NUMERIC, Array, ElementType

E8M0 = ElementType.named("float8e8m0")
_INT64 = ElementType.named("int64")


def convert_any(x: Array, to: ElementType, saturate: bool = True, round_mode: str = "up") -> Array:
    source = ElementType.of(x.dtype)
    if source not in NUMERIC:
        x = x.astype(np.float32 if source.is_floating else np.int8)
    if to in NUMERIC:
        return convert(x, to)
    if not to.is_floating:
        whole, limits = convert(x, _INT64), ml_dtypes.iinfo(to.dtype)
        if source.is_floating:  # out of range the result is undefined, and ONNX's conformance cases have 0
            whole = np.where((int(limits.min) <= whole) & (whole <= int(limits.max)), whole, 0)
        return whole.astype(np.int8).astype(to.dtype)  # keeps the low bits
    with np.errstate(all="ignore"):
        wide = float32_rounded_to_odd(x)
        if to == E8M0:
            return _power_of_two(wide, saturate, round_mode)
        largest = float(ml_dtypes.finfo(to.dtype).max)
        # float6 and float4 have nothing to overflow to.
        return np.asarray(wide.clip(-largest, largest) if saturate or "8" not in str(to) else wide).astype(to.dtype)


def _power_of_two(x: Array, saturate: bool, round_mode: str) -> Array:
    fraction, exponent = np.frexp(np.abs(x))  # the fraction is in [0.5, 1)
    rounds_up = {"up": fraction > 0.5, "nearest": fraction >= 0.75, "down": False}[round_mode]
    code = np.where(x == 0, -1, np.where(np.isinf(x), 255, exponent + 126 + rounds_up))
    code = code.clip(0, 254) if saturate else np.where((code < 0) | (code > 254), 255, code)
    return np.where(np.isnan(x), 255, code).astype(np.uint8).view(E8M0.dtype)
