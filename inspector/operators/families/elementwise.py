"""Operators that treat every element alike."""

from collections.abc import Sequence

import ml_dtypes
import numpy as np

from inspector.graph.nodes import Node
from inspector.graph.types import Array
from inspector.operators.operator import MICROSOFT, ROOM_UNIT, Operands, Operator, Room, define

_POW_GROWTH = 64  # exp(y·log x) is off by as many epsilons as its argument is large


def _gelu_room(operands: Operands) -> Room:
    """It is x/2 + x/2 · erf, and the two cancel where x is negative. Its relatives have other curves than erf."""
    return Room(terms=sum(np.abs(x.astype(np.float64)) for x in operands.inputs if x is not None))


def _around_one(x: Array) -> float:
    """What is lost by going through a number near 1, which a runtime may hold in the input's own type."""
    return 2 * max(1, float(ml_dtypes.finfo(x.dtype).eps) / ROOM_UNIT)


def _elu_room(operands: Operands) -> Room:
    """Below zero it is alpha · (exp(x) - 1), and the two cancel."""
    (x,), attrs = operands.inputs, operands.node.attrs
    return Room(terms=np.where(x < 0, abs(attrs.get("alpha", 1) * attrs.get("gamma", 1)) * _around_one(x), 0.0))


def _hyperbolic_room(operands: Operands) -> Room:
    """WGSL defines these by exp and log, whose results or arguments are near 1 where x is small."""
    return Room(terms=_around_one(operands.inputs[0]))


def _terms_room(operands: Operands) -> Room:
    return Room(terms=operands.on_magnitudes())


def _divides_integers_by_zero(_: Node, inputs: Sequence[Array]) -> bool:
    return inputs[1].dtype.kind in "iu" and not inputs[1].all()


# IEEE 754 rounds these correctly, and rounding twice is harmless with 24 ≥ 2·11 + 2 bits.
for _name in ("Add", "Sub", "Mul"):
    define(Operator(_name, takes_any_values=True, is_exact_when_widened=True, adds=_name != "Mul"))
define(Operator("Div", takes_any_values=True, is_exact_when_widened=True, leaves_open=_divides_integers_by_zero))
define(Operator("Sqrt", is_exact_when_widened=True))

# These do not round at all.
for _name in ("Abs", "Neg", "Relu", "Max", "Min", "Where", "Equal", "Less", "Greater"):
    define(Operator(_name, takes_any_values=True, is_exact_when_widened=True))
for _name in ("Floor", "Ceil"):
    define(Operator(_name, is_exact_when_widened=True, jumps=True))

for _name in ("And", "Or", "Xor", "Not", "GreaterOrEqual", "LessOrEqual"):
    define(Operator(_name, takes_any_values=True))
define(Operator("Mod", takes_any_values=True, jumps=True, leaves_open=_divides_integers_by_zero))
define(Operator("Sign", takes_any_values=True, jumps=True))

define(
    *map(Operator, ["Atan", "Cos", "Erf", "Exp", "Log", "Reciprocal", "Sin", "Clip"]),
    Operator("Sum", adds=True),
    *map(Operator, ["Expm1", "Log1p", "IsInf", "IsNaN", "PRelu", "Softsign"]),
    *map(Operator, ["Acos", "Acosh", "Asin", "Cosh", "Tan"]),
    *(Operator(name, room=_hyperbolic_room) for name in ["Asinh", "Atanh", "Sinh"]),
    *map(Operator, ["BitShift", "BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor"]),
    *map(Operator, ["HardSigmoid", "LeakyRelu", "Sigmoid", "Softplus", "Tanh"]),
    *(Operator(name, jumps=True) for name in ["Round", "Hardmax", "ThresholdedRelu", "Shrink"]),
    *(Operator(name, room=_gelu_room) for name in ["Gelu", "HardSwish", "Mish"]),
    *(Operator(name, MICROSOFT, room=_gelu_room) for name in ["Gelu", "BiasGelu", "FastGelu", "QuickGelu"]),
    *(Operator(name, room=_elu_room) for name in ["Elu", "Selu", "Celu"]),
    *(Operator(name, MICROSOFT, room=_terms_room) for name in ["BiasAdd", "BiasSplitGelu", "GatedAdd"]),
    Operator("Mean", room=_terms_room),
    Operator("Pow", room=lambda _: Room(_POW_GROWTH)),
)
