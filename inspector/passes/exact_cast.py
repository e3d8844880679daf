"""Removes the Casts that are provably needless, and no other."""

from dataclasses import replace

from inspector.casts.chains import decide
from inspector.casts.proofs import prove_chain
from inspector.graph.nodes import Node
from inspector.graph.types import NUMERIC, ElementType
from inspector.placement.providers import provider_of
from inspector.rewriting.proposals import Refusal, Rewrite
from inspector.rewriting.rules import GraphReader, rule
from inspector.wording import quoted


@rule("Cast")
def remove_needless_casts(graph: GraphReader, cast: Node) -> Rewrite | Refusal | None:
    if cast.domain:
        return None
    if not graph.readers(cast.outputs[0]) and not graph.is_output(cast.outputs[0]):
        return _removal(cast, "nothing reads it", "unread Casts")
    return _as_no_change(graph, cast) or _as_middle(graph, cast)


def _as_no_change(graph: GraphReader, cast: Node) -> Rewrite | None:
    """A Cast to its input's own type, or the end of a round trip that loses nothing."""
    origin, target = cast.inputs[0], cast.attrs.get("to")
    why, kind = f"its input is {target} already", "same-type Casts"
    if graph.dtype(origin) != target:
        first = graph.producer(origin)
        if first is None or not first.is_op("Cast") or graph.dtype(first.inputs[0]) != target:
            return None
        if not (proof := prove_chain(target, first.attrs.get("to"), target)):
            return None
        origin, why, kind = first.inputs[0], f"it ends a round trip, and {proof}", "round trips"
    result = cast.outputs[0]
    if not graph.is_output(result):
        return replace(_removal(cast, why, kind), redirect={result: origin})
    # An output keeps its name, so the producer must take that name over. A round trip is first fused.
    producer = graph.producer(origin)
    if origin != cast.inputs[0] or producer is None or producer.scope != cast.scope or graph.is_output(origin):
        return None
    if producer.subgraphs or producer.is_op("Constant"):
        return None
    renamed = replace(producer, outputs=tuple(result if name == origin else name for name in producer.outputs))
    return replace(_removal(cast, why, kind), replace={cast: None, producer: renamed}, redirect={origin: result})


def _as_middle(graph: GraphReader, cast: Node) -> Rewrite | Refusal | None:
    """A Cast that only Casts read, each of which can do without it."""
    source, middle, children = graph.dtype(cast.inputs[0]), cast.attrs.get("to"), graph.readers(cast.outputs[0])
    if source is None or middle is None or graph.is_output(cast.outputs[0]):
        return None
    if not all(child.is_op("Cast") and "to" in child.attrs for child in children):
        return None
    proofs = []
    for child in children:
        pair, target = (cast.name, child.name), child.attrs["to"]
        if not (proof := prove_chain(source, middle, target)):
            return Refusal(_counterexample(source, middle, target), pair, "no proof")
        vanishes = target == source and not graph.is_output(child.outputs[0])
        if vanishes:
            return _as_no_change(graph, child)
        if graph.can_run(child) and not graph.can_run(replace(child, inputs=cast.inputs)):
            return Refusal(
                f"ORT has no {provider_of(child.provider).label} Cast for {source}→{target}", pair, "no kernel"
            )
        proofs.append(f"in {source}→{middle}→{target}, {proof}")
    removal = _removal(cast, "; ".join(dict.fromkeys(proofs)), "fused Casts")
    return replace(removal, redirect={cast.outputs[0]: cast.inputs[0]})


def _counterexample(*chain: ElementType) -> str:
    spelt = "→".join(map(str, chain))
    if not set(chain).issubset(NUMERIC):
        return f"we have no proofs for the types of {spelt}"
    return f"{spelt} needs its middle Cast: {decide(*chain).witness}"


def _removal(cast: Node, why: str, kind: str) -> Rewrite:
    return Rewrite({cast: None}, f"Removed {quoted(cast.name)}: {why}.", kind=kind, prune=False)
