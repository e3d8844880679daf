"""ONNX Runtime's QLinear operators other than products: a plain operator between dequantising and quantising."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from inspector.graph.types import Array, Shape
from inspector.kernels import fusions
from inspector.kernels.cpu.common import same_type
from inspector.kernels.cpu.requantization import Unrounded, requantising, single, zero_of
from inspector.kernels.registry import NUMPY
from inspector.operators.operator import MICROSOFT, growth_of_sum

_SPAN = 256  # no 8-bit value lies further from zero, or from its zero point
_FIRST_SOFTMAX_ALONG_ONE_AXIS = 13


@requantising("QLinearAdd", since=1, domain=MICROSOFT)
def qlinear_add(
    a: Array, a_scale: Array, a_zero: Array | None, b: Array, b_scale: Array, b_zero: Array | None, *result: Array
) -> Unrounded:
    """A kernel may scale the values as they are stored, and take off the zero points afterwards."""
    same_type(a, b)
    total = _real(a, a_scale, a_zero) + _real(b, b_scale, b_zero)
    return _in_steps(total, a, *result, terms=_SPAN * (abs(single(a_scale)) + abs(single(b_scale))))


@requantising("QLinearMul", since=1, domain=MICROSOFT)
def qlinear_mul(
    a: Array, a_scale: Array, a_zero: Array | None, b: Array, b_scale: Array, b_zero: Array | None, *result: Array
) -> Unrounded:
    same_type(a, b)
    return _in_steps(_real(a, a_scale, a_zero) * _real(b, b_scale, b_zero), a, *result)


@requantising("QLinearWhere", since=1, domain=MICROSOFT)
def qlinear_where(
    condition: Array, x: Array, x_scale: Array, x_zero: Array, y: Array, y_scale: Array, y_zero: Array, *result: Array
) -> Unrounded:
    same_type(x, y)
    return _in_steps(np.where(condition, _real(x, x_scale, x_zero), _real(y, y_scale, y_zero)), x, *result)


@requantising("QLinearConcat", since=1, domain=MICROSOFT)
def qlinear_concat(y_scale: Array, y_zero: Array, *inputs: Array, axis: int) -> Unrounded:
    if not inputs or len(inputs) % 3:
        raise ValueError("each of its tensors needs a scale and a zero point")
    same_type(*inputs[::3])
    parts = [_real(*inputs[start : start + 3]) for start in range(0, len(inputs), 3)]
    return _in_steps(np.concatenate(parts, axis), inputs[0], y_scale, y_zero)


@requantising("QLinearLeakyRelu", since=1, domain=MICROSOFT)
def qlinear_leaky_relu(x: Array, scale: Array, zero: Array | None, *result: Array, alpha: float = 0.01) -> Unrounded:
    return _in_steps(fusions.call(NUMPY, "LeakyRelu", [_real(x, scale, zero)], alpha=alpha), x, *result)


@requantising("QLinearSigmoid", since=1, domain=MICROSOFT)
def qlinear_sigmoid(x: Array, scale: Array, zero: Array | None, *result: Array) -> Unrounded:
    """It may be computed as 1/2 + tanh(x/2)/2."""
    return _in_steps(fusions.call(NUMPY, "Sigmoid", [_real(x, scale, zero)]), x, *result, terms=1)


@requantising("QLinearSoftmax", since=1, domain=MICROSOFT)
def qlinear_softmax(
    x: Array, scale: Array, zero: Array | None, *result: Array, opset: int, axis: int = -1
) -> Unrounded:
    """`exp` is off by as many epsilons as its argument is large."""
    y = fusions.call(NUMPY, "Softmax", [_real(x, scale, zero)], opset, axis=axis)
    length = x.shape[axis] if opset >= _FIRST_SOFTMAX_ALONG_ONE_AXIS else math.prod(x.shape[axis:])
    return _in_steps(y, x, *result, terms=y * (growth_of_sum(length) + _SPAN * abs(single(scale))))


@requantising("QLinearAveragePool", since=1, domain=MICROSOFT)
def qlinear_average_pool(x: Array, *scaling: Any, channels_last: int = 0, **attributes: Any) -> Unrounded:
    return _averaged("AveragePool", x, scaling, channels_last, **attributes)


@requantising("QLinearGlobalAveragePool", since=1, domain=MICROSOFT)
def qlinear_global_average_pool(x: Array, *scaling: Any, channels_last: int = 0) -> Unrounded:
    return _averaged("GlobalAveragePool", x, scaling, channels_last)


@requantising("QLinearReduceMean", since=1, domain=MICROSOFT)
def qlinear_reduce_mean(x: Array, *scaling: Any, axes: Shape, keepdims: int) -> Unrounded:
    return _averaged("ReduceMean", x, scaling, axes=axes, keepdims=keepdims)


def _averaged(op: str, x: Array, scaling: Sequence[Any], channels_last: int = 0, **attributes: Any) -> Unrounded:
    scale, zero, *result = scaling
    real = _real(fusions.channels_first(NUMPY, x) if channels_last else x, scale, zero)
    y, sizes = (fusions.call(NUMPY, op, [each], **attributes) for each in (real, np.abs(real)))
    if channels_last:
        y, sizes = fusions.channels_last(NUMPY, y), fusions.channels_last(NUMPY, sizes)
    window = math.prod(attributes.get("kernel_shape", [x.size // max(1, y.size)]))
    return _in_steps(y, x, *result, terms=growth_of_sum(window) * sizes)


def _real(x: Array, scale: Array, zero_point: Array | None) -> Array:
    scale = single(scale)
    return np.asarray((x.astype(scale.dtype) - zero_of(x, zero_point)) * scale)


def _in_steps(
    y: Array, like: Array, scale: Array, zero_point: Array | None = None, *, terms: Array | float = 0.0
) -> Unrounded:
    return Unrounded(np.asarray(y / single(scale)), zero_of(like, zero_point), terms / abs(single(scale)))
