"""What the widget says of a whole trace and of one step, as plain data. The browser sets every string as text."""

from collections.abc import Iterator

from inspector.checking.report import Report
from inspector.checking.sentences import headline, sentences
from inspector.checking.two_by_two import TwoByTwo
from inspector.checking.verdict import Verdict
from inspector.comparing.comparison import Comparison
from inspector.drawing.colours import COLOURINGS
from inspector.drawing.tables import editable_inputs, value_tables
from inspector.drawing.text_diff import diff_lines, rule_source
from inspector.drawing.values import Payload
from inspector.evaluation.copy_costs import costs_of
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.grouping import grouped
from inspector.numerics.differences import compare_all
from inspector.numerics.tolerances import Tolerance
from inspector.placement.copies import copies
from inspector.placement.providers import CPU, DEFAULT_PROVIDERS, WEBGPU, nodes_by_provider, provider_of
from inspector.progress import checkpoint
from inspector.reports.checks import backend_lines, report_conclusion, report_remarks
from inspector.reports.comparisons import comparison_conclusion, comparison_remarks
from inspector.reports.placement import size_of, whose_placement
from inspector.reports.traces import trace_notes
from inspector.rewriting.proposals import kind_of_refusal
from inspector.rewriting.records import Step
from inspector.statuses import CHANGED, INCOMPLETE
from inspector.widgets.session import Session
from inspector.wording import count, printable, quoted

_MOST_LISTED = 50
_MOST_HITS = 20
_MOST_LEADS = 8


def header(session: Session, sides: list[str], side: str) -> Payload:
    trace, graph = session.trace, session.trace.start
    placed = dict.fromkeys(map(provider_of, DEFAULT_PROVIDERS), 0) | nodes_by_provider(graph.nodes.values())
    rows: dict[tuple[str, str], int] = {}
    row_of = [rows.setdefault((step.pass_name, step.kind), len(rows)) for step in trace.steps]
    refusals = grouped(enumerate(trace.refusals), lambda entry: kind_of_refusal(entry[1]))
    moves = count(len(copies(graph)), "copy", "copies")
    return {
        "title": printable(graph.model.label),
        "facts": [count(len(graph.nodes), "node"), moves, f"on {session.experiment.inputs.label}"],
        "providers": [
            {"label": f"{provider.label} {size:,}", "style": {"background": provider.colour}}
            for provider, size in placed.items()
        ],
        "sides": sides,
        "side": side,
        "colourings": COLOURINGS,
        "compares": session.is_comparison,
        "steps": len(trace.steps),
        "rows": [{"pass": printable(name), "kind": printable(kind)} for name, kind in rows],
        "row_of": row_of,
        "refusals": [
            {"text": str(kind[0][1]), "gate": kind[0][1].gate, "count": len(kind), "index": kind[0][0]}
            for kind in refusals[:_MOST_LISTED]
        ],
        "refused": len(trace.refusals),
        "notes": [*trace_notes(trace), whose_placement(graph)] if graph.model.placed_by else trace_notes(trace),
        "failure": session.failure,
    }


def text_of(step: Step) -> Payload:
    return {"lines": diff_lines(step), "source": rule_source(step), "provenance": step.maker.provenance}


def verdict_of(verdict: Verdict, result: TwoByTwo) -> Payload:
    return {
        "status": verdict.status,
        "finding": verdict.is_finding,
        "headline": headline(verdict),
        "details": [line for line in sentences(verdict) if line != headline(verdict)],
        "parting": [
            [printable(n), maker.name] for n, _ in verdict.parting if (maker := verdict.step.after.producer(n))
        ],
        "inputs": editable_inputs(verdict.region, result) if verdict.region else [],
        **two_by_two(result, verdict.status),
    }


def two_by_two(result: TwoByTwo, status: str) -> Payload:
    on_cpu = sorted(set(result.kernels.values())) or ["numpy"]
    return {
        "tables": value_tables(result, status),
        "columns": list((result.headings | {CPU: f"CPU ({', '.join(on_cpu)})"}).items()),
        "rows": _rows(result),
    }


def summary(session: Session) -> Payload:
    """Once the check or the comparison is done."""
    if session.is_comparison and session.comparison:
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
        "is_open": comparison.exit_status == INCOMPLETE,
        "findings": [
            {"node": next(iter(f.nodes), None), "count": len(f.nodes), "text": f.sentence, "next_step": f.next_step}
            for f in comparison.findings[:_MOST_LISTED]
        ],
        "leads": leads[-_MOST_LEADS:],
    }


def _report_summary(report: Report) -> Payload:
    return {
        "done": True,
        "conclusion": report_conclusion(report),
        "notes": [*backend_lines(report), *report_remarks(report)],
        "is_open": report.exit_status == INCOMPLETE,
        "findings": [
            {
                "position": finding.steps[0] + 1,
                "count": len(finding.steps),
                "text": f"{finding.evidence[0].step.why} {finding.sentence}",
                "next_step": finding.next_step,
            }
            for finding in report.findings[:_MOST_LISTED]
        ],
    }


def causes(session: Session, position: int) -> Payload:
    """Why nodes are on the CPU, the costliest cause first."""
    graph, experiment = session.trace.graph_at(position), session.experiment
    costs = costs_of(graph, experiment.inputs.values, experiment.reference.fallback)
    rows = [
        {"copies": len(cause.copies), "bytes": size_of(cause), "count": len(cause.nodes), "nodes": cause.nodes[:3]}
        | {"cause": cause.reason.cause, "why": printable(cause.reason.text, 400)}
        for cause in costs.causes[:_MOST_LISTED]
    ]
    return {
        "position": position,
        "note": f"{whose_placement(graph)} Sizes are for {session.experiment.inputs.label}.",
        "rows": rows,
    }


def search(session: Session, position: int, query: str) -> Payload:
    """Each word must fit the node's name, operator or provider, or a tensor of it. Removed nodes are found too."""
    graph, start, words = session.trace.graph_at(position), session.trace.start, query.casefold().split()
    hits: list[tuple[int, int, Node, str]] = []
    for node in (
        [*graph.nodes.values(), *(n for n in start.nodes.values() if n.name not in graph.nodes)] if words else ()
    ):
        checkpoint()
        reasons = [next(_fits(graph, node, word), None) for word in words]
        if all(reasons):
            rank, remark = max(filter(None, reasons))
            hits.append((rank, node.index, node, remark if node.name in graph.nodes else "removed"))
    hits.sort(key=lambda hit: hit[:2])
    listed = [
        {
            "node": node.name,
            "label": printable(node.name),
            "remark": " · ".join(
                filter(None, [printable(node.op), provider_of(node.provider).label if node.reason else "", remark])
            ),
        }
        for _, _, node, remark in hits[:_MOST_HITS]
    ]
    return {"query": query, "total": len(hits), "hits": listed}


def _fits(graph: Graph, node: Node, word: str) -> Iterator[tuple[int, str]]:
    """The ways in which it does, the best first."""
    name, op = node.name.casefold(), node.op.casefold()
    if word == name:
        yield 0, ""
    yield from ((1, f"writes {quoted(tensor)}") for tensor in node.outputs if word == tensor.casefold())
    if word in (op, node.provider):
        yield 2, ""
    if word in name or word in op:
        yield 3, ""
    yield from ((4, f"writes {quoted(tensor)}") for tensor in node.outputs if word in tensor.casefold())
    sources = (tensor for tensor in node.inputs if word in tensor.casefold() and graph.producer(tensor) is None)
    yield from ((5, f"reads {quoted(tensor)}") for tensor in sources)


def _rows(result: TwoByTwo) -> str:
    """On which back ends the step shows."""
    parted = {}
    for column in (CPU, WEBGPU):
        old, new = result.cells["before", column], result.cells["after", column]
        if old and new:
            parted[result.headings[column]] = compare_all(old, new, lambda _: Tolerance(0.0)).status == CHANGED
    if len(parted) == 2 and len(set(parted.values())) == 1:
        return f"Before and after {'differ' if parted['numpy'] else 'have the same bits'} on both numpy and WebGPU."
    return " ".join(f"Before and after {'differ' if p else 'have the same bits'} on {on}." for on, p in parted.items())
