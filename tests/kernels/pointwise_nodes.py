"""Seeded nodes of activations, reductions and normalisations. Each maker returns the arguments of `one_node`."""

import numpy as np

from inspector.operators.operator import MICROSOFT
from tests.kernels.random_nodes import FLOATS, INTEGERS

MAKERS = {}


def maker(*ops):
    def register(function):
        MAKERS.update(dict.fromkeys(ops, function))
        return function

    return register


def some_of(d, **choices):
    """Each attribute is left to its default as often as it takes any one value."""
    picked = {name: d.pick([None, *values]) for name, values in choices.items()}
    return {name: value for name, value in picked.items() if value is not None}


def with_specials(d, x):
    specials = d.random.choice([np.nan, np.inf, -np.inf, 0.0, -0.0], x.shape).astype(x.dtype)
    return np.where(d.random.random(x.shape) < 0.3, specials, x)


ATTRIBUTES = {
    "Celu": {"alpha": [0.3, 2.5, -1.5]},
    "Elu": {"alpha": [0.3, -2.0]},
    "IsInf": {"detect_negative": [0, 1], "detect_positive": [0, 1]},
    "Selu": {"alpha": [0.3], "gamma": [2.5]},
    "Shrink": {"bias": [0.75, -2.0], "lambd": [1.5, -1.0]},
    "ThresholdedRelu": {"alpha": [0.0, -1.25]},
}


@maker("Acos", "Acosh", "Asin", "Asinh", "Atanh", "Cosh", "Sinh", "Tan", "HardSwish", "Mish", "Softsign", "IsNaN")
@maker(*ATTRIBUTES)
def unary(d, op):
    x = d.tensor(d.shape(may_be_empty=True), "float32" if op == "Celu" else d.pick(FLOATS))
    return [with_specials(d, x)], some_of(d, **ATTRIBUTES.get(op, {})) | {"opset": d.pick([20, 22])}


@maker("Sign", "BitwiseNot")
def signs_and_bits(d, op):
    return [d.tensor(d.shape(may_be_empty=True), d.pick(INTEGERS + FLOATS if op == "Sign" else INTEGERS))], {}


@maker("BitwiseAnd", "BitwiseOr", "BitwiseXor", "Mean")
def broadcasting(d, op):
    shape, dtype = d.shape(may_be_empty=True), d.pick(FLOATS if op == "Mean" else INTEGERS)
    return [d.tensor(d.narrower(shape), dtype) for _ in range(d.pick([1, 2, 11]) if op == "Mean" else 2)], {}


@maker("BitShift")
def bit_shift(d, op):
    shape, dtype = d.shape(may_be_empty=True), d.pick(["uint8", "uint32", "uint64"])
    amounts = d.random.integers(0, np.iinfo(dtype).bits, d.narrower(shape), dtype)
    return [d.tensor(d.narrower(shape), dtype), amounts], {"direction": d.pick(["LEFT", "RIGHT"])}


@maker("Mod")
def modulo(d, op):
    shape, dtype = d.shape(may_be_empty=True), d.pick(FLOATS + INTEGERS)
    a, b = (d.tensor(d.narrower(shape), dtype) for _ in range(2))
    return [a, np.where(b == 0, b + 1, b)], {"fmod": 1 if dtype in FLOATS else d.number(0, 1)}


@maker("PRelu")
def parametric_relu(d, op):
    x = d.tensor(d.shape(may_be_empty=True), d.pick([*FLOATS, "int32"]))
    return [x, d.tensor(d.narrower(x.shape), x.dtype)], {"opset": d.pick([9, 21])}


@maker("Gelu", "QuickGelu", "BiasGelu", "BiasSplitGelu", "BiasAdd", "GatedAdd")
def fused(d, op):
    x = d.tensor((*d.numbers(2, 1, 3), d.pick([2, 6, 34])), d.pick(FLOATS))
    bias, other, gate = (d.tensor(shape, x.dtype) for shape in [x.shape[-1], x.shape, (*x.shape[:-1], 1)])
    rest = {"BiasGelu": [bias], "BiasSplitGelu": [bias], "BiasAdd": [bias, other], "GatedAdd": [other, gate]}
    attributes = some_of(d, alpha=[1.0, -0.5]) if op == "QuickGelu" else {}
    return [x, *rest.get(op, [])], attributes | {"domain": MICROSOFT}


@maker("ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceProd", "ReduceSumSquare")
def reduction(d, op):
    x = d.tensor((*d.shape(may_be_empty=True)[:2], d.pick([1, 5, 70, 2100]))[d.number(0, 1) :], d.pick(FLOATS))
    if op == "ReduceProd":  # near ±1, so that no order of the factors overflows
        x = np.asarray(np.copysign(np.exp(x / 64), x))
    axes = (d.random.permutation(x.ndim)[: d.number(0, x.ndim)] - d.pick([0, x.ndim])).tolist()
    x, attributes = np.abs(x) if op == "ReduceLogSum" else x, some_of(d, keepdims=[0, 1])
    if d.number(0, 2) == 0:
        return [x], attributes | ({"axes": axes} if axes else {}) | {"opset": d.pick([11, 13])}
    return [x, np.int64(axes) if axes else None], attributes | some_of(d, noop_with_empty_axes=[0, 1])


@maker("ArgMax", "ArgMin")
def position(d, op):
    shape = (*d.shape()[:2], d.pick([1, 5, 2100]))
    x = d.random.integers(-3, 4, shape).astype(d.pick(FLOATS + INTEGERS))  # with ties
    return [x], some_of(d, axis=[-1, -1, x.ndim // 2], keepdims=[0, 1], select_last_index=[0, 1, 1])


@maker("LogSoftmax", "Hardmax", "LpNormalization")
def along_an_axis(d, op):
    x = np.rint(d.tensor((d.number(1, 3), *d.shape()[:2], d.pick([1, 3, 70])), d.pick(FLOATS)))  # with ties and zeros
    attributes = some_of(d, p=[1, 2]) if op == "LpNormalization" else {"opset": d.pick([11, 13])}
    return [x], attributes | some_of(d, axis=range(-x.ndim, x.ndim))


@maker("CumProd")
def cumulative_product(d, op):
    x = d.tensor((*d.shape(may_be_empty=True), d.pick([1, 5, 9])), d.pick(["float32", "float32", "int32", "int64"]))
    return [x, np.int32(d.number(-x.ndim, x.ndim - 1))], some_of(d, exclusive=[1], reverse=[1]) | {"opset": 26}


@maker("InstanceNormalization")
def instance_normalization(d, op):
    x = d.tensor((*d.numbers(2, 1, 3), *d.shape()[:2], d.pick([3, 70])), d.pick(FLOATS))
    return [x, d.tensor(x.shape[1], x.dtype), d.tensor(x.shape[1], x.dtype)], some_of(d, epsilon=[0.5])


@maker("RMSNormalization", "SimplifiedLayerNormalization")
def rms_normalization(d, op):
    x = d.tensor((*d.shape()[:2], d.pick([1, 33, 2100])), d.pick(FLOATS))
    attributes = some_of(d, axis=range(-x.ndim, x.ndim), epsilon=[0.5])
    shape = d.pick([x.shape[attributes.get("axis", -1) :], d.narrower(x.shape) or (1,)])
    if op == "RMSNormalization":
        return [x, d.tensor(shape, x.dtype)], attributes | {"opset": 23}
    return [x, d.tensor(shape, d.pick(FLOATS))], attributes | {"outputs": d.number(1, 2), "opset": d.pick([14, 21])}


@maker("SkipSimplifiedLayerNormalization")
def skip_rms_normalization(d, op):
    x = d.tensor((*d.numbers(d.number(1, 2), 1, 3), d.pick([4, 33, 576])), d.pick(FLOATS))
    skip = d.tensor(d.pick([x.shape, x.shape[-2:]]), x.dtype)
    gamma, bias = (d.tensor(x.shape[-1], x.dtype) for _ in range(2))
    attributes = some_of(d, epsilon=[0.5]) | {"domain": MICROSOFT, "outputs": d.pick([1, 4])}
    return [x, skip, gamma, d.pick([None, bias])], attributes


@maker("GatedRMSNorm")
def gated_rms_normalization(d, op):
    width = d.pick([1, 5, 70])
    x = d.tensor((*d.shape()[:2], d.number(1, 3) * width), d.pick(FLOATS))
    attributes = some_of(d, epsilon=[0.5], activation=["silu", "swish", "sigmoid"]) | {"domain": MICROSOFT}
    return [x, d.tensor(width, x.dtype), d.tensor(x.shape, x.dtype)], attributes
