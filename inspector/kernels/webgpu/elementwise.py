"""Operators that treat every element alike."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import ml_dtypes
import numpy as np

from inspector.graph.types import BOOL, DOUBLE, FLOAT, ElementType
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.launch import FLOAT_MATH, INTEGER_MATH, arithmetic_of, formula, kernel, same_type, scalar
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.operators.operator import MICROSOFT

LOGARITHMIC = (*FLOAT_MATH, "logarithmic")
_REMAINDERS = (*FLOAT_MATH, "remainder")
_LARGEST_FLOAT = float(np.finfo(np.float32).max)
_INT64 = ElementType.named("int64")


def binary(name: str, a: DeviceTensor, b: DeviceTensor, output: ElementType | None = None) -> DeviceTensor:
    """Applies the function `name` of the arithmetic that fits `a`, with broadcasting."""
    shaders, family = arithmetic_of(a)
    return formula(f"{family}_{name}({{a}}, {{b}})", output or a.element, {"a": a, "b": b}, shaders=shaders)


@kernel("Where", since=9)
def where(condition: DeviceTensor, a: DeviceTensor, b: DeviceTensor) -> DeviceTensor:
    same_type(a, b)
    inputs = {"condition": condition, "a": a, "b": b}
    return formula("select({b}, {a}, {condition}.x != 0u)", a.element, inputs, shaders=(), raw=True)


@kernel("Pow", since=7)
def power(a: DeviceTensor, b: DeviceTensor) -> DeviceTensor:
    if not a.element.is_floating:
        return _integer_power(a, b)
    if not b.element.is_floating:  # a large one loses its parity in float
        template = "with_sign_of(float_pow(float_abs({a}), {rounded}), select(1.0, {a}, ({b}.x & 1u) == 1u))"
        return formula(template, a.element, {"a": a, "b": b, "rounded": converted(b, FLOAT)})
    if b.element == DOUBLE and ((rounded := np.asarray(b, np.float32)) != np.asarray(b))[rounded % 1 == 0].any():
        raise UnsupportedError("an exponent that float would round to a whole number needs double")
    return binary("pow", a, converted(b, FLOAT))


def _integer_power(a: DeviceTensor, b: DeviceTensor) -> DeviceTensor:
    if b.element.is_floating and (np.asarray(b).astype(np.float64) % 1).any():
        raise UnsupportedError("an integer to a fractional power needs double")
    inputs = {"a": a, "b": converted(b, _INT64) if b.element.is_floating else b}
    return formula("integer_pow({a}, {b}, B_IS_SIGNED)", a.element, inputs, shaders=INTEGER_MATH)


@kernel("Mod", since=10)
def modulo(a: DeviceTensor, b: DeviceTensor, *, fmod: int = 0) -> DeviceTensor:
    same_type(a, b)
    if fmod not in (0, 1):
        raise ValueError(f"fmod is {fmod}, and must be 0 or 1")
    shaders, family = (_REMAINDERS, "float") if a.element.is_floating else arithmetic_of(a)
    return formula(f"{family}_{'fmod' if fmod else 'mod'}({{a}}, {{b}})", a.element, {"a": a, "b": b}, shaders=shaders)


@kernel("Mean", since=6)
def mean_of(*operands: DeviceTensor) -> DeviceTensor:
    same_type(*operands)
    total = reduce(lambda a, b: binary("add", a, b, FLOAT), operands)
    params = {"operands": float(len(operands))}
    return formula("float_div({total}, params.operands)", operands[0].element, {"total": total}, params=params)


@kernel("BitShift", since=11)
def bit_shift(x: DeviceTensor, amount: DeviceTensor, *, direction: str) -> DeviceTensor:
    if direction not in ("LEFT", "RIGHT"):
        raise ValueError("its direction is neither LEFT nor RIGHT")
    same_type(x, amount)
    return binary(f"shift_{direction.lower()}", x, amount)


@kernel("IsNaN", since=9)
def is_nan(x: DeviceTensor) -> DeviceTensor:
    return formula("truth(is_nan({x}))", BOOL, {"x": x}, shaders=())


@kernel("IsInf", since=10)
def is_infinite(x: DeviceTensor, *, detect_negative: int = 1, detect_positive: int = 1) -> DeviceTensor:
    template = "truth(magnitude_bits({x}) == INFINITY && select(params.above, params.below, sign_bit({x}) != 0u) != 0u)"
    return formula(template, BOOL, {"x": x}, params={"above": detect_positive, "below": detect_negative}, shaders=())


@kernel("Clip", since=11)
def clip(x: DeviceTensor, min: Any = None, max: Any = None) -> DeviceTensor:
    """An omitted bound is the last finite number of the type."""
    shaders, family = arithmetic_of(x)
    limits = (ml_dtypes.finfo if x.element.is_floating else np.iinfo)(x.dtype)
    low = scalar(limits.min, x.element) if min is None else scalar(min, FLOAT)
    high = scalar(limits.max, x.element) if max is None else scalar(max, FLOAT)
    template = f"{family}_min({family}_max({{a}}, {{low}}), {{high}})"
    return formula(template, x.element, {"a": x, "low": low, "high": high}, shaders=shaders)


@kernel("Clip", since=6)
def clip_by_attributes(x: DeviceTensor, *, min: float = -_LARGEST_FLOAT, max: float = _LARGEST_FLOAT) -> DeviceTensor:
    return clip(x, min, max)


@kernel("LeakyRelu", since=6)
def leaky_relu(x: DeviceTensor, *, alpha: float = 0.01) -> DeviceTensor:
    return formula("float_leaky_relu({x}, params.alpha)", x.element, {"x": x}, params={"alpha": float(alpha)})


@kernel("HardSigmoid", since=6)
def hard_sigmoid(x: DeviceTensor, *, alpha: float = 0.2, beta: float = 0.5) -> DeviceTensor:
    params = {"alpha": float(alpha), "beta": float(beta)}
    return formula("float_clip(params.alpha * {x} + params.beta, 0.0, 1.0)", x.element, {"x": x}, params=params)


@kernel("Gelu", since=20)
@kernel("Gelu", since=1, domain=MICROSOFT)
def gelu(x: DeviceTensor, *, approximate: str = "none") -> DeviceTensor:
    return formula("float_fast_gelu({x})" if approximate == "tanh" else "float_gelu({x})", x.element, {"x": x})


@kernel("FastGelu", since=1, domain=MICROSOFT)
def fast_gelu(x: DeviceTensor, bias: DeviceTensor | None = None) -> DeviceTensor:
    if bias is None:
        return gelu(x, approximate="tanh")
    return formula("float_fast_gelu({x} + {bias})", x.element, {"x": x, "bias": bias})


def _unary(name: str, families: tuple[str, ...], *more_shaders: str) -> Callable[..., DeviceTensor]:
    def apply(a: DeviceTensor) -> DeviceTensor:
        shaders, family = arithmetic_of(a)
        if family not in families:
            raise UnsupportedError(f"the input is {a.element}")
        return formula(f"{family}_{name}({{a}})", a.element, {"a": a}, shaders=(*shaders, *more_shaders))

    return apply


def _folding(name: str, gives: ElementType | None = None) -> Callable[..., DeviceTensor]:
    def apply(*operands: DeviceTensor) -> DeviceTensor:
        """Two at a time, so that any number fits the bindings. Only the last result is rounded to a narrow float."""
        same_type(*operands)
        *others, last = operands
        partial = FLOAT if last.element.is_floating else last.element
        if not others:
            return last
        return binary(name, reduce(lambda a, b: binary(name, a, b, partial), others), last, gives or last.element)

    return apply


_FLOAT_FUNCTIONS = {"Atan": 7, "Cos": 7, "Erf": 9, "Round": 11, "Sin": 7, "Softplus": 1} | dict.fromkeys(
    ["Ceil", "Exp", "Floor", "Log", "Reciprocal", "Sigmoid", "Sqrt", "Tanh"], 6
)
for _op, _since in _FLOAT_FUNCTIONS.items():
    kernel(_op, _since)(_unary(_op.lower(), ("float",)))
for _op, _since in {"Acosh": 9, "Asinh": 9, "Atanh": 9, "Cosh": 9, "Expm1": 29, "Log1p": 29, "Sinh": 9}.items():
    kernel(_op, _since)(_unary(_op.lower(), ("float",), "logarithmic"))
for _op in ["Acos", "Asin", "Tan"]:
    kernel(_op, since=7)(_unary(_op.lower(), ("float",), "trigonometric"))
for _op, _since in {"Abs": 6, "Neg": 6, "Relu": 6, "Sign": 9}.items():
    kernel(_op, _since)(_unary(_op.lower(), ("float", "integer")))
kernel("Not", since=1)(_unary("not", ("integer",)))
for _op, _since in {"Add": 7, "And": 7, "Div": 7, "Max": 6, "Min": 6, "Mul": 7, "Or": 7, "Sub": 7, "Xor": 7}.items():
    kernel(_op, _since)(_folding(_op.lower()))
kernel("BitwiseNot", since=18)(_unary("invert", ("integer",)))
for _op, _name in {"BitwiseAnd": "and", "BitwiseOr": "or", "BitwiseXor": "xor"}.items():
    kernel(_op, since=18)(_folding(_name))
kernel("Sum", since=6)(_folding("add"))
for _op, _since in {"Equal": 7, "Greater": 7, "GreaterOrEqual": 12, "Less": 7, "LessOrEqual": 12}.items():
    kernel(_op, _since)(_folding(_op.lower().replace("orequal", "_or_equal"), gives=BOOL))
