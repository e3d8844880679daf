"""Operators that read bits as other numbers."""

from inspector.operators.operator import Operator, define

define(
    Operator("BitCast", is_exact=True, jumps=True),
    Operator("DequantizePacked", is_exact=True, sized_by="attributes"),
)
