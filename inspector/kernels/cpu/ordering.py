"""Operators that sort. NaN comes after every number."""

import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from inspector.graph.types import Array
from inspector.kernels import shapes
from inspector.kernels.cpu.common import kernel, widened
from inspector.kernels.shapes import Integers


@kernel("TopK", since=1)
def top_k(x: Array, k: Integers, *, axis: int = -1, largest: int = 1, sorted: int = 1) -> tuple[Array, Array]:
    """It always sorts, which is one of the orders that `sorted=0` allows."""
    count, rows = shapes.top_count(x.shape, axis, k), np.moveaxis(widened(x), axis, -1)
    if largest:  # reversed twice, so that the first of equal elements stays first
        order = rows.shape[-1] - 1 - np.argsort(rows[..., ::-1], kind="stable")[..., ::-1]
    else:
        order = np.argsort(rows, kind="stable")
    indices = np.moveaxis(order[..., :count], -1, axis).astype(np.int64)
    return np.take_along_axis(x, indices, axis), indices


@kernel("Unique", since=11)
def unique(x: Array, *, axis: int | None = None, sorted: int = 1) -> tuple[Array, Array, Array, Array]:
    """All NaNs count as one value."""
    x, axis = (x.reshape(-1), 0) if axis is None else (x, normalize_axis_index(axis, x.ndim))
    slices = np.moveaxis(widened(x), axis, 0)
    # Ranks stand in for the elements, as numpy cannot compare slices of strings or of NaNs.
    ranks = np.unique(slices.reshape(-1), return_inverse=True)[1].reshape(len(slices), math.prod(slices.shape[1:]))
    _, firsts, inverse, counts = np.unique(ranks, return_index=True, return_inverse=True, return_counts=True, axis=0)
    if not sorted:
        order = np.argsort(firsts)
        firsts, inverse, counts = firsts[order], np.argsort(order)[inverse], counts[order]
    return x.take(firsts, axis), firsts.astype(np.int64), inverse.reshape(-1).astype(np.int64), counts.astype(np.int64)
