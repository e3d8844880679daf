"""All that it takes to add an operator: its record, its numpy kernel and its shader."""

from onnx.defs import OpSchema

from inspector.kernels.registry import NUMPY, WGSL
from inspector.kernels.webgpu.launch import formula
from inspector.operators.operator import Operator, define

schema = OpSchema(
    "Halve",
    "custom",
    1,
    inputs=[OpSchema.FormalParameter("x", "T")],
    outputs=[OpSchema.FormalParameter("y", "T")],
    type_constraints=[("T", ["tensor(float)"], "")],
)
schema.set_type_and_shape_inference_function(lambda node: node.set_output_type(0, node.get_input_type(0)))
define(Operator("Halve", "custom", schema, takes_any_values=True))


@NUMPY.add("Halve", since=1, domain="custom")
def halve(x):
    return x / 2


@WGSL.add("Halve", since=1, domain="custom")
def halve_in_wgsl(x):
    return formula("0.5 * {x}", x.element, {"x": x})
