"""The types of one node's outputs, from those of its inputs."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

import onnx
from onnx import helper
from onnx.defs import OpSchema

from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import ElementType, TensorType
from inspector.graph.writing import fill_node
from inspector.operators.families.result_types import ELEMENTS, SHAPES
from inspector.operators.operator import operator_of
from inspector.operators.schemas import attrs_with_defaults, recorded_schema, schema_of
from inspector.operators.shape_rules import Dims, Known
from inspector.operators.skeleton import INFERENCE_ERRORS

# What a rule raises when a node lacks an attribute or has an input of the wrong rank. Its kernel will say so.
_MISFITS = (*INFERENCE_ERRORS, LookupError, TypeError, ArithmeticError)


def output_types(graph: Graph, node: Node, inputs: Sequence[TensorType]) -> dict[str, TensorType]:
    """`inputs` are by slot. It leaves out what it cannot tell."""
    if not operator_of(node).schema and (schema := recorded_schema(graph, node)):
        return _by_rules(schema, node, Known(attrs_with_defaults(graph, node), node.inputs, inputs))
    try:
        return by_schemas_inference(graph, node, inputs)
    except INFERENCE_ERRORS:
        return {}


def by_schemas_inference(graph: Graph, node: Node, inputs: Sequence[TensorType]) -> dict[str, TensorType]:
    """Raises onnx's errors."""
    if node.constant is not None:
        return {node.outputs[0]: node.constant.type}
    schema, given = schema_of(graph, node), {name: known for name, known in zip(node.inputs, inputs) if name}
    if schema is None or node.subgraphs or not all(known.element for known in given.values()):
        return {}
    fill_node(proto := onnx.NodeProto(), node)
    protos = {name: helper.make_tensor_type_proto(known.element or 0, known.shape) for name, known in given.items()}
    found = onnx.shape_inference.infer_node_outputs(schema, proto, protos)
    return {name: TensorType.from_proto(known) for name, known in found.items()}


def _by_rules(schema: OpSchema, node: Node, known: Known) -> dict[str, TensorType]:
    elements = _by_constraints(schema, known.types)
    shapes: Sequence[Dims | None] = ()
    try:
        chosen = ELEMENTS[node.domain, node.op](known) if (node.domain, node.op) in ELEMENTS else {}
        elements = [element or chosen.get(slot) for slot, element in enumerate(elements)]
        shapes = SHAPES[node.domain, node.op](known) if (node.domain, node.op) in SHAPES else ()
    except _MISFITS:
        pass
    results = zip_longest(node.outputs, elements, shapes)
    return {name: TensorType(element, _sound(shape)) for name, element, shape in results if name and element}


def _by_constraints(schema: OpSchema, inputs: Sequence[TensorType]) -> list[ElementType | None]:
    bound: dict[str, set[ElementType]] = {}
    for formal, given in zip(schema.inputs, inputs):
        if given.element and formal.is_homogeneous:
            bound.setdefault(formal.type_str, set()).add(given.element)
    return [_element(formal, bound) for formal in schema.outputs]


def _element(formal: OpSchema.FormalParameter, bound: Mapping[str, set[ElementType]]) -> ElementType | None:
    if found := bound.get(formal.type_str):
        return next(iter(found)) if len(found) == 1 else None
    allowed = list(formal.types)
    return ElementType.named(allowed[0]) if len(allowed) == 1 and allowed[0].startswith("tensor(") else None


def _sound(shape: Dims | None) -> Dims | None:
    """A size that comes from an attribute may be anything."""
    if shape is None:
        return None
    return tuple(dim if isinstance(dim, str) or (isinstance(dim, int) and 0 <= dim < 2**63) else None for dim in shape)
