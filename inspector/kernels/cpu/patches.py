"""Norms of windows, and operators that put windows back into an image."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from inspector.graph.types import Array, Shape
from inspector.kernels import shapes, windows
from inspector.kernels.cpu.common import kernel, widened
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.windows import Axis


@kernel("LpPool", since=1)
def lp_pool(x: Array, *, p: float = 2, **geometry: Any) -> Array:
    axes, powers = windows.sliding(x.shape[2:], **geometry), _powers(x, p)
    padded, inside = _padded_zeros(x.shape[:2], axes, powers.dtype)
    inside[...] = powers
    total = np.zeros((*x.shape[:2], *(axis.positions for axis in axes)))
    for tap in _taps(padded, axes):
        total += tap
    return (total ** (1 / p)).astype(x.dtype)


@kernel("GlobalLpPool", since=1)
def global_lp_pool(x: Array, *, p: float = 2) -> Array:
    total = np.ascontiguousarray(_powers(x, p)).sum(tuple(range(2, x.ndim)), np.float64, keepdims=True)
    return np.asarray(total ** (1 / p)).astype(x.dtype)


@kernel("MaxUnpool", since=9)
def max_unpool(x: Array, indices: Array, output_shape: Array | None = None, **geometry: Any) -> Array:
    if output_shape is None:
        shape = [*x.shape[:2], *(axis.size for axis in windows.transposed(x.shape[2:], **geometry))]
    else:
        shape = shapes.integers(output_shape)
    if indices.shape != x.shape or len(shape) != x.ndim or tuple(shape[:2]) != x.shape[:2]:
        raise ValueError(f"indices of {list(indices.shape)} or a result of {shape} do not fit {list(x.shape)}")
    y = np.zeros(shape, x.dtype)
    if ((indices < 0) | (indices >= y.size)).any():
        raise IndexError(f"an index is out of bounds for a result of {shape}")
    y.put(indices, x)  # in order, so the last of two equal indices wins
    return y


@kernel("Col2Im", since=18)
def col2im(x: Array, image_shape: Array, block_shape: Array, **geometry: Any) -> Array:
    if x.dtype.kind in "Ob":
        raise UnsupportedError("the sum of strings or bools is not specified")
    block = tuple(shapes.integers(block_shape))
    axes = windows.sliding(tuple(shapes.integers(image_shape)), block, **geometry)
    positions = [axis.positions for axis in axes]
    if x.ndim != 3 or x.shape[1] % math.prod(block) or x.shape[2] != math.prod(positions):
        raise ValueError(f"its input {list(x.shape)} does not hold {math.prod(positions)} blocks of {list(block)}")
    columns = widened(x).reshape(len(x), x.shape[1] // math.prod(block), math.prod(block), *positions)
    padded, inside = _padded_zeros(columns.shape[:2], axes, columns.dtype)
    for tap, column in zip(_taps(padded, axes), np.moveaxis(columns, 2, 0)):
        np.add(tap, column, out=tap)
    return inside.astype(x.dtype)


def _powers(x: Array, p: float) -> Array:
    if p <= 0:
        raise ValueError(f"`p` is {p}, and must be positive")
    return np.asarray(np.abs(widened(x)) ** p)


def _padded_zeros(leading: Shape, axes: tuple[Axis, ...], dtype: np.dtype[Any]) -> tuple[Array, Array]:
    """An image with room for every window, and the view of it that is no padding."""
    padded = np.zeros((*leading, *(max(axis.reach, axis.before + axis.size) for axis in axes)), dtype)
    return padded, padded[:, :, *(slice(axis.before, axis.before + axis.size) for axis in axes)]


def _taps(padded: Array, axes: tuple[Axis, ...]) -> Iterator[Array]:
    """For each place in the window, a view of what lies there at all the window's positions."""
    for tap in np.ndindex(*(axis.taps for axis in axes)):
        strided = padded[:, :, *(slice(at * axis.dilation, None, axis.stride) for at, axis in zip(tap, axes))]
        yield strided[:, :, *(slice(axis.positions) for axis in axes)]
