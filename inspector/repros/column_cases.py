"""From a column that differs from numpy to the smallest case that shows it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from inspector.backends.experiment import Experiment
from inspector.backends.numpy import Numpy
from inspector.backends.runtime import Runtime
from inspector.checking.region import Region
from inspector.checking.verdict import Verdict
from inspector.comparing.comparison import Comparison
from inspector.comparing.interpreters import InFloat32
from inspector.drawing.pictures import graph_picture
from inspector.errors import InspectorError
from inspector.evaluation.dispatch import own_kernel
from inspector.evaluation.values import on_host
from inspector.findings import Finding
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.reduction import Values, fewest_elements, fewest_nodes, widening
from inspector.graph.types import FLOAT16, Array
from inspector.numerics.tolerances import Tolerances
from inspector.placement.providers import CPU, DEFAULT_PROVIDERS, WEBGPU
from inspector.repros.case import Case, as_arrays, computed_from
from inspector.repros.oracles import KernelOracle, Runner
from inspector.rewriting.records import Trace
from inspector.wording import quoted


def region_case(finding: Finding[Verdict], region: Region) -> Case:
    verdict = finding.evidence[0]
    result = verdict.values()
    rows = (
        row for (row, column), outcome in result.outcomes.items() if column == finding.column and outcome.is_finding
    )
    side = region.after if next(rows, None) == "after" else region.before
    values = partial(computed_from, verdict.experiment.reference, side.graph, as_arrays(result.inputs))
    return _reduced(finding, verdict.experiment, side.graph, [side.nodes], values)


def node_case(comparison: Comparison, name: str | None) -> Case:
    """Of the finding at that node, by default the first."""
    graph = comparison.graph
    finding = next((each for each in comparison.findings if each.nodes and name in (None, *each.nodes)), None)
    if finding is None:
        raise InspectorError(f"There is no finding {f'at {quoted(name)}' if name else 'at a node'}. See `findings`.")
    name = name or finding.nodes[0]
    if name not in graph.nodes:
        raise InspectorError(f"{quoted(name)} lies in a function. Inline it with onnx.inliner, and compare again.")
    evidence = comparison.evidence_of(finding, name)
    experiment = evidence.first.within(comparison.experiment)
    live, kept = experiment.values_along(Trace(graph)), evidence.arrays.get("inputs")

    def values(names: Sequence[str]) -> dict[str, Array]:
        known = kept if kept and kept.keys() >= {*names} else live.at(0, names)
        return {each: on_host(known[each]) for each in names}

    attempts = [[graph.nodes[name]]] if kept else widening(graph, [graph.nodes[name]])
    return _reduced(finding, experiment, graph, attempts, values)


@dataclass(frozen=True)
class _Suspicion:
    suspect: Runner
    trusted: Runner
    where: str  # the suspect, in words
    provider: str  # on which the script runs the model
    runtime: Runtime | None = None


def _reduced(
    finding: Finding[Any], experiment: Experiment, graph: Graph, attempts: Iterable[Sequence[Node]], values: Values
) -> Case:
    """`attempts` are sets of nodes, of which the first that shows the fault is reduced."""
    for nodes in attempts:
        has_own_kernel = any(own_kernel(graph, node, on_gpu=False) for node in nodes)
        suspicion = _suspicion(finding, experiment, has_own_kernel)
        loose = Tolerances().at_outputs_in(graph.dtype(name) for node in nodes for name in node.outputs)
        for tolerance in [loose] if finding.kind == "precision" else [loose, loose / 100, 0.0]:
            oracle = KernelOracle(
                graph.model, experiment.reference, DEFAULT_PROVIDERS, tolerance, suspicion.suspect, suspicion.trusted
            )
            if shown := fewest_nodes(graph, nodes, values, oracle):
                shown = fewest_elements(shown, oracle)
                small = oracle.graph_of(shown.sample.model)
                ops = ", ".join(dict.fromkeys(quoted(node.op) for node in small.order()))
                title = f"{ops} goes wrong {suspicion.where}"
                case = Case(
                    finding.sentence,
                    shown,
                    title,
                    [shown.why],
                    graph_picture(small, [title]),
                    tolerance,
                    suspicion.provider,
                )
                return replace(case, runtime=suspicion.runtime)
    raise InspectorError("No part of the model shows this finding on its own. Hand over the whole model.")


def _suspicion(finding: Finding[Any], experiment: Experiment, has_own_kernel: bool) -> _Suspicion:
    reference = experiment.reference
    if finding.kind == "precision":
        return _Suspicion(reference.outputs, partial(_in_float32, reference), "in float16", WEBGPU)
    if finding.culprit:
        return _Suspicion(reference.outputs, partial(_on_our_kernels, reference), f"in {finding.culprit}", CPU)
    backend = next(each for each in (*experiment.backends, reference.fallback) if each and each.name == finding.column)
    where = "in a WGSL kernel" if backend.name == WEBGPU else f"in {backend}"
    if has_own_kernel:
        where += ", if the numpy kernel that stood in for ours is right"
    runtime = backend.as_column() if isinstance(backend, Runtime) else None
    return _Suspicion(backend.outputs, reference.outputs, where, backend.provider, runtime)


def _on_our_kernels(reference: Numpy, graph: Graph, inputs: Mapping[str, Array]) -> dict[str, Array]:
    return reference.outputs(graph.with_own_kernels(()), inputs)


def _in_float32(reference: Numpy, graph: Graph, inputs: Mapping[str, Array]) -> dict[str, Array]:
    outputs = InFloat32(graph, CPU, reference.fallback).outputs(dict(inputs))
    with np.errstate(all="ignore"):
        return {name: v.astype(np.float16) if graph.dtype(name) == FLOAT16 else v for name, v in outputs.items()}
