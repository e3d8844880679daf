"""The nodes on each provider, and the copies between them, at any step."""

from collections import Counter
from collections.abc import Iterable

from inspector.drawing.values import Payload
from inspector.graph.core import Graph
from inspector.placement.copies import copies_inside, copy_of
from inspector.placement.providers import DEFAULT_PROVIDERS, Provider, nodes_by_provider, provider_of, rank_of
from inspector.progress import checkpoint
from inspector.rewriting.records import Step, Trace
from inspector.wording import count

_COPIES = "copies"
_NODES_PER_STEP = 20  # counting afresh is quicker than following a step for each so many nodes

_Tally = Counter[Provider | str]


class Counts:
    """It follows the steps from the position last asked for, so that a click costs the same in any model."""

    def __init__(self) -> None:
        self._known: tuple[int, _Tally] | None = None

    def at(self, trace: Trace, position: int) -> Payload:
        graph = trace.graph_at(position)
        tally = self._followed(trace, position) or _tally(graph, graph.nodes, graph.inputs)
        self._known = position, tally
        placed = {each for each, size in tally.items() if isinstance(each, Provider) and size}
        providers = sorted({*map(provider_of, DEFAULT_PROVIDERS), *placed}, key=lambda p: (rank_of(p), p.label))
        return {
            "position": position,
            "facts": [count(len(graph.nodes), "node"), count(tally[_COPIES], "copy", "copies")],
            "providers": [{"label": f"{p.label} {tally[p]:,}", "style": {"background": p.colour}} for p in providers],
        }

    def _followed(self, trace: Trace, position: int) -> _Tally | None:
        if self._known is None:
            return None
        start, tally = self._known[0], self._known[1].copy()
        steps = trace.steps[min(start, position) : max(start, position)]
        if len(steps) > max(1, len(trace.start.nodes) // _NODES_PER_STEP) or not all(map(_is_local, steps)):
            return None
        for step in steps:
            old, new = (step.before, step.after) if position > start else (step.after, step.before)
            nodes = [node for graph in (old, new) for node in map(graph.nodes.get, step.patch.nodes) if node]
            tensors = {*step.patch.initializers, *(name for node in nodes for name in (*node.inputs, *node.outputs))}
            tally.subtract(_tally(old, step.patch.nodes, tensors))
            tally.update(_tally(new, step.patch.nodes, tensors))
        return tally


def _is_local(step: Step) -> bool:
    """A step that was observed in another tool may also rename and move nodes that its patch does not list."""
    return step.source is not None


def _tally(graph: Graph, names: Iterable[str], further_tensors: Iterable[str]) -> _Tally:
    checkpoint()
    nodes = [node for node in map(graph.nodes.get, names) if node]
    tally: _Tally = Counter(dict(nodes_by_provider(nodes).items()))
    tally[_COPIES] += sum(len(copies_inside(node)) for node in nodes)
    for tensor in {*further_tensors, *(name for node in nodes for name in node.outputs)}:
        checkpoint()
        is_counted = graph.producer(tensor) is not None or tensor in graph.inputs
        tally[_COPIES] += is_counted and copy_of(graph, tensor) is not None
    return tally
