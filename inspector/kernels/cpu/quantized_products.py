"""Products of quantised tensors. The sum is exact, and is then scaled in the type of the scales."""

from typing import Any

import numpy as np

from inspector.graph.types import Array
from inspector.kernels import fusions
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.cpu.convolution import conv_integer
from inspector.kernels.cpu.linear import matmul_integer
from inspector.kernels.cpu.quantization import dynamic_quantize_linear
from inspector.kernels.cpu.requantization import Unrounded, requantising, single, zero_of
from inspector.kernels.registry import NUMPY, UnsupportedError
from inspector.operators.operator import MICROSOFT


@requantising("QLinearConv", since=10)
@requantising("QLinearConv", since=1, domain=MICROSOFT)
def qlinear_conv(
    x: Array,
    x_scale: Array,
    x_zero_point: Array,
    w: Array,
    w_scale: Array,
    w_zero_point: Array,
    y_scale: Array,
    y_zero_point: Array,
    b: Array | None = None,
    *,
    channels_last: int = 0,
    **geometry: Any,
) -> Unrounded:
    same_type(w, w_zero_point)
    x, per_channel = fusions.channels_first(NUMPY, x) if channels_last else x, (-1, *[1] * (w.ndim - 2))
    sums = conv_integer(x, w, zero_of(x, x_zero_point), _one_or(len(w), w_zero_point), **geometry)
    if b is not None:
        if b.shape != (len(w),):
            raise ValueError(f"biases of {list(b.shape)} do not fit {len(w)} channels")
        sums = sums + b.reshape(per_channel)
    steps = _times(sums, single(x_scale) * _one_or(len(w), w_scale).reshape(per_channel) / single(y_scale))
    return Unrounded(fusions.channels_last(NUMPY, steps) if channels_last else steps, single(y_zero_point))


@requantising("QLinearMatMul", since=10)
def qlinear_matmul(
    a: Array,
    a_scale: Array,
    a_zero_point: Array,
    b: Array,
    b_scale: Array,
    b_zero_point: Array,
    y_scale: Array,
    y_zero_point: Array,
) -> Unrounded:
    same_type(a, a_zero_point)
    same_type(b, b_zero_point)
    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    sums = matmul_integer(left, right, _per_row(left, a_zero_point), _per_column(right, b_zero_point))
    steps = _times(sums, _per_row(left, a_scale) * _per_column(right, b_scale) / single(y_scale))
    added = tuple(axis for axis, x in [(-2, a), (-1, b)] if x.ndim == 1)
    return Unrounded(steps.squeeze(added), single(y_zero_point))


@requantising("QGemm", since=1, domain=MICROSOFT)
def qgemm(
    a: Array,
    a_scale: Array,
    a_zero_point: Array | None,
    b: Array,
    b_scale: Array,
    b_zero_point: Array | None = None,
    c: Array | None = None,
    y_scale: Array | None = None,
    y_zero_point: Array | None = None,
    *,
    alpha: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Unrounded:
    """`c` joins the integer sum, so `alpha` scales it too."""
    if (a.ndim, b.ndim) != (2, 2):
        raise ValueError(f"{list(a.shape)} and {list(b.shape)} are not both matrices")
    if (y_scale is None) != (y_zero_point is None):
        raise UnsupportedError("its result has only one of a scale and a zero point")
    a, b = a.T if transA else a, b.T if transB else b
    sums = matmul_integer(a, b, zero_of(a, a_zero_point), _column_zeros(b, b_zero_point))
    sums = sums if c is None else sums + np.broadcast_to(c, sums.shape)
    scale = alpha * single(a_scale) * _per_column(b, b_scale)
    if y_scale is None or y_zero_point is None:
        return Unrounded(_times(sums, scale), None)
    return Unrounded(_times(sums, scale / single(y_scale)), single(y_zero_point))


@kernel("MatMulIntegerToFloat", since=1, domain=MICROSOFT)
def matmul_integer_to_float(
    a: Array,
    b: Array,
    a_scale: Array,
    b_scale: Array,
    a_zero_point: Array | None = None,
    b_zero_point: Array | None = None,
    bias: Array | None = None,
) -> Array:
    """The scales broadcast over the result, as in the Mul that it replaces."""
    if a_zero_point is not None and a_zero_point.size != 1:
        raise UnsupportedError("its first input has several zero points")
    sums = matmul_integer(a, b, zero_of(a, a_zero_point), _column_zeros(b, b_zero_point))
    y = _times(sums, _over(sums, widened(a_scale) * widened(b_scale)))
    return np.asarray(y if bias is None else y + _over(y, widened(bias))).astype(a_scale.dtype, copy=False)


@kernel("DynamicQuantizeMatMul", since=1, domain=MICROSOFT)
def dynamic_quantize_matmul(
    a: Array, b: Array, b_scale: Array, b_zero_point: Array | None = None, bias: Array | None = None
) -> Array:
    quantised, scale, zero_point = dynamic_quantize_linear(a)
    return matmul_integer_to_float(quantised, b, scale.astype(a.dtype), b_scale, zero_point, b_zero_point, bias)


def _times(sums: Array, scale: Array) -> Array:
    return np.asarray(sums.astype(scale.dtype) * scale)


def _over(x: Array, values: Array) -> Array:
    if values.size == 1:
        return single(values)
    if np.broadcast_shapes(values.shape, x.shape) != x.shape:
        raise ValueError(f"scales or biases of {list(values.shape)} do not fit a result of {list(x.shape)}")
    return values


def _one_or(count: int, values: Array) -> Array:
    if values.size != 1 and values.shape != (count,):
        raise ValueError(f"scales or zero points of {list(values.shape)} do not fit {count} channels")
    return widened(values).reshape(-1)


def _column_zeros(matrices: Array, zero_point: Array | None) -> Array | None:
    if zero_point is None:
        return None
    same_type(matrices, zero_point)
    return _per_column(matrices, zero_point)


def _per_column(matrices: Array, values: Array) -> Array:
    """Scales or zero points, ready to broadcast over the matrices and over their product."""
    if values.size == 1:
        return single(values)
    if matrices.ndim < 2 or values.shape[-1] != matrices.shape[-1] or values.shape[-2:-1] not in ((), (1,)):
        raise ValueError(f"scales or zero points of {list(values.shape)} do not fit a side of {list(matrices.shape)}")
    return widened(values)


def _per_row(matrices: Array, values: Array) -> Array:
    columns = _per_column(matrices.mT, values.mT if values.ndim > 1 else values)
    return np.atleast_2d(columns).mT if columns.ndim else columns
