"""ONNX Runtime's fusions of elementwise operators."""

from inspector.kernels.operand_shapes import check_shapes, half_of_last_axis
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.elementwise import binary
from inspector.kernels.webgpu.launch import FLOAT_MATH, formula, kernel, launch, same_type
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.operators.operator import MICROSOFT


@kernel("BiasGelu", since=1, domain=MICROSOFT)
def bias_gelu(x: DeviceTensor, bias: DeviceTensor) -> DeviceTensor:
    same_type(x, bias)
    check_shapes(x.shape[-1:], bias=bias)
    return formula("float_gelu({x} + {bias})", x.element, {"x": x, "bias": bias})


@kernel("BiasSplitGelu", since=1, domain=MICROSOFT)
def bias_split_gelu(x: DeviceTensor, bias: DeviceTensor) -> DeviceTensor:
    same_type(x, bias)
    check_shapes(x.shape[-1:], bias=bias)
    shape = half_of_last_axis(x.shape)
    shaders, inputs = [*FLOAT_MATH, "bias_split_gelu"], {"x": x, "bias": bias}
    return launch(shaders, "bias_split_gelu(i)", x.element, shape, inputs, params={"width": shape[-1]})


@kernel("BiasAdd", since=1, domain=MICROSOFT)
def bias_add(x: DeviceTensor, bias: DeviceTensor, skip: DeviceTensor) -> DeviceTensor:
    same_type(x, bias, skip)
    check_shapes(x.shape[-1:], bias=bias)
    check_shapes(x.shape, skip=skip)
    return formula("{x} + {bias} + {skip}", x.element, {"x": x, "bias": bias, "skip": skip})


@kernel("GatedAdd", since=1, domain=MICROSOFT)
def gated_add(
    x: DeviceTensor, y: DeviceTensor, gate: DeviceTensor, gate_weight: DeviceTensor | None = None
) -> DeviceTensor:
    """Its specification has the product rounded too."""
    if gate_weight is not None:
        raise UnsupportedError("a projected gate is defined only for CUDA")
    same_type(x, y, gate)
    check_shapes(x.shape, Y=y)
    check_shapes((*x.shape[:-1], 1), gate=gate)
    return binary("add", x, binary("mul", y, gate))
