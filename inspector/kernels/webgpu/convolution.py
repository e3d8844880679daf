"""Convolutions and pooling, over any number of spatial axes."""

import math
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from inspector.graph.types import FLOAT, ElementType, Shape
from inspector.kernels import windows
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.elementwise import binary
from inspector.kernels.webgpu.launch import LONGEST_LOOP, kernel, launch, same_type, scalar
from inspector.kernels.webgpu.linear import centred, multiply
from inspector.kernels.webgpu.movement import gathered
from inspector.kernels.webgpu.products import product
from inspector.kernels.webgpu.reduction import fold, identity_of
from inspector.kernels.webgpu.resampling import pad_axis
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.kernels.webgpu.walks import Walk, strides_of
from inspector.kernels.windows import Axis


@kernel("Conv", since=1)
def conv(x: DeviceTensor, w: DeviceTensor, b: DeviceTensor | None = None, **geometry: Any) -> DeviceTensor:
    same_type(x, w)
    return _with_bias(_correlate(x, w, **geometry), b, x.element)


def unrounded_conv(x: DeviceTensor, w: DeviceTensor, b: DeviceTensor | None, **geometry: Any) -> DeviceTensor:
    """In float, for a kernel that goes on from there."""
    same_type(x, w)
    return _with_bias(_correlate(x, w, **geometry), b, FLOAT)


@kernel("ConvInteger", since=10)
def conv_integer(
    x: DeviceTensor,
    w: DeviceTensor,
    x_zero_point: DeviceTensor | None = None,
    w_zero_point: DeviceTensor | None = None,
    **geometry: Any,
) -> DeviceTensor:
    per_channel = w_zero_point and w_zero_point.reshape((w_zero_point.size, *[1] * (w.ndim - 1)))
    return _correlate(centred(x, x_zero_point), centred(w, per_channel), **geometry)


@kernel("ConvTranspose", since=1)
def conv_transpose(
    x: DeviceTensor,
    w: DeviceTensor,
    b: DeviceTensor | None = None,
    *,
    group: int = 1,
    kernel_shape: Shape = (),
    **geometry: Any,
) -> DeviceTensor:
    """One matrix product gives every tap at every position. They are then laid over each other, axis by axis."""
    same_type(x, w)
    windows.check_channels(x.shape, w.shape, group, kernel_shape, is_transposed=True)
    axes, depth = windows.transposed(x.shape[2:], w.shape[2:], **geometry), x.shape[1] // group
    if max(w.shape[2:]) > LONGEST_LOOP:
        raise UnsupportedError(f"its kernel is longer than {LONGEST_LOOP:,}")
    weights = w.reshape((group, depth, math.prod(w.shape[1:])))
    y = multiply(weights, x.reshape((x.shape[0], group, depth, math.prod(x.shape[2:]))), turn_a=1)
    for done in reversed(range(len(axes))):
        axis, taps, positions = axes[done], w.shape[2 : 2 + done], x.shape[2 : 2 + done]
        sizes = tuple(later.size for later in axes[done:])
        params = vars(axis) | {"between": math.prod(positions), "inner": math.prod(sizes[1:])}
        shape = (x.shape[0], w.shape[1] * group, *taps, *positions, *sizes)
        y = launch(["overlap"], "overlap(i)", FLOAT, shape, {"parts": y}, params=params, steps=axis.taps)
    return _with_bias(y, b, x.element)


@kernel("MaxPool", since=1)
def max_pool(x: DeviceTensor, *, storage_order: int = 0, outputs: int, **geometry: Any) -> DeviceTensor:
    if outputs > 1:
        raise UnsupportedError("its second output, the indices, is not covered")
    return _pooled("max", x, windows.sliding(x.shape[2:], **geometry), x.element)


@kernel("AveragePool", since=1)
def average_pool(x: DeviceTensor, *, count_include_pad: int = 0, **geometry: Any) -> DeviceTensor:
    axes = windows.sliding(x.shape[2:], **geometry)
    sizes = DeviceTensor.of(windows.window_sizes(axes, count_include_pad).astype(np.float32))
    return binary("div", _pooled("add", x, axes, FLOAT), sizes, x.element)


def _correlate(
    x: DeviceTensor, w: DeviceTensor, *, group: int = 1, kernel_shape: Shape = (), **geometry: Any
) -> DeviceTensor:
    windows.check_channels(x.shape, w.shape, group, kernel_shape)
    axes = windows.sliding(x.shape[2:], w.shape[2:], **geometry)
    x = _padded(x, axes, scalar(0, x.element))
    taps, corners = _offsets(axes, (w.shape[1], *x.shape[2:]))
    batches = Walk.broadcasting(a=(group,), b=(x.shape[0], group))
    inputs, params = {"a": w, "b": x, "taps": taps, "corners": corners}, {"b_size": w.shape[1] * math.prod(x.shape[2:])}
    y = product("conv", inputs, params, batches, (w.shape[0] // group, taps.size, corners.size))
    return y.reshape((x.shape[0], w.shape[0], *(axis.positions for axis in axes)))


@lru_cache(256)
def _offsets(axes: tuple[Axis, ...], group_shape: Shape) -> tuple[DeviceTensor, DeviceTensor]:
    """In one group of padded channels: of each weight from its window's corner, and of each window's corner."""
    plane, *strides = strides_of(group_shape)
    taps = [np.arange(group_shape[0]) * plane, *(np.arange(a.taps) * a.dilation * s for a, s in zip(axes, strides))]
    corners = [np.arange(a.positions) * a.stride * s for a, s in zip(axes, strides)]
    first, second = (DeviceTensor.of(reduce(np.add.outer, each).astype(np.uint32)) for each in (taps, corners))
    return first, second


def _with_bias(y: DeviceTensor, bias: DeviceTensor | None, output: ElementType) -> DeviceTensor:
    if bias is None:
        return converted(y, output)
    if bias.size != y.shape[1]:
        raise ValueError(f"{bias.size} biases do not fit {y.shape[1]} channels")
    return binary("add", y, bias.reshape((bias.size, *[1] * (y.ndim - 2))), output)


def _padded(x: DeviceTensor, axes: tuple[Axis, ...], fill: DeviceTensor) -> DeviceTensor:
    for number, axis in enumerate(axes, 2):
        x = pad_axis(x, number, axis.before, max(0, axis.reach - axis.before - axis.size), fill)
    return x


def _pooled(name: str, x: DeviceTensor, axes: tuple[Axis, ...], output: ElementType) -> DeviceTensor:
    x = _padded(x, axes, identity_of(name, x.element))
    shape, outer = (*x.shape[:2], *(axis.positions for axis in axes)), strides_of(x.shape)[:2]
    steps = list(zip(axes, strides_of(x.shape)[2:]))
    strides = [*outer, *(axis.stride * s for axis, s in steps), *(axis.dilation * s for axis, s in steps)]
    unfolded = gathered(x, Walk((*shape, *(axis.taps for axis in axes)), {"x": strides}))
    return fold(name, unfolded, tuple(range(x.ndim, unfolded.ndim)), output).reshape(shape)
