"""`inspector steps`, `inspector check` and `inspector diff`."""

from argparse import Namespace
from typing import Any

from inspector.api import traces
from inspector.api.graphs import Graph, load
from inspector.api.pages import report_page
from inspector.api.traces import Step, Trace, trace
from inspector.api.verdicts import Verdict
from inspector.commands.output import hand_over, print_json, refuse_existing
from inspector.kernels.webgpu.adapter import adapter_name

_MOST_STEPS_LISTED = 40


def steps(arguments: Namespace) -> int:
    traced = traced_model(arguments)
    if arguments.json:
        print_json(**_trace_fields(traced), steps=[_step_fields(step) for step in traced])
    else:
        print(*traced._heading(), *traced, *(f"refused: {refusal}" for refusal in traced.refusals), sep="\n")
    return 0


def check(arguments: Namespace) -> int:
    refuse_existing(arguments)
    return _checked(traced_model(arguments), arguments)


def diff(arguments: Namespace) -> int:
    refuse_existing(arguments)
    traced = traces.diff(arguments.before, arguments.after, providers=arguments.providers)
    if not arguments.json:
        print(*traced[:_MOST_STEPS_LISTED], sep="\n")
        print(
            f"… and {len(traced) - _MOST_STEPS_LISTED:,} more; --json lists all.\n" * (len(traced) > _MOST_STEPS_LISTED)
        )
    return _checked(traced, arguments)


def _checked(traced: Trace, arguments: Namespace) -> int:
    options = arguments.inputs, dict(arguments.dim), arguments.rtol, arguments.output_rtol, bool(arguments.ort)
    checker = traces.checker_of(traced._history, *options)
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
    hand_over(
        arguments, lambda: report_page(report), {f"step-{k[0].step.index + 1}": k[0].repro for k in report._kinds}
    )
    return report._exit_status


def placed_model(arguments: Namespace) -> Graph:
    return load(arguments.model, arguments.providers, overrides=dict(arguments.override), ort=arguments.ort_placement)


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
    told = {"index": step.index, "pass": step.pass_name, "provenance": step.provenance, "why": step.why}
    return told | {"removed": step.removed, "added": step.added}


def _verdict_fields(verdict: Verdict) -> dict[str, Any]:
    witness = verdict._judgement.witness
    return {
        "status": verdict.status,
        "webgpu": verdict.webgpu,
        "ort": verdict.ort,
        "proved": verdict.proved,
        "witness": witness and witness.text,
        "verdict": verdict.why,
    }
