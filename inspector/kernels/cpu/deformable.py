"""DeformConv, over any number of spatial axes."""

import math
from itertools import product
from typing import Any

import numpy as np

from inspector.graph.types import Array, Shape
from inspector.kernels import windows
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.registry import UnsupportedError


@kernel("DeformConv", since=19)
def deform_conv(
    x: Array,
    w: Array,
    offset: Array,
    b: Array | None = None,
    mask: Array | None = None,
    *,
    group: int = 1,
    kernel_shape: Shape = (),
    offset_group: int = 1,
    **geometry: Any,
) -> Array:
    same_type(x, *(each for each in (w, offset, b, mask) if each is not None))
    windows.check_channels(x.shape, w.shape, group, kernel_shape)
    axes = windows.sliding(x.shape[2:], w.shape[2:], **geometry)
    (batch, channels), taps, positions = x.shape[:2], math.prod(w.shape[2:]), [axis.positions for axis in axes]
    if channels % offset_group or offset.shape != (batch, offset_group * taps * len(axes), *positions):
        raise ValueError(f"offsets of {list(offset.shape)} in {offset_group} groups do not fit the input and weights")
    if mask is not None and mask.shape != (batch, offset_group * taps, *positions):
        raise ValueError(f"a mask of {list(mask.shape)} does not fit offsets of {list(offset.shape)}")
    if np.isnan(offset).any():
        raise UnsupportedError("an offset that is NaN points nowhere")
    count = math.prod(positions)
    images = widened(x).reshape(batch, offset_group, channels // offset_group, *x.shape[2:])
    offsets = widened(offset).reshape(batch, offset_group, taps, len(axes), count)
    weights = widened(w).reshape(group, len(w) // group, w.shape[1], taps)
    windows_at = np.indices(positions).reshape(len(axes), count)
    y = np.zeros((batch, group, len(w) // group, count), images.dtype)
    for number, tap in enumerate(np.ndindex(w.shape[2:])):
        regular = [at * axis.stride + t * axis.dilation - axis.before for at, t, axis in zip(windows_at, tap, axes)]
        samples = _interpolated(images, offsets[:, :, number] + np.array(regular, images.dtype))
        if mask is not None:
            samples *= widened(mask.reshape(batch, offset_group, taps, 1, count)[:, :, number])
        y += np.ascontiguousarray(weights[..., number]) @ samples.reshape(batch, group, w.shape[1], count)
    if b is not None:
        y += widened(b).reshape(group, len(w) // group, 1)
    return y.reshape(batch, len(w), *positions).astype(x.dtype, copy=False)


def _interpolated(images: Array, places: Array) -> Array:
    """From [batch, group, channel, *sizes] at [batch, group, axis, place]. All around the images is zero."""
    sizes = np.array(images.shape[3:])[:, None]
    flat = images.reshape(*images.shape[:3], math.prod(images.shape[3:]))
    places = places.clip(-2, (sizes + 1).astype(places.dtype))
    before = np.floor(places)
    samples = np.zeros((*images.shape[:3], places.shape[3]), images.dtype)
    for corner in product((0, 1), repeat=len(sizes)):
        is_after = np.array(corner)[:, None]
        pixels = before.astype(np.int64) + is_after
        weight = np.where(is_after, places - before, 1 - (places - before)).prod(2, keepdims=True)
        is_inside = ((pixels >= 0) & (pixels < sizes)).all(2, keepdims=True)
        at = np.ravel_multi_index(tuple(np.moveaxis(pixels, 2, 0)), images.shape[3:], mode="clip")
        samples += np.where(is_inside, weight * np.take_along_axis(flat, at[:, :, None], 3), 0)
    return samples
