"""Proves that a step keeps every result that ONNX defines, by matching the region's two sides term by term."""

from collections.abc import Callable
from functools import cache

from inspector.casts.proofs import chain_refines
from inspector.casts.semantics import holds
from inspector.casts.witnesses import Chain
from inspector.checking.region import Region
from inspector.evaluation.runs import Fragment
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import FLOAT, FLOAT16, FLOATING, NUMERIC
from inspector.operators.operator import operator_of
from inspector.operators.schemas import computation, given_inputs, is_random, outputs_present, schema_of

_LARGEST_PROVED_REGION = 200  # the matching recurses


def is_proved(region: Region) -> bool:
    return _matches(region, chain_refines)


def only_gains_precision(region: Region) -> bool:
    """Is the step proved, but for roundings to a narrower float that it leaves out?"""
    return _matches(region, _drops_only_roundings) and not is_proved(region)


def cast_run(side: Fragment, tensor: str) -> tuple[str, Chain]:
    """The Casts of the region that end in `tensor`: where they start, and the types on the way."""
    targets = []
    while (node := side.producers.get(tensor)) and (node.is_op("Identity") or _is_numeric_cast(side, node)):
        targets += [node.attrs["to"]] if node.is_op("Cast") else []
        tensor = node.inputs[0]
    source = side.graph.dtype(tensor)
    return tensor, (source, *reversed(targets)) if source else ()


def _is_numeric_cast(side: Fragment, node: Node) -> bool:
    return node.is_op("Cast") and node.attrs.get("to") in NUMERIC and side.graph.dtype(node.inputs[0]) in NUMERIC


def _matches(region: Region, chains_match: Callable[[Chain, Chain], bool]) -> bool:
    before, after = region.before, region.after
    if len(before.nodes) + len(after.nodes) > _LARGEST_PROVED_REGION or not _mean_the_same(before.graph, after.graph):
        return False
    if _may_newly_fail(region):
        return False

    @cache
    def values_match(old: str, new: str, widened: bool = False) -> bool:
        (old, old_chain), (new, new_chain) = cast_run(before, old), cast_run(after, new)
        if widened and old_chain[-1:] == (FLOAT16,):
            old_chain += (FLOAT,)
        if chains_match(old_chain, new_chain) and sources_match(old, new, False):
            return True
        rounded_back = old_chain[:1] == (FLOAT16,) and new_chain[:2] == (FLOAT, FLOAT16)
        rest = new_chain[1:] if rounded_back else new_chain
        comparable = rounded_back or (old_chain[:1] == new_chain[:1] and not {*old_chain[:1]} & {*FLOATING})
        return comparable and chains_match(old_chain, rest) and sources_match(old, new, True)

    def sources_match(old: str, new: str, widened: bool) -> bool:
        constants = before.graph.constant(old), after.graph.constant(new)
        if constants != (None, None):
            return not widened and constants[0] == constants[1]
        a, b = before.producers.get(old), after.producers.get(new)
        if a is None or b is None:
            defaults = [weight and weight.tensor for weight in (s.graph.initializers.get(old) for s in (before, after))]
            return not widened and a is b and old == new and defaults[0] == defaults[1]
        if not _same_function(region, a, b) or a.outputs.index(old) != b.outputs.index(new):
            return False
        if widened and not operator_of(a).is_exact_when_widened:
            return False
        return all(values_match(x, y, widened) for x, y in zip(given_inputs(a), given_inputs(b)))

    return all(values_match(before.exits[name], after.exits[name]) for name in before.exits)


def _may_newly_fail(region: Region) -> bool:
    """A node that leaves a branch or a body runs on values that the If or the Loop kept from it."""
    before, after = region.before, region.after
    scopes = {node.scope for node in before.nodes if node.constant is None}
    return any(
        not scopes.issubset(after.graph.model.bodies[node.scope].path)
        for node in after.nodes
        if (old := before.graph.nodes.get(node.name)) is None or old.scope != node.scope
        if node.constant is None and not (len(node.inputs) == 1 and operator_of(node).takes_any_values)
    )


def _mean_the_same(before: Graph, after: Graph) -> bool:
    """In a diff, an operator's name may stand for another version of it, or for another function."""
    old, new = before.model, after.model
    return old is new or (not old.domains_at_other_opsets(new) and not old.defines_functions_otherwise(new))


def _same_function(region: Region, a: Node, b: Node) -> bool:
    before, after = region.before.graph, region.after.graph
    if a.subgraphs or ((schema_of(before, a) is None or is_random(before, a)) and a.name != b.name):
        return False
    same_slots = outputs_present(a) == outputs_present(b) and len(given_inputs(a)) == len(given_inputs(b))
    return same_slots and computation(before, a) == computation(after, b)


def _drops_only_roundings(before: Chain, after: Chain) -> bool:
    if chain_refines(before, after):
        return True
    roundings = (
        i
        for i in range(1, len(before) - 1)
        if before[i] in FLOATING and before[i + 1] in FLOATING and holds(before[i + 1], before[i])
    )
    return any(_drops_only_roundings(before[:i] + before[i + 1 :], after) for i in roundings)
