"""Operators that carry a state from one step to the next."""

import math

from inspector.operators.operator import FIRST_INPUT, MICROSOFT, Operands, Operator, Room, define


def _recurrent_room(operands: Operands) -> Room:
    x, _, recurrence, *_ = operands.inputs
    return Room(math.sqrt(max(x.shape[:2]) * (x.shape[2] + recurrence.shape[2])))


define(
    *(Operator(name, sizes=(4,), room=_recurrent_room) for name in ["RNN", "GRU", "LSTM"]),
    Operator("DynamicQuantizeLSTM", MICROSOFT, sizes=(4,), multiplies=True),
    Operator("Loop", sizes=FIRST_INPUT),
)
