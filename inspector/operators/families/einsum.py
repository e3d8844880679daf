"""Einsum."""

from inspector.operators.equations import parse_equation
from inspector.operators.operator import Operands, Operator, Room, define, growth_of_sum


def _einsum_room(operands: Operands) -> Room:
    equation = parse_equation(operands.node.attrs["equation"], [x.shape for x in operands.inputs])
    return Room(growth_of_sum(equation.terms), operands.on_magnitudes())


define(Operator("Einsum", room=_einsum_room, multiplies=True, sized_by="attributes"))
