"""Operators that treat every element alike."""

import math
from collections.abc import Callable
from functools import cache, reduce

import numpy as np
from numpy.typing import DTypeLike

from inspector.casts.semantics import convert
from inspector.graph.types import Array, ElementType
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.operators.operator import MICROSOFT

_ERF_STEPS_PER_UNIT, _ERF_REACH = 256, 4  # erf(4) is 1 in float
_ERF_PIECE = 1 << 14  # its temporaries then stay in the cache


@kernel("Where", since=9)
def where(condition: Array, x: Array, y: Array) -> Array:
    same_type(x, y)
    return np.where(condition, x, y)


@kernel("Pow", since=7)
def power(x: Array, y: Array) -> Array:
    if x.dtype.kind in "iu" and y.dtype.kind in "iu" and (y >= 0).all():
        return np.power(x.astype(np.uint64), y.astype(np.uint64)).astype(x.dtype)  # wraps around
    if y.size == 1 and y.ndim <= x.ndim and y.item() == 2:
        return np.square(widened(x)).astype(x.dtype, copy=False)
    return convert(np.asarray(np.power(x.astype(np.float64), y.astype(np.float64))), ElementType.of(x.dtype))


@kernel("Mod", since=10)
def modulo(a: Array, b: Array, *, fmod: int = 0) -> Array:
    """ONNX leaves an integer divisor of zero open; it gives 0 here."""
    if fmod not in (0, 1):
        raise ValueError(f"fmod is {fmod}, and must be 0 or 1")
    return _folding(np.fmod if fmod else np.mod)(a, b)


@kernel("IsNaN", since=9)
def is_nan(x: Array) -> Array:
    return np.asarray(np.isnan(x))


@kernel("IsInf", since=10)
def is_infinite(x: Array, *, detect_negative: int = 1, detect_positive: int = 1) -> Array:
    return np.asarray(np.isinf(x) & np.where(np.signbit(x), bool(detect_negative), bool(detect_positive)))


@kernel("Clip", since=6)
def clip(x: Array, min: Array | float | None = None, max: Array | float | None = None) -> Array:
    """If the bounds cross, the upper one wins."""
    y = widened(x)
    for bound, limit in [(min, np.maximum), (max, np.minimum)]:
        y = y if bound is None else limit(y, np.asarray(bound, y.dtype).reshape(()))
    return np.asarray(y).astype(x.dtype, copy=False)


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
def gelu(x: Array, *, approximate: str = "none") -> Array:
    v = widened(x)
    if approximate == "tanh":
        odd = np.tanh(math.sqrt(2 / math.pi) * (v + 0.044715 * v * v * v))
    else:
        odd = _erf(np.asarray(v * math.sqrt(0.5)))
    return np.asarray(0.5 * v * (1 + odd)).astype(x.dtype, copy=False)


@kernel("FastGelu", since=1, domain=MICROSOFT)
def fast_gelu(x: Array, bias: Array | None = None) -> Array:
    return gelu(x if bias is None else widened(x) + widened(bias), approximate="tanh").astype(x.dtype, copy=False)


def sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def _divide(a: Array, b: Array) -> Array:
    """Integers truncate toward zero. ONNX leaves their division by zero open; it gives 0 here."""
    return (a - np.fmod(a, b)) // b if a.dtype.kind in "iu" else a / b


def _erf(x: Array) -> Array:
    """numpy has none."""
    if x.dtype != np.float32:
        return np.vectorize(math.erf, otypes=[np.float64])(x)
    flat, y = x.reshape(-1), np.empty(x.size, np.float32)
    for start in range(0, x.size, _ERF_PIECE):
        y[start : start + _ERF_PIECE] = _tabled_erf(flat[start : start + _ERF_PIECE])
    return y.reshape(x.shape)


def _tabled_erf(x: Array) -> Array:
    """A cubic around the nearest tabled point."""
    reach = np.minimum(np.abs(x), np.float32(_ERF_REACH))
    nearest = np.rint(reach * _ERF_STEPS_PER_UNIT)
    point = nearest / _ERF_STEPS_PER_UNIT
    h, row = reach - point, nearest.astype(np.intp)
    value, slope = (column.take(row, mode="clip") for column in _erf_table())
    return np.copysign(value + slope * h * (1 - h * (point - h * (2 * point * point - 1) / 3)), x)


@cache
def _erf_table() -> tuple[Array, Array]:
    points = np.arange(_ERF_REACH * _ERF_STEPS_PER_UNIT + 1) / _ERF_STEPS_PER_UNIT
    values, slopes = np.array([math.erf(point) for point in points]), 2 / math.sqrt(math.pi) * np.exp(-(points**2))
    return values.astype(np.float32), slopes.astype(np.float32)


def _unary(function: Callable[[Array], Array]) -> Callable[..., Array]:
    return lambda x: np.asarray(function(widened(x))).astype(x.dtype, copy=False)


def _folding(function: Callable[[Array, Array], Array], gives: DTypeLike | None = None) -> Callable[..., Array]:
    def apply(*operands: Array) -> Array:
        same_type(*operands)
        return np.asarray(reduce(function, map(widened, operands))).astype(gives or operands[0].dtype, copy=False)

    return apply


_UNARY: list[tuple[str, int, Callable[[Array], Array]]] = [
    ("Abs", 6, np.abs),
    ("Atan", 7, np.arctan),
    ("Ceil", 6, np.ceil),
    ("Cos", 7, np.cos),
    ("Erf", 9, _erf),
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
    ("Sin", 7, np.sin),
    ("Softplus", 1, lambda x: np.logaddexp(x, 0)),
    ("Sqrt", 6, np.sqrt),
    ("Tanh", 6, np.tanh),
]
_ARITHMETIC: list[tuple[str, int, Callable[[Array, Array], Array]]] = [
    ("Add", 7, np.add),
    ("And", 7, np.logical_and),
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
