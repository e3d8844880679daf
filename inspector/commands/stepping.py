"""`inspector steps` and `inspector check`."""

from argparse import Namespace
from typing import Any

from inspector.api.graphs import Graph, load
from inspector.api.traces import Step, Trace, trace
from inspector.api.verdicts import Verdict
from inspector.commands.output import print_json
from inspector.kernels.webgpu.adapter import adapter_name
from inspector.verdicts.checker import Checker
from inspector.verdicts.tolerances import Tolerances


def steps(arguments: Namespace) -> int:
    traced = traced_model(arguments)
    if arguments.json:
        print_json(**_trace_fields(traced), steps=[_step_fields(step) for step in traced])
    else:
        print(*traced._heading(), *traced, *(f"refused: {refusal}" for refusal in traced.refusals), sep="\n")
    return 0


def check(arguments: Namespace) -> int:
    traced = traced_model(arguments)
    tolerances = Tolerances(arguments.rtol, arguments.output_rtol)
    checker = Checker(traced._history, arguments.inputs, dict(arguments.dim), tolerances)
    report = traced._report(checker)
    if arguments.json:
        outputs = report._outputs
        print_json(
            **_trace_fields(traced),
            inputs=checker.label,
            adapter=adapter_name(),
            reference_operators=checker.reference_ops,
            steps=[_step_fields(verdict.step) | _verdict_fields(verdict) for verdict in report],
            findings=[verdict.step.index for verdict in report.findings],
            outputs=outputs and {"status": outputs.status, "why": outputs.why},
        )
    else:
        print(report)
    return report._exit_status


def placed_model(arguments: Namespace) -> Graph:
    return load(arguments.model, arguments.providers, overrides=dict(arguments.override))


def traced_model(arguments: Namespace) -> Trace:
    return trace(placed_model(arguments), arguments.passes)


def _trace_fields(traced: Trace) -> dict[str, Any]:
    history = traced._history
    return {
        "model": history.start.model.label,
        "passes": [each.name for each in history.passes],
        "notes": [each.note for each in history.passes if each.note],
        "refusals": [
            {"pass": refusal.pass_name, "nodes": refusal.nodes, "gate": refusal.gate, "why": refusal.why}
            for refusal in traced.refusals
        ],
    }


def _step_fields(step: Step) -> dict[str, Any]:
    return {"index": step.index, "pass": step.pass_name, "why": step.why, "removed": step.removed, "added": step.added}


def _verdict_fields(verdict: Verdict) -> dict[str, Any]:
    witness = verdict._judgement.witness
    return {
        "status": verdict.status,
        "webgpu": verdict.webgpu,
        "proved": verdict.proved,
        "witness": witness and witness.text,
        "verdict": verdict.why,
    }
