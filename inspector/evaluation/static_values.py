"""What is known of tensors on every valid input: from constants, and from the shapes of the model's inputs.

The graph's own types are not consulted for inner tensors, as they may come from a stale `value_info`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from inspector.errors import InspectorError
from inspector.evaluation.interpreter import Interpreter
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import NUMERIC, UNKNOWN, Array, ElementType, TensorType
from inspector.graph.walking import needed_for
from inspector.graph.writing import fill_node
from inspector.operators.operator import operator_of
from inspector.operators.schemas import schema_of

_MOST_ELEMENTS = 1024


@dataclass(frozen=True, eq=False)
class _Fact:
    type: TensorType = UNKNOWN
    values: Array | None = None
    known: Array | None = None  # which of the values count; a shape may be known in part

    @staticmethod
    def of(values: Array, known: Array | None = None) -> "_Fact":
        known = np.ones(values.shape, bool) if known is None else known
        return _Fact(TensorType(ElementType.of(values.dtype), values.shape), values, known)

    @property
    def whole(self) -> Array | None:
        return self.values if self.known is not None and self.known.all() else None


class StaticValues:
    def __init__(self) -> None:
        """Of one graph, which is not held: this is cached for as long as that lives."""
        self._facts: dict[str, _Fact] = {}

    def number(self, graph: Graph, tensor: str) -> float | None:
        """Its one element, if no input can change that."""
        value = self._fact(graph, tensor).whole if tensor else None
        return value.item() if value is not None and value.size == 1 else None

    def _fact(self, graph: Graph, tensor: str) -> _Fact:
        if tensor not in self._facts:
            for node in needed_for(graph, [tensor], self._facts.__contains__):
                facts = [*self._results(graph, node), *[_Fact()] * len(node.outputs)]
                self._facts.update(zip(node.outputs, facts))
        if tensor not in self._facts:
            self._facts[tensor] = _given(graph, tensor)
        return self._facts[tensor]

    def _results(self, graph: Graph, node: Node) -> Sequence[_Fact]:
        if node.constant is not None:
            return [_given(graph, node.outputs[0])]
        if node.is_op("If") and (condition := self.number(graph, node.inputs[0])) is not None:
            body = graph.model.bodies[node.attrs["then_branch" if condition else "else_branch"].scope]
            return [self._fact(graph, name) for name in body.outputs]
        if node.subgraphs or node.flaw or node.domain:
            return []
        inputs = {name: self._fact(graph, name) for name in node.inputs if name}
        if operator_of(node).reads_only_shapes and (measured := _measured(node, inputs[node.inputs[0]].type)):
            return [measured]
        types = _inferred(graph, node, inputs)
        return _computed(graph, node, inputs, types) or [_Fact(each) for each in types]


def _given(graph: Graph, tensor: str) -> _Fact:
    """A runtime holds only the main graph's inputs to their shapes, and not to the names of dimensions."""
    if constant := graph.constant(tensor):
        is_small = constant.size <= _MOST_ELEMENTS and constant.element in NUMERIC and constant.is_readable
        return _Fact.of(constant.array) if is_small else _Fact(constant.type)
    return _Fact(_without_names(graph.type(tensor))) if tensor in graph.inputs else _Fact()


def _without_names(known: TensorType) -> TensorType:
    shape = None if known.shape is None else tuple(dim if isinstance(dim, int) else None for dim in known.shape)
    return TensorType(known.element, shape)


def _measured(node: Node, known: TensorType) -> _Fact | None:
    if known.shape is None:
        return None
    sizes = np.array([dim or 0 for dim in known.shape], np.int64)
    are_known = np.array([dim is not None for dim in known.shape], bool)
    if node.is_op("Size"):
        return _Fact.of(np.asarray(sizes.prod()), np.asarray(are_known.all()))
    part = slice(node.attrs.get("start"), node.attrs.get("end"))
    return _Fact.of(sizes[part], are_known[part]) if node.is_op("Shape") else None


def _inferred(graph: Graph, node: Node, inputs: dict[str, _Fact]) -> list[TensorType]:
    schema = schema_of(graph, node)
    if schema is None or not all(fact.type.element for fact in inputs.values()) or node.attrs.get("ceil_mode"):
        return []  # with `ceil_mode`, onnx and runtimes disagree about the last window
    fill_node(proto := onnx.NodeProto(), node)
    types = {
        name: helper.make_tensor_type_proto(fact.type.element or 0, fact.type.shape) for name, fact in inputs.items()
    }
    data = {name: numpy_helper.from_array(value) for name, fact in inputs.items() if (value := fact.whole) is not None}
    try:
        found = onnx.shape_inference.infer_node_outputs(schema, proto, types, data)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError, RuntimeError, IndexError):
        return []
    results = [
        _without_names(TensorType.from_proto(found[name])) if name in found else UNKNOWN for name in node.outputs
    ]
    if node.is_op("Reshape") and len(node.inputs) == 2:
        target = inputs[node.inputs[1]]
        if target.values is not None and target.known is not None and target.whole is None:
            sizes = zip(target.values.flat, target.known.flat)
            return [TensorType(results[0].element, tuple(int(n) if known and n > 0 else None for n, known in sizes))]
    return results


def _computed(graph: Graph, node: Node, inputs: dict[str, _Fact], types: Sequence[TensorType]) -> list[_Fact]:
    """An operator that only moves elements moves the knowledge of them alike."""
    values = {name: fact.values for name, fact in inputs.items() if fact.values is not None}
    if (
        not types
        or not inputs
        or len(values) < len(inputs)
        or not all(map(_is_small, types))
        or _is_random(graph, node)
    ):
        return []
    operator, interpreter = operator_of(node), Interpreter(graph)
    moved = {name for slot, name in enumerate(node.inputs) if name and slot in operator.moves}
    steering = {name for slot, name in enumerate(node.inputs) if name and slot not in operator.moves}
    partial = {name for name, fact in inputs.items() if fact.whole is None}
    if partial and not operator.takes_any_values and (partial & steering or moved & steering):
        return []
    try:
        results = [on_host(each) for each in interpreter.results(node, dict(values)).values()]
        if len(results) != len(node.outputs):
            return []
        if not partial:
            return [_Fact.of(each) for each in results]
        marks = {name: np.asarray(fact.known) for name, fact in inputs.items()}
        if operator.takes_any_values:
            return [_Fact.of(results[0], np.asarray(np.all(np.broadcast_arrays(*marks.values()), axis=0)))]
        marked = values | {name: marks[name].astype(values[name].dtype) for name in moved}
        known = interpreter.results(node, marked).values()
        return [_Fact.of(result, on_host(each).astype(bool)) for result, each in zip(results, known)]
    except InspectorError:
        return []


def _is_small(known: TensorType) -> bool:
    if known.element not in NUMERIC or known.shape is None or None in known.shape:
        return False
    return bool(np.prod(np.array(known.shape, float)) <= _MOST_ELEMENTS)


def _is_random(graph: Graph, node: Node) -> bool:
    schema = schema_of(graph, node)
    return schema is None or "seed" in schema.attributes
