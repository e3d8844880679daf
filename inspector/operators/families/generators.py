"""Operators that make a tensor from a shape, a few numbers or a random draw."""

from inspector.operators.operator import ALL_INPUTS, Operator, define

define(
    Operator("Constant", takes_any_values=True, is_exact=True),
    Operator("Shape", reads_only_shapes=True),
    Operator("Size", reads_only_shapes=True),
    Operator("ConstantOfShape", sizes=ALL_INPUTS, sized_by="values"),
    Operator("Range", sizes=ALL_INPUTS, sized_by="values"),
    Operator("EyeLike"),
    Operator("OneHot", sizes=(1,), jumps=True, sized_by="values"),
    Operator("RandomNormal", sized_by="attributes"),
    Operator("RandomUniform", sized_by="attributes"),
    Operator("Multinomial", sized_by="attributes"),
    *map(Operator, ["RandomNormalLike", "RandomUniformLike", "Bernoulli", "Dropout"]),
)
