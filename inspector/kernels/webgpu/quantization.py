"""Between integers and the real numbers that they stand for."""

import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from inspector.graph.types import FLOAT, FLOATING, ElementType
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.launch import kernel, launch
from inspector.kernels.webgpu.reduction import fold
from inspector.kernels.webgpu.tensors import DeviceTensor

_UINT8 = ElementType.named("uint8")


@kernel("DequantizeLinear", since=10)
def dequantize_linear(
    x: DeviceTensor,
    scale: DeviceTensor,
    zero_point: DeviceTensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: DTypeLike | None = None,
) -> DeviceTensor:
    if x.element in FLOATING:
        raise UnsupportedError(f"the input is {x.element}")
    if zero_point is None:
        zero_point = DeviceTensor.of(np.zeros(scale.shape, x.element.dtype))
    params = {"inner": 1, "length": 1, "block": 1, "outer_stride": 0, "block_stride": 0, "inner_stride": 0}
    scales = 1
    if scale.size != 1:
        axis = normalize_axis_index(axis, x.ndim)
        inner, length = math.prod(x.shape[axis + 1 :]), x.shape[axis]
        params |= {"inner": inner, "length": length, "block_stride": 1}
        scales = length
        if block_size:
            per_outer = -(-length // block_size) * inner
            params |= {"block": block_size, "outer_stride": per_outer, "block_stride": inner, "inner_stride": 1}
            scales = math.prod(x.shape[:axis]) * per_outer
    if scale.size != scales or zero_point.size != scales:
        raise ValueError(f"scales {list(scale.shape)} and zero points {list(zero_point.shape)} do not fit the input")
    output = ElementType.of(output_dtype) if output_dtype else scale.element
    inputs = {"x": x, "scale": scale, "zero_point": zero_point}
    return launch(["dequantize"], "dequantize(i)", output, x.shape, inputs, params=params)


@kernel("DynamicQuantizeLinear", since=11)
def dynamic_quantize_linear(x: DeviceTensor) -> tuple[DeviceTensor, DeviceTensor, DeviceTensor]:
    axes, shaders = tuple(range(x.ndim)), ["float_math", "dynamic_quantize"]
    inputs = {"x": x, "least": fold("min", x, axes, FLOAT), "most": fold("max", x, axes, FLOAT)}
    return (
        launch(shaders, "quantize(i)", _UINT8, x.shape, inputs),
        launch(shaders, "chosen_scale()", FLOAT, (), inputs),
        launch(shaders, "Wide(u32(chosen_zero_point()), 0u)", _UINT8, (), inputs),
    )
