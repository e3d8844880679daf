"""Pad and Resize, one axis at a time."""

import math
from typing import Any

import numpy as np

from inspector.graph.types import FLOAT
from inspector.kernels import shapes
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.sampling import Sampling, samplings
from inspector.kernels.shapes import Integers
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.elementwise import where
from inspector.kernels.webgpu.indexing import take
from inspector.kernels.webgpu.launch import LONGEST_LOOP, kernel, launch, same_type, scalar
from inspector.kernels.webgpu.movement import copy, slice_
from inspector.kernels.webgpu.tensors import DeviceTensor

_PAD_MODES = {"constant": "pad_with_fill", "edge": "pad_with_edge", "reflect": "pad_reflecting", "wrap": "pad_wrapping"}


@kernel("Pad", since=2)
def pad(
    data: DeviceTensor, pads: Integers, value: Any = None, axes: Integers = None, *, mode: str = "constant"
) -> DeviceTensor:
    y, fill = data, scalar(0 if value is None else value, data.element)
    for axis, (before, after) in enumerate(shapes.pad_widths(data.ndim, pads, axes)):
        if min(before, after) < 0 and mode != "constant":  # the border is made of what is left
            y = slice_(y, [max(0, -before)], [max(0, y.shape[axis] + min(0, after))], [axis])
            before, after = max(0, before), max(0, after)
        y = pad_axis(y, axis, before, after, fill, mode)
    return copy(y) if y is data else y


def pad_axis(
    x: DeviceTensor, axis: int, before: int, after: int, fill: DeviceTensor, mode: str = "constant"
) -> DeviceTensor:
    if before == after == 0:
        return x
    same_type(x, fill)
    length, padded = x.shape[axis], before + x.shape[axis] + after
    if padded < 0 or (length == 0 and mode != "constant"):
        raise ValueError(f"cannot pad an axis of {length} by {before} and {after} in mode {mode}")
    params = {"length": length, "padded": padded, "before": before, "inner": math.prod(x.shape[axis + 1 :])}
    shape, inputs = (*x.shape[:axis], padded, *x.shape[axis + 1 :]), {"x": x, "fill": fill}
    return launch(["pad"], f"{_PAD_MODES[mode]}(i)", x.element, shape, inputs, params=params, raw=True)


@kernel("Resize", since=11)
def resize(
    x: DeviceTensor, *sizing: DeviceTensor | None, extrapolation_value: float = 0, **attributes: Any
) -> DeviceTensor:
    y, planned = x, samplings(x.shape, *sizing, **attributes)
    for each in planned:
        y = take(y, DeviceTensor.of(each.indices[:, 0]), each.axis) if each.weights is None else _filtered(y, each)
    y = converted(y, x.element)
    for each in planned:
        if each.outside is not None:
            outside = DeviceTensor.of(each.outside.reshape(-1, *[1] * (x.ndim - 1 - each.axis)))
            y = where(outside, scalar(extrapolation_value, x.element), y)
    return copy(y) if y is x else y


@kernel("Resize", since=10)
def resize_in_10(x: DeviceTensor, scales: DeviceTensor, *, mode: str = "nearest") -> DeviceTensor:
    return resize(x, None, scales, mode=mode, coordinate_transformation_mode="asymmetric", nearest_mode="opset 10")


def _filtered(x: DeviceTensor, sampling: Sampling) -> DeviceTensor:
    axis, (resized, taps) = sampling.axis, sampling.indices.shape
    if not x.element.is_floating:
        raise UnsupportedError(f"it interpolates {x.element}")
    if taps > LONGEST_LOOP:
        raise UnsupportedError(f"its filter is longer than {LONGEST_LOOP:,}")
    weights = DeviceTensor.of(np.asarray(sampling.weights, np.float32))
    inputs = {"x": x, "indices": DeviceTensor.of(sampling.indices), "weights": weights}
    params = {"length": x.shape[axis], "resized": resized, "taps": taps, "inner": math.prod(x.shape[axis + 1 :])}
    shape = (*x.shape[:axis], resized, *x.shape[axis + 1 :])
    return launch(["interpolate"], "interpolate(i)", FLOAT, shape, inputs, params=params, steps=taps)
