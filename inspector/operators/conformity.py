"""Why a runtime would refuse a node, by its operator's schema."""

from functools import lru_cache

from onnx.defs import OpSchema

from inspector.graph.core import Graph
from inspector.graph.flaws import schema_at
from inspector.graph.nodes import Node
from inspector.graph.types import TensorType
from inspector.operators.operator import operator_of
from inspector.operators.ort_schemas import ort_schema_at
from inspector.wording import printable, quoted

_STANDARD_DOMAINS = ("", "ai.onnx.ml")
_TAKEN_THOUGH_DEPRECATED = "GroupNormalization"
_WITH_ANY_ATTRIBUTE = "LayerNormalization"


def why_invalid(graph: Graph, node: Node) -> str | None:
    """A clause that does not name the node. An unknown type or an operator that is not ONNX's is taken to be right."""
    if node.flaw:
        return node.flaw
    if (node.domain, node.op) in graph.model.functions:
        return _why_no_call(graph, node)
    opset = graph.model.opsets.get(node.domain)
    if opset is None or node.domain not in _STANDARD_DOMAINS:
        return None
    schema = schema_at(node.domain, node.op, opset)
    if schema is None or (schema.deprecated and not node.domain and node.op != _TAKEN_THOUGH_DEPRECATED):
        is_known = ort_schema_at(node.domain, node.op, opset) or operator_of(node).schema
        return None if is_known else f"opset {opset} has no operator {printable(node.op)}"
    inputs, outputs = (tuple([_spelt(graph.type(name)) for name in names]) for names in (node.inputs, node.outputs))
    why = _against_schema(schema, opset, tuple(node.attrs), inputs, outputs)
    rule = operator_of(node).why_invalid
    return why or (rule(node, [graph.type(name) for name in node.inputs]) if rule else None)


def _why_no_call(graph: Graph, call: Node) -> str | None:
    wanted = call.domain, call.op, call.overload
    function = next((f for f in graph.model.proto.functions if (f.domain, f.name, f.overload) == wanted), None)
    if function is None:
        return f"the function {quoted(call.op)} has no overload {quoted(call.overload)}"
    if len(call.inputs) > len(function.input) or len(call.outputs) > len(function.output):
        return f"it has more inputs or outputs than the function {quoted(call.op)}"
    return None


def _spelt(known: TensorType) -> str | None:
    """As schemas do."""
    return f"tensor({known.element})" if known.element else None


@lru_cache(4096)
def _against_schema(
    schema: OpSchema,
    opset: int,
    attrs: tuple[str, ...],
    inputs: tuple[str | None, ...],
    outputs: tuple[str | None, ...],
) -> str | None:
    for name in attrs:
        if name not in schema.attributes and not name.startswith("__") and schema.name != _WITH_ANY_ATTRIBUTE:
            return f"{schema.name} has no attribute {quoted(name)} in opset {opset}"
    bound: dict[str, str] = {}
    for verb, types, formals in [("take", inputs, schema.inputs), ("give", outputs, schema.outputs)]:
        for given, formal in zip(types, [*formals, *list(formals[-1:]) * len(types)]):
            if given is None:
                continue
            if given not in formal.types:
                return f"{schema.name} does not {verb} {_bare(given)} as {quoted(formal.name)} in opset {opset}"
            if verb == "take" and formal.is_homogeneous and bound.setdefault(formal.type_str, given) != given:
                types_met = f"{_bare(bound[formal.type_str])} and {_bare(given)}"
                return f"{schema.name} needs inputs of one type, and gets {types_met}"
    return None


def _bare(spelt: str) -> str:
    return spelt.removeprefix("tensor(").removesuffix(")")
