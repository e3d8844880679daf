"""Operators that fold axes."""

import math
from collections.abc import Callable

import numpy as np

from inspector.graph.types import Array
from inspector.kernels import shapes
from inspector.kernels.cpu.common import highest, kernel, lowest, widened
from inspector.kernels.shapes import Integers

Fold = Callable[[Array, tuple[int, ...], bool], Array]


@kernel("Softmax", since=13)
def softmax(x: Array, *, axis: int = -1) -> Array:
    wide = widened(x)
    powers = np.exp(wide - wide.max(axis, keepdims=True, initial=-np.inf))
    return (powers / _sum(powers, (axis,), True)).astype(x.dtype, copy=False)


@kernel("Softmax", since=1)
def softmax_over_flattened(x: Array, *, axis: int = 1) -> Array:
    return softmax(x.reshape(shapes.flattened(x.shape, axis))).reshape(x.shape)


@kernel("LogSoftmax", since=13)
def log_softmax(x: Array, *, axis: int = -1) -> Array:
    shifted = widened(x) - widened(x).max(axis, keepdims=True, initial=-np.inf)
    others = np.exp(shifted) - hardmax(shifted, axis=axis)  # the largest term is 1, and would absorb small ones
    return (shifted - np.log1p(_sum(others, (axis,), True))).astype(x.dtype, copy=False)


@kernel("LogSoftmax", since=1)
def log_softmax_over_flattened(x: Array, *, axis: int = 1) -> Array:
    return log_softmax(x.reshape(shapes.flattened(x.shape, axis))).reshape(x.shape)


@kernel("Hardmax", since=13)
def hardmax(x: Array, *, axis: int = -1) -> Array:
    y = np.zeros_like(x)
    if x.size:
        np.put_along_axis(y, widened(x).argmax(axis, keepdims=True), 1, axis)
    return y


@kernel("Hardmax", since=1)
def hardmax_over_flattened(x: Array, *, axis: int = 1) -> Array:
    return hardmax(x.reshape(shapes.flattened(x.shape, axis))).reshape(x.shape)


@kernel("CumSum", since=11)
def cumulative_sum(x: Array, axis: Array, *, exclusive: int = 0, reverse: int = 0) -> Array:
    terms = np.moveaxis(widened(x), axis.item(), 0)[:: -1 if reverse else 1]
    totals = np.zeros_like(terms)
    np.cumsum(terms[: len(terms) - exclusive], 0, terms.dtype, out=totals[exclusive:])
    return np.moveaxis(totals[:: -1 if reverse else 1], 0, axis.item()).astype(x.dtype, copy=False)


def _sum(x: Array, axes: tuple[int, ...], keep: bool) -> Array:
    # numpy's order of addition follows the memory layout, which must not change a result.
    return np.asarray(x, order="C").sum(axes, keepdims=keep, dtype=x.dtype)


def mean(x: Array, axes: tuple[int, ...], keep: bool) -> Array:
    total, length = _sum(x, axes, keep), math.prod(x.shape[axis] for axis in axes)
    return (total - np.fmod(total, length)) // length if x.dtype.kind in "iu" else total / length


def _max(x: Array, axes: tuple[int, ...], keep: bool) -> Array:
    return x.max(axes, keepdims=keep, initial=lowest(x))


def _min(x: Array, axes: tuple[int, ...], keep: bool) -> Array:
    return x.min(axes, keepdims=keep, initial=highest(x))


def _reduction(fold: Fold) -> Callable[..., Array]:
    def reduce(data: Array, axes: Integers = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Array:
        chosen = shapes.reduced_axes(data.ndim, axes, noop_with_empty_axes)
        return np.asarray(fold(widened(data), chosen, bool(keepdims))).astype(data.dtype, copy=False)

    return reduce


def _global_pool(fold: Fold) -> Callable[..., Array]:
    return lambda x: fold(widened(x), tuple(range(2, x.ndim)), True).astype(x.dtype, copy=False)


for _op, _fold in {"ReduceSum": _sum, "ReduceMean": mean, "ReduceMax": _max, "ReduceMin": _min}.items():
    kernel(_op, since=1)(_reduction(_fold))
for _op, _fold in {"GlobalAveragePool": mean, "GlobalMaxPool": _max}.items():
    kernel(_op, since=1)(_global_pool(_fold))
