"""Operators on the boxes of object detection.

The specification does not say how a region is cut into bins. Every runtime does it as the first ones did, and so do we.
"""

import math
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np

from inspector.graph.types import Array, Shape
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.registry import UnsupportedError

_FURTHEST_CORNER = 2**24  # beyond it a float no longer counts pixels
_MOST_SAMPLES = 1 << 26  # of one region, over all channels
_SHIFTS = {"half_pixel": 0.5, "output_half_pixel": 0.0}


@kernel("MaxRoiPool", since=1)
def max_roi_pool(x: Array, rois: Array, *, pooled_shape: Shape, spatial_scale: float = 1.0) -> Array:
    if rois.ndim != 2 or len(pooled_shape) != 2:
        raise ValueError("`rois` needs two dimensions, and `pooled_shape` two sizes")
    images = rois[:, 0].astype(np.int64)
    corners = _scaled_corners(x, rois[:, 1:], images, spatial_scale, pooled_shape).astype(np.float64)
    pixels = np.trunc(corners + np.copysign(0.5, corners)).astype(np.int64).tolist()
    y = np.zeros((len(rois), x.shape[1], *pooled_shape), x.dtype)
    for pooled, image, (left, top, right, bottom) in zip(y, images, pixels):
        rows, columns = _bins(top, bottom, pooled_shape[0]), _bins(left, right, pooled_shape[1])
        for row, column in np.ndindex(*pooled_shape):
            if (part := x[image, :, rows[row], columns[column]]).size:
                pooled[:, row, column] = widened(part).max((1, 2))
    return y


@kernel("RoiAlign", since=16)
def roi_align(
    x: Array,
    rois: Array,
    batch_indices: Array,
    *,
    coordinate_transformation_mode: str = "half_pixel",
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
) -> Array:
    if mode not in ("avg", "max") or coordinate_transformation_mode not in _SHIFTS or sampling_ratio < 0:
        raise ValueError("its `mode`, `coordinate_transformation_mode` or `sampling_ratio` is not valid")
    bins, shift = (output_height, output_width), _SHIFTS[coordinate_transformation_mode]
    corners = _scaled_corners(x, rois, batch_indices, spatial_scale, bins) - shift
    starts, extents = corners[:, 1::-1], corners[:, :1:-1] - corners[:, 1::-1]
    steps = (extents if shift else np.maximum(extents, 1)) / np.array(bins, corners.dtype)
    data = np.pad(widened(x), [(0, 0), (0, 0), (0, 1), (0, 1)])  # for the samples that miss the image
    y = np.zeros((len(rois), x.shape[1], *bins), x.dtype)
    for pooled, image, start, step in zip(y, batch_indices, starts, steps):
        grid = [sampling_ratio or max(0, math.ceil(size)) for size in step]
        if max(*grid, math.prod(grid)) * max(pooled.size, *bins) > _MOST_SAMPLES:
            raise UnsupportedError(f"a region has more than {_MOST_SAMPLES} samples")
        if all(grid) and x.size:
            rows, columns = map(_neighbours, start, step, bins, grid, x.shape[2:])
            pooled[...] = _aligned(data[image], rows, columns, mode)
    return y


kernel("RoiAlign", since=10)(partial(roi_align, coordinate_transformation_mode="output_half_pixel"))


@kernel("NonMaxSuppression", since=10)
def non_max_suppression(
    boxes: Array,
    scores: Array,
    max_output_boxes_per_class: Array | None = None,
    iou_threshold: Array | None = None,
    score_threshold: Array | None = None,
    *,
    center_point_box: int = 0,
) -> Array:
    if scores.ndim != 3 or boxes.shape != (len(scores), scores.shape[2], 4):
        raise ValueError(f"boxes of {list(boxes.shape)} do not fit scores of {list(scores.shape)}")
    most = 0 if max_output_boxes_per_class is None else max_output_boxes_per_class.item()
    overlap = 0.0 if iou_threshold is None else iou_threshold.item()
    least = -np.inf if score_threshold is None else score_threshold.item()
    if not 0 <= overlap <= 1:
        raise ValueError(f"`iou_threshold` is {overlap}, and must be from 0 to 1")
    if np.isnan(scores).any() or not np.isfinite(boxes).all():
        raise UnsupportedError("a score that is NaN has no rank, and a box that is not finite no area")
    first, second = boxes[..., :2], boxes[..., 2:]
    if center_point_box:
        lows, highs = first - second / 2, first + second / 2
    else:
        lows, highs = np.minimum(first, second), np.maximum(first, second)
    selected = []
    for batch, label in np.ndindex(*scores.shape[:2]):
        ranked = np.argsort(-scores[batch, label], kind="stable")
        ranked = ranked[scores[batch, label, ranked] >= least]
        selected += [(batch, label, box) for box in _unsuppressed(lows[batch], highs[batch], ranked, overlap, most)]
    return np.array(selected, np.int64).reshape(-1, 3)


def _scaled_corners(x: Array, corners: Array, images: Array, scale: float, bins: Shape) -> Array:
    same_type(x, corners)
    if x.ndim != 4 or images.ndim != 1 or corners.shape != (len(images), 4) or min(bins) < 1:
        raise ValueError("it needs an input of rank 4, an image and four coordinates for each region, and a bin")
    if ((images < 0) | (images >= len(x))).any():
        raise IndexError(f"a region's image is out of bounds for a batch of {len(x)}")
    scaled = widened(corners) * scale
    if not (np.abs(scaled) < _FURTHEST_CORNER).all():
        raise UnsupportedError(f"a region's corner is not within {_FURTHEST_CORNER} pixels")
    return scaled


def _bins(first: int, last: int, count: int) -> list[slice]:
    """In float whatever the input's type, as its rounding decides which pixels an edge takes in."""
    edges = np.arange(count + 1, dtype=np.float32) * (np.float32(max(last - first + 1, 1)) / np.float32(count))
    return [slice(max(0, first + math.floor(a)), max(0, first + math.ceil(b))) for a, b in pairwise(edges)]


def _neighbours(start: Any, step: Any, bins: int, samples: int, size: int) -> list[tuple[Array, Array]]:
    """The pixels before and after each sample, with their weights, as [bin, sample]. A miss has the pixel `size`."""
    inside_bin = (np.arange(samples, dtype=step.dtype) + 0.5) * step / samples
    places = (start + np.arange(bins, dtype=step.dtype) * step)[:, None] + inside_bin
    is_near, places = (places >= -1) & (places <= size), places.clip(0, size - 1)
    before, share = places.astype(np.int64), places % 1
    after = np.minimum(before + 1, size - 1)
    return [(np.where(is_near, before, size), 1 - share), (np.where(is_near, after, size), share)]


def _aligned(image: Array, rows: list[tuple[Array, Array]], columns: list[tuple[Array, Array]], mode: str) -> Array:
    """`max` takes the largest weighted pixel, not the largest sample: ONNX's conformance case expects that."""
    terms = (
        image[:, row[:, :, None, None], column] * np.multiply.outer(row_weight, column_weight)
        for (row, row_weight), (column, column_weight) in product(rows, columns)
    )
    if mode == "max":
        return np.asarray(np.max([term.max((2, 4)) for term in terms], 0))
    return np.asarray(np.ascontiguousarray(sum(terms)).mean((2, 4), np.float64))


def _unsuppressed(lows: Array, highs: Array, ranked: Array, threshold: float, most: int) -> list[int]:
    areas = (highs - lows).prod(1)
    kept: list[int] = []
    while len(ranked) and len(kept) < most:
        best, rest = ranked[0], ranked[1:]
        shared = (np.minimum(highs[best], highs[rest]) - np.maximum(lows[best], lows[rest])).clip(0).prod(1)
        ranked = rest[~(shared / (areas[best] + areas[rest] - shared) > threshold)]  # 0 / 0 is no overlap
        kept.append(best)
    return kept
