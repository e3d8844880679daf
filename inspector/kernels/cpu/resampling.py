"""Pad, Resize, Upsample and STFT."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from inspector.casts.semantics import convert
from inspector.graph.types import Array, ElementType
from inspector.kernels import shapes
from inspector.kernels.cpu.common import kernel, widened
from inspector.kernels.sampling import samplings
from inspector.kernels.shapes import Integers


@kernel("Pad", since=2)
def pad(data: Array, pads: Integers, value: Any = None, axes: Integers = None, *, mode: Any = "constant") -> Array:
    widths = shapes.pad_widths(data.ndim, pads, axes)
    shape = [before + size + after for (before, after), size in zip(widths, data.shape)]
    kept = data[tuple(slice(max(0, -a), max(0, size + min(0, b))) for (a, b), size in zip(widths, data.shape))]
    if mode != "constant":
        return np.pad(kept, np.maximum(widths, 0), mode).reshape(shape)
    result = np.full(shape, "" if data.dtype == object else 0, data.dtype)
    if value is not None:
        result[...] = np.reshape(value, ())
    result[tuple(slice(max(0, a), max(0, a) + size) for (a, _), size in zip(widths, kept.shape))] = kept
    return result


@kernel("Resize", since=11)
def resize(x: Array, *sizing: Array | None, extrapolation_value: float = 0, **attributes: Any) -> Array:
    y, planned = widened(x), samplings(x.shape, *sizing, **attributes)
    for each in planned:
        if each.weights is None:
            y = y.take(each.indices[:, 0], each.axis)
        else:
            y = y if y.dtype.kind == "f" else y.astype(np.float64)
            weights = each.weights.astype(y.dtype).reshape(*each.weights.shape, *[1] * (y.ndim - 1 - each.axis))
            y = (y.take(each.indices, each.axis) * weights).sum(each.axis + 1)
    for each in planned:
        if each.outside is not None:
            y[(slice(None),) * each.axis + (each.outside,)] = extrapolation_value
    if x.dtype.kind in "iu" and y.dtype != x.dtype:
        return convert(np.rint(y), ElementType.of(x.dtype))
    return y.astype(x.dtype, copy=False)


@kernel("Resize", since=10)
def resize_in_10(x: Array, scales: Array, *, mode: str = "nearest") -> Array:
    return resize(x, None, scales, mode=mode, coordinate_transformation_mode="asymmetric", nearest_mode="opset 10")


@kernel("Upsample", since=7)
def upsample(x: Array, scales: Array | tuple[float, ...], *, mode: str = "nearest") -> Array:
    factors = np.asarray(scales, np.float32)
    if (factors < 1).any():
        raise ValueError(f"its scales {factors.tolist()} must be 1 or more")
    return resize_in_10(x, factors, mode=mode)


@kernel("STFT", since=17)
def stft(
    signal: Array, step: Array, window: Array | None = None, frame_length: Array | None = None, *, onesided: int = 1
) -> Array:
    """Like ONNX Runtime, it takes a real signal without its last axis too."""
    parts = np.atleast_3d(signal).astype(np.float64)
    samples = parts[..., 0] + 1j * parts[..., 1] if parts.shape[2] == 2 else parts.squeeze(2)
    length = frame_length.item() if frame_length is not None else samples.shape[1] if window is None else len(window)
    frames = sliding_window_view(samples, length, 1)[:, :: step.item()]
    frames = frames if window is None else frames * window.astype(np.float64)
    spectrum = np.fft.rfft(frames) if onesided else np.fft.fft(frames)
    return np.stack([spectrum.real, spectrum.imag], -1).astype(signal.dtype)
