"""ONNX Runtime's fusions of elementwise operators."""

from inspector.graph.types import Array
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.cpu.elementwise import gelu
from inspector.kernels.operand_shapes import check_shapes, half_of_last_axis
from inspector.kernels.registry import UnsupportedError
from inspector.operators.operator import MICROSOFT


@kernel("BiasGelu", since=1, domain=MICROSOFT)
def bias_gelu(x: Array, bias: Array) -> Array:
    same_type(x, bias)
    check_shapes(x.shape[-1:], bias=bias)
    return gelu(widened(x) + widened(bias)).astype(x.dtype, copy=False)


@kernel("BiasSplitGelu", since=1, domain=MICROSOFT)
def bias_split_gelu(x: Array, bias: Array) -> Array:
    same_type(x, bias)
    check_shapes(x.shape[-1:], bias=bias)
    total, half = widened(x) + widened(bias), half_of_last_axis(x.shape)[-1]
    return (total[..., :half] * gelu(total[..., half:])).astype(x.dtype, copy=False)


@kernel("BiasAdd", since=1, domain=MICROSOFT)
def bias_add(x: Array, bias: Array, skip: Array) -> Array:
    same_type(x, bias, skip)
    check_shapes(x.shape[-1:], bias=bias)
    check_shapes(x.shape, skip=skip)
    return (widened(x) + widened(bias) + widened(skip)).astype(x.dtype, copy=False)


@kernel("GatedAdd", since=1, domain=MICROSOFT)
def gated_add(x: Array, y: Array, gate: Array, gate_weight: Array | None = None) -> Array:
    """Its specification has the product rounded too."""
    if gate_weight is not None:
        raise UnsupportedError("a projected gate is defined only for CUDA")
    same_type(x, y, gate)
    check_shapes(x.shape, Y=y)
    check_shapes((*x.shape[:-1], 1), gate=gate)
    product = (widened(y) * widened(gate)).astype(x.dtype, copy=False)
    return (widened(x) + widened(product)).astype(x.dtype, copy=False)
