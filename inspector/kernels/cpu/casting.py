"""Cast and CastLike."""

import numpy as np
from numpy.typing import DTypeLike

from inspector.casts.small_types import convert_any
from inspector.graph.types import Array, ElementType
from inspector.kernels.cpu.common import kernel
from inspector.kernels.registry import UnsupportedError


@kernel("Cast", since=24)
def cast(x: Array, *, to: DTypeLike, saturate: int = 1, round_mode: str = "up") -> Array:
    """`saturate` and `round_mode` concern only the float8 types."""
    if {x.dtype.kind, np.dtype(to).kind} & {"O", "c"}:
        raise UnsupportedError("strings and complex numbers")
    return convert_any(x, ElementType.of(to), bool(saturate), round_mode)


@kernel("Cast", since=6)
def cast_before_24(x: Array, *, to: DTypeLike, saturate: int = 1) -> Array:
    """An infinity did not saturate to the types without one."""
    y = cast(x, to=to, saturate=saturate)
    return np.where(np.isinf(x), np.array(np.nan, to), y) if "fnuz" in np.dtype(to).name else y


@kernel("CastLike", since=24)
def cast_like(x: Array, like: Array, *, saturate: int = 1, round_mode: str = "up") -> Array:
    return cast(x, to=like.dtype, saturate=saturate, round_mode=round_mode)


@kernel("CastLike", since=15)
def cast_like_before_24(x: Array, like: Array, *, saturate: int = 1) -> Array:
    return cast_before_24(x, to=like.dtype, saturate=saturate)
