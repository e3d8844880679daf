"""The report of a check as text."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator

from inspector.checking.report import Report
from inspector.checking.sentences import webgpu_sentence
from inspector.checking.verdict import Verdict
from inspector.findings import Finding
from inspector.grouping import grouped
from inspector.kernels.webgpu.adapter import adapter_name
from inspector.reports.common import capped, column_lines, kernel_notes, times
from inspector.reports.precision import culprit_lines
from inspector.reports.traces import refusal_lines, step_title, trace_heading
from inspector.statuses import AGREES, DIFFERS, NOT_RUN, ROUNDING, SAME
from inspector.wording import count

_MOST_CULPRITS = 3


def report_text(report: Report) -> str:
    lines = [*trace_heading(report.trace), f"Inputs: {report.experiment.inputs_label}.", *backend_lines(report), ""]
    lines += capped([_finding_lines(finding) for finding in report.findings])
    return "\n".join(
        [*lines, *refusal_lines(report.trace.refusals), *report_remarks(report), report_conclusion(report)]
    )


def report_conclusion(report: Report) -> str:
    found = count(sum(len(finding.steps) for finding in report.findings), "finding")
    if report.trace.failure:
        return f"{found} before a pass failed." if report.findings else "A pass failed, so the check is incomplete."
    if report.findings:
        return f"{found}."
    if report.open_steps:
        return f"No finding, but {count(report.open_steps, 'step')} neither run nor proved."
    if not report.complete:
        return "No finding, but what the rounding does to the model's outputs is unknown."
    return "No finding."


def backend_lines(report: Report) -> Iterator[str]:
    tally = Counter(verdict.webgpu for verdict in report.verdicts)
    if tally[AGREES] or tally[DIFFERS]:
        outcome = f"agrees with numpy on {count(tally[AGREES], 'step')}, differs on {tally[DIFFERS]:,}"
        yield f"WebGPU {outcome}. Adapter: {adapter_name()}."
    obstacles = (webgpu_sentence(verdict.columns) for verdict in report.verdicts if verdict.webgpu == NOT_RUN)
    kinds = grouped(obstacles, lambda obstacle: re.sub("`.*`", "", obstacle))
    yield from capped([[f"WebGPU was not run on {count(len(kind), 'step')}. {kind[0]}"] for kind in kinds])
    yield from column_lines((each for verdict in report.verdicts for each in verdict.further_columns.values()), "step")


def report_remarks(report: Report) -> list[str]:
    """All that the report says of the steps that are no findings."""
    risks = (verdict for verdict in report.verdicts if verdict.is_risk)
    return [
        *_sound_lines(report),
        *capped([[_risk_line(kind)] for kind in grouped(risks, _kind_of_risk)]),
        *kernel_notes(report.nodes, report.kernels),
        *([report.outputs.why] if report.outputs else []),
    ]


def _finding_lines(finding: Finding[Verdict]) -> list[str]:
    first = finding.evidence[0]
    title = f"FINDING{times(len(finding.steps))}: {step_title(first.step)}, {first.status}"
    ranked = culprit_lines(first.ranking, _MOST_CULPRITS) if first.ranking and first.blames_step else ()
    return [title, *(f"  {line}" for line in (*finding.details, *ranked)), f"  Next: {finding.next_step}"]


def _sound_lines(report: Report) -> Iterator[str]:
    others = (verdict for verdict in report.verdicts if not verdict.is_finding)
    for kind in grouped(others, lambda each: (each.step.pass_name, each.status, each.status == NOT_RUN and each.why)):
        first, proved = kind[0], sum(each.proved for each in kind)
        line = f"{first.status}: {count(len(kind), 'step')} of {first.step.pass_name}, {proved:,} proved."
        if first.status == ROUNDING:
            largest = max(kind, key=lambda each: each.largest_error)
            line += f" {'The largest' if len(kind) > 1 else 'That'} is step {largest.step.index + 1}. {largest.why}"
        elif first.status != SAME:
            line += f" {'The first' if len(kind) > 1 else 'That'} is step {first.step.index + 1}. {first.why}"
        yield line
        yield from (
            f"The most harmful node is {each.sentence}"
            for each in (first.ranking.culprits[:1] if first.ranking else ())
        )


def _kind_of_risk(verdict: Verdict) -> Hashable:
    return verdict.narrowing, verdict.region and verdict.region.signature


def _risk_line(kind: list[Verdict]) -> str:
    return f"risk{times(len(kind))}: {step_title(kind[0].step)}. {kind[0].risk}"
