"""Operators that pick or place elements by index tensors."""

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from inspector.graph.types import Array
from inspector.kernels import shapes
from inspector.kernels.cpu.common import at_axis, kernel, same_type, widened

_REDUCTIONS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


@kernel("Gather", since=1)
def gather(data: Array, indices: Array, *, axis: int = 0) -> Array:
    if data.flags.c_contiguous:
        return np.asarray(data.take(indices, axis), data.dtype)
    # `take` would first copy all of a transposed table.
    return np.asarray(data[at_axis(normalize_axis_index(axis, data.ndim), indices)], data.dtype)


@kernel("GatherElements", since=11)
def gather_elements(data: Array, indices: Array, *, axis: int = 0) -> Array:
    return data[_along(data, indices, axis)]


@kernel("GatherND", since=11)
def gather_nd(data: Array, indices: Array, *, batch_dims: int = 0) -> Array:
    if data.shape[:batch_dims] != indices.shape[:batch_dims]:
        raise ValueError(f"the batch axes of {list(data.shape)} and {list(indices.shape)} differ")
    batches = np.indices(indices.shape[:-1], sparse=True)[:batch_dims]
    return np.asarray(data[None][_picked(indices, batches)], data.dtype)


@kernel("Scatter", since=9)
@kernel("ScatterElements", since=11)
def scatter_elements(data: Array, indices: Array, updates: Array, *, axis: int = 0, reduction: str = "none") -> Array:
    shapes.check_updates(updates.shape, indices.shape, reduction)
    return _scattered(data, _along(data, indices, axis), updates, reduction)


@kernel("ScatterND", since=11)
def scatter_nd(data: Array, indices: Array, updates: Array, *, reduction: str = "none") -> Array:
    shapes.check_updates(updates.shape, indices.shape[:-1] + data.shape[indices.shape[-1] :], reduction)
    return _scattered(data[None], _picked(indices), updates, reduction)[0, ...]


@kernel("TensorScatter", since=24)
def tensor_scatter(
    cache: Array, update: Array, write_indices: Array | None = None, *, axis: int = -2, mode: str = "linear"
) -> Array:
    same_type(cache, update)
    axis, result = normalize_axis_index(axis, cache.ndim), cache.copy()
    for item, start in enumerate(shapes.write_starts(cache.shape, update.shape, write_indices, axis, mode)):
        positions = (start + np.arange(update.shape[axis])) % cache.shape[axis]
        result[item].swapaxes(0, axis - 1)[positions] = update[item].swapaxes(0, axis - 1)
    return result


@kernel("Compress", since=9)
def compress(x: Array, condition: Array, *, axis: int | None = None) -> Array:
    return x.compress(condition, axis)


@kernel("OneHot", since=9)
def one_hot(indices: Array, depth: Array, values: Array, *, axis: int = -1) -> Array:
    if (classes := shapes.one_integer(depth, "depth")) < 1 or values.size != 2:
        raise ValueError(f"it needs a positive depth and 2 values, and has {classes} and {values.size}")
    wanted = indices.astype(np.int64)
    is_on = np.where(wanted < 0, wanted + classes, wanted)[..., None] == np.arange(classes)
    return values.reshape(2)[np.moveaxis(is_on, -1, axis).astype(np.uint8)]


@kernel("ReverseSequence", since=10)
def reverse_sequence(x: Array, lengths: Array, *, batch_axis: int = 1, time_axis: int = 0) -> Array:
    if {batch_axis, time_axis} != {0, 1}:
        raise ValueError("`batch_axis` and `time_axis` must be 0 and 1, in either order")
    by_item = x.swapaxes(0, batch_axis)
    batch, steps = by_item.shape[:2]
    shapes.check_lengths(lengths, batch, steps)
    times, ends = np.arange(steps), lengths[:, None]
    return by_item[np.arange(batch)[:, None], np.where(times < ends, ends - 1 - times, times)].swapaxes(0, batch_axis)


@kernel("NonZero", since=9)
def non_zero(x: Array) -> Array:
    return np.argwhere(x.astype(bool)).T.astype(np.int64)


def _picked(indices: Array, batches: tuple[Array, ...] = ()) -> tuple[Array, ...]:
    """An index into `data[None]`: the extra axis gives even an empty tuple its place."""
    return np.zeros(indices.shape[:-1], np.intp), *batches, *np.moveaxis(indices, -1, 0).copy()


def _along(data: Array, indices: Array, axis: int) -> tuple[Array, ...]:
    grid: list[Array] = list(np.indices(indices.shape, sparse=True))
    grid[shapes.element_axis(data.shape, indices.shape, axis)] = np.ascontiguousarray(indices)
    return tuple(grid)


def _scattered(data: Array, where: tuple[Array, ...], updates: Array, reduction: str) -> Array:
    """Updates apply in their order, so without a reduction the last of several wins."""
    same_type(data, updates)
    if reduction == "none":
        result = data.copy()
        result[where] = updates.copy()  # numpy would follow their memory layout
    elif reduction == "mean":
        is_whole, terms = data.dtype.kind in "iu", np.ones(data.shape, np.int64)
        totals = data.astype(object if is_whole else np.float64)  # so that no sum overflows
        np.add.at(totals, where, updates.astype(totals.dtype))
        np.add.at(terms, where, 1)
        result = totals // terms if is_whole else totals / terms
    else:
        result = widened(data).copy()
        _REDUCTIONS[reduction].at(result, where, widened(updates))
    return result.astype(data.dtype, copy=False)
