"""From the nodes that a scan finds wrong to those that are to blame."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from inspector.diagnosing.causes import KERNEL, PRECISION, SESSION, CauseKind, Culprit, Cure
from inspector.diagnosing.cures import against_float16, against_nodes, against_sharing
from inspector.diagnosing.cutting import Oracle, beyond_rounding, part_of
from inspector.diagnosing.expectations import is_half
from inspector.diagnosing.mismatches import Mismatch, harm_of
from inspector.diagnosing.scanning import scan
from inspector.diagnosing.trials import Trial
from inspector.errors import InspectorError
from inspector.evaluation.values import on_host
from inspector.graph.nodes import Node
from inspector.grouping import grouped
from inspector.numerics.non_finite import non_finite_kinds
from inspector.placement.providers import CPU
from inspector.wording import count, listed, printable, quoted

Owners = Callable[[Node], Sequence[Node]]  # the model's own nodes, for one of the graph that was scanned


def culprits_among(mismatches: Sequence[Mismatch], owners: Owners = lambda node: [node]) -> list[Culprit]:
    """One for each operator whose errors alone put the outputs beyond tolerance. Those wrong alone go first."""
    groups = grouped(mismatches, lambda each: (each.innermost.node.domain, each.innermost.node.op))
    harmful = [(group, harm) for group in groups if (harm := harm_of(group))]
    if not harmful and len(groups) > 1 and (harm := harm_of(mismatches)):
        harmful = [(group, harm) for group in groups]
    culprits = filter(None, (_culprit(group, harm, owners) for group, harm in harmful))
    return sorted(culprits, key=lambda each: each.kind == SESSION)


def _culprit(group: Sequence[Mismatch], harm: float, owners: Owners) -> Culprit | None:
    first = group[0].innermost
    alone = part_of(first.trial, first.expected.fragment.nodes, first.inputs)
    nodes = list(dict.fromkeys(own for node in first.expected.fragment.nodes for own in owners(node)))
    alike = list(dict.fromkeys([*nodes, *(own for each in group for own in owners(each.innermost.node))]))
    subject = _subject(first.node, owners(first.node))
    subject += ", which the session leaves to the CPU," if first.is_left_to_cpu else ""
    said = f"{subject} is wrong on the session's own inputs to it"
    judge = partial(beyond_rounding, strictly=first.is_slight)
    kind: CauseKind = KERNEL
    if alone.fault or judge(alone):
        why = f"{said}, and in a session of its own"
        if _has_run_out_of_range(first, alone):
            kind, why = PRECISION, f"{subject} runs out of float16's range as this runtime computes it"
    elif first.provider == CPU and any(map(is_half, first.inputs.values())):
        return None  # the CPU hands float from node to node, so what it exposes is not what the node read
    else:
        kind, why = SESSION, f"{said}, but right in a session of its own"
    why += f": going from numpy to the runtime changes {first.difference.text}."
    why += " No one node inside it was found wrong." if first.node.subgraphs else ""
    if len(group) > 1:
        more = listed(node.name for node in alike if node not in nodes)
        why += f" {count(len(group) - 1, 'more node is', 'more nodes are')} like it: {more}."

    def cures(trial: Trial) -> Iterator[Cure]:
        yield from against_sharing(trial) if kind == SESSION else ()
        yield from against_nodes([trial.graph.nodes[n.name] for n in alike if n.name in trial.graph.nodes], trial)

    oracle = Oracle(first.trial if kind == SESSION else alone, judge=judge)
    is_gone = partial(_are_right, {node.name for node in alike})
    return Culprit(kind, nodes, why, oracle, cures, alike=alike, mismatch=first, is_gone=is_gone, harm=harm)


def _subject(node: Node, own: Sequence[Node]) -> str:
    if [each.op for each in own] == [node.op]:
        return f"{quoted(own[0].name)} ({printable(node.op)})"
    made_of = f" of {listed((each.name for each in own), 5)}" if own else ""
    return f"The {printable(node.op)} that the session makes{made_of}"


def _are_right(names: set[str], trial: Trial) -> bool:
    found = scan(trial)
    return not found.obstacles and names.isdisjoint(each.innermost.node.name for each in found.mismatches)


def _has_run_out_of_range(wrong: Mismatch, alone: Trial) -> bool:
    """Its values overflow float16 when they are squared, some results are lost, and in float they are right."""
    name = wrong.difference.tensor
    if not (is_half(actual := wrong.actual[name]) and wrong.difference.examples):
        return False
    if (worst := actual.flat[wrong.difference.examples[0]]) and np.isfinite(worst):
        return False
    halves = [value for value in map(on_host, wrong.expected.values.values()) if is_half(value)]
    with np.errstate(all="ignore"):
        if not any(non_finite_kinds(np.square(each)) for each in halves):
            return False
    with suppress(InspectorError):
        return any(cure.trial.is_right for cure in against_float16(alone))
    return False
