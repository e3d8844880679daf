"""Operators that fold axes or windows."""

import math

from inspector.operators.operator import LATER_INPUTS, Operands, Operator, Room, define, growth_of_sum


def _sum_room(operands: Operands) -> Room:
    terms = operands.on_magnitudes()
    window = operands.node.attrs.get("kernel_shape", [operands.inputs[0].size // max(1, terms.size)])
    return Room(growth_of_sum(math.prod(window)), terms)


def _running_sum_room(operands: Operands) -> Room:
    x, axis = operands.inputs
    return Room(growth_of_sum(x.shape[axis.item()]), operands.on_magnitudes())


define(
    Operator("ReduceSum", room=_sum_room),
    Operator("ReduceMean", room=_sum_room),
    Operator("GlobalAveragePool", room=_sum_room),
    Operator("AveragePool", room=_sum_room, sized_by="attributes"),
    Operator("CumSum", sizes=LATER_INPUTS, room=_running_sum_room),
    Operator("MaxPool", sized_by="attributes"),
    Operator("LpPool", sized_by="attributes"),
    *map(Operator, ["ReduceMax", "ReduceMin", "GlobalMaxPool"]),
)
