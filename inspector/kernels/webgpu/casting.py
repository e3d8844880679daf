"""Cast and CastLike."""

from numpy.typing import DTypeLike

from inspector.graph.types import BOOL, FLOAT, FLOATING, ElementType
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.launch import kernel, launch
from inspector.kernels.webgpu.program import is_signed
from inspector.kernels.webgpu.tensors import DeviceTensor, stored_bits


def converted(x: DeviceTensor, target: ElementType) -> DeviceTensor:
    """Dispatches nothing if the type is right."""
    return x if x.element == target else cast(x, to=target.dtype)


@kernel("Cast", since=24)
def cast(x: DeviceTensor, *, to: DTypeLike, saturate: int = 1, round_mode: str = "up") -> DeviceTensor:
    return _cast(x, ElementType.of(to), "SATURATE" if saturate else "OVERFLOW")


@kernel("Cast", since=6)
def cast_before_24(x: DeviceTensor, *, to: DTypeLike, saturate: int = 1) -> DeviceTensor:
    """An infinity did not saturate to the types without one."""
    saturating = "SATURATE_FINITE" if "fnuz" in str(ElementType.of(to)) else "SATURATE"
    return _cast(x, ElementType.of(to), saturating if saturate else "OVERFLOW")


@kernel("CastLike", since=24)
def cast_like(x: DeviceTensor, like: DeviceTensor, *, saturate: int = 1, round_mode: str = "up") -> DeviceTensor:
    return cast(x, to=like.dtype, saturate=saturate)


@kernel("CastLike", since=15)
def cast_like_before_24(x: DeviceTensor, like: DeviceTensor, *, saturate: int = 1) -> DeviceTensor:
    return cast_before_24(x, to=like.dtype, saturate=saturate)


def _cast(x: DeviceTensor, target: ElementType, on_overflow: str) -> DeviceTensor:
    bits = stored_bits(target)
    if x.element.is_floating and x.element not in FLOATING:
        x = launch([], "x(i)", FLOAT, x.shape, {"x": x})
    if target.is_floating and target not in FLOATING:
        if str(target) == "float8e8m0" or x.element.bits > (32 if x.element.is_floating else 16):
            raise UnsupportedError(f"{x.element}→{target} is not covered")  # through float it would round twice
        expression = f"small_bits(x(i), {str(target).upper()}, {on_overflow})"
        return launch([], expression, target, x.shape, {"x": converted(x, FLOAT)})
    from_float = x.element in FLOATING
    number = f"from_float(x(i), {str(x.element).upper()})" if from_float else "from_integer(x(i), X_IS_SIGNED)"
    if target == BOOL:
        expression = f"to_bool({number})"
    elif target in FLOATING:
        expression = f"to_float({number}, {str(target).upper()})"
    elif from_float:
        expression = f"to_{'packed' if bits < 8 else 'integer'}({number}, {bits}u, {str(is_signed(target)).lower()})"
    else:
        expression = "x(i)"  # storing keeps the low bits
    return launch(["cast"], expression, target, x.shape, {"x": x}, raw=True)
