"""ONNX Runtime's fusions of elementwise operators."""

from inspector.kernels.operand_shapes import check_shapes
from inspector.kernels.webgpu.launch import formula, kernel, same_type
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.operators.operator import MICROSOFT


@kernel("BiasGelu", since=1, domain=MICROSOFT)
def bias_gelu(x: DeviceTensor, bias: DeviceTensor) -> DeviceTensor:
    same_type(x, bias)
    check_shapes(x.shape[-1:], bias=bias)
    return formula("float_gelu({x} + {bias})", x.element, {"x": x, "bias": bias})
