"""ONNX Runtime's RemoveDuplicateCast, faults included: one sweep over the Casts, in index order."""

from dataclasses import dataclass

from inspector.graph.core import Graph, by_index
from inspector.graph.nodes import Node
from inspector.graph.ort_order import ort_producer
from inspector.graph.rewiring import redirected
from inspector.graph.types import BOOL, FLOATING, NUMERIC, SIGNED, UNSIGNED, ElementType
from inspector.passes.releases import Release
from inspector.placement.providers import provider_of
from inspector.rewriting.proposals import Refusal, Rewrite, Sweep
from inspector.wording import listed, quoted

PRECISION_FREE = "InsertedPrecisionFreeCast_"
BEHAVIOURS = {"to 1.16": (1, 16), "1.17 to 1.24": (1, 24), "1.25": (1, 25), "from 1.26": (1, 26)}


@dataclass(frozen=True)
class CastRules:
    counts_bits: bool  # else only bool < integer < floating is known
    narrowing_gate: bool
    provider_gate: bool
    bool_gate: bool

    @staticmethod
    def of(release: Release) -> "CastRules":
        return CastRules(release >= (1, 17), True, release >= (1, 25), release >= (1, 26))


def remove_duplicate_casts(graph: Graph, rules: CastRules) -> Sweep:
    for name in [node.name for node in sorted(graph.nodes.values(), key=by_index) if node.is_op("Cast")]:
        cast = graph.nodes.get(name)
        if cast is None or (source := graph.dtype(cast.inputs[0])) is None:
            continue
        readers = graph.readers(cast.outputs[0])
        children = [reader for reader in readers if reader.is_op("Cast") and reader.scope == cast.scope]
        if not children:
            continue
        if refusal := _first_gate(rules, source, cast, children):
            yield refusal
            continue
        droppable = len(children) == len(readers) and not graph.is_output(cast.outputs[0])
        returning = [child for child in children if _to(child) == source and not graph.is_output(child.outputs[0])]
        remaining = sorted(set(children).difference(returning), key=by_index)
        if returning:
            graph = yield _cancel(graph, source, cast, returning, drop_first=droppable and not remaining)
        if droppable and remaining:
            graph = yield _later_gates(rules, source, cast, remaining) or _drop(source, cast, remaining)


def fuses(rules: CastRules, source: ElementType, middle: ElementType, target: ElementType) -> bool:
    """Does a lone chain on one provider, which feeds some other node, lose its middle Cast?"""
    cast, child = (Node("", "Cast", (), (), {"to": to}) for to in (middle, target))
    if _first_gate(rules, source, cast, [child]):
        return False
    return source == target or not _later_gates(rules, source, cast, [child])


def is_lossy(rules: CastRules, a: ElementType, b: ElementType, node_name: str) -> bool:
    """ORT's own test. It goes by family, width and the node's name, and is not the truth about the values."""
    if a not in NUMERIC or b not in NUMERIC:
        return True
    if not rules.counts_bits:
        return _rank(b) < _rank(a)
    if (b in UNSIGNED and a in SIGNED + FLOATING) or (a in FLOATING and b not in FLOATING):
        return True
    if (a in UNSIGNED and b in SIGNED) or (a in SIGNED + UNSIGNED and b in FLOATING):
        return b.bits <= a.bits
    if a != b and a in FLOATING and a.bits == b.bits:
        return True
    return b.bits < a.bits and not node_name.startswith(PRECISION_FREE)


def _rank(element: ElementType) -> int:
    return 0 if element == BOOL else 2 if element in FLOATING else 1


def _to(cast: Node) -> ElementType:
    return ElementType(cast.attrs.get("to", 0))


def _chain(source: ElementType, cast: Node, child: Node) -> str:
    return f"{source}→{_to(cast)}→{_to(child)}"


def _first_gate(rules: CastRules, source: ElementType, cast: Node, children: list[Node]) -> Refusal | None:
    middle = _to(cast)
    for child in children:
        pair, chain = (cast.name, child.name), _chain(source, cast, child)
        if not rules.counts_bits and not {source, middle, _to(child)}.issubset(NUMERIC):
            return Refusal(f"{chain} has a type that this release does not rank", pair, "unranked type")
        narrows = is_lossy(rules, source, middle, cast.written_name)
        if rules.narrowing_gate and narrows and is_lossy(rules, _to(child), middle, child.written_name):
            why = f"gate 1, the narrowing gate: {chain} narrows and then widens, so the loss is meant"
            return Refusal(why, pair, "narrowing gate")
    return None


def _later_gates(rules: CastRules, source: ElementType, cast: Node, children: list[Node]) -> Refusal | None:
    for child in children:
        pair, chain = (cast.name, child.name), _chain(source, cast, child)
        if rules.provider_gate and cast.provider and child.provider and cast.provider != child.provider:
            sides = f"{provider_of(cast.provider).label} and {provider_of(child.provider).label}"
            return Refusal(f"gate 2, the cross-EP gate: {chain} runs on two providers, {sides}", pair, "cross-EP gate")
        if rules.bool_gate and _to(child) == BOOL and is_lossy(rules, source, _to(cast), cast.written_name):
            why = f"gate 3, the bool gate: in {chain} the first Cast can turn a non-zero value into zero"
            return Refusal(why, pair, "bool gate")
    return None


def _cancel(graph: Graph, source: ElementType, cast: Node, children: list[Node], drop_first: bool) -> Rewrite:
    origin = cast.inputs[0]
    gone = [cast, *children] if drop_first else children
    changes: dict[Node, Node | None] = dict.fromkeys(gone)
    redirect = {child.outputs[0]: origin for child in children}
    # ORT renames a subgraph's reads only along an edge, and no edge starts at an input or a constant.
    reaches_subgraphs = ort_producer(graph, origin, cast.scope) is not None
    for reader in dict.fromkeys(reader for result in redirect for reader in graph.readers(result)):
        if reader.scope == cast.scope or reaches_subgraphs:
            changes[reader] = redirected(reader, redirect)
    why = f"Removed {listed(node.name for node in gone)}: {_chain(source, cast, children[0])} is a round trip."
    return Rewrite(changes, why, kind="round trips", prune=False)


def _drop(source: ElementType, cast: Node, children: list[Node]) -> Rewrite:
    fused = ", ".join(dict.fromkeys(f"{_chain(source, cast, c)} becomes {source}→{_to(c)}" for c in children))
    why = f"Removed {quoted(cast.name)}: all its readers are Casts, so {fused}."
    return Rewrite({cast: None}, why, redirect={cast.outputs[0]: cast.inputs[0]}, kind="fused Casts", prune=False)
