"""Between narrow numbers and the real numbers that they stand for."""

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike

from inspector.casts.semantics import convert
from inspector.casts.small_types import convert_any
from inspector.graph.types import DOUBLE, FLOAT, FLOATING, Array, ElementType, Shape
from inspector.kernels import shapes
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.operators.operator import MICROSOFT


@kernel("DequantizeLinear", since=10)
@kernel("DequantizeLinear", since=1, domain=MICROSOFT)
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
    along = shapes.quantization_axis(x.shape, scale.shape, _shape(zero_point), axis, block_size)
    centred: Array = x.astype(np.float64 if x.itemsize > 2 else np.float32)  # widened, as uint8 subtraction wraps
    if zero_point is not None:
        same_type(x, zero_point)
        centred -= _spread(zero_point.astype(centred.dtype), x.shape, along, block_size)
    y: Array = centred.astype(np.float64 if scale.dtype == np.float64 else np.float32, copy=False)
    y *= _spread(scale.astype(y.dtype), x.shape, along, block_size)
    return y.astype(output_dtype or scale.dtype, copy=False)


@kernel("QuantizeLinear", since=10)
@kernel("QuantizeLinear", since=1, domain=MICROSOFT)
def quantize_linear(
    x: Array,
    scale: Array,
    zero_point: Array | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: DTypeLike | None = None,
    precision: DTypeLike | None = None,
    saturate: int = 1,
) -> Array:
    """y = saturate(x / scale + zero_point). The division is done in `precision`, by default the scale's type."""
    along = shapes.quantization_axis(x.shape, scale.shape, _shape(zero_point), axis, block_size)
    target = ElementType.of(output_dtype or (np.uint8 if zero_point is None else zero_point.dtype))
    if zero_point is not None and zero_point.dtype != target.dtype:
        raise TypeError(f"`output_dtype` is {target}, but the zero point is {zero_point.dtype}")
    divided_in = ElementType.of(precision or scale.dtype)
    if divided_in not in FLOATING:
        divided_in = FLOAT if divided_in.is_floating else DOUBLE
    divisor = _spread(widened(convert_any(scale, divided_in)), x.shape, along, block_size)
    ratio = widened(convert(np.asarray(widened(convert(x, divided_in)) / divisor), divided_in))
    ratio = ratio if target.is_floating else np.rint(ratio)
    if zero_point is not None:
        ratio = ratio + _spread(zero_point.astype(ratio.dtype), x.shape, along, block_size)
    if not target.is_floating:
        limits = ml_dtypes.iinfo(target.dtype)
        ratio = np.clip(ratio, int(limits.min), int(limits.max))
    return convert_any(np.asarray(ratio), target, bool(saturate))


@kernel("DynamicQuantizeLinear", since=11)
def dynamic_quantize_linear(x: Array) -> tuple[Array, Array, Array]:
    low, high = x.min(initial=0), x.max(initial=0)
    scale = np.float32(1) if high == low else (high - low) / np.float32(255)
    zero_point = np.rint(np.clip(-low / scale, 0, 255))
    y = np.clip(np.rint(x / scale) + zero_point, 0, 255)
    return np.asarray(y).astype(np.uint8), np.asarray(scale), np.asarray(zero_point).astype(np.uint8)


def _shape(zero_point: Array | None) -> Shape | None:
    return None if zero_point is None else zero_point.shape


def _spread(values: Array, shape: Shape, axis: int | None, block_size: int) -> Array:
    """Scales or zero points, ready to broadcast over `shape`."""
    if axis is None:
        return values.reshape(())
    if block_size:
        return values.take(np.arange(shape[axis]) // block_size, axis)
    return values.reshape(shape[axis], *[1] * (len(shape) - 1 - axis))
