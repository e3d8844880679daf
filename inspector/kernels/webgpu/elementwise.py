"""Operators that treat every element alike."""

from collections.abc import Callable
from functools import reduce

from numpy.typing import DTypeLike

from inspector.graph.types import BFLOAT16, BOOL, DOUBLE, FLOAT, FLOAT16, FLOATING, NUMERIC, SIGNED, ElementType
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.launch import Walk, arithmetic_of, kernel, launch, same_type
from inspector.kernels.webgpu.tensors import DeviceTensor

_FORMATS = {FLOAT16: "FLOAT16", BFLOAT16: "BFLOAT16", FLOAT: "FLOAT", DOUBLE: "DOUBLE"}
_LONGEST_LOOP = 64  # a 64-bit division, or a power by squaring


@kernel("Cast", since=6)
def cast(x: DeviceTensor, *, to: DTypeLike, saturate: int = 1, round_mode: str = "up") -> DeviceTensor:
    """`saturate` and `round_mode` concern only the float8 types."""
    target = ElementType.of(to)
    if target not in NUMERIC:
        raise UnsupportedError(f"{target} has no form on the device")
    from_float = x.element in FLOATING
    number = f"from_float(x(i), {_FORMATS[x.element]})" if from_float else "from_integer(x(i), X_IS_SIGNED)"
    if target == BOOL:
        expression = f"to_bool({number})"
    elif target in FLOATING:
        expression = f"to_float({number}, {_FORMATS[target]})"
    elif from_float:
        expression = f"to_integer({number}, {target.bits}u, {str(target in SIGNED).lower()})"
    else:
        expression = "x(i)"  # storing keeps the low bits
    return launch(["cast"], expression, target, x.shape, {"x": x}, raw=True)


@kernel("Where", since=9)
def where(condition: DeviceTensor, a: DeviceTensor, b: DeviceTensor) -> DeviceTensor:
    same_type(a, b)
    walk = Walk.broadcasting(condition=condition.shape, a=a.shape, b=b.shape)
    expression = "select(b(b_at(i)), a(a_at(i)), condition(condition_at(i)).x != 0u)"
    return launch([], expression, a.element, walk.shape, {"condition": condition, "a": a, "b": b}, walk=walk, raw=True)


@kernel("Pow", since=7)
def power(a: DeviceTensor, b: DeviceTensor) -> DeviceTensor:
    if a.element not in FLOATING:
        raise UnsupportedError(f"the base is {a.element}")
    return binary("pow", a, b if b.element in FLOATING else cast(b, to=FLOAT.dtype))


def binary(name: str, a: DeviceTensor, b: DeviceTensor, output: ElementType | None = None) -> DeviceTensor:
    """Applies the function `name` of the arithmetic that fits `a`, with broadcasting."""
    (shaders, family), walk = arithmetic_of(a), Walk.broadcasting(a=a.shape, b=b.shape)
    expression = f"{family}_{name}(a(a_at(i)), b(b_at(i)))"
    inputs = {"a": a, "b": b}
    return launch(shaders, expression, output or a.element, walk.shape, inputs, walk=walk, loops=_LONGEST_LOOP)


def _unary(name: str, families: tuple[str, ...]) -> Callable[..., DeviceTensor]:
    def apply(a: DeviceTensor) -> DeviceTensor:
        shaders, family = arithmetic_of(a)
        if family not in families:
            raise UnsupportedError(f"the input is {a.element}")
        return launch(shaders, f"{family}_{name}(a(i))", a.element, a.shape, {"a": a})

    return apply


def _folding(name: str, gives: ElementType | None = None) -> Callable[..., DeviceTensor]:
    def apply(*operands: DeviceTensor) -> DeviceTensor:
        same_type(*operands)
        return reduce(lambda a, b: binary(name, a, b, gives), operands)

    return apply


for _op in ["Abs", "Neg", "Relu"]:
    kernel(_op, since=6)(_unary(_op.lower(), ("float", "integer")))
for _op, _since in {"Ceil": 6, "Erf": 9, "Exp": 6, "Floor": 6, "Sqrt": 6}.items():
    kernel(_op, _since)(_unary(_op.lower(), ("float",)))
kernel("Not", since=1)(_unary("not", ("integer",)))
for _op, _since in {"Add": 7, "And": 7, "Div": 7, "Max": 8, "Min": 8, "Mul": 7, "Or": 7, "Sub": 7}.items():
    kernel(_op, _since)(_folding(_op.lower()))
for _op, _since in {"Equal": 7, "Greater": 7, "GreaterOrEqual": 12, "Less": 7, "LessOrEqual": 12}.items():
    kernel(_op, _since)(_folding(_op.lower().replace("orequal", "_or_equal"), gives=BOOL))
