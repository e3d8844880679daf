"""Sorts the nodes of one graph or subgraph into nested groups, none with more members than a picture can hold."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, groupby, pairwise, takewhile

from inspector.drawing.views import is_drawn
from inspector.graph.core import Graph
from inspector.graph.nodes import Node

MOST_MEMBERS = 36
_MOST_PARTS = 12
_MOST_BESIDE_GROUPS = 6  # single nodes, where they would push much larger groups out of sight
_DEEPEST = 24

Path = tuple[str, ...]


@dataclass(eq=False, repr=False)
class Group:
    label: str
    members: list["Group | Node"] = field(default_factory=list)
    parent: "Group | None" = None
    key: str = ""  # its position in the outline

    def nodes(self) -> Iterator[Node]:
        for member in self.members:
            yield from member.nodes() if isinstance(member, Group) else [member]

    def lineage(self) -> list["Group"]:
        """From the root down to it."""
        return [*(self.parent.lineage() if self.parent else ()), self]


class Outline:
    """Groups follow the scopes in the names. Where those give too many members, runs of them become parts."""

    def __init__(self, graph: Graph, scope: str) -> None:
        self.graph, self.scope = graph, scope
        nodes = [node for node in graph.order(scope) if is_drawn(graph, node)]
        self._position = {node.name: i for i, node in enumerate(nodes)}
        self.feeders = {n.name: [f for f in graph.feeders(n) if f.name in self._position] for n in nodes}
        paths = self._paths(nodes)
        self.root = self._grouped("", nodes, paths, 0)
        self.groups: dict[str, Group] = {}
        self.home: dict[str, Group] = {}
        self._register(self.root, "")

    def _paths(self, nodes: list[Node]) -> dict[str, Path]:
        """A node without a scope of its own goes into the one that its readers share."""
        paths = {
            node.name: _path(node.written_name, "/") or _path(node.outputs[0] if node.outputs else "", "/")
            for node in nodes
        }
        if not any(paths.values()):
            for node in nodes:
                weights = (_path(name, ".") for name in node.inputs if name in self.graph.initializers)
                paths[node.name] = _path(node.written_name, ".") or next(filter(None, weights), ())
        shared: dict[str, Path] = {}
        for node in reversed(nodes):
            path = paths[node.name] = paths[node.name] or shared.get(node.name, ())
            for feeder in self.feeders[node.name]:
                shared[feeder.name] = _common(shared.get(feeder.name, path), path)
        return paths

    def _grouped(self, label: str, nodes: list[Node], paths: dict[str, Path], depth: int) -> Group:
        scopes: dict[str | None, list[Node]] = {}
        for node in nodes:
            path = paths[node.name]
            scopes.setdefault(path[depth] if depth < len(path) else None, []).append(node)
        if len(scopes) == 1 and (only := next(iter(scopes))) is not None:
            return self._grouped(f"{label}/{only}" if label else label, nodes, paths, depth + 1)
        placed: list[tuple[int, Group | Node]] = []
        for name, inside in scopes.items():
            if name is None or len(inside) == 1:
                placed += ((self._position[node.name], node) for node in inside)
            else:
                placed.append(
                    (self._position[inside[len(inside) // 2].name], self._grouped(name, inside, paths, depth + 1))
                )
        members = [member for _, member in sorted(placed, key=lambda entry: entry[0])]
        loose = sum(isinstance(member, Node) for member in members)
        is_crowded = len(members) > MOST_MEMBERS or _MOST_BESIDE_GROUPS < loose < len(nodes) / 4
        if is_crowded and loose < len(members):
            runs = (list(run) for _, run in groupby(members, lambda member: isinstance(member, Node) or id(member)))
            members = [member for run in runs for member in ([self._part(run)] if len(run) > 2 else run)]
        return Group(label, self._bounded(members))

    def _part(self, members: list[Group | Node]) -> Group:
        first, last = (
            m.label.partition(" … ") if isinstance(m, Group) else (m.op, "", "") for m in (members[0], members[-1])
        )
        return Group(f"{first[0]} … {last[2] or last[0]}", self._bounded(members))

    def _bounded(self, members: list[Group | Node]) -> list[Group | Node]:
        """Cuts near even distances, where the fewest edges cross."""
        if len(members) <= MOST_MEMBERS:
            return members
        index = {n.name: i for i, m in enumerate(members) for n in (m.nodes() if isinstance(m, Group) else [m])}
        opened = [0] * (len(members) + 1)
        for name, i in index.items():
            for j in (index[feeder.name] for feeder in self.feeders[name] if feeder.name in index):
                opened[min(i, j) + 1] += 1
                opened[max(i, j) + 1] -= 1
        crossing, parts = list(accumulate(opened)), min(_MOST_PARTS, math.ceil(1.5 * len(members) / MOST_MEMBERS))
        reach, evens = len(members) // parts // 4, (len(members) * k // parts for k in range(1, parts))
        cuts = [min(range(at - reach, at + reach + 1), key=lambda i, at=at: (crossing[i], abs(i - at))) for at in evens]  # type: ignore[misc]
        return [self._part(members[start:end]) for start, end in pairwise([0, *cuts, len(members)])]

    def _register(self, group: Group, key: str) -> None:
        group.key, self.groups[key] = key, group
        for i, member in enumerate(group.members):
            if isinstance(member, Group):
                member.parent = group
                self._register(member, f"{key}.{i}")
            else:
                self.home[member.name] = group


def _common(a: Path, b: Path) -> Path:
    return a if a is b else tuple(x for x, _ in takewhile(lambda pair: pair[0] == pair[1], zip(a, b)))


def _path(name: str, separator: str) -> Path:
    return tuple(filter(None, name.split(separator)[:-1]))[:_DEEPEST] if separator in name else ()
