"""ONNX Runtime's fusions of elementwise operators."""

from inspector.graph.types import Array
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.cpu.elementwise import gelu
from inspector.kernels.operand_shapes import check_shapes
from inspector.operators.operator import MICROSOFT


@kernel("BiasGelu", since=1, domain=MICROSOFT)
def bias_gelu(x: Array, bias: Array) -> Array:
    same_type(x, bias)
    check_shapes(x.shape[-1:], bias=bias)
    return gelu(widened(x) + widened(bias)).astype(x.dtype, copy=False)
