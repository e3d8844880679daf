"""Operators that choose, rearrange or repeat elements."""

from inspector.operators.operator import ALL_INPUTS, FIRST_INPUT, LATER_INPUTS, Indices, Operator, define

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
    Operator("ScatterElements", indices=Indices(1)),
    Operator("GatherND", indices=Indices(1, along_axis=False)),
    Operator("ScatterND", indices=Indices(1, along_axis=False)),
    Operator("TopK", sizes=LATER_INPUTS),
    Operator("NonZero"),
)
