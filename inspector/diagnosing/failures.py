"""Narrows a session that raises, crashes, hangs or will not load."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import onnx

from inspector.backends.runtime import Fault, given_name
from inspector.diagnosing.causes import KERNEL, LOAD, REWRITE, SESSION, CauseKind, Culprit, Cure, Narrowed
from inspector.diagnosing.cures import against_fusing, against_nodes, against_optimisers, against_sharing
from inspector.diagnosing.cutting import MOST_NODES_TOGETHER, Oracle, nodes_of, part_of, smallest_part
from inspector.diagnosing.kernels import culprits_among
from inspector.diagnosing.needs import Needs
from inspector.diagnosing.scanning import scan
from inspector.diagnosing.trials import Trial
from inspector.errors import InspectorError
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN, Node
from inspector.graph.reduction import Sample, Shown
from inspector.operators.conformity import why_invalid
from inspector.operators.functions import is_call
from inspector.operators.inference import why_shapes_clash
from inspector.operators.operator import is_left_open
from inspector.placement.kernel_tables import domains_of_ort
from inspector.wording import count, listed, printable, quoted

_NAMED = re.compile(r"['\"(]([^'\"()]+)['\")]")


def narrow_failure(trial: Trial, fault: Fault) -> Narrowed:
    if invalid := _why_invalid(trial.graph):
        return Narrowed(ruled_out=[f"The runtime may be right to refuse it, as the model is invalid. {invalid}"])
    if fault.lacks_kernel and (custom := [node for node in trial.graph.walk() if _is_custom(trial.graph, node)]):
        return Narrowed(ruled_out=[f"The operator of {_names(custom)} needs a library, and we load none."])
    if not fault.is_like(trial.unoptimised.fault):
        return Narrowed([_of_optimiser(trial, fault)])
    found, oracle = Narrowed(ruled_out=["It fails in the same way with optimisation off."]), Oracle(trial.unoptimised)
    if refuses_header(trial):
        shown = oracle(_nothing_but_header(trial))
        why = f"It refuses every model with this IR version and these opsets: {fault.text}."
        return replace(found, culprits=[Culprit(LOAD, (), why, oracle, lambda _: (), smallest=shown)])
    shown = smallest_part(oracle, _named_in(fault, trial.graph))
    nodes = nodes_of(shown, trial.graph) if shown else []
    kind: CauseKind
    if why_not := _why_not_the_runtimes(trial, shown, nodes):
        return replace(found, ruled_out=[*found.ruled_out, why_not])
    if fault.stage == "load":
        kind, why = LOAD, f"Whatever is switched off, the session {fault}."
        why += f" A model of only {_names(nodes)} is refused too." if nodes else ""
    elif shown is None or len(nodes) > MOST_NODES_TOGETHER:
        return replace(found, ruled_out=[*found.ruled_out, "No small part of the model fails on its own."])
    elif len(nodes) == 1:
        subject = f"{quoted(nodes[0].name)} ({printable(nodes[0].op)})"
        kind, why = KERNEL, f"With only {subject} in it, on inputs that numpy takes, a session {fault}."
    elif feeding := _wrong_feeders(trial, shown, nodes):
        return replace(found, culprits=feeding)
    else:
        kind, why = SESSION, f"It takes {_names(nodes)} together to make a session that {fault}."
    alike = _failing_alike(oracle, nodes[0]) if kind == KERNEL else nodes
    if more := [node.name for node in alike if node not in nodes]:
        why += f" {count(len(more), 'more node fails', 'more nodes fail')} like it: {listed(more)}."
    cures = partial(_cures, kind, alike)
    return replace(found, culprits=[Culprit(kind, nodes, why, oracle, cures, alike=alike, smallest=shown)])


def refuses_header(trial: Trial) -> bool:
    """Its fault comes with the IR version and the opsets alone."""
    return bool(trial.fault and trial.fault.stage == "load" and Oracle(trial)(_nothing_but_header(trial)))


def _of_optimiser(trial: Trial, fault: Fault) -> Culprit:
    needs = Needs.of(trial)
    oracle = Oracle(trial, lambda part: not fault.is_like(part.unoptimised.fault))
    shown = smallest_part(oracle, _named_in(fault, trial.graph))
    nodes = nodes_of(shown, trial.graph) if shown else []
    who = needs.guilty or "An optimisation that has no switch of its own"
    why = f"{who} makes {f'of {_names(nodes)} ' if nodes else ''}a graph on which the session {fault}."
    cures = partial(against_optimisers, needs.names)
    return Culprit(REWRITE, nodes, why, oracle, cures, needs.guilty, smallest=shown)


def _cures(kind: CauseKind, nodes: Sequence[Node], trial: Trial) -> Iterator[Cure]:
    yield from against_sharing(trial) if kind == SESSION else ()
    yield from against_nodes(nodes, trial)
    yield from against_fusing(nodes, trial) if kind != KERNEL else ()


def _failing_alike(oracle: Oracle, first: Node) -> list[Node]:
    """A workaround must take them all, or the whole model still fails. A hang is too slow to seek again."""
    trial, alike = oracle.trial.one_of_many(), [first]
    if trial.fault is None or trial.fault.kind == "hang":
        return alike
    for node in trial.graph.order():
        if node is not first and (node.domain, node.op) == (first.domain, first.op):
            with suppress(InspectorError):
                alone = part_of(trial, [node], trial.arrays(trial.graph.reads(node)))
                alike += [node] if trial.fault.is_like(alone.fault) else []
    return alike


def _wrong_feeders(trial: Trial, shown: Shown, nodes: Sequence[Node]) -> list[Culprit]:
    """The last node may fail only because one before it gives a wrong shape or index."""
    with suppress(InspectorError):
        if culprits := culprits_among(scan(part_of(trial.unoptimised, nodes[:-1], shown.sample.inputs)).mismatches):
            after = f" Behind it, the session {trial.fault}."
            return [replace(each, why=each.why + after, harm=None) for each in culprits]
    return []


def _why_invalid(graph: Graph) -> str | None:
    flaws = ((node, why_invalid(graph, node) or why_shapes_clash(graph, node)) for node in graph.walk())
    return graph.model.flaw or next((f"In {quoted(node.name)}, {why}." for node, why in flaws if why), None)


def _why_not_the_runtimes(trial: Trial, shown: Shown | None, nodes: Sequence[Node]) -> str | None:
    with suppress(InspectorError):
        if shown is None and trial.fault and trial.fault.stage == "load":
            anew = part_of(trial.unoptimised, trial.graph.order(), trial.arrays(trial.graph.inputs))
            if not trial.fault.is_like(anew.fault):
                return "It loads once its nodes have unique names, and its inner tensors no declared types."
        if len(nodes) == 1 and nodes[0].scope == MAIN:
            values = trial.arrays(trial.graph.reads(nodes[0]))
            if is_left_open(nodes[0], list(map(values.get, nodes[0].inputs))):
                return f"It may fail at {_names(nodes)}, as ONNX defines no result for the values that reach it."
    return None


def _is_custom(graph: Graph, node: Node) -> bool:
    return node.domain not in domains_of_ort() and not is_call(graph, node)


def _nothing_but_header(trial: Trial) -> Sample:
    model = onnx.parser.parse_model("<ir_version: 7> plain (float[1] x) => (float[1] y) { y = Identity(x) }")
    model.ir_version = trial.graph.model.proto.ir_version
    model.opset_import.extend(trial.graph.model.proto.opset_import)
    return Sample(model, {"x": np.ones(1, np.float32)})


def _named_in(fault: Fault, graph: Graph) -> list[Node]:
    """Only where to look first."""
    found = (graph.nodes.get(name) or graph.producer(name) for name in map(given_name, _NAMED.findall(fault.text)))
    return list(dict.fromkeys(filter(None, found)))


def _names(nodes: Sequence[Node]) -> str:
    return listed((node.name for node in nodes), 5)
