"""A convolution with an activation behind it, and operators with their channels last, as ONNX Runtime writes them."""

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


for _op in ("MemcpyFromHost", "MemcpyToHost"):
    kernel(_op, since=1)(copy)
fusions.add_channels_last_kernels(WGSL)
