"""Convolutions and pooling, over any number of spatial axes."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from inspector.graph.types import Array, Shape
from inspector.kernels import windows
from inspector.kernels.cpu.common import at_axis, kernel, lowest, same_type, widened
from inspector.kernels.windows import Axis

_UNFOLDED_ELEMENTS = 1 << 16  # per matrix product, so that its right side stays in the cache


@kernel("Conv", since=1)
def conv(x: Array, w: Array, b: Array | None = None, **geometry: Any) -> Array:
    same_type(x, w)
    return _with_bias(_correlate(widened(x), widened(w), **geometry), b, x)


@kernel("ConvInteger", since=10)
def conv_integer(
    x: Array, w: Array, x_zero_point: Array | None = None, w_zero_point: Array | None = None, **geometry: Any
) -> Array:
    """Through double, which holds every sum exactly and has BLAS."""
    data = x.astype(np.float64) - (0 if x_zero_point is None else x_zero_point.item())
    weights = w.astype(np.float64) - (0 if w_zero_point is None else w_zero_point.reshape(-1, *[1] * (w.ndim - 1)))
    return _correlate(data, weights, **geometry).astype(np.int64).astype(np.int32)


@kernel("ConvTranspose", since=1)
def conv_transpose(
    x: Array, w: Array, b: Array | None = None, *, group: int = 1, kernel_shape: Shape = (), **geometry: Any
) -> Array:
    same_type(x, w)
    windows.check_channels(x.shape, w.shape, group, kernel_shape, is_transposed=True)
    axes = windows.transposed(x.shape[2:], w.shape[2:], **geometry)
    batch, depth, channels = len(x), x.shape[1] // group, w.shape[1] * group
    weights = np.ascontiguousarray(widened(w)).reshape(group, depth, math.prod(w.shape[1:])).swapaxes(1, 2)
    data = np.ascontiguousarray(widened(x)).reshape(batch, group, depth, math.prod(x.shape[2:]))
    parts = (weights @ data).reshape(batch, channels, *w.shape[2:], *x.shape[2:])
    full = np.zeros((batch, channels, *(max(a.reach, a.before + a.size) for a in axes)), parts.dtype)
    targets = _unfolded(full, axes)
    for tap in np.ndindex(w.shape[2:]):
        targets[:, :, *tap] += parts[:, :, *tap]
    return _with_bias(full[:, :, *(slice(a.before, a.before + a.size) for a in axes)], b, x)


@kernel("MaxPool", since=1)
def max_pool(x: Array, *, storage_order: int = 0, outputs: int, **geometry: Any) -> tuple[Array, ...]:
    axes = windows.sliding(x.shape[2:], **geometry)
    values = _by_tap(widened(x), axes, lowest(widened(x)))
    y = values.max(2)
    if outputs == 1:
        return (y.astype(x.dtype, copy=False),)
    plane = np.arange(math.prod(x.shape[2:])).reshape(x.shape[2:], order="F" if storage_order else "C")
    starts = (np.arange(math.prod(x.shape[:2])) * plane.size).reshape(*x.shape[:2], *[1] * plane.ndim)
    positions = _by_tap(starts + plane, axes, -1)
    first = (((values == y[:, :, None]) | (values != values)) & (positions >= 0)).argmax(2, keepdims=True)
    return y.astype(x.dtype, copy=False), np.take_along_axis(positions, first, 2)[:, :, 0]


@kernel("AveragePool", since=1)
def average_pool(x: Array, *, count_include_pad: int = 0, **geometry: Any) -> Array:
    axes = windows.sliding(x.shape[2:], **geometry)
    total = np.ascontiguousarray(_by_tap(widened(x), axes, 0)).sum(2)
    return (total / windows.window_sizes(axes, count_include_pad).astype(total.dtype)).astype(x.dtype, copy=False)


def _correlate(x: Array, w: Array, *, group: int = 1, kernel_shape: Shape = (), **geometry: Any) -> Array:
    windows.check_channels(x.shape, w.shape, group, kernel_shape)
    axes = windows.sliding(x.shape[2:], w.shape[2:], **geometry)
    rows, depth, rest = len(w) // group, math.prod(w.shape[1:]), math.prod(a.positions for a in axes[1:])
    weights = np.ascontiguousarray(w).reshape(group, rows, depth)
    shape = (len(x), len(w), *(a.positions for a in axes))
    if all(a.taps == a.stride == 1 and a.positions == a.size for a in axes):  # there is nothing to unfold
        return (weights @ np.ascontiguousarray(x).reshape(len(x), group, depth, math.prod(shape[2:]))).reshape(shape)
    unfolded = _unfolded(_padded(x, axes, 0), axes)
    y = np.empty((len(x), group, rows, axes[0].positions * rest), x.dtype)
    step = max(1, max(_UNFOLDED_ELEMENTS // max(1, group * depth), 256) // max(1, rest))
    for item, start in itertools.product(range(len(x)), range(0, axes[0].positions, step)):
        piece = unfolded[item][at_axis(1 + len(axes), slice(start, start + step))]
        target = y[item, :, :, start * rest : (start + step) * rest]
        np.matmul(weights, np.ascontiguousarray(piece).reshape(group, depth, target.shape[2]), out=target)
    return y.reshape(shape)


def _with_bias(y: Array, bias: Array | None, like: Array) -> Array:
    """`y` is the kernel's own."""
    if bias is not None:
        y += widened(bias).reshape(y.shape[1], *[1] * (y.ndim - 2))
    return y.astype(like.dtype, copy=False)


def _padded(x: Array, axes: tuple[Axis, ...], fill: float) -> Array:
    shape = (*x.shape[:2], *(max(a.reach, a.before + a.size) for a in axes))
    if shape == x.shape:
        return x
    padded, earlier = np.empty(shape, x.dtype), [slice(None), slice(None)]
    for axis in axes:
        padded[*earlier, : axis.before] = padded[*earlier, axis.before + axis.size :] = fill
        earlier.append(slice(axis.before, axis.before + axis.size))
    padded[*earlier] = x
    return padded


def _unfolded(padded: Array, axes: tuple[Axis, ...]) -> Array:
    """A view as [batch, channel, *taps, *positions]."""
    steps = list(zip(axes, padded.strides[2:]))
    shape = (*padded.shape[:2], *(a.taps for a in axes), *(a.positions for a in axes))
    strides = (*padded.strides[:2], *(a.dilation * s for a, s in steps), *(a.stride * s for a, s in steps))
    return as_strided(padded, shape, strides)


def _by_tap(x: Array, axes: tuple[Axis, ...], fill: float) -> Array:
    """As [batch, channel, tap, *positions]."""
    shape = (*x.shape[:2], math.prod(a.taps for a in axes), *(a.positions for a in axes))
    return _unfolded(_padded(x, axes, fill), axes).reshape(shape)
