"""Operators that pick or place elements by index tensors."""

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from inspector.graph.types import Array
from inspector.kernels.cpu.common import kernel, same_type

_REDUCTIONS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


@kernel("Gather", since=1)
def gather(data: Array, indices: Array, *, axis: int = 0) -> Array:
    return np.asarray(data.take(indices, axis), data.dtype)


@kernel("GatherElements", since=11)
def gather_elements(data: Array, indices: Array, *, axis: int = 0) -> Array:
    if data.ndim != indices.ndim:
        raise ValueError(f"the data has rank {data.ndim}, but the indices {indices.ndim}")
    grid: list[Array] = list(np.indices(indices.shape, sparse=True))
    grid[normalize_axis_index(axis, data.ndim)] = indices
    return data[tuple(grid)]


@kernel("GatherND", since=11)
def gather_nd(data: Array, indices: Array, *, batch_dims: int = 0) -> Array:
    if data.shape[:batch_dims] != indices.shape[:batch_dims]:
        raise ValueError(f"the batch axes of {list(data.shape)} and {list(indices.shape)} differ")
    batches = np.indices(indices.shape[:-1], sparse=True)[:batch_dims]
    return np.asarray(data[None][_picked(indices, batches)], data.dtype)


@kernel("ScatterND", since=11)
def scatter_nd(data: Array, indices: Array, updates: Array, *, reduction: str = "none") -> Array:
    same_type(data, updates)
    if updates.shape != indices.shape[:-1] + data.shape[indices.shape[-1] :]:
        raise ValueError(f"updates {list(updates.shape)} do not fit indices {list(indices.shape)}")
    result, where = data[None].copy(), _picked(indices)
    if reduction == "none":
        result[where] = updates
    elif reduction == "mean":
        is_whole, terms = data.dtype.kind in "iu", np.ones(result.shape, np.int64)
        totals = result.astype(object if is_whole else np.float64)  # so that no sum overflows
        np.add.at(totals, where, updates.astype(totals.dtype))
        np.add.at(terms, where, 1)
        result = (totals // terms if is_whole else totals / terms).astype(data.dtype)
    else:
        _REDUCTIONS[reduction].at(result, where, updates)
    return result[0]


@kernel("NonZero", since=9)
def non_zero(x: Array) -> Array:
    return np.argwhere(x.astype(bool)).T.astype(np.int64)


def _picked(indices: Array, batches: tuple[Array, ...] = ()) -> tuple[Array, ...]:
    """An index into `data[None]`: the extra axis gives even an empty tuple its place."""
    return np.zeros(indices.shape[:-1], np.intp), *batches, *np.moveaxis(indices, -1, 0)
