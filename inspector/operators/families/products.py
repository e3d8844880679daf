"""Matrix products and convolutions."""

from collections.abc import Sequence

from inspector.graph.nodes import Node
from inspector.graph.types import TensorType
from inspector.operators.operator import MICROSOFT, Operands, Operator, Room, define, growth_of_sum


def _matrix_room(operands: Operands) -> Room:
    first = operands.inputs[0]
    is_transposed = operands.node.attrs.get("transA") and first.ndim > 1
    return Room(growth_of_sum(first.shape[-2 if is_transposed else -1]), operands.on_magnitudes())


def _convolution_room(operands: Operands) -> Room:
    terms = operands.on_magnitudes()
    return Room(growth_of_sum(operands.inputs[1].size // max(1, terms.shape[1])), terms)


def _why_no_convolution(node: Node, inputs: Sequence[TensorType]) -> str | None:
    """The specification says these in words only, and ONNX Runtime holds a model to them."""
    if "pads" in node.attrs and node.attrs.get("auto_pad", "NOTSET") != "NOTSET":
        return "it has both `pads` and `auto_pad`"
    bias = inputs[2].shape if len(inputs) > 2 else None
    return f"its bias has {len(bias)} dimensions, and needs 1" if bias is not None and len(bias) != 1 else None


define(
    Operator("MatMul", room=_matrix_room, multiplies=True),
    Operator("Gemm", room=_matrix_room, multiplies=True),
    Operator("FusedMatMul", MICROSOFT, room=_matrix_room, multiplies=True),
    Operator("MatMulInteger", multiplies=True),
    Operator("Conv", why_invalid=_why_no_convolution, room=_convolution_room, sized_by="attributes", multiplies=True),
    Operator(
        "ConvTranspose", why_invalid=_why_no_convolution, room=_convolution_room, sized_by="attributes", multiplies=True
    ),
    Operator("ConvInteger", multiplies=True),
    Operator("FusedGemm", MICROSOFT, room=_matrix_room, multiplies=True),
    Operator("FusedConv", MICROSOFT, room=_convolution_room, sized_by="attributes", multiplies=True),
    Operator("QLinearConv", quantises=True, requantises=True, sized_by="attributes", multiplies=True),
    Operator("QLinearConv", MICROSOFT, quantises=True, requantises=True, sized_by="attributes", multiplies=True),
    Operator("QLinearMatMul", quantises=True, requantises=True, multiplies=True),
    Operator("QGemm", MICROSOFT, quantises=True, requantises=True, multiplies=True),
    Operator("MatMulIntegerToFloat", MICROSOFT, multiplies=True),
    Operator("DynamicQuantizeMatMul", MICROSOFT, quantises=True, multiplies=True),
)
