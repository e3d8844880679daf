"""Chooses what to draw. A view is bounded, so its cost does not grow with the model."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice

from inspector.drawing.colours import ADDED, CHANGED, REMOVED, REWIRED
from inspector.drawing.ports import Port, changed_ports
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.rewriting.records import Step

MOST_NODES = 100
_MOST_PER_STEP = 16
_MOST_NEIGHBOURS = 4
_MOST_OPENED_AT_ONCE = 24


@dataclass(frozen=True, eq=False)
class View:
    graph: Graph
    nodes: tuple[Node, ...]
    marks: Mapping[str, str | None] = field(default_factory=dict)  # by node name
    constants: Mapping[str, str | None] = field(default_factory=dict)  # those drawn as boxes, with their marks
    title: str = ""
    ports: Mapping[Port, str] = field(default_factory=dict)  # of the model, with their marks


def neighbourhood(graph: Graph, marks: Mapping[str, str | None], hops: int) -> View:
    """Around the named nodes and initializers."""
    constants = _marked_constants(graph, marks)
    ring = [node for node in map(graph.nodes.get, marks) if node and is_drawn(graph, node)]
    ring += (reader for name in constants for reader in graph.readers(name)[:_MOST_NEIGHBOURS])
    chosen = dict.fromkeys(ring)
    for _ in range(hops):
        near = (each for node in ring for each in _neighbours(graph, node, 2 * _MOST_NEIGHBOURS) if each not in chosen)
        ring = list(dict.fromkeys(near))[:MOST_NODES]
        chosen |= dict.fromkeys(ring)
    return View(graph, tuple(chosen)[:MOST_NODES], marks, constants)


def with_readers(view: View, opened: Iterable[str]) -> View:
    """Each time that a node is named, more of its readers are added, while there is room. None is taken away."""
    graph, chosen = view.graph, dict.fromkeys(view.nodes)
    for node in filter(None, map(graph.nodes.get, opened)):
        hidden = [each for name in node.outputs if name for each in graph.readers(name) if each not in chosen]
        chosen |= dict.fromkeys(hidden[:_MOST_OPENED_AT_ONCE])
    return replace(view, nodes=tuple(chosen)[: max(MOST_NODES, len(view.nodes))])


def step_views(step: Step) -> tuple[View, View]:
    """The same nodes on both sides, but for what the step removes and adds."""
    before, after = step.before, step.after
    changed = [*step.patch.nodes, *step.patch.initializers]
    marks = dict.fromkeys(changed, CHANGED) | dict.fromkeys(step.removed, REMOVED) | dict.fromkeys(step.added, ADDED)
    marks |= {name: REWIRED for name in changed if _is_rewired(step, name)}
    operators = {
        name for name in marks for graph in (before, after) if (n := graph.nodes.get(name)) and n.constant is None
    }
    names = sorted(marks, key=lambda name: (marks[name] == REWIRED, name not in operators))[:_MOST_PER_STEP]
    marks = {name: marks[name] for name in names}
    # What the rewired nodes now read, a merge's survivor for one.
    sources = [
        tensor
        for name in names
        if marks[name] == REWIRED
        for slot, tensor in enumerate(after.nodes[name].inputs)
        if tensor and before.nodes[name].inputs[slot : slot + 1] != (tensor,)
    ]
    names += (node.name for node in map(after.producer, sources) if node)
    for name in list(names):
        for graph in (before, after):
            node = graph.nodes.get(name) if marks.get(name) in (REMOVED, ADDED) or not step.removed else None
            if node and len(names) < _MOST_PER_STEP and is_drawn(graph, node):
                names += (each.name for each in _neighbours(graph, node))

    def view(graph: Graph, title: str, ports: Mapping[Port, str]) -> View:
        nodes = (node for node in map(graph.nodes.get, dict.fromkeys(names)) if node and is_drawn(graph, node))
        survivors = {name: None for name in sources if graph.constant(name) is not None}
        shown = dict(islice(ports.items(), _MOST_NEIGHBOURS))
        return View(graph, tuple(nodes), marks, survivors | _marked_constants(graph, marks), title, shown)

    old_ports, new_ports = changed_ports(step)
    return view(before, "before", old_ports), view(after, "after", new_ports)


def _is_rewired(step: Step, name: str) -> bool:
    """Also if what it reads now has another type."""
    old, new = step.before.nodes.get(name), step.after.nodes.get(name)
    return bool(
        old
        and new
        and (old.op, old.attrs, old.outputs) == (new.op, new.attrs, new.outputs)
        and old.inputs != new.inputs
    )


def _marked_constants(graph: Graph, marks: Mapping[str, str | None]) -> dict[str, str | None]:
    nodes = ((graph.nodes.get(name), mark) for name, mark in marks.items())
    constants: dict[str, str | None] = {n.outputs[0]: mark for n, mark in nodes if n and not is_drawn(graph, n)}
    return constants | {name: mark for name, mark in marks.items() if name in graph.initializers}


def is_drawn(graph: Graph, node: Node) -> bool:
    """Constants fold into their readers."""
    return node.constant is None or graph.is_output(node.outputs[0])


def _neighbours(graph: Graph, node: Node, most: int = _MOST_NEIGHBOURS) -> Iterator[Node]:
    producers = [each for each in map(graph.producer, node.inputs) if each and is_drawn(graph, each)]
    yield from producers[:most]
    yield from [each for name in node.outputs if name for each in graph.readers(name)][:most]
    yield from [each for scope in node.subgraphs for each in graph.members(scope)[-1:] if is_drawn(graph, each)]
