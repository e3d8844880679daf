"""Cast, CastLike and BitCast."""

import numpy as np
from numpy.typing import DTypeLike

from inspector.casts.small_types import convert_any
from inspector.graph.types import BOOL, Array, ElementType
from inspector.kernels.cpu import numerals
from inspector.kernels.cpu.common import kernel
from inspector.kernels.registry import UnsupportedError


@kernel("Cast", since=24)
def cast(x: Array, *, to: DTypeLike, saturate: int = 1, round_mode: str = "up") -> Array:
    """`saturate` and `round_mode` concern only the float8 types."""
    target = ElementType.of(to)
    if "c" in (x.dtype.kind, target.dtype.kind):
        raise UnsupportedError("complex numbers")
    if target.dtype == object:
        return x if x.dtype == object else numerals.written(x)
    return convert_any(numerals.parsed(x, target) if x.dtype == object else x, target, bool(saturate), round_mode)


@kernel("Cast", since=6)
def cast_before_24(x: Array, *, to: DTypeLike, saturate: int = 1) -> Array:
    """An infinity did not saturate to the types without one."""
    y = cast(x, to=to, saturate=saturate)
    if "fnuz" not in np.dtype(to).name:
        return y
    return np.where(np.isinf(cast(x, to=np.float64)), np.array(np.nan, to), y)


@kernel("CastLike", since=24)
def cast_like(x: Array, like: Array, *, saturate: int = 1, round_mode: str = "up") -> Array:
    return cast(x, to=like.dtype, saturate=saturate, round_mode=round_mode)


@kernel("CastLike", since=15)
def cast_like_before_24(x: Array, like: Array, *, saturate: int = 1) -> Array:
    return cast_before_24(x, to=like.dtype, saturate=saturate)


@kernel("BitCast", since=26)
def bit_cast(x: Array, *, to: DTypeLike) -> Array:
    source, target = ElementType.of(x.dtype), ElementType.of(to)
    if object in (source.dtype, target.dtype) or source.serialised_bits != target.serialised_bits:
        raise ValueError(f"{source} and {target} are not numbers of one width")
    if source.serialised_bits < 8:  # numpy gives each a byte, whose other bits may be set
        x = np.asarray(x.view(np.uint8) & ((1 << source.serialised_bits) - 1))
    if target == BOOL and (x.view(np.uint8) > 1).any():
        raise UnsupportedError("a byte above 1 is no bool")
    return x.view(target.dtype)
