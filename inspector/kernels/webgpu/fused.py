"""What ONNX Runtime's optimisers write in floats: fused operators, channels that come last, and copies."""

from collections.abc import Sequence
from typing import Any

from inspector.graph.types import FLOAT
from inspector.kernels import fusions
from inspector.kernels.registry import WGSL
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.convolution import unrounded_conv
from inspector.kernels.webgpu.elementwise import binary
from inspector.kernels.webgpu.launch import kernel
from inspector.kernels.webgpu.movement import copy
from inspector.kernels.webgpu.normalization import layer_normalization
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.operators.operator import MICROSOFT


@kernel("FusedConv", since=1, domain=MICROSOFT)
def fused_conv(
    x: DeviceTensor,
    w: DeviceTensor,
    b: DeviceTensor | None = None,
    z: DeviceTensor | None = None,
    *,
    activation: str = "",
    activation_params: Sequence[float] = (),
    **geometry: Any,
) -> DeviceTensor:
    y = unrounded_conv(x, w, b, **geometry)
    if z is not None:
        if z.shape != y.shape:
            raise ValueError(f"it adds {list(z.shape)} to a result of {list(y.shape)}")
        y = binary("add", y, z, FLOAT)
    return converted(fusions.activated(WGSL, y, activation, activation_params), x.element)


@kernel("LayerNormalization", since=1)
def orts_layer_normalization(
    x: DeviceTensor, scale: DeviceTensor, bias: DeviceTensor | None = None, **attributes: Any
) -> tuple[DeviceTensor, ...]:
    """Before ONNX had the operator, ONNX Runtime's gives the type of the scale."""
    y, *statistics = layer_normalization(
        x if x.element == scale.element else converted(x, FLOAT), scale, bias, **attributes
    )
    return converted(y, scale.element), *statistics


for _op in ("MemcpyFromHost", "MemcpyToHost"):
    kernel(_op, since=1)(copy)
fusions.add_channels_last_kernels(WGSL)
