"""Operators that move elements without changing them."""

from typing import Any

import numpy as np

from inspector.graph.types import Array
from inspector.kernels import shapes
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.shapes import Integers


@kernel("Identity", since=1)
def identity(x: Any) -> Any:
    return x


@kernel("Shape", since=1)
def shape_of(data: Array, *, start: int = 0, end: int | None = None) -> Array:
    return np.array(data.shape[start:end], np.int64)


@kernel("Reshape", since=5)
def reshape(data: Array, shape: Array, *, allowzero: int = 0) -> Array:
    return data.reshape(shapes.reshaped(data.shape, shape, allowzero))


@kernel("Unsqueeze", since=1)
def unsqueeze(data: Array, axes: Integers) -> Array:
    return data.reshape(shapes.unsqueezed(data.shape, axes))


@kernel("Squeeze", since=1)
def squeeze(data: Array, axes: Integers = None) -> Array:
    return data.reshape(shapes.squeezed(data.shape, axes))


@kernel("Flatten", since=1)
def flatten(x: Array, *, axis: int = 1) -> Array:
    return x.reshape(shapes.flattened(x.shape, axis))


@kernel("Transpose", since=1)
def transpose(data: Array, *, perm: tuple[int, ...] | None = None) -> Array:
    return data.transpose(perm)


@kernel("Expand", since=8)
def expand(x: Array, shape: Array) -> Array:
    return np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shapes.integers(shape))))


@kernel("ConstantOfShape", since=9)
def constant_of_shape(shape: Array, *, value: Array | None = None) -> Array:
    fill = np.zeros((), np.float32) if value is None else value.reshape(())
    return np.broadcast_to(fill, shapes.integers(shape))


@kernel("Range", since=11)
def range_(start: Array, limit: Array, delta: Array, *, stash_type: int = 1) -> Array:
    same_type(start, limit, delta)
    first, step = widened(start).reshape(()), widened(delta).reshape(())
    return (first + np.arange(shapes.range_length(start, limit, delta)).astype(step.dtype) * step).astype(start.dtype)


@kernel("Concat", since=4)
def concat(*parts: Array, axis: int) -> Array:
    same_type(*parts)
    return np.concatenate(parts, axis)


@kernel("Slice", since=1)
def slice_(data: Array, starts: Integers, ends: Integers, axes: Integers = None, steps: Integers = None) -> Array:
    return _take(data, shapes.sliced(data.shape, starts, ends, axes, steps))


@kernel("Split", since=2)
def split_(x: Array, split: Integers = None, *, axis: int = 0, num_outputs: int = 0, outputs: int) -> tuple[Array, ...]:
    return tuple(_take(x, ranges) for ranges in shapes.split_ranges(x.shape, axis, split, num_outputs, outputs))


def _take(data: Array, ranges: list[range]) -> Array:
    # A range that runs down to index 0 stops at -1, which a slice would read as the last index.
    return data[tuple(slice(r.start, r.stop if r.stop >= 0 else None, r.step) if r else slice(0) for r in ranges)]
