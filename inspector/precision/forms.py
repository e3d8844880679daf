"""The forms in which a converted model holds a tensor of its original, and the nodes that lead from one to another."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from inspector.evaluation.interpreter import Interpreter
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN, Node
from inspector.graph.tensors import Tensor
from inspector.graph.types import FLOAT, SIGNED, UNSIGNED, Array, ElementType, Value
from inspector.graph.walking import needed_for
from inspector.operators.operator import operator_of
from inspector.operators.schemas import is_random
from inspector.precision.narrowness import is_float

_CODES = (*SIGNED[:2], *UNSIGNED[:2])


@dataclass(frozen=True)
class Form:
    tensor: str  # of the converted model
    origin: str  # of the original
    element: ElementType | None
    wide: ElementType | None  # the origin's type
    scope: str = MAIN
    quantisation: tuple[str, ...] = ()  # the scale and the zero point, if it holds codes

    @property
    def is_wide(self) -> bool:
        """A type that is not known is taken to be unchanged."""
        return self.element == self.wide or None in (self.element, self.wide)

    def narrowing(self, source: str, name: str) -> Node:
        """Writes this form from a tensor of the original's type."""
        if self.quantisation:
            return Node(name, "QuantizeLinear", (source, *self.quantisation), (self.tensor,), scope=self.scope)
        op, attrs = ("Identity", {}) if self.is_wide else ("Cast", {"to": self.element})
        return Node(name, op, (source,), (self.tensor,), attrs, scope=self.scope)

    def widening(self, target: str, name: str) -> Node:
        if self.quantisation:
            return Node(name, "DequantizeLinear", (self.tensor, *self.quantisation), (target,), scope=self.scope)
        op, attrs = ("Identity", {}) if self.is_wide else ("Cast", {"to": self.wide})
        return Node(name, op, (self.tensor,), (target,), attrs, scope=self.scope)

    def encoded(self, value: Value, converted: Interpreter) -> Value:
        return on_host(value) if self.is_wide else _result(self.narrowing("wide", ""), value, converted)

    def decoded(self, value: Value, converted: Interpreter) -> Value:
        return on_host(value) if self.is_wide else _result(self.widening("wide", ""), value, converted)


def _result(node: Node, value: Value, interpreter: Interpreter) -> Value:
    return interpreter.results(node, {node.inputs[0]: value})[node.outputs[0]]


def form_of(original: Graph, origin: str, converted: Graph, tensor: str) -> Form | None:
    """`None` if the one type cannot be had from the other."""
    element, wide, scope = converted.dtype(tensor), original.dtype(origin), converted.scope_of(tensor) or MAIN
    if wide == FLOAT and element in _CODES:
        quantisation = quantisation_of(converted, tensor)
        return Form(tensor, origin, element, wide, scope, quantisation) if quantisation else None
    form = Form(tensor, origin, element, wide, scope)
    are_alike = (is_float(element) and is_float(wide)) or {element, wide} <= set(SIGNED)
    return form if form.is_wide or are_alike else None


def quantisation_of(graph: Graph, tensor: str) -> tuple[str, ...]:
    """Every operator that reads codes takes their scale next, and then their zero point."""
    for reader in graph.readers(tensor) if graph.dtype(tensor) in _CODES else ():
        following = reader.inputs[reader.inputs.index(tensor) + 1 :][:2]
        held = [fixed_value(graph, name) for name in following]
        if [each and (each.element, each.size) for each in held] == [(FLOAT, 1), (graph.dtype(tensor), 1)]:
            return following
    return ()


def is_carrier(graph: Graph, node: Node) -> bool:
    """It hands its first input on, in another form."""
    operator = operator_of(node)
    if operator.is_exact and operator.moves:
        return is_float(graph.dtype(node.inputs[0])) and is_float(graph.dtype(node.outputs[0]))
    quantises = operator.quantises and not (operator.requantises or operator.multiplies) and len(node.outputs) == 1
    return quantises or operator.dequantises


def fixed_value(graph: Graph, tensor: str) -> Tensor | None:
    """Unlike `Graph.constant`, also a weight that a caller could override."""
    weight = graph.initializers.get(tensor)
    return weight.tensor if weight else graph.constant(tensor)


def variable_tensors(graph: Graph) -> set[str]:
    """Those that depend on an input."""
    found = {name for name in graph.model.input_scopes if name not in graph.initializers}
    for node in graph.walk():
        if node.subgraphs or not found.isdisjoint(node.inputs) or is_random(graph, node):
            found.update(filter(None, node.outputs))
    return found


def computed(interpreter: Interpreter, tensor: str) -> Array:
    """Of a tensor that depends on no input."""
    values: dict[str, Value] = {}
    interpreter.run(needed_for(interpreter.graph, [tensor], lambda _: False), values)
    found = interpreter.read(tensor, values)
    return found.decoded() if isinstance(found, Tensor) else found


def results_of(
    interpreter: Interpreter, nodes: Iterable[Node], given: Mapping[str, Value], wanted: Iterable[str]
) -> dict[str, Value]:
    values = dict(given)
    interpreter.run(nodes, values)
    return {name: on_host(interpreter.read(name, values)) for name in wanted}
