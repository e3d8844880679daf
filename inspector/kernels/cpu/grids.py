"""GridSample."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from inspector.casts.semantics import convert
from inspector.graph.types import Array, ElementType
from inspector.kernels import sampling
from inspector.kernels.cpu.common import kernel, widened

_CUBIC = -0.75


@kernel("GridSample", since=16)
def grid_sample_before_20(x: Array, grid: Array, *, mode: str = "bilinear", **attributes: Any) -> Array:
    return grid_sample(x, grid, mode=sampling.grid_mode_since_20(mode), **attributes)


@kernel("GridSample", since=20)
def grid_sample(
    x: Array, grid: Array, *, align_corners: int = 0, mode: str = "linear", padding_mode: str = "zeros"
) -> Array:
    shape = sampling.grid_sampled(x.shape, grid.shape, mode, padding_mode)
    (batch, channels, *sizes), count = x.shape, math.prod(shape[2:])
    if 0 in shape:
        return np.empty(shape, x.dtype)
    points = widened(grid).reshape(batch, count, len(sizes))
    points = points.astype(np.float64) if x.dtype == np.float64 else points
    taps = []
    for size, along in zip(sizes, np.moveaxis(points, -1, 0)[::-1]):
        weighted = _taps(_coordinates(along, size, align_corners), mode)
        taps.append([(*_padded(index, size, padding_mode, align_corners), weight) for index, weight in weighted])
    pixels = np.moveaxis(x if mode == "nearest" else _as_float(x), 1, -1)
    blank, total = np.full((), "" if x.dtype == object else 0, pixels.dtype), None
    for corner in itertools.product(*taps):
        indices, insides, weights = zip(*corner)
        term = np.where(np.all(insides, 0)[..., None], pixels[np.arange(batch)[:, None], *indices], blank)
        term = term if mode == "nearest" else term * np.prod(weights, 0)[..., None]
        total = term if total is None else total + term
    y = np.asarray(total).swapaxes(1, 2).reshape(batch, channels, *shape[2:])
    return convert(y, ElementType.of(x.dtype)) if x.dtype.kind in "iub" else y.astype(x.dtype, copy=False)


def _as_float(x: Array) -> Array:
    return x.astype(np.float64) if x.dtype.kind in "iub" else widened(x)


def _coordinates(normalised: Array, size: int, align_corners: int) -> Array:
    """In pixels. As in ONNX Runtime, NaN is -1, and each step is rounded, which decides the ties of `nearest`."""
    far = sampling.FARTHEST_PIXEL
    shifted = np.where(np.isnan(normalised), -1, normalised).clip(-far, far) + 1
    at = shifted * (size - 1) / 2 if align_corners else (shifted * size - 1) / 2
    return at.clip(-far, far)


def _taps(at: Array, mode: str) -> Iterator[tuple[Array, Array]]:
    """The pixels that each coordinate reads, and their weights."""
    if mode == "nearest":
        yield np.rint(at).astype(np.int64), np.ones_like(at)
        return
    before = np.floor(at)
    for offset in (0, 1) if mode == "linear" else (-1, 0, 1, 2):
        d = np.abs(at - before - offset)
        if mode == "linear":
            weight = 1 - d
        elif offset in (0, 1):
            weight = ((_CUBIC + 2) * d - _CUBIC - 3) * d * d + 1
        else:
            weight = _CUBIC * (d - 1) * (d - 2) ** 2
        yield before.astype(np.int64) + offset, weight


def _padded(index: Array, size: int, padding_mode: str, align_corners: int) -> tuple[Array, Array]:
    """A pixel of the image, and whether it stands for the one asked for."""
    if padding_mode == "reflection":
        period = max(1, 2 * size - 2) if align_corners else 2 * size
        index = np.minimum(index % period, (-index if align_corners else -1 - index) % period)
    nearest = index.clip(0, size - 1)
    return nearest, (nearest == index) | (padding_mode != "zeros")
