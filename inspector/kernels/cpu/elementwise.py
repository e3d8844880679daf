"""Operators that treat every element alike."""

import math
from collections.abc import Callable
from functools import reduce

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike

from inspector.casts.semantics import convert
from inspector.graph.types import Array, ElementType
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.cpu.error_function import erf
from inspector.operators.operator import MICROSOFT

_LARGEST_FLOAT = float(np.finfo(np.float32).max)


@kernel("Where", since=9)
def where(condition: Array, x: Array, y: Array) -> Array:
    same_type(x, y)
    return np.where(condition, x, y)


@kernel("Pow", since=7)
def power(x: Array, y: Array) -> Array:
    if x.dtype.kind in "iu" and y.dtype.kind in "iu":
        wrapped = np.power(x.astype(np.uint64), y.astype(np.uint64)).astype(x.dtype)
        return np.where((y < 0) & (np.abs(x) != 1), 0, wrapped)  # a fraction is truncated
    if y.size == 1 and y.ndim <= x.ndim and y.item() == 2:
        return np.square(widened(x)).astype(x.dtype, copy=False)
    wide = np.power(x.astype(np.float64), y.astype(np.float64))
    if y.dtype.kind in "iu":  # a large one loses its parity in double
        wide = np.copysign(wide, np.where(y % 2 == 1, widened(x), 1))
    return convert(np.asarray(wide), ElementType.of(x.dtype))


@kernel("Mod", since=10)
def modulo(a: Array, b: Array, *, fmod: int = 0) -> Array:
    """ONNX leaves an integer divisor of zero open; it gives 0 here."""
    if fmod not in (0, 1):
        raise ValueError(f"fmod is {fmod}, and must be 0 or 1")
    return _folding(np.fmod if fmod else np.mod)(a, b)


@kernel("Mean", since=6)
def mean_of(*operands: Array) -> Array:
    same_type(*operands)
    return np.asarray(reduce(np.add, map(widened, operands)) / len(operands)).astype(operands[0].dtype, copy=False)


@kernel("BitShift", since=11)
def bit_shift(x: Array, amount: Array, *, direction: str) -> Array:
    """For an amount that is negative or beyond the width, numpy too leaves only what the sign fills in."""
    if direction not in ("LEFT", "RIGHT"):
        raise ValueError("its direction is neither LEFT nor RIGHT")
    return _folding(np.left_shift if direction == "LEFT" else np.right_shift)(x, amount)


@kernel("IsNaN", since=9)
def is_nan(x: Array) -> Array:
    return np.asarray(np.isnan(x))


@kernel("IsInf", since=10)
def is_infinite(x: Array, *, detect_negative: int = 1, detect_positive: int = 1) -> Array:
    return np.asarray(np.isinf(x) & np.where(np.signbit(x), bool(detect_negative), bool(detect_positive)))


@kernel("Clip", since=11)
def clip(x: Array, min: Array | float | None = None, max: Array | float | None = None) -> Array:
    """An omitted bound is the last finite number of the type. If the bounds cross, the upper one wins."""
    y = widened(x)
    limits = (np.iinfo if x.dtype.kind in "iu" else ml_dtypes.finfo)(x.dtype)
    for bound, default, limit in [(min, limits.min, np.maximum), (max, limits.max, np.minimum)]:
        y = limit(y, np.asarray(default if bound is None else bound, y.dtype).reshape(()))
    return np.asarray(y).astype(x.dtype, copy=False)


@kernel("Clip", since=6)
def clip_by_attributes(x: Array, *, min: float = -_LARGEST_FLOAT, max: float = _LARGEST_FLOAT) -> Array:
    return clip(x, min, max)


@kernel("LeakyRelu", since=6)
def leaky_relu(x: Array, *, alpha: float = 0.01) -> Array:
    wide = widened(x)
    # Where it is the same, the maximum is several times as fast as a choice by mask.
    y = np.maximum(wide, wide * alpha) if 0 < alpha <= 1 else np.where(wide < 0, wide * alpha, wide)
    return np.asarray(y).astype(x.dtype, copy=False)


@kernel("HardSigmoid", since=6)
def hard_sigmoid(x: Array, *, alpha: float = 0.2, beta: float = 0.5) -> Array:
    return np.asarray(np.clip(alpha * widened(x) + beta, 0, 1)).astype(x.dtype, copy=False)


@kernel("Gelu", since=20)
@kernel("Gelu", since=1, domain=MICROSOFT)
def gelu(x: Array, *, approximate: str = "none") -> Array:
    v = widened(x)
    if approximate == "tanh":
        odd = np.tanh(math.sqrt(2 / math.pi) * (v + 0.044715 * v * v * v))
    else:
        odd = erf(np.asarray(v * math.sqrt(0.5)))
    return np.asarray(0.5 * v * (1 + odd)).astype(x.dtype, copy=False)


@kernel("FastGelu", since=1, domain=MICROSOFT)
def fast_gelu(x: Array, bias: Array | None = None) -> Array:
    return gelu(x if bias is None else widened(x) + widened(bias), approximate="tanh").astype(x.dtype, copy=False)


def sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def _divide(a: Array, b: Array) -> Array:
    """Integers truncate toward zero. ONNX leaves their division by zero open; it gives 0 here."""
    return (a - np.fmod(a, b)) // b if a.dtype.kind in "iu" else a / b


def _unary(function: Callable[[Array], Array]) -> Callable[..., Array]:
    return lambda x: np.asarray(function(widened(x))).astype(x.dtype, copy=False)


def _folding(function: Callable[[Array, Array], Array], gives: DTypeLike | None = None) -> Callable[..., Array]:
    def apply(*operands: Array) -> Array:
        same_type(*operands)
        return np.asarray(reduce(function, map(widened, operands))).astype(gives or operands[0].dtype, copy=False)

    return apply


_UNARY: list[tuple[str, int, Callable[[Array], Array]]] = [
    ("Abs", 6, np.abs),
    ("Acos", 7, np.arccos),
    ("Acosh", 9, np.arccosh),
    ("Asin", 7, np.arcsin),
    ("Asinh", 9, np.arcsinh),
    ("Atan", 7, np.arctan),
    ("Atanh", 9, np.arctanh),
    ("BitwiseNot", 18, np.invert),
    ("Ceil", 6, np.ceil),
    ("Cos", 7, np.cos),
    ("Cosh", 9, np.cosh),
    ("Erf", 9, erf),
    ("Exp", 6, np.exp),
    ("Expm1", 29, np.expm1),
    ("Floor", 6, np.floor),
    ("Log", 6, np.log),
    ("Log1p", 29, np.log1p),
    ("Neg", 6, np.negative),
    ("Not", 1, np.logical_not),
    ("Reciprocal", 6, np.reciprocal),
    ("Relu", 6, lambda x: np.maximum(x, 0)),
    ("Round", 11, np.rint),
    ("Sigmoid", 6, sigmoid),
    ("Sign", 9, np.sign),
    ("Sin", 7, np.sin),
    ("Sinh", 9, np.sinh),
    ("Softplus", 1, lambda x: np.logaddexp(x, 0)),
    ("Sqrt", 6, np.sqrt),
    ("Tan", 7, np.tan),
    ("Tanh", 6, np.tanh),
]
_ARITHMETIC: list[tuple[str, int, Callable[[Array, Array], Array]]] = [
    ("Add", 7, np.add),
    ("And", 7, np.logical_and),
    ("BitwiseAnd", 18, np.bitwise_and),
    ("BitwiseOr", 18, np.bitwise_or),
    ("BitwiseXor", 18, np.bitwise_xor),
    ("Div", 7, _divide),
    ("Max", 6, np.maximum),
    ("Min", 6, np.minimum),
    ("Mul", 7, np.multiply),
    ("Or", 7, np.logical_or),
    ("Sub", 7, np.subtract),
    ("Sum", 6, np.add),
    ("Xor", 7, np.logical_xor),
]
_COMPARISONS: list[tuple[str, int, Callable[[Array, Array], Array]]] = [
    ("Equal", 7, np.equal),
    ("Greater", 7, np.greater),
    ("GreaterOrEqual", 12, np.greater_equal),
    ("Less", 7, np.less),
    ("LessOrEqual", 12, np.less_equal),
]

for _op, _since, _one in _UNARY:
    kernel(_op, _since)(_unary(_one))
for _op, _since, _two in _ARITHMETIC:
    kernel(_op, _since)(_folding(_two))
for _op, _since, _two in _COMPARISONS:
    kernel(_op, _since)(_folding(_two, gives=np.bool_))
