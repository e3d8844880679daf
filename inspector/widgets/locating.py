"""Finds a node by its name, also inside a function, and also at a step whose graph no longer has it."""

from dataclasses import dataclass

from inspector.errors import InspectorError
from inspector.evaluation.functions import body_of
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.operators.functions import is_call
from inspector.widgets.session import Session
from inspector.wording import quoted


@dataclass(frozen=True)
class Location:
    position: int  # the nearest whose graph has the node
    calls: tuple[str, ...]  # those that it lies in
    graphs: tuple[Graph, ...]  # the model's, and the body of each call
    node: Node

    @property
    def graph(self) -> Graph:
        return self.graphs[-1]


def locate(session: Session, position: int, name: str) -> Location | None:
    touching = (each for outer in [name, *_outer_names(name)] for each in session.touches.get(outer, ()))
    sides = sorted({side for each in touching for side in (each - 1, each)}, key=lambda each: abs(each - position))
    return next(filter(None, (_in_graph_at(session, each, name) for each in [position, *sides, 0])), None)


def located(session: Session, position: int, name: str) -> Location:
    if found := locate(session, position, name):
        return found
    raise InspectorError(f"The model has no node {quoted(name)} here. Search for it.")


def when(position: int) -> str:
    return f"after step {position:,}" if position else "as loaded"


def _in_graph_at(session: Session, position: int, name: str) -> Location | None:
    graphs, calls = [session.trace.graph_at(position)], list[str]()
    while name not in (graph := graphs[-1]).nodes:
        outer = filter(None, map(graph.nodes.get, _outer_names(name)))
        if not (call := next((node for node in outer if is_call(graph, node)), None)):
            return None
        calls.append(call.name)
        graphs.append(body_of(graph, call))
    return Location(position, tuple(calls), tuple(graphs), graph.nodes[name])


def _outer_names(name: str) -> list[str]:
    """The name of a node in a function starts with that of the call. The longest comes first."""
    return [name[:end] for end, letter in enumerate(name) if letter == "/"][::-1]
