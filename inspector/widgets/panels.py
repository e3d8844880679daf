"""What the widget says of a whole trace and of one step, as plain data. The browser sets every string as text."""

from inspector.backends.columns import Outcome
from inspector.checking.report import Report
from inspector.checking.sentences import headline, sentences
from inspector.checking.two_by_two import TwoByTwo
from inspector.checking.verdict import Verdict
from inspector.comparing.comparison import Comparison
from inspector.drawing.tables import value_tables
from inspector.drawing.text_diff import diff_lines, rule_source
from inspector.drawing.values import Payload
from inspector.evaluation.copy_costs import costs_of
from inspector.grouping import grouped
from inspector.numerics.differences import MOST_EXAMPLES, compare_all
from inspector.numerics.tolerances import Tolerance
from inspector.placement.providers import CPU, WEBGPU
from inspector.reports.checks import backend_lines, report_conclusion, report_remarks
from inspector.reports.comparisons import comparison_conclusion, comparison_remarks
from inspector.reports.placement import size_of, whose_placement
from inspector.reports.traces import trace_notes, unseen_functions
from inspector.rewriting.proposals import kind_of_refusal
from inspector.rewriting.records import Step
from inspector.statuses import BROKEN, CHANGED, NOT_RUN, ROUNDING
from inspector.widgets.sample_view import SampleView, WhichInputs
from inspector.widgets.session import Session
from inspector.wording import printable


def header(session: Session) -> Payload:
    trace, graph, samples = session.trace, session.trace.start, session.experiment.sample_count
    rows: dict[tuple[str, str], int] = {}
    row_of = [rows.setdefault((step.pass_name, step.kind), len(rows)) for step in trace.steps]
    refusals = grouped(enumerate(trace.refusals), lambda entry: kind_of_refusal(entry[1]))
    return {
        "title": printable(graph.model.label),
        "inputs": f"on {session.experiment.inputs_label}" if samples > 1 else "",
        "samples": samples,
        "compares": session.comparison is not None,
        "is_tracing": session.is_tracing,
        "steps": len(trace.steps),
        "rows": [{"pass": printable(name), "kind": printable(kind)} for name, kind in rows],
        "row_of": row_of,
        "refusals": [
            {"text": str(kind[0][1]), "gate": kind[0][1].gate, "count": len(kind), "index": kind[0][0]}
            for kind in refusals
        ],
        "refused": len(trace.refusals),
        "notes": [*trace_notes(trace), whose_placement(graph)] if graph.model.placed_by else trace_notes(trace),
        "failure": trace.failure,
        "caveat": " ".join(unseen_functions(trace)),
    }


def text_of(step: Step) -> Payload:
    return {"lines": diff_lines(step), "source": rule_source(step), "provenance": step.maker.provenance}


def verdict_of(verdict: Verdict, result: TwoByTwo, is_final: bool) -> Payload:
    caveat = "" if is_final else " The check is not over, so this may yet become a finding."
    tone = CHANGED if verdict.is_finding else verdict.status if is_final else "plain"
    return {
        "status": verdict.status,
        "finding": verdict.is_finding,
        "tone": tone,
        "title": _title(verdict) if is_final else f"{verdict.status} so far",
        "headline": headline(verdict) + caveat,
        "details": [line for line in sentences(verdict) if line != headline(verdict)],
        "parting": [
            [printable(n), maker.name] for n, _ in verdict.parting if (maker := verdict.step.after.producer(n))
        ],
        **two_by_two(result, verdict.status),
    }


def step_remarks(session: Session, verdict: Verdict, shown: WhichInputs) -> list[Payload]:
    """What stands beside the verdict, lest it be taken for more than it is."""
    remarks = []
    overall = session.report.verdicts[verdict.step.index] if session.report else verdict
    if overall.is_finding and not verdict.is_finding and overall.sample != shown.sample:
        text = f"On {overall.experiment.inputs.label}: {headline(overall)}"
        remarks.append({"tone": CHANGED, "title": "a finding all the same", "text": text})
    if overall.left_out and overall.left_out != headline(verdict):
        remarks.append({"tone": NOT_RUN, "title": "left out", "text": overall.left_out})
    if risk := overall.risk:
        remarks.append({"tone": ROUNDING, "title": "risk", "text": risk})
    return remarks


def _title(verdict: Verdict) -> str:
    """A finding is never titled `same` or `rounding`."""
    if verdict.harmful_rounding:
        return "harmful rounding"
    column = None if verdict.blames_step else verdict.faulty_column
    return column_title(column) if column else verdict.status


def column_title(faulty: Outcome) -> str:
    return "CPU kernel at fault" if faulty.culprit else f"{faulty.backend.label} {faulty.status}"


def two_by_two(result: TwoByTwo, status: str) -> Payload:
    on_cpu = sorted(set(result.kernels.values())) or ["numpy"]
    tables, tensors = value_tables(result, status), len(result.cells["before", CPU])
    sizes = (getattr(value, "size", 0) for cell in result.cells.values() for value in cell.values())
    return {
        "tables": tables,
        "tensors": tensors,
        "has_more": tensors > len(tables) or any(size > MOST_EXAMPLES for size in sizes),
        "columns": list((result.headings | {CPU: f"CPU ({', '.join(on_cpu)})"}).items()),
        "rows": _rows(result, status),
    }


def summary(session: Session) -> Payload:
    """Once the check or the comparison is done."""
    if session.comparison:
        return _comparison_summary(session.comparison)
    assert session.report is not None
    return _report_summary(session.report)


def _comparison_summary(comparison: Comparison) -> Payload:
    leads = [(name, "amplifier") for name in comparison.amplifiers]
    if comparison.first_non_finite:
        leads.append((comparison.first_non_finite, "first NaN or infinity"))
    return {
        "done": True,
        "conclusion": comparison_conclusion(comparison),
        "notes": comparison_remarks(comparison),
        "is_open": not comparison.complete or bool(comparison.idle_backends),
        "left_out": comparison.left_out,
        "outputs": "",
        "risks": 0,
        "findings": [
            {"node": next(iter(f.nodes), None), "count": len(f.nodes), "text": f.sentence, "next_step": f.next_step}
            for f in comparison.findings
        ],
        "leads": leads[::-1],
    }


def _report_summary(report: Report) -> Payload:
    outputs = report.outputs.why if report.outputs else ""
    return {
        "done": True,
        "conclusion": report_conclusion(report),
        "notes": [line for line in (*backend_lines(report), *report_remarks(report)) if line != outputs],
        "is_open": not report.complete,
        "left_out": list(report.left_out),
        "outputs": outputs,
        "risks": sum(verdict.risk is not None for verdict in report.verdicts),
        "findings": [
            {
                "position": finding.steps[0] + 1,
                "count": len(finding.steps),
                "text": f"{finding.evidence[0].step.why.removesuffix('.')}. {finding.sentence}",
                "next_step": finding.next_step,
            }
            for finding in report.findings
        ],
    }


def causes(session: Session, sample: SampleView, position: int) -> Payload:
    """Why nodes are on the CPU, the costliest cause first."""
    graph, experiment = session.trace.graph_at(position), sample.experiment_at(position)
    costs = costs_of(graph, experiment.inputs.values, experiment.reference.fallback)
    rows = [
        {"copies": len(cause.copies), "bytes": size_of(cause), "nodes": cause.nodes}
        | {"cause": cause.reason.cause, "why": printable(cause.reason.text, 400)}
        for cause in costs.causes
    ]
    return {
        "position": position,
        "note": f"{whose_placement(graph)} Sizes are for {experiment.inputs.label}.",
        "rows": rows,
    }


def _rows(result: TwoByTwo, status: str) -> str:
    """On which back ends the step shows."""
    parted = {}
    for column in (CPU, WEBGPU):
        old, new = result.cells["before", column], result.cells["after", column]
        if old and new:
            parted[result.headings[column]] = compare_all(old, new, lambda _: Tolerance(0.0)).status == CHANGED
    if parted and not any(parted.values()) and status in (CHANGED, BROKEN):
        return "The fault does not show in these values, which come from our own kernels."
    if len(parted) == 2 and len(set(parted.values())) == 1:
        return f"Before and after {'differ' if parted['numpy'] else 'have the same bits'} on both numpy and WebGPU."
    return " ".join(f"Before and after {'differ' if p else 'have the same bits'} on {on}." for on, p in parted.items())
