"""The part of the graph that a step can affect, back to the tensors that both sides share."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from inspector.evaluation.runs import Fragment
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN, Node
from inspector.graph.walking import needed_for
from inspector.rewriting.records import Step

Row = Literal["before", "after"]


@dataclass(frozen=True, eq=False)
class Region:
    """Both sides give a value that leaves the same name."""

    before: Fragment
    after: Fragment

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        before, after = self.before.graph, self.after.graph
        defined = (name for name in self.after.inputs if after.scope_of(name) is not None)
        defined = (name for name in defined if name not in after.initializers or before.scope_of(name) is not None)
        return tuple(dict.fromkeys([*self.before.inputs, *defined]))

    @property
    def sides(self) -> dict[Row, Fragment]:
        return {"before": self.before, "after": self.after}

    @cached_property
    def scope(self) -> str | None:
        """The innermost graph that sees all the region's inputs, if one does."""
        graph = self.before.graph
        paths = [graph.model.bodies[graph.scope_of(name) or MAIN].path for name in self.inputs]
        if self.inputs:
            paths += (graph.model.bodies[node.scope].path for side in self.sides.values() for node in side.nodes)
        deepest = max(paths, key=len, default=(MAIN,))
        return deepest[-1] if all(path == deepest[: len(path)] for path in paths) else None

    @cached_property
    def signature(self) -> tuple[str, ...]:
        """Equal for regions that make the same change in different places."""
        described = (
            f"{label} {node.op} {[side.graph.dtype(name) for name in node.inputs + node.outputs]}"
            for label, side in self.sides.items()
            for node in side.nodes
        )
        return tuple(dict.fromkeys(described))


def region_of(step: Step) -> Region:
    before, after = step.before, step.after
    inside = set(_changed_nodes(step))
    exits = _exits(step, inside)
    while True:
        region = Region(
            _side(before, inside, {name: old for name, (old, _) in exits.items()}),
            _side(after, inside, {name: new for name, (_, new) in exits.items()}),
        )
        bridges = {node.name for node in _bridges(region)} - inside
        if not bridges:
            return region
        inside |= bridges


def is_same_but_for_inputs(before: Graph, after: Graph, name: str) -> bool:
    """Such a reader lies beyond the region: what it reads, before and after, is what gets compared."""
    old, new = before.nodes.get(name), after.nodes.get(name)
    if old is None or new is None or old.attrs is not new.attrs:
        return False
    same_node = (old.op, old.domain, old.outputs, old.provider) == (new.op, new.domain, new.outputs, new.provider)
    slots = [[(bool(n), graph.dtype(n)) for n in node.inputs] for graph, node in [(before, old), (after, new)]]
    return same_node and slots[0] == slots[1]


def _changed_nodes(step: Step) -> Iterator[str]:
    yield from (name for name in step.patch.nodes if not is_same_but_for_inputs(step.before, step.after, name))
    for name in step.patch.types:
        if step.before.dtype(name) not in (None, step.after.dtype(name)):
            yield from (reader.name for reader in step.after.readers(name))


def _exits(step: Step, inside: Collection[str]) -> dict[str, tuple[str, str]]:
    pairs: list[tuple[str, str]] = []
    for name, new in step.patch.nodes.items():
        if new and name not in inside:
            pairs += ((a, b) for a, b in zip(step.before.nodes[name].inputs, new.inputs) if a != b)
    old_nodes = sorted(filter(None, map(step.before.nodes.get, inside)), key=lambda node: node.index)
    for name in [*(name for node in old_nodes for name in node.outputs if name), *step.patch.initializers]:
        if (scope := step.before.scope_of(name)) is None:
            continue  # a new initializer
        owner = step.before.model.bodies[scope].owner
        if owner is not None and owner not in step.after.nodes:
            continue  # it went with its subgraph, whose owner is compared instead
        if step.after.is_output(name) or any(reader.name not in inside for reader in step.after.readers(name)):
            pairs.append((name, name))
    exits: dict[str, tuple[str, str]] = {}
    for old, new_name in dict.fromkeys(pairs):
        exits[f"{old} → {new_name}" if old in exits else old] = (old, new_name)
    return exits


def _side(graph: Graph, inside: Collection[str], exits: Mapping[str, str]) -> Fragment:
    def is_outside(tensor: str) -> bool:
        producer = graph.producer(tensor)
        return producer is None or producer.name not in inside

    return Fragment(graph, tuple(needed_for(graph, exits.values(), is_outside)), exits, copies_exits=True)


def _bridges(region: Region) -> Iterator[Node]:
    """Unchanged nodes that make one side's input out of the other's: a merge's survivor, or a Cast that stays."""
    graph = region.before.graph
    for own, other in [(region.before, region.after), (region.after, region.before)]:
        for name in own.inputs:
            node = graph.producer(name)
            if node is None or name in other.inputs:
                continue
            known = {*other.inputs, *other.producers}
            if all(read in known or graph.constant(read) is not None for read in graph.reads(node)):
                yield node
