"""Cuts the cycles of a tool's result, so that it can be walked and judged."""

from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from inspector.errors import InspectorError
from inspector.graph.core import Graph, Patch, by_index
from inspector.graph.nodes import Node
from inspector.wording import quoted


def without_cycles(graph: Graph) -> Graph:
    """The first node of each cycle gets a flaw, and reads a key that nothing defines."""
    for scope in reversed(graph.scopes()):  # inner ones first, as cutting an outer cycle walks them
        while (ring := _cycle(graph, scope)) and (cut := _cut(graph, ring)):
            graph = cut
    return graph


def _cycle(graph: Graph, scope: str) -> list[Node]:
    try:
        graph.order(scope)
    except InspectorError:
        try:
            TopologicalSorter({node: graph.feeders(node) for node in graph.members(scope)}).prepare()
        except CycleError as error:
            return sorted(set(error.args[1]), key=by_index)
    return []


def _cut(graph: Graph, ring: list[Node]) -> Graph | None:
    made = {name for node in ring for name in node.outputs if name}
    inner = (member for node in ring for scope in node.subgraphs for member in graph.walk(scope))
    for node in [*ring, *inner]:
        if tensor := next(filter(made.__contains__, node.inputs), None):
            key, names = graph.unused_name(f"{tensor}#cycle"), graph.model.written_names
            name = names.get(tensor, tensor)
            inputs = tuple(key if read == tensor else read for read in node.inputs)
            flawed = node.but(inputs=inputs, flaw=f"it reads {quoted(name)}, which closes a cycle")
            model = replace(graph.model, written_names={**names, key: name})
            return replace(graph.patched(Patch({node.name: flawed})), model=model)
    return None
