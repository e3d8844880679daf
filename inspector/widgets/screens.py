"""What the widget says of a whole trace and of one step, as plain data. The browser sets every string as text."""

from collections import Counter
from collections.abc import Iterator

from inspector.api.placing import costs_of, size_of, whose_placement
from inspector.api.verdicts import headline, sentences
from inspector.checking.groups import grouped, kind_of_refusal
from inspector.checking.two_by_two import TwoByTwo
from inspector.checking.verdict import Judgement
from inspector.drawing.colours import COLOURINGS, FILLS
from inspector.drawing.tables import column_label, editable_inputs, value_tables
from inspector.drawing.text_diff import diff_lines, rule_source
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.numerics.differences import CHANGED, compare_all
from inspector.numerics.tolerances import Tolerance
from inspector.placement.copies import copies
from inspector.placement.providers import CPU, LABELS, WEBGPU
from inspector.progress import checkpoint
from inspector.rewriting.driver import Change
from inspector.widgets.places import Screen
from inspector.widgets.session import Session
from inspector.wording import count, printable, quoted

_MOST_LISTED = 50
_MOST_HITS = 20


def header(session: Session, sides: list[str], side: str) -> Screen:
    history, graph = session.history, session.history.start
    placed = Counter(node.provider for node in graph.nodes.values() if not node.is_op("Constant"))
    rows: dict[tuple[str, str], int] = {}
    row_of = [rows.setdefault((change.pass_name, change.kind), len(rows)) for change in history.changes]
    refusals = grouped(enumerate(history.refusals), lambda entry: kind_of_refusal(entry[1]))
    moves = count(len(copies(graph)), "copy", "copies")
    return {
        "title": printable(graph.model.label),
        "facts": [count(len(graph.nodes), "node"), moves, f"on {session.inputs.label}"],
        "providers": [
            {"label": f"{label} {placed[provider]:,}", "style": {"background": FILLS[provider]}}
            for provider, label in LABELS.items()
            if provider or placed[provider]
        ],
        "sides": sides,
        "side": side,
        "colourings": COLOURINGS,
        "compares": session.is_comparison,
        "steps": len(history.changes),
        "rows": [{"pass": printable(name), "kind": printable(kind)} for name, kind in rows],
        "row_of": row_of,
        "refusals": [
            {"text": str(kind[0][1]), "gate": kind[0][1].gate, "count": len(kind), "index": kind[0][0]}
            for kind in refusals[:_MOST_LISTED]
        ],
        "refused": len(history.refusals),
        "notes": [*session.trace._notes(), *[whose_placement(graph)] * bool(graph.model.placed_by)],
        "failure": session.failure,
    }


def text_of(change: Change) -> Screen:
    return {"lines": diff_lines(change), "source": rule_source(change), "provenance": change.maker.provenance}


def verdict(judgement: Judgement, result: TwoByTwo) -> Screen:
    return {
        "status": judgement.status,
        "finding": judgement.is_finding,
        "headline": headline(judgement),
        "details": [line for line in sentences(judgement) if line != headline(judgement)],
        "parting": [
            [printable(n), maker.name] for n, _ in judgement.parting if (maker := judgement.change.after.producer(n))
        ],
        "inputs": editable_inputs(judgement.region, result) if judgement.region else [],
        **two_by_two(result, judgement.status),
    }


def two_by_two(result: TwoByTwo, status: str) -> Screen:
    labels = {column: column_label(column) for _, column in result.cells}
    on_cpu = sorted(set(result.kernels.values())) or ["numpy"]
    return {
        "tables": value_tables(result, status),
        "columns": list((labels | {CPU: f"CPU ({', '.join(on_cpu)})"}).items()),
        "rows": _rows(result),
    }


def summary(session: Session) -> Screen:
    """Once the check or the comparison is done."""
    if session.is_comparison and (comparison := session.comparison):
        findings = [
            {"text": f.text, "node": next(iter(f.nodes), None), "count": len(f.nodes)} for f in comparison._findings
        ]
        leads = [
            *((name, "amplifier") for name in comparison.amplifiers),
            (comparison.first_non_finite, "first NaN or infinity"),
        ]
        told = {
            "conclusion": comparison._conclusion(),
            "notes": comparison._remarks(),
            "is_open": comparison._exit_status == 3,
        }
        return {
            "done": True,
            **told,
            "findings": findings[:_MOST_LISTED],
            "leads": [each for each in leads if each[0]][-8:],
        }
    assert session.report is not None
    report = session.report
    findings = [
        {"position": k[0].step.index + 1, "count": len(k), "text": f"{k[0].step.why} {headline(k[0]._judgement)}"}
        for k in report._kinds[:_MOST_LISTED]
    ]
    told = {"conclusion": report._conclusion(), "notes": [*report._webgpu_lines(), *report._remarks()]}
    return {"done": True, **told, "is_open": report._exit_status == 3, "findings": findings}


def causes(session: Session, position: int) -> Screen:
    """Why nodes are on the CPU, the costliest cause first."""
    graph = session.history.graph_at(position)
    rows = [
        {"copies": len(cause.copies), "bytes": size_of(cause), "count": len(cause.nodes), "nodes": cause.nodes[:3]}
        | {"cause": cause.reason.cause, "why": printable(cause.reason.text, 400)}
        for cause in costs_of(graph, session.inputs.values).causes[:_MOST_LISTED]
    ]
    return {
        "position": position,
        "note": f"{whose_placement(graph)} Sizes are for {session.inputs.label}.",
        "rows": rows,
    }


def search(session: Session, position: int, query: str) -> Screen:
    """Each word must fit the node's name, operator or provider, or a tensor of it. Removed nodes are found too."""
    graph, start, words = session.history.graph_at(position), session.history.start, query.casefold().split()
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
            "remark": " · ".join(filter(None, [printable(node.op), LABELS[node.provider] * bool(node.reason), remark])),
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
            parted[column_label(column)] = compare_all(old, new, lambda _: Tolerance(0.0)).status == CHANGED
    if len(parted) == 2 and len(set(parted.values())) == 1:
        return f"Before and after {'differ' if parted['numpy'] else 'have the same bits'} on both numpy and WebGPU."
    return " ".join(f"Before and after {'differ' if p else 'have the same bits'} on {on}." for on, p in parted.items())
