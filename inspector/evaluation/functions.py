"""A call of a model's own function, as a placed graph."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from weakref import WeakKeyDictionary

from inspector.errors import InspectorError
from inspector.graph.core import Graph, Model
from inspector.graph.nodes import MAIN, Node
from inspector.operators.functions import expanded_call, is_call
from inspector.placement.partition import placed_body

_bodies: WeakKeyDictionary[Node, tuple[Model, Graph]] = WeakKeyDictionary()
_names_in_functions: WeakKeyDictionary[Graph, Mapping[str, str]] = WeakKeyDictionary()  # by body, then by node


def body_of(graph: Graph, call: Node) -> Graph:
    if call not in _bodies or _bodies[call][0] is not graph.model:
        body, names = expanded_call(graph, call)
        _bodies[call] = graph.model, placed_body(graph, call, body.with_own_kernels(graph.model.own_kernels))
        _names_in_functions[_bodies[call][1]] = names
    return _bodies[call][1]


def every_node(graph: Graph, scope: str = MAIN) -> Iterator[tuple[Graph, Node]]:
    """Each with the graph that holds it, and followed by what lies inside it."""
    for node in graph.members(scope):
        yield graph, node
        yield from nodes_inside(graph, node)


def nodes_inside(graph: Graph, node: Node) -> Iterator[tuple[Graph, Node]]:
    """Those of its subgraphs, or of its function if that can be expanded."""
    for scope in node.subgraphs:
        yield from every_node(graph, scope)
    if is_call(graph, node):
        with suppress(InspectorError):
            yield from every_node(body_of(graph, node))


def name_in_file(graph: Graph, node: Node) -> str:
    """Unlike `node.name`, it may be empty, or that of other nodes too."""
    return _names_in_functions.get(graph, {}).get(node.name, node.written_name)
