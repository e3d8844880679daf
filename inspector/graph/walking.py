"""The walk back from some tensors to those that are known."""

from collections.abc import Callable, Container, Iterable

from inspector.graph.core import Graph, producers_first
from inspector.graph.nodes import MAIN, Node


def needed_for(graph: Graph, tensors: Iterable[str], is_known: Callable[[str], bool]) -> list[Node]:
    """The nodes that lead from the known tensors, the inputs and the initializers to these. Producers come first."""

    def producers(names: Iterable[str]) -> list[Node]:
        return [node for name in names if not is_known(name) and (node := graph.producer(name))]

    return producers_first(producers(tensors), lambda node: producers(graph.reads(node)))


def needed_in_main(graph: Graph, tensors: Iterable[str], known: Container[str] = ()) -> list[Node]:
    return needed_in(graph, (MAIN,), tensors, known)


def needed_in(graph: Graph, scopes: Container[str], tensors: Iterable[str], known: Container[str]) -> list[Node]:
    """It enters no other scope, not even if a faulty step has left a node reading a tensor inside one."""
    if len(graph.model.bodies) == 1:
        return needed_for(graph, tensors, known.__contains__)
    return needed_for(graph, tensors, lambda name: name in known or graph.scope_of(name) not in scopes)
