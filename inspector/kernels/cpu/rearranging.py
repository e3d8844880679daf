"""Operators that repeat, regroup or blank elements by their position alone."""

import numpy as np
from numpy.typing import DTypeLike

from inspector.graph.types import Array
from inspector.kernels import shapes
from inspector.kernels.cpu.common import kernel


@kernel("Size", since=1)
def size_of(data: Array) -> Array:
    return np.array(data.size, np.int64)


@kernel("Tile", since=6)
def tile(x: Array, repeats: Array) -> Array:
    return np.tile(x, shapes.repeat_counts(x.shape, repeats))


@kernel("Trilu", since=14)
def trilu(x: Array, k: Array | None = None, *, upper: int = 1) -> Array:
    diagonal = shapes.diagonal(x.shape, k)
    offsets = np.arange(x.shape[-1]) - np.arange(x.shape[-2])[:, None]
    blank = np.full((), "" if x.dtype == object else 0, x.dtype)
    return np.where(offsets >= diagonal if upper else offsets <= diagonal, x, blank)


@kernel("EyeLike", since=9)
def eye_like(x: Array, *, dtype: DTypeLike | None = None, k: int = 0) -> Array:
    if x.ndim != 2:
        raise ValueError(f"{list(x.shape)} is no matrix")
    return np.eye(x.shape[0], x.shape[1], k, x.dtype if dtype is None else dtype)


@kernel("DepthToSpace", since=1)
def depth_to_space(x: Array, *, blocksize: int, mode: str = "DCR") -> Array:
    batch, channels, height, width = shapes.in_blocks(x.shape, blocksize, mode, to_space=True)
    if mode == "DCR":
        blocks = x.reshape(batch, blocksize, blocksize, channels, height, width).transpose(0, 3, 4, 1, 5, 2)
    else:
        blocks = x.reshape(batch, channels, blocksize, blocksize, height, width).transpose(0, 1, 4, 2, 5, 3)
    return blocks.reshape(batch, channels, height * blocksize, width * blocksize)


@kernel("SpaceToDepth", since=1)
def space_to_depth(x: Array, *, blocksize: int, mode: str = "DCR") -> Array:
    batch, channels, height, width = shapes.in_blocks(x.shape, blocksize, mode, to_space=False)
    blocks = x.reshape(batch, channels, height, blocksize, width, blocksize)
    order = (0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4)
    return blocks.transpose(order).reshape(batch, channels * blocksize**2, height, width)
