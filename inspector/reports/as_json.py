"""Results as JSON."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

from inspector.backends.backend import Backend
from inspector.backends.columns import Outcome
from inspector.backends.ort.runtimes import of_ort
from inspector.checking.report import Report
from inspector.checking.sentences import sentences
from inspector.checking.verdict import Verdict
from inspector.checking.without_running import Unproved
from inspector.comparing.comparison import Comparison, NodeComparison
from inspector.diagnosing.diagnosis import Diagnosis
from inspector.evaluation.copy_costs import Costs
from inspector.findings import Finding
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.inputs.chosen import ChosenInputs
from inspector.kernels.webgpu.adapter import adapter_name
from inspector.numerics.differences import Difference
from inspector.placement.copies import copies
from inspector.precision.departures import Departures
from inspector.precision.fixing import Fix
from inspector.precision.ranking import Ranking
from inspector.reports.common import surroundings_of
from inspector.reports.comparisons import WHOSE_KERNELS
from inspector.reports.json_format import (
    JSON_FORMAT,
    BrowserJson,
    CheckedStepJson,
    CheckJson,
    CommandJson,
    ComparedNodeJson,
    CompareJson,
    DiagnoseJson,
    ErrorJson,
    FindingJson,
    OutcomeJson,
    OutputsJson,
    PlaceJson,
    ResultJson,
    StepJson,
    StepsJson,
    TraceJson,
    UnprovedJson,
)
from inspector.reports.placement import whose_placement
from inspector.rewriting.records import Step, Trace


def json_text(fields: CommandJson) -> str:
    return json.dumps({"format": JSON_FORMAT, **fields}, indent=1, allow_nan=False)


def steps_json(trace: Trace) -> StepsJson:
    return {**_trace(trace), "steps": list(map(_step, trace.steps))}


def check_json(report: Report) -> CheckJson:
    outputs = report.outputs
    return {
        **_trace(report.trace),
        **result_json(report, report.experiment.backends),
        "adapter": adapter_name(),
        "reference_operators": report.reference_operators,
        "steps": list(map(_checked_step, report.verdicts)),
        "findings": sorted(index for finding in report.findings for index in finding.steps),
        "finding_details": list(map(finding_json, report.findings)),
        "outputs": {"status": outputs.status, "why": outputs.why} if outputs else None,
    }


def compare_json(comparison: Comparison) -> CompareJson:
    return {
        "model": comparison.graph.model.label,
        **result_json(comparison, comparison.experiment.backends),
        "adapter": comparison.adapter,
        "note": WHOSE_KERNELS,
        "findings": [finding.sentence for finding in comparison.findings],
        "finding_details": list(map(finding_json, comparison.findings)),
        "faults": comparison.faults,
        "ort_faults": comparison.ort_faults,
        "amplifiers": comparison.amplifiers,
        "first_non_finite": comparison.first_non_finite,
        "outputs": _outputs(comparison.outputs),
        "float32_outputs": _outputs(comparison.float32_outputs),
        "nodes": list(map(_compared_node, comparison.nodes.values())),
    }


def diagnosis_json(diagnosis: Diagnosis) -> DiagnoseJson:
    found: DiagnoseJson = {
        "model": diagnosis.graph.model.label,
        "runtime": diagnosis.runtime.name,
        "version": diagnosis.runtime.version,
        **result_json(diagnosis, [diagnosis.runtime]),
        "status": diagnosis.status,
        "why": diagnosis.symptom,
        "causes": [
            {
                "kind": cause.culprit.kind,
                "nodes": cause.nodes,
                "optimizer": cause.culprit.optimiser,
                "why": cause.culprit.why,
                "workaround": cause.workaround.text if cause.workaround else None,
                "sample": cause.sample,
            }
            for cause in diagnosis.causes
        ],
        "cure": diagnosis.cure.code if diagnosis.cure and diagnosis.is_cured else None,
        "amplifier": diagnosis.amplifier,
        "shaders": diagnosis.shaders,
        "ruled_out": diagnosis.ruled_out,
        "notes": diagnosis.notes,
    }
    if history := diagnosis.history:
        found["broke_in"], found["fixed_in"] = history.broke_in, history.fixed_in
    return found


def place_json(graph: Graph, nodes: Iterable[Node], costs: Costs, inputs: ChosenInputs) -> PlaceJson:
    return {
        "model": graph.model.label,
        "note": whose_placement(graph),
        "inputs": inputs.label,
        "nodes": [
            {"name": n.name, "op": n.op, "provider": n.provider, "cause": n.reason.cause, "why": n.reason.text}
            for n in nodes
            if n.reason
        ],
        "copies": [{"tensor": c.tensor, "to": c.to, "bytes": costs.sizes.get(c.tensor)} for c in copies(graph)],
        "causes": [
            {"cause": c.reason.cause, "why": c.reason.text, "nodes": c.nodes, "copies": len(c.copies), "bytes": c.bytes}
            for c in costs.causes
        ],
    }


def unproved_json(unproved: Unproved) -> UnprovedJson:
    step = unproved.step
    return {
        "index": step.index,
        "pass": step.pass_name,
        "why": step.why,
        "removed": step.removed,
        "kind": unproved.kind,
        "doubt": unproved.why,
        "witness": unproved.witness,
    }


def browsers_json(backends: Iterable[Backend]) -> list[BrowserJson]:
    return [
        {"runtime": name, "browser": each.browser, "adapter": each.adapter, "features": each.features}
        for name, each in surroundings_of(backends).items()
    ]


def result_json(
    result: Report | Comparison | Diagnosis | Ranking | Departures | Fix, backends: Iterable[Backend]
) -> ResultJson:
    return {
        "browsers": browsers_json(backends),
        "inputs": result.experiment.inputs_label,
        "samples": result.experiment.sample_count,
        "complete": result.complete,
        "left_out": result.left_out,
        "exit_status": result.exit_status,
    }


def _trace(trace: Trace) -> TraceJson:
    return {
        "model": trace.start.model.label,
        "passes": [each.name for each in trace.passes],
        "notes": [each.note for each in trace.passes if each.note],
        "refusals": [{"pass": r.pass_name, "nodes": r.nodes, "gate": r.gate, "why": r.why} for r in trace.refusals],
    }


def _step(step: Step) -> StepJson:
    return {
        "index": step.index,
        "pass": step.pass_name,
        "provenance": step.maker.provenance,
        "why": step.why,
        "removed": step.removed,
        "added": step.added,
    }


def _checked_step(verdict: Verdict) -> CheckedStepJson:
    return {
        **_step(verdict.step),
        "status": verdict.status,
        "webgpu": verdict.webgpu,
        "ort": {name: outcome.status for name, outcome in of_ort(verdict.columns).items()},
        "columns": {name: outcome.status for name, outcome in verdict.further_columns.items()},
        "proved": verdict.proved,
        "witness": verdict.witness.text if verdict.witness else None,
        "verdict": " ".join(sentences(verdict)),
        "sample": verdict.sample,
        "culprits": verdict.culprits,
    }


def finding_json(finding: Finding[Any]) -> FindingJson:
    return {
        "kind": finding.kind,
        "steps": finding.steps,
        "nodes": finding.nodes,
        "column": finding.column,
        "why": finding.sentence,
        "next_step": finding.next_step,
        "sample": min(finding.samples_showing, default=0),
        "samples_showing": finding.samples_showing,
    }


def _compared_node(node: NodeComparison) -> ComparedNodeJson:
    return {
        "name": node.name,
        "op": node.op,
        "status": node.status,
        "why": node.why,
        "own": _error(node.own),
        "accumulated": _error(node.accumulated),
        "incoming": _error(node.incoming),
        "from_float32": _error(node.from_float32),
        "cpu_kernel": node.cpu_kernel,
        "webgpu_kernel": node.webgpu_kernel,
        "ort": _outcomes(node.ort),
        "columns": _outcomes(node.columns),
    }


def _outcomes(columns: Mapping[str, Outcome]) -> dict[str, OutcomeJson]:
    return {name: {"status": outcome.status, "why": outcome.why} for name, outcome in columns.items()}


def _error(error: float | None) -> ErrorJson:
    return "inf" if error == math.inf else error


def _outputs(difference: Difference | None) -> OutputsJson | None:
    return {"status": difference.status, "why": difference.text} if difference else None
