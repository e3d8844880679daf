"""Which input positions each output position of a Resize reads, which follows from shapes and scales alone.

GridSample's positions are data, so of that only the shapes are here.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from inspector.graph.types import Array, Shape
from inspector.kernels.shapes import Integers, integers

FARTHEST_PIXEL = 2.0**30  # a grid that points further out is taken to point here


@dataclass(frozen=True, eq=False)
class Sampling:
    axis: int
    indices: Array  # [output size, taps]
    weights: Array | None  # likewise; `None` for nearest
    outside: Array | None  # the positions that take the extrapolation value


@dataclass(frozen=True)
class _Scaling:
    size: int
    resized: int
    scale: float
    start: float
    end: float


def samplings(
    shape: Shape,
    roi: Integers = None,
    scales: Integers = None,
    sizes: Integers = None,
    *,
    antialias: int = 0,
    axes: Shape | None = None,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> list[Sampling]:
    """One for each axis that changes."""
    chosen = normalize_axis_tuple(axes or range(len(shape)), len(shape))
    crops = coordinate_transformation_mode == "tf_crop_and_resize"
    bounds = integers(roi) if crops else [0.0] * len(chosen) + [1.0] * len(chosen)
    old = [shape[axis] for axis in chosen]
    factors, new = _sizes(old, integers(scales), integers(sizes), keep_aspect_ratio_policy)
    found = []
    for axis, *entry in zip(chosen, old, new, factors, bounds[: len(old)], bounds[len(old) :], strict=True):
        scaling = _Scaling(*entry)
        at = _coordinates(scaling, coordinate_transformation_mode)
        if scaling.size == scaling.resized and np.array_equal(at, np.arange(scaling.size)):
            continue
        if mode == "nearest":
            indices, weights = _nearest(at, nearest_mode, scaling.scale)[:, None], None
        else:
            indices, weights = _filtered(at, mode, cubic_coeff_a, min(scaling.scale, 1) if antialias else 1)
            if exclude_outside:
                weights *= (indices >= 0) & (indices < scaling.size)
            weights /= weights.sum(1, keepdims=True)
        outside = (at < 0) | (at > scaling.size - 1) if crops else None
        found.append(Sampling(axis, indices.clip(0, scaling.size - 1).astype(np.int32), weights, outside))
    return found


def grid_sampled(x: Shape, grid: Shape, mode: str, padding_mode: str) -> Shape:
    if mode not in ("linear", "nearest", "cubic"):
        raise ValueError(f"{mode!r} is no mode from opset 20 on")
    if padding_mode not in ("zeros", "border", "reflection"):
        raise ValueError(f"{padding_mode!r} is no padding_mode")
    if len(x) < 3 or len(grid) != len(x) or (grid[0], grid[-1]) != (x[0], len(x) - 2):
        raise ValueError(f"the grid {list(grid)} does not fit {list(x)}")
    shape = (*x[:2], *grid[1:-1])
    if 0 in x and 0 not in shape:
        raise ValueError(f"{list(x)} has no pixel to sample")
    return shape


def grid_mode_since_20(mode: str) -> str:
    if mode not in ("bilinear", "nearest", "bicubic"):
        raise ValueError(f"{mode!r} is no mode before opset 20")
    return mode.removeprefix("bi")


def _sizes(old: list[int], scales: list, sizes: list[int], policy: str) -> tuple[list[float], list[int]]:
    if bool(scales) == bool(sizes) or min(scales or [1]) <= 0:
        raise ValueError("it needs either positive scales or sizes")
    if scales:
        # In float, as shape inference and ONNX Runtime do it.
        return scales, [int(np.float32(size) * np.float32(scale)) for size, scale in zip(old, scales, strict=True)]
    ratios = [wanted / size if size else 1.0 for wanted, size in zip(sizes, old, strict=True)]
    if policy == "stretch":
        return ratios, sizes
    common = {"not_larger": min, "not_smaller": max}[policy](ratios)
    return [common] * len(old), [int(common * size + 0.5) for size in old]


def _coordinates(scaling: _Scaling, mode: str) -> Array:
    size, scale, i = scaling.size, scaling.scale, np.arange(scaling.resized, dtype=np.float64)
    centred = (i + 0.5) / scale - 0.5
    match mode:
        case "half_pixel":
            return centred
        case "half_pixel_symmetric":
            return centred + size / 2 * (1 - scaling.resized / (size * scale))
        case "pytorch_half_pixel":
            return centred if scaling.resized > 1 else i
        case "tf_half_pixel_for_nn":
            return centred + 0.5
        case "asymmetric":
            return i / scale
        case "align_corners":
            return i * (size - 1) / (scaling.resized - 1) if scaling.resized > 1 else i
        case "tf_crop_and_resize":
            along = i / (scaling.resized - 1) if scaling.resized > 1 else i + 0.5
            return (scaling.start + along * (scaling.end - scaling.start)) * (size - 1)
    raise ValueError(f"{mode!r} is no coordinate_transformation_mode")


def _nearest(at: Array, mode: str, scale: float) -> Array:
    at = at.astype(np.float32)  # a coordinate that misses a tie only by the rounding of its scale is that tie
    match mode:
        case "round_prefer_floor":
            return np.ceil(at - 0.5)
        case "round_prefer_ceil":
            return np.floor(at + 0.5)
        case "floor" | "ceil":
            return np.floor(at) if mode == "floor" else np.ceil(at)
        case "opset 10":
            return np.floor(at) if scale >= 1 else np.ceil(at)
    raise ValueError(f"{mode!r} is no nearest_mode")


def _filtered(at: Array, mode: str, a: float, narrowing: float) -> tuple[Array, Array]:
    """Antialiasing widens the filter by 1 / `narrowing`."""
    radius = math.ceil({"linear": 1, "cubic": 2}[mode] / narrowing)
    indices = np.floor(at)[:, None] + np.arange(1 - radius, radius + 1)
    d = np.abs(indices - at[:, None]) * narrowing
    if mode == "linear":
        return indices, np.maximum(1 - d, 0)
    return indices, np.where(d <= 1, ((a + 2) * d - a - 3) * d * d + 1, a * (d - 1) * (d - 2) ** 2 * (d < 2))
