"""Operators that fold axes."""

import math
from collections.abc import Callable

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from inspector.casts.semantics import convert
from inspector.graph.types import Array, ElementType
from inspector.kernels import shapes
from inspector.kernels.cpu.common import highest, kernel, lowest, widened
from inspector.kernels.shapes import Integers

Fold = Callable[[Array, tuple[int, ...], bool], Array]


@kernel("Softmax", since=13)
def softmax(x: Array, *, axis: int = -1) -> Array:
    wide = widened(x)
    powers = wide - wide.max(axis, keepdims=True, initial=-np.inf)
    np.exp(powers, out=powers)
    powers /= _sum(powers, (axis,), True)
    return powers.astype(x.dtype, copy=False)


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


def _cumulative(combine: np.ufunc) -> Callable[..., Array]:
    def accumulate(x: Array, axis: Array, *, exclusive: int = 0, reverse: int = 0) -> Array:
        terms = np.moveaxis(widened(x), axis.item(), 0)[:: -1 if reverse else 1]
        totals = np.full_like(terms, combine.identity)
        combine.accumulate(terms[: len(terms) - exclusive], 0, terms.dtype, out=totals[exclusive:])
        return np.moveaxis(totals[:: -1 if reverse else 1], 0, axis.item()).astype(x.dtype, copy=False)

    return accumulate


def _position_of(find: Callable[..., Array]) -> Callable[..., Array]:
    def position(data: Array, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Array:
        """ONNX leaves NaN open. Here it wins, as it does in ReduceMax and ReduceMin."""
        along = normalize_axis_index(axis, data.ndim)
        if data.shape[along] == 0:
            raise ValueError(f"axis {axis} is empty")
        found = find(np.flip(widened(data), along) if select_last_index else widened(data), along, keepdims=keepdims)
        return np.asarray(data.shape[along] - 1 - found if select_last_index else found, np.int64)

    return position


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


def _product(x: Array, axes: tuple[int, ...], keep: bool) -> Array:
    return np.asarray(x, order="C").prod(axes, keepdims=keep, dtype=x.dtype)


def l1_norm(x: Array, axes: tuple[int, ...], keep: bool) -> Array:
    return _sum(np.abs(x), axes, keep)


def _sum_of_squares(x: Array, axes: tuple[int, ...], keep: bool) -> Array:
    return _sum(x * x, axes, keep)


def l2_norm(x: Array, axes: tuple[int, ...], keep: bool) -> Array:
    return np.sqrt(_sum_of_squares(x, axes, keep))


def _log_sum(x: Array, axes: tuple[int, ...], keep: bool) -> Array:
    return np.log(_sum(x, axes, keep))


def _log_sum_exp(x: Array, axes: tuple[int, ...], keep: bool) -> Array:
    top = _max(x, axes, True)
    shift = np.where(np.isfinite(top), top, 0)
    powers = np.exp(x - shift)
    # The largest terms are 1, and would absorb small ones.
    is_one = powers == 1
    others = _sum(np.where(is_one, 0, powers), axes, True) + (_sum(is_one.astype(x.dtype), axes, True) - 1)
    y = np.asarray(shift + np.log1p(others))
    return y if keep else y.squeeze(axes)


def _on_reals(fold: Fold) -> Fold:
    """Integers go through double, and the result is truncated."""

    def folded(x: Array, axes: tuple[int, ...], keep: bool) -> Array:
        if x.dtype.kind not in "iu":
            return fold(x, axes, keep)
        return convert(np.asarray(fold(x.astype(np.float64), axes, keep)), ElementType.of(x.dtype))

    return folded


def _reduction(fold: Fold) -> Callable[..., Array]:
    def reduce(data: Array, axes: Integers = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Array:
        chosen = shapes.reduced_axes(data.ndim, axes, noop_with_empty_axes)
        return np.asarray(fold(widened(data), chosen, bool(keepdims))).astype(data.dtype, copy=False)

    return reduce


def _global_pool(fold: Fold) -> Callable[..., Array]:
    return lambda x: fold(widened(x), tuple(range(2, x.ndim)), True).astype(x.dtype, copy=False)


_REDUCTIONS: dict[str, Fold] = {
    "ReduceL1": l1_norm,
    "ReduceL2": _on_reals(l2_norm),
    "ReduceLogSum": _on_reals(_log_sum),
    "ReduceLogSumExp": _on_reals(_log_sum_exp),
    "ReduceMax": _max,
    "ReduceMean": mean,
    "ReduceMin": _min,
    "ReduceProd": _product,
    "ReduceSum": _sum,
    "ReduceSumSquare": _sum_of_squares,
}

kernel("CumSum", since=11)(_cumulative(np.add))
kernel("CumProd", since=26)(_cumulative(np.multiply))
kernel("ArgMax", since=1)(_position_of(np.argmax))
kernel("ArgMin", since=1)(_position_of(np.argmin))
for _op, _fold in _REDUCTIONS.items():
    kernel(_op, since=1)(_reduction(_fold))
for _op, _fold in {"GlobalAveragePool": mean, "GlobalMaxPool": _max}.items():
    kernel(_op, since=1)(_global_pool(_fold))
