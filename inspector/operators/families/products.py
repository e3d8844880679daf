"""Matrix products and convolutions."""

from inspector.operators.operator import MICROSOFT, Operands, Operator, Room, define, growth_of_sum


def _matrix_room(operands: Operands) -> Room:
    first = operands.inputs[0]
    is_transposed = operands.node.attrs.get("transA") and first.ndim > 1
    return Room(growth_of_sum(first.shape[-2 if is_transposed else -1]), operands.on_magnitudes())


def _convolution_room(operands: Operands) -> Room:
    terms = operands.on_magnitudes()
    return Room(growth_of_sum(operands.inputs[1].size // max(1, terms.shape[1])), terms)


define(
    Operator("MatMul", room=_matrix_room),
    Operator("Gemm", room=_matrix_room),
    Operator("FusedMatMul", MICROSOFT, room=_matrix_room),
    Operator("MatMulInteger"),
    Operator("Conv", room=_convolution_room, sized_by="attributes"),
    Operator("ConvTranspose", room=_convolution_room, sized_by="attributes"),
    Operator("ConvInteger"),
)
