"""Between integers and the real numbers that they stand for."""

import numpy as np
from numpy.typing import DTypeLike

from inspector.graph.types import Array, Shape
from inspector.kernels.cpu.common import kernel


@kernel("DequantizeLinear", since=10)
def dequantize_linear(
    x: Array,
    scale: Array,
    zero_point: Array | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: DTypeLike | None = None,
) -> Array:
    """y = (x - zero_point) * scale, per tensor, axis or block."""
    centred = x.astype(np.float32)  # widened first, as uint8 subtraction wraps
    if zero_point is not None:
        centred -= _spread(zero_point, x.shape, axis, block_size)
    return np.asarray(centred * _spread(scale, x.shape, axis, block_size)).astype(output_dtype or scale.dtype)


@kernel("DynamicQuantizeLinear", since=11)
def dynamic_quantize_linear(x: Array) -> tuple[Array, Array, Array]:
    low, high = x.min(initial=0), x.max(initial=0)
    scale = np.float32(1) if high == low else (high - low) / np.float32(255)
    zero_point = np.rint(np.clip(-low / scale, 0, 255))
    y = np.clip(np.rint(x / scale) + zero_point, 0, 255)
    return np.asarray(y).astype(np.uint8), np.asarray(scale), np.asarray(zero_point).astype(np.uint8)


def _spread(values: Array, shape: Shape, axis: int, block_size: int) -> Array:
    """Scales or zero points, as float and ready to broadcast over `shape`."""
    values = values.astype(np.float32)
    if values.size == 1:
        return values.reshape(())
    if block_size:
        return values.take(np.arange(shape[axis]) // block_size, axis)
    dims = [1] * len(shape)
    dims[axis] = shape[axis]
    return values.reshape(dims)
