"""Between narrow numbers and the real numbers that they stand for."""

import math

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike

from inspector.graph.types import DOUBLE, FLOAT, FLOATING, ElementType
from inspector.kernels import shapes
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.launch import FLOAT_MATH, kernel, launch, same_type
from inspector.kernels.webgpu.program import BY_FOUR
from inspector.kernels.webgpu.reduction import fold
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.operators.operator import MICROSOFT

_UINT8 = ElementType.named("uint8")


@kernel("DequantizeLinear", since=10)
@kernel("DequantizeLinear", since=1, domain=MICROSOFT)
def dequantize_linear(
    x: DeviceTensor,
    scale: DeviceTensor,
    zero_point: DeviceTensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: DTypeLike | None = None,
) -> DeviceTensor:
    zero_point = zero_point or DeviceTensor.of(np.zeros(scale.shape, x.dtype))
    same_type(x, zero_point)
    return launch(
        ["scale_index", "dequantize"],
        "dequantize(i)",
        ElementType.of(output_dtype) if output_dtype else scale.element,
        x.shape,
        {"x": x, "scale": scale, "zero_point": zero_point},
        params=_scale_layout(x, scale, zero_point, axis, block_size),
        glue=f"fn centred(u: X, v: X) -> f32 {{ return {'u - v' if x.element.is_floating else 'difference(u, v)'}; }}",
        entry=BY_FOUR,
    )


@kernel("QuantizeLinear", since=10)
@kernel("QuantizeLinear", since=1, domain=MICROSOFT)
def quantize_linear(
    x: DeviceTensor,
    scale: DeviceTensor,
    zero_point: DeviceTensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: DTypeLike | None = None,
    precision: DTypeLike | None = None,
    saturate: int = 1,
) -> DeviceTensor:
    target = ElementType.of(output_dtype or (zero_point.dtype if zero_point else np.uint8))
    # -0.0 adds nothing, not even to -0.0.
    zero_point = zero_point or DeviceTensor.of(np.full(scale.shape, -0.0).astype(target.dtype))
    if zero_point.element != target:
        raise TypeError(f"`output_dtype` is {target}, but the zero point is {zero_point.element}")
    divided_in = ElementType.of(precision or scale.dtype)
    if divided_in == DOUBLE or not divided_in.is_floating:
        raise UnsupportedError(f"it divides in {divided_in}")
    divided_in = divided_in if divided_in in FLOATING else FLOAT
    params: dict[str, int | float] = {**_scale_layout(x, scale, zero_point, axis, block_size)}
    if target.is_floating:
        stored = f"small_bits(ratio + zero, {str(target).upper()}, {'SATURATE' if saturate else 'OVERFLOW'})"
    else:
        limits, stored = ml_dtypes.iinfo(target.dtype), "saturated(ratio, zero, params.least, params.most)"
        params |= {"least": float(limits.min), "most": float(limits.max)}
    glue = f"""
        fn rounded(v: f32) -> f32 {{ return {divided_in}_value({divided_in}_bits(v)); }}
        fn level(ratio: f32, zero: ZERO_POINT) -> Wide {{ return {stored}; }}"""
    inputs = {"x": converted(x, divided_in), "scale": converted(scale, divided_in), "zero_point": zero_point}
    shaders = [*FLOAT_MATH, "scale_index", "quantize"]
    return launch(shaders, "quantize(i)", target, x.shape, inputs, params=params, glue=glue)


def _scale_layout(
    x: DeviceTensor, scale: DeviceTensor, zero_point: DeviceTensor, axis: int, block_size: int
) -> dict[str, int]:
    along = shapes.quantization_axis(x.shape, scale.shape, zero_point.shape, axis, block_size)
    params = {"inner": 1, "length": 1, "block": 1, "outer_stride": 0, "block_stride": 0, "inner_stride": 0}
    if along is not None:
        inner = math.prod(x.shape[along + 1 :])
        params |= {"inner": inner, "length": x.shape[along], "block_stride": 1}
        if block_size:
            per_outer = scale.shape[along] * inner
            params |= {"block": block_size, "outer_stride": per_outer, "block_stride": inner, "inner_stride": 1}
    return params


@kernel("DynamicQuantizeLinear", since=11)
def dynamic_quantize_linear(x: DeviceTensor) -> tuple[DeviceTensor, DeviceTensor, DeviceTensor]:
    axes, shaders = tuple(range(x.ndim)), [*FLOAT_MATH, "dynamic_quantize"]
    inputs = {"x": x, "least": fold("min", x, axes, FLOAT), "most": fold("max", x, axes, FLOAT)}
    return (
        launch(shaders, "quantize(i)", _UINT8, x.shape, inputs),
        launch(shaders, "chosen_scale()", FLOAT, (), inputs),
        launch(shaders, "Wide(u32(chosen_zero_point()), 0u)", _UINT8, (), inputs),
    )
