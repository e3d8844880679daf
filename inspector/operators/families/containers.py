"""Operators on sequences and optionals."""

from inspector.operators.operator import LATER_INPUTS, Operator, define

for _name in ("SequenceEmpty", "SequenceConstruct", "SequenceLength", "ConcatFromSequence"):
    define(Operator(_name, is_exact=True))
for _name in ("SequenceAt", "SequenceErase", "SplitToSequence"):
    define(Operator(_name, sizes=LATER_INPUTS, is_exact=True))
define(Operator("SequenceInsert", sizes=(2,), is_exact=True))

for _name in ("Optional", "OptionalHasElement", "OptionalGetElement"):
    define(Operator(_name, is_exact=True))
