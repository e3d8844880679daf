"""Operators that move elements without changing them. Those that only relabel a shape dispatch nothing."""

import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from inspector.graph.types import Array
from inspector.kernels import shapes
from inspector.kernels.shapes import Integers
from inspector.kernels.webgpu.launch import arithmetic_of, kernel, launch, same_type
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.kernels.webgpu.walks import Walk, strides_of


@kernel("Identity", since=1)
def copy(x: DeviceTensor) -> DeviceTensor:
    return launch([], "x(i)", x.element, x.shape, {"x": x}, raw=True)


@kernel("Shape", since=1)
def shape_of(data: DeviceTensor, *, start: int = 0, end: int | None = None) -> DeviceTensor:
    return DeviceTensor.of(np.array(data.shape[start:end], np.int64))


@kernel("Size", since=1)
def size_of(data: DeviceTensor) -> DeviceTensor:
    return DeviceTensor.of(np.array(data.size, np.int64))


@kernel("Reshape", since=5)
def reshape(data: DeviceTensor, shape: DeviceTensor, *, allowzero: int = 0) -> DeviceTensor:
    return data.reshape(shapes.reshaped(data.shape, shape, allowzero))


@kernel("Unsqueeze", since=1)
def unsqueeze(data: DeviceTensor, axes: Integers) -> DeviceTensor:
    return data.reshape(shapes.unsqueezed(data.shape, axes))


@kernel("Squeeze", since=1)
def squeeze(data: DeviceTensor, axes: Integers = None) -> DeviceTensor:
    return data.reshape(shapes.squeezed(data.shape, axes))


@kernel("Flatten", since=1)
def flatten(x: DeviceTensor, *, axis: int = 1) -> DeviceTensor:
    return x.reshape(shapes.flattened(x.shape, axis))


@kernel("Transpose", since=1)
def transpose(data: DeviceTensor, *, perm: tuple[int, ...] | None = None) -> DeviceTensor:
    order = normalize_axis_tuple(perm or range(data.ndim)[::-1], data.ndim)
    if len(order) != data.ndim:
        raise ValueError(f"perm {perm} does not fit rank {data.ndim}")
    strides = strides_of(data.shape)
    return gathered(data, Walk(tuple(data.shape[axis] for axis in order), {"x": [strides[axis] for axis in order]}))


@kernel("Expand", since=8)
def expand(x: DeviceTensor, shape: DeviceTensor) -> DeviceTensor:
    walk = Walk.broadcasting(x=x.shape, wanted=tuple(shapes.integers(shape)))
    return gathered(x, Walk(walk.shape, {"x": walk.strides["x"]}))


@kernel("Tile", since=6)
def tile(x: DeviceTensor, repeats: DeviceTensor) -> DeviceTensor:
    """Each axis is walked as two: the repeats, which stand still, and the axis itself."""
    counts = shapes.repeat_counts(x.shape, repeats)
    sizes = tuple(size for pair in zip(counts, x.shape) for size in pair)
    strides = [step for stride in strides_of(x.shape) for step in (0, stride)]
    return gathered(x, Walk(sizes, {"x": strides})).reshape(tuple(n * size for n, size in zip(counts, x.shape)))


@kernel("Trilu", since=14)
def trilu(x: DeviceTensor, k: DeviceTensor | None = None, *, upper: int = 1) -> DeviceTensor:
    params = {"diagonal": shapes.diagonal(x.shape, k), "rows": x.shape[-2], "columns": x.shape[-1]}
    expression = "upper_triangle(i)" if upper else "lower_triangle(i)"
    return launch(["triangle"], expression, x.element, x.shape, {"x": x}, params=params, raw=True)


@kernel("DepthToSpace", since=1)
def depth_to_space(x: DeviceTensor, *, blocksize: int, mode: str = "DCR") -> DeviceTensor:
    batch, channels, height, width = shapes.in_blocks(x.shape, blocksize, mode, to_space=True)
    channel, down, across = (1, blocksize * channels, channels) if mode == "DCR" else (blocksize**2, blocksize, 1)
    plane = height * width
    strides = [x.shape[1] * plane, channel * plane, width, down * plane, 1, across * plane]
    y = gathered(x, Walk((batch, channels, height, blocksize, width, blocksize), {"x": strides}))
    return y.reshape((batch, channels, height * blocksize, width * blocksize))


@kernel("SpaceToDepth", since=1)
def space_to_depth(x: DeviceTensor, *, blocksize: int, mode: str = "DCR") -> DeviceTensor:
    batch, channels, height, width = shapes.in_blocks(x.shape, blocksize, mode, to_space=False)
    depth = (3, 5, 1) if mode == "DCR" else (1, 3, 5)
    y = transpose(x.reshape((batch, channels, height, blocksize, width, blocksize)), perm=(0, *depth, 2, 4))
    return y.reshape((batch, channels * blocksize**2, height, width))


@kernel("ConstantOfShape", since=9)
def constant_of_shape(shape: DeviceTensor, *, value: Array | None = None) -> DeviceTensor:
    return expand(DeviceTensor.of(np.zeros((), np.float32) if value is None else value.reshape(())), shape)


@kernel("Range", since=11)
def range_(start: DeviceTensor, limit: DeviceTensor, delta: DeviceTensor, *, stash_type: int = 1) -> DeviceTensor:
    same_type(start, limit, delta)
    shaders, family = arithmetic_of(start)
    expression = f"{family}_add(a(0u), {family}_mul({'f32(i)' if family == 'float' else 'Wide(i, 0u)'}, b(0u)))"
    shape = (shapes.range_length(start, limit, delta),)
    return launch(shaders, expression, start.element, shape, {"a": start, "b": delta})


@kernel("Slice", since=1)
def slice_(
    data: DeviceTensor, starts: Integers, ends: Integers, axes: Integers = None, steps: Integers = None
) -> DeviceTensor:
    return _take(data, shapes.sliced(data.shape, starts, ends, axes, steps))


@kernel("Split", since=2)
def split_(
    x: DeviceTensor, split: Integers = None, *, axis: int = 0, num_outputs: int = 0, outputs: int
) -> tuple[DeviceTensor, ...]:
    return tuple(_take(x, ranges) for ranges in shapes.split_ranges(x.shape, axis, split, num_outputs, outputs))


@kernel("Concat", since=4)
def concat(*parts: DeviceTensor, axis: int) -> DeviceTensor:
    """Two at a time, so that any number of inputs fits the bindings."""
    if len(parts) == 1:
        return parts[0]
    a, b = concat(*parts[: len(parts) // 2], axis=axis), concat(*parts[len(parts) // 2 :], axis=axis)
    same_type(a, b)
    axis = normalize_axis_index(axis, a.ndim)
    if a.ndim != b.ndim or (a.shape[:axis], a.shape[axis + 1 :]) != (b.shape[:axis], b.shape[axis + 1 :]):
        raise ValueError(f"cannot join {list(a.shape)} and {list(b.shape)} along axis {axis}")
    shape = (*a.shape[:axis], a.shape[axis] + b.shape[axis], *a.shape[axis + 1 :])
    runs = {"a_run": math.prod(a.shape[axis:]), "b_run": math.prod(b.shape[axis:])}
    return launch(["concat"], "concat(i)", a.element, shape, {"a": a, "b": b}, params=runs, raw=True)


def _take(data: DeviceTensor, ranges: list[range]) -> DeviceTensor:
    strides = strides_of(data.shape)
    start = sum(taken.start * stride for taken, stride in zip(ranges, strides))
    steps = [taken.step * stride for taken, stride in zip(ranges, strides)]
    return gathered(data, Walk(tuple(map(len, ranges)), {"x": steps}, {"x": start}))


def gathered(x: DeviceTensor, walk: Walk) -> DeviceTensor:
    return launch([], "x(x_at(i))", x.element, walk.shape, {"x": x}, walk=walk, raw=True)
