"""What the widget says of a whole trace or comparison, as plain data. The browser sets every string as text."""

from inspector.checking.report import Report
from inspector.checking.verdict import Verdict
from inspector.comparing.comparison import Comparison
from inspector.drawing.text_diff import diff_lines, rule_source
from inspector.drawing.values import Payload
from inspector.evaluation.copy_costs import costs_of
from inspector.findings import Finding
from inspector.grouping import grouped
from inspector.reports.checks import backend_lines, report_conclusion, report_remarks
from inspector.reports.comparisons import comparison_conclusion, comparison_remarks
from inspector.reports.placement import size_of, whose_placement
from inspector.reports.precision import fix_conclusion
from inspector.reports.traces import trace_notes, unseen_functions
from inspector.rewriting.proposals import kind_of_refusal
from inspector.rewriting.records import Step
from inspector.widgets.diagnosis_panel import diagnosis_panel
from inspector.widgets.in_tab import choice_for
from inspector.widgets.node_errors import untested_nodes
from inspector.widgets.precision_panel import fix_panel, reference_summary
from inspector.widgets.sample_view import SampleView
from inspector.widgets.session import Session
from inspector.wording import count, printable


def header(session: Session) -> Payload:
    trace, graph, samples = session.trace, session.trace.start, session.experiment.sample_count
    rows: dict[tuple[str, str], int] = {}
    row_of = [rows.setdefault((step.pass_name, step.kind), len(rows)) for step in trace.steps]
    refusals = grouped(enumerate(trace.refusals), lambda entry: kind_of_refusal(entry[1]))
    return {
        "in_tab": choice_for(session),
        "title": printable(graph.model.label),
        "inputs": session.experiment.short_inputs_label,
        "samples": samples,
        "compares": session.comparison is not None or session.against is not None,
        "ranks": session.ranks,
        "fix": fix_panel(session.fix) if session.fix else None,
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
        "failure": "" if session.diagnosis else trace.failure,  # a provider need not be able to save its graph
        "caveat": " ".join(unseen_functions(trace)),
        "diagnosis": diagnosis_panel(session.diagnosis, trace) if session.diagnosis else None,
    }


def text_of(step: Step) -> Payload:
    return {"lines": diff_lines(step), "source": rule_source(step), "provenance": step.maker.provenance}


def summary(session: Session) -> Payload:
    """Once the check or the comparison is done."""
    if session.comparison:
        return _comparison_summary(session.comparison)
    if session.against:
        return reference_summary(session.against)
    assert session.report is not None
    found = _report_summary(session.report)
    if session.diagnosis:  # the steps may all be sound where the session is not
        is_cut_short = session.trace.failure and not found["findings"]
        found["conclusion"] = "Not all steps can be seen." if is_cut_short else f"In the steps: {found['conclusion']}"
    if session.fix and not found["findings"]:
        found["conclusion"] = fix_conclusion(session.fix)[0]
    return found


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
        "first_left_out": next(({"node": name} for name in untested_nodes(comparison)), None),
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
        "left_out": [line for line in report.left_out if line != report.trace.failure],  # that has its own place
        "first_left_out": next(({"position": each.step.index + 1} for each in report.verdicts if each.left_out), None),
        "outputs": outputs,
        "risks": sum(verdict.risk is not None for verdict in report.verdicts),
        "findings": [
            {
                "position": finding.steps[0] + 1,
                "count": len(finding.steps),
                "text": _finding_text(report, finding),
                "next_step": finding.next_step,
            }
            for finding in report.findings
        ],
    }


def _finding_text(report: Report, finding: Finding[Verdict]) -> str:
    """It names its inputs, unless they are those in the top line."""
    first = finding.evidence[0]
    text, label = f"{first.step.why.removesuffix('.')}. {finding.sentence}", first.experiment.inputs.label
    if label == report.experiment.inputs_label or label in text:
        return text
    others = count(len(finding.samples_showing) - 1, "other")
    return f"{text} It shows on {label}{f', and on {others}' if finding.samples_showing[1:] else ''}."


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
