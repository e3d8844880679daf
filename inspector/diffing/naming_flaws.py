"""Uses of names that we can read, and for which ONNX Runtime refuses a model."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from inspector.diffing.matching import written
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN
from inspector.wording import quoted


def with_new_flaw(second: Graph, first: Graph) -> Graph:
    """Marked as invalid, if it has a kind of flaw that the first model is free of."""
    for flaws in (_outer_results, _shadowing, _twin_nodes):
        if not second.model.flaw and (flaw := next(flaws(second), None)) and not any(flaws(first)):
            return replace(second, model=replace(second.model, flaw=flaw))
    return second


def _outer_results(graph: Graph) -> Iterator[str]:
    for scope in graph.scopes():
        for name in graph.model.bodies[scope].outputs:
            if graph.scope_of(name) not in (None, scope):
                yield f"{quoted(scope)} returns {quoted(written(graph, name))} of an outer graph, without an Identity."


def _shadowing(graph: Graph) -> Iterator[str]:
    """A name that the outer graph defines only later is free."""
    keys = {(graph.scope_of(key), written(graph, key)): key for key in graph.types} if graph.model.written_names else {}
    for key, name in graph.model.written_names.items():
        if node := graph.producer(key):
            for scope in graph.model.bodies[node.scope].path[:-1]:
                maker = graph.producer(outer := keys.get((scope, name), ""))
                owners = (graph.model.bodies[inner].owner for inner in graph.model.bodies[node.scope].path)
                if outer and (maker is None or (maker.index < node.index and maker.name not in owners)):
                    yield f"{quoted(node.name)} defines {quoted(name)}, which an outer graph has defined already."


def _twin_nodes(graph: Graph) -> Iterator[str]:
    names = Counter(node.written_name for node in graph.members(MAIN) if node.written_name and node.constant is None)
    yield from (f"{count:,} nodes have the name {quoted(name)}." for name, count in names.items() if count > 1)
