"""Operators that fold axes or windows."""

import math

from inspector.operators.operator import LATER_INPUTS, ROOM_UNIT, Operands, Operator, Room, define, growth_of_sum

# In any order, every factor costs a rounding of the whole product, and equal factors all round one way.
_GROWTH_PER_FACTOR = 1 / 4
FLUSHED_SQUARE = 2.0**-126  # an adapter may flush a square that is denormal in float


def _sum_room(operands: Operands) -> Room:
    terms = operands.on_magnitudes()
    window = operands.node.attrs.get("kernel_shape", [operands.inputs[0].size // max(1, terms.size)])
    return Room(growth_of_sum(math.prod(window)), terms)


def _running_sum_room(operands: Operands) -> Room:
    x, axis = operands.inputs
    return Room(growth_of_sum(x.shape[axis.item()]), operands.on_magnitudes())


def _terms_of_one_result(operands: Operands) -> int:
    return int(operands.inputs[0].size // operands.on_magnitudes().size)


def _l1_room(operands: Operands) -> Room:
    return Room(growth_of_sum(_terms_of_one_result(operands)))


def _squares_room(operands: Operands) -> Room:
    count = _terms_of_one_result(operands)
    return Room(growth_of_sum(count), count * FLUSHED_SQUARE / ROOM_UNIT)


def _l2_room(operands: Operands) -> Room:
    count = _terms_of_one_result(operands)
    return Room(growth_of_sum(count), math.sqrt(count * FLUSHED_SQUARE) / ROOM_UNIT)


def _logarithm_room(operands: Operands) -> Room:
    """The relative error of the sum is the absolute error of its logarithm."""
    return Room(terms=growth_of_sum(_terms_of_one_result(operands)))


def _product_room(operands: Operands) -> Room:
    return Room(_terms_of_one_result(operands) * _GROWTH_PER_FACTOR)


def _running_product_room(operands: Operands) -> Room:
    x, axis = operands.inputs
    return Room(x.shape[axis.item()] * _GROWTH_PER_FACTOR)


define(
    Operator("ReduceSum", adds=True, room=_sum_room),
    Operator("ReduceMean", adds=True, room=_sum_room, leaves_open=lambda _, inputs: not inputs[0].size),
    Operator("GlobalAveragePool", adds=True, room=_sum_room),
    Operator("AveragePool", room=_sum_room, sized_by="attributes"),
    Operator("CumSum", adds=True, sizes=LATER_INPUTS, room=_running_sum_room),
    Operator("CumProd", sizes=LATER_INPUTS, room=_running_product_room),
    Operator("ReduceProd", room=_product_room),
    Operator("ReduceL1", room=_l1_room),
    Operator("ReduceL2", room=_l2_room),
    Operator("ReduceSumSquare", room=_squares_room),
    *(Operator(name, room=_logarithm_room) for name in ["ReduceLogSum", "ReduceLogSumExp"]),
    Operator("MaxPool", sized_by="attributes"),
    Operator("LpPool", sized_by="attributes"),
    *map(Operator, ["ReduceMax", "ReduceMin", "GlobalMaxPool", "ArgMax", "ArgMin"]),
)
