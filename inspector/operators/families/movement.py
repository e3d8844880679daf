"""Operators that choose, rearrange or repeat elements."""

import math

from inspector.operators.operator import (
    ALL_INPUTS,
    FIRST_INPUT,
    LATER_INPUTS,
    Indices,
    Operands,
    Operator,
    Room,
    define,
    growth_of_sum,
)


def _scatter_room(operands: Operands, most_updates: int) -> Room:
    """Updates that aim at one element may be combined in any order."""
    if operands.node.attrs.get("reduction") not in ("add", "mul", "mean"):
        return Room()
    return Room(growth_of_sum(1 + most_updates), operands.on_magnitudes())


def _scatter_elements_room(operands: Operands) -> Room:
    return _scatter_room(operands, operands.inputs[1].shape[operands.node.attrs.get("axis", 0)])


def _scatter_nd_room(operands: Operands) -> Room:
    return _scatter_room(operands, math.prod(operands.inputs[1].shape[:-1]))


for _name in ("Reshape", "Slice", "Split", "Squeeze", "Unsqueeze"):
    define(Operator(_name, moves=FIRST_INPUT, sizes=LATER_INPUTS, is_exact_when_widened=True))
for _name in ("Flatten", "Transpose", "DepthToSpace", "SpaceToDepth"):
    define(Operator(_name, moves=FIRST_INPUT, is_exact_when_widened=True))

define(
    Operator("Identity", moves=FIRST_INPUT, takes_any_values=True, is_exact=True),
    Operator("Concat", moves=ALL_INPUTS, is_exact_when_widened=True),
    Operator("Expand", moves=FIRST_INPUT, sizes=LATER_INPUTS, is_exact_when_widened=True, sized_by="values"),
    Operator("Tile", moves=FIRST_INPUT, sizes=LATER_INPUTS, is_exact_when_widened=True, sized_by="values"),
    Operator("Trilu", is_exact_when_widened=True),
    Operator("Pad", sizes=LATER_INPUTS, sized_by="values"),
    Operator("CenterCropPad", sized_by="values"),
    Operator("Gather", indices=Indices(1), moves=FIRST_INPUT, is_exact_when_widened=True),
    Operator("GatherElements", indices=Indices(1)),
    Operator("ScatterElements", indices=Indices(1), room=_scatter_elements_room),
    Operator("Scatter", indices=Indices(1)),
    Operator("TensorScatter", is_exact_when_widened=True),
    Operator("GatherND", indices=Indices(1, along_axis=False)),
    Operator("ScatterND", indices=Indices(1, along_axis=False), room=_scatter_nd_room),
    Operator(
        "TopK",
        sizes=LATER_INPUTS,
        is_exact_when_widened=True,
        leaves_open=lambda node, _: not node.attrs.get("sorted", 1),
    ),
    Operator("Unique", is_exact_when_widened=True, jumps=True),
    Operator("Compress", is_exact_when_widened=True),
    Operator("ReverseSequence", moves=FIRST_INPUT, sizes=LATER_INPUTS, is_exact_when_widened=True),
    Operator("NonZero"),
)
