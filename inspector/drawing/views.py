"""Chooses what to draw. A view is bounded, so its cost does not grow with the model."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.rewriting.driver import Change

MOST_NODES = 36
_MOST_PER_STEP = 16
_MOST_NEIGHBOURS = 4

REMOVED, ADDED, REWIRED, KEPT, SELECTED = "removed", "added", "rewired", "kept", "selected"


@dataclass(frozen=True, eq=False)
class View:
    graph: Graph
    nodes: tuple[Node, ...]
    marks: Mapping[str, str] = field(default_factory=dict)  # by node name
    constants: Mapping[str, str | None] = field(default_factory=dict)  # those drawn as boxes, with their marks
    title: str = ""


def opening_view(graph: Graph) -> View:
    """A small model whole; of a large one, the nodes that come first from its inputs."""
    if len(graph.nodes) <= 2 * MOST_NODES:
        nodes = [node for node in graph.walk() if _is_drawn(graph, node)]
    else:
        readers = (reader for name in graph.inputs if name not in graph.initializers for reader in graph.readers(name))
        nodes = _grown(graph, [*readers] or [n for n in graph.order() if _is_drawn(graph, n)][:1], MOST_NODES)
    return View(graph, tuple(nodes))


def neighbourhood(graph: Graph, marks: Mapping[str, str], most: int = MOST_NODES) -> View:
    """Around the marked nodes and initializers."""
    constants = _marked_constants(graph, marks)
    seeds = [node for node in map(graph.nodes.get, marks) if node and _is_drawn(graph, node)]
    seeds += (reader for name in constants for reader in graph.readers(name)[:_MOST_NEIGHBOURS])
    return View(graph, tuple(_grown(graph, seeds, most)), marks, constants)


def step_views(change: Change) -> tuple[View, View]:
    """The same nodes on both sides, but for what the step removes and adds."""
    before, after = change.before, change.after
    marks = dict.fromkeys(change.patch.nodes, REWIRED) | dict.fromkeys(change.removed, REMOVED)
    marks |= dict.fromkeys(change.added, ADDED)
    names = sorted(marks, key=lambda name: marks[name] == REWIRED)[:_MOST_PER_STEP]
    # What the rewired nodes now read, a merge's survivor for one.
    sources = [
        tensor
        for name in names
        if marks[name] == REWIRED
        for tensor in after.nodes[name].inputs
        if tensor not in before.nodes[name].inputs
    ]
    names += (node.name for node in map(after.producer, sources) if node)
    for name in list(names):
        for graph in (before, after):
            node = graph.nodes.get(name) if marks.get(name) in (REMOVED, ADDED) or not change.removed else None
            if node and len(names) < _MOST_PER_STEP and _is_drawn(graph, node):
                names += (each.name for each in _neighbours(graph, node))

    def view(graph: Graph, title: str) -> View:
        nodes = (node for node in map(graph.nodes.get, dict.fromkeys(names)) if node and _is_drawn(graph, node))
        survivors = {name: None for name in sources if graph.constant(name) is not None}
        return View(graph, tuple(nodes), marks, survivors | _marked_constants(graph, marks), title)

    return view(before, "before"), view(after, "after")


def _marked_constants(graph: Graph, marks: Mapping[str, str]) -> dict[str, str | None]:
    nodes = ((graph.nodes.get(name), mark) for name, mark in marks.items())
    constants: dict[str, str | None] = {n.outputs[0]: mark for n, mark in nodes if n and not _is_drawn(graph, n)}
    return constants | {name: mark for name, mark in marks.items() if name in graph.initializers}


def _is_drawn(graph: Graph, node: Node) -> bool:
    """Constants fold into their readers."""
    return node.constant is None or graph.is_output(node.outputs[0])


def _neighbours(graph: Graph, node: Node) -> Iterator[Node]:
    producers = [each for each in map(graph.producer, node.inputs) if each and _is_drawn(graph, each)]
    yield from producers[:_MOST_NEIGHBOURS]
    yield from [each for name in node.outputs if name for each in graph.readers(name)][:_MOST_NEIGHBOURS]
    yield from [each for scope in node.subgraphs for each in graph.members(scope)[-1:] if _is_drawn(graph, each)]


def _grown(graph: Graph, seeds: Iterable[Node], most: int) -> list[Node]:
    chosen: dict[str, Node] = {}
    queue = deque(seeds)
    while queue and len(chosen) < most:
        node = queue.popleft()
        if node.name not in chosen:
            chosen[node.name] = node
            queue += _neighbours(graph, node)
    return list(chosen.values())
