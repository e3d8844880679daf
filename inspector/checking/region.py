"""The part of the graph that a step can affect, back to the tensors that both sides share."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from inspector.errors import InspectorError
from inspector.evaluation.runs import Fragment
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN, Node
from inspector.graph.types import FLOATING, SIGNED
from inspector.graph.walking import needed_for
from inspector.operators.operator import operator_of
from inspector.rewriting.records import Step

Row = Literal["before", "after"]
Swaps = list[tuple[str, str]]  # tensors that a node read, each with the one that it reads now

_SHORT_REACH, _LONGEST_BRIDGE, _MOST_READERS_OF_SIZES = 4, 32, 64  # nodes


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


def region_of(step: Step, readers: Collection[str] = ()) -> Region:
    """`readers` are unchanged nodes that it is to hold too."""
    inside = {*_changed_nodes(step), *readers}
    region = _region(step, inside, _exits(step, inside))
    if region.scope is not None:
        return region
    # It spans subgraphs that never run together, so their Ifs and Loops are run whole.
    inside |= {
        graph.lifted(graph.nodes[name], MAIN).name
        for graph in (step.before, step.after)
        for name in step.patch.nodes
        if name in graph.nodes and graph.nodes[name].scope != MAIN
    }
    return _region(step, inside, _exits(step, inside, only_of_main=True))


def _region(step: Step, inside: set[str], exits: Mapping[str, tuple[str, str]]) -> Region:
    before, after = step.before, step.after
    while True:
        region = Region(
            _side(before, inside, {name: old for name, (old, _) in exits.items()}),
            _side(after, inside, {name: new for name, (_, new) in exits.items()}),
        )
        bridges = {node.name for node in _bridges(region)} - inside
        if not bridges:
            return region
        inside = inside | bridges


def through_readers_of_sizes(step: Step, region: Region) -> Region | None:
    """A shape has many spellings: 0 copies a size, and -1 is what is left. What counts is what its readers make."""
    graph, inside = step.after, {node.name for node in region.after.nodes}
    pending = [name for name in region.after.exits.values() if graph.dtype(name) in SIGNED]
    readers: set[str] = set()
    while pending and len(readers) < _MOST_READERS_OF_SIZES:
        for reader in graph.readers(name := pending.pop()):
            operator, slots = operator_of(reader), [slot for slot, read in enumerate(reader.inputs) if read == name]
            if reader.name in inside or reader.name in readers or reader.name not in step.before.nodes:
                continue
            if reader.scope == graph.scope_of(name) or graph.constant(name) is not None:
                if all(slot in operator.sizes for slot in slots):
                    readers.add(reader.name)
                elif _leads_to_sizes(graph, reader):
                    readers.add(reader.name)
                    pending += filter(None, reader.outputs)
    return region_of(step, [*readers, *step.rewritten]) if readers else None


def through_rewired(step: Step, region: Region) -> Region | None:
    """Another tool's pass may have given a node other inputs because that node makes up for it, as Abs does for Neg."""
    if not (step.maker.is_users and step.is_observed):
        return None
    try:
        wider = region_of(step, [name for name, node in step.patch.nodes.items() if node])
    except InspectorError:  # a cycle
        return None
    return wider if len(wider.after.nodes) > len(region.after.nodes) else None


def _leads_to_sizes(graph: Graph, node: Node, reach: int = _SHORT_REACH) -> bool:
    """It only moves whole numbers, and nothing reads them but as sizes."""
    if not reach or not operator_of(node).moves or any(map(graph.is_output, node.outputs)):
        return False
    uses = ((reader, name) for name in node.outputs for reader in graph.readers(name))
    return graph.dtype(node.outputs[0]) in SIGNED and all(
        reader.inputs.index(name) in operator_of(reader).sizes or _leads_to_sizes(graph, reader, reach - 1)
        for reader, name in uses
        if name in reader.inputs
    )


def rewiring_of(before: Graph, after: Graph, name: str, retyped: Collection[str]) -> Swaps | None:
    """If the node only reads some tensors in place of others of their type.

    Such a reader lies beyond the region: what it reads, before and after, is what gets compared.
    """
    if (swaps := _swaps_if_wide(before, after, name, retyped)) is not None:
        return swaps
    old, new = before.nodes.get(name), after.nodes.get(name)
    if old is None or new is None or old.attrs is not new.attrs:
        return None
    same_node = (old.op, old.domain, old.outputs, old.provider) == (new.op, new.domain, new.outputs, new.provider)
    slots = [[(bool(n), graph.dtype(n)) for n in node.inputs] for graph, node in [(before, old), (after, new)]]
    return [(a, b) for a, b in zip(old.inputs, new.inputs) if a != b] if same_node and slots[0] == slots[1] else None


def swaps_in_wide_node(step: Step, name: str) -> Swaps | None:
    """As `rewiring_of`, where that can be told without a walk through the node's inputs. Shapes stay as they are."""
    return _swaps_if_wide(step.before, step.after, name, step.patch.types)


def _swaps_if_wide(before: Graph, after: Graph, name: str, retyped: Collection[str]) -> Swaps | None:
    reads = before.redirected_reads(before.nodes.get(name), after.nodes.get(name), retyped)
    if reads is not None and all(b and before.type(a) == after.type(b) for a, b in reads.items()):
        return [(a, b) for a, b in reads.items() if a != b]
    return None


def _changed_nodes(step: Step) -> Iterator[str]:
    yield from (n for n in step.patch.nodes if rewiring_of(step.before, step.after, n, step.patch.types) is None)
    for name in step.patch.types:
        if step.before.dtype(name) not in (None, step.after.dtype(name)):
            yield from (reader.name for reader in step.after.readers(name))


def _exits(step: Step, inside: Collection[str], only_of_main: bool = False) -> dict[str, tuple[str, str]]:
    pairs: list[tuple[str, str]] = []
    for name, new in step.patch.nodes.items():
        if new and name not in inside and not (only_of_main and new.scope != MAIN):
            pairs += rewiring_of(step.before, step.after, name, step.patch.types) or ()
    old_nodes = sorted(filter(None, map(step.before.nodes.get, inside)), key=lambda node: node.index)
    for name in [*(name for node in old_nodes for name in node.outputs if name), *step.patch.initializers]:
        if (scope := step.before.scope_of(name)) is None:
            continue  # a new initializer
        owner = step.before.model.bodies[scope].owner
        if owner is not None and (only_of_main or owner not in step.after.nodes):
            continue  # its subgraph's owner is compared instead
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
        known = {*other.inputs, *other.producers}
        makers = filter(None, map(graph.producer, other.inputs))
        uncast = known | {node.inputs[0] for node in makers if node.is_op("Cast")}
        reach = min(_SHORT_REACH + len(other.nodes), _LONGEST_BRIDGE)  # the other side may compute the tensor anew
        for name in (name for name in own.inputs if name not in other.inputs):
            if graph.dtype(name) in FLOATING:  # it was rounded on the way, which the other side may have skipped
                yield from _leading_back(graph, name, uncast, reach)
            else:
                yield from _leading_back(graph, name, known, 1)


def _leading_back(graph: Graph, tensor: str, known: Collection[str], reach: int) -> set[Node]:
    """The nodes that make it of known tensors and constants, if all lie within `reach` of it."""
    found, tensors = set[Node](), {tensor}
    for _ in range(reach):
        makers = [graph.producer(name) for name in tensors]
        if None in makers:
            break
        fresh = set(filter(None, makers)) - found
        found |= fresh
        reads = (name for node in fresh for name in graph.reads(node))
        if not (tensors := {name for name in reads if name not in known and graph.constant(name) is None}):
            return found
    return set()
