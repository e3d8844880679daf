"""Operators that treat every element alike."""

from inspector.operators.operator import MICROSOFT, Operator, Room, define

_POW_GROWTH = 64  # exp(y·log x) is off by as many epsilons as its argument is large

# IEEE 754 rounds these correctly, and rounding twice is harmless with 24 ≥ 2·11 + 2 bits.
for _name in ("Add", "Sub", "Mul", "Div"):
    define(Operator(_name, takes_any_values=True, is_exact_when_widened=True))
define(Operator("Sqrt", is_exact_when_widened=True))

# These do not round at all.
for _name in ("Abs", "Neg", "Relu", "Max", "Min", "Where", "Equal", "Less", "Greater"):
    define(Operator(_name, takes_any_values=True, is_exact_when_widened=True))
for _name in ("Floor", "Ceil"):
    define(Operator(_name, is_exact_when_widened=True))

for _name in ("And", "Or", "Xor", "Not", "GreaterOrEqual", "LessOrEqual", "Mod", "Sign"):
    define(Operator(_name, takes_any_values=True))

define(
    *map(Operator, ["Atan", "Cos", "Erf", "Exp", "Log", "Reciprocal", "Round", "Sin", "Sum", "Clip"]),
    *map(Operator, ["Gelu", "HardSigmoid", "LeakyRelu", "Sigmoid", "Softplus", "Tanh"]),
    Operator("FastGelu", MICROSOFT),
    Operator("Pow", room=lambda _: Room(_POW_GROWTH)),
)
