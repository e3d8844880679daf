"""A model's own functions, as type inference needs them."""

from collections.abc import Iterable, Mapping

import onnx

from inspector.graph.flaws import OperatorKey, operators_in, schema_at
from inspector.graph.nodes import Node
from inspector.operators.operator import operator_named
from inspector.operators.ort_schemas import ort_schema_at


def key_of(node: Node) -> OperatorKey:
    return node.domain, node.op, node.overload


class Functions:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.defined = {(each.domain, each.name, each.overload): each for each in model.functions}
        self._operators = {key: operators_in(each.node) for key, each in self.defined.items()}
        self._beyond_onnx: dict[OperatorKey, bool] = {}

    def reached_from(self, operators: Iterable[OperatorKey]) -> list[onnx.FunctionProto]:
        reached: dict[OperatorKey, onnx.FunctionProto] = {}
        pending = list(operators)
        while pending:
            if (key := pending.pop()) in self.defined and key not in reached:
                reached[key] = self.defined[key]
                pending += self._operators[key]
        return list(reached.values())

    def is_beyond_onnx(self, key: OperatorKey) -> bool:
        """Whether a function holds, at any depth, an operator whose types we can infer and onnx cannot."""
        if key not in self._beyond_onnx:
            opsets = {entry.domain: entry.version for entry in self.defined[key].opset_import}
            self._beyond_onnx[key] = any(
                self.is_beyond_onnx(inner) if inner in self.defined else _is_ours(*inner[:2], opsets.get(inner[0], 0))
                for inner in self._operators[key]
            )
        return self._beyond_onnx[key]


def _is_ours(domain: str, op: str, opset: int) -> bool:
    if schema_at(domain, op, opset):
        return False
    return bool(ort_schema_at(domain, op, opset) or ((record := operator_named(domain, op)) and record.schema))


def add_body(proto: onnx.GraphProto, function: onnx.FunctionProto, call: Node) -> None:
    """The function's nodes as this call runs them: with its attributes, and without the inputs that it omits."""
    given = call.written.proto.attribute if call.written else ()
    omitted = set(function.input) - {formal for formal, actual in zip(function.input, call.inputs) if actual}
    proto.node.extend(function.node)
    _bind(proto, {each.name: each for each in [*function.attribute_proto, *given]}, omitted)


def _bind(proto: onnx.GraphProto, attributes: Mapping[str, onnx.AttributeProto], omitted: set[str]) -> None:
    for node in proto.node:
        node.input[:] = ["" if name in omitted else name for name in node.input]
        for position, attribute in reversed(list(enumerate(node.attribute))):
            if not attribute.ref_attr_name:
                for inner in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                    _bind(inner, attributes, omitted)
            elif attribute.ref_attr_name in attributes:
                name = attribute.name
                attribute.CopyFrom(attributes[attribute.ref_attr_name])
                attribute.name = name
            else:
                del node.attribute[position]
