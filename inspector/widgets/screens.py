"""What the widget shows, as plain data. The browser sets every string as text."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from inspector.api.verdicts import sentences
from inspector.drawing.dot import FILLS, MARKS
from inspector.drawing.svg import to_svg
from inspector.drawing.views import ADDED, REMOVED, REWIRED, View
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.placement.copies import copies
from inspector.placement.providers import CPU, LABELS, WEBGPU
from inspector.rewriting.driver import History
from inspector.verdicts.differences import CHANGED, compare_all
from inspector.verdicts.groups import grouped, kind_of_refusal, kind_of_verdict
from inspector.verdicts.judgement import Judgement
from inspector.verdicts.tolerances import Tolerance
from inspector.verdicts.two_by_two import DIFFERS, TwoByTwo
from inspector.widgets.tables import editable_inputs, value_tables
from inspector.wording import count, printable

Screen = dict[str, Any]

_MOST_LISTED = 50


def header(history: History, inputs: str) -> Screen:
    graph = history.start
    placed = Counter(node.provider for node in graph.nodes.values() if not node.is_op("Constant"))
    runs = grouped(history.changes, lambda change: (change.pass_name, change.kind))
    refusals = grouped(enumerate(history.refusals), lambda entry: kind_of_refusal(entry[1]))
    return {
        "title": printable(graph.model.label),
        "facts": [count(len(graph.nodes), "node"), count(len(copies(graph)), "copy", "copies"), f"on {inputs}"],
        "providers": [
            {"label": f"{label} {placed[provider]:,}", "fill": FILLS[provider]}
            for provider, label in LABELS.items()
            if provider or placed[provider]
        ],
        "marks": [
            {"label": MARKS[m][0], "colour": MARKS[m][1], "line": MARKS[m][2]} for m in (REMOVED, ADDED, REWIRED)
        ],
        "steps": len(history.changes),
        "runs": [{"label": f"{r[0].pass_name} ▸ {r[0].kind} × {len(r):,}", "position": r[0].index + 1} for r in runs],
        "refusals": [
            {"text": str(kind[0][1]), "gate": kind[0][1].gate, "count": len(kind), "index": kind[0][0]}
            for kind in refusals[:_MOST_LISTED]
        ],
        "refused": len(history.refusals),
        "notes": [each.note for each in history.passes if each.note],
    }


def panel(view: View) -> Screen:
    return {
        "title": view.title,
        "svg": to_svg(view),
        "nodes": [_node(view.graph, node) for node in view.nodes],
        "marked": [i for i, node in enumerate(view.nodes) if node.name in view.marks],
    }


def verdict(judgement: Judgement) -> Screen:
    result, (headline, *details) = judgement.values(), sentences(judgement)
    return {
        "status": judgement.status,
        "finding": judgement.is_finding,
        "headline": judgement.webgpu_why if judgement.webgpu == DIFFERS and judgement.status != CHANGED else headline,
        "details": [headline, *details],
        "inputs": editable_inputs(judgement.region, result) if judgement.region else [],
        **two_by_two(result, judgement.status, bool(judgement.reference_nodes)),
    }


def two_by_two(result: TwoByTwo, status: str, by_reference: bool) -> Screen:
    return {
        "tables": value_tables(result, status),
        "columns": {CPU: "CPU (onnx.reference)" if by_reference else "CPU (numpy)", WEBGPU: "WebGPU"},
        "webgpu": result.webgpu,
        "webgpu_why": result.webgpu_why,
        "rows": _rows(result),
    }


def summary(judgements: Sequence[Judgement], conclusion: str, notes: list[str]) -> Screen:
    findings = [each for each in judgements if each.is_finding]
    return {
        "done": True,
        "conclusion": conclusion,
        "notes": notes,
        "findings": [
            {"position": kind[0].change.index + 1, "count": len(kind), "text": f"{kind[0].change.why} {kind[0].why}"}
            for kind in grouped(findings, kind_of_verdict)[:_MOST_LISTED]
        ],
    }


def _rows(result: TwoByTwo) -> str:
    """On which back ends the step shows."""
    parted = {}
    for column, label in [(CPU, "numpy"), (WEBGPU, "WebGPU")]:
        old, new = result.cells["before", column], result.cells["after", column]
        if old and new:
            parted[label] = compare_all(old, new, lambda _: Tolerance(0.0)).status == CHANGED
    if len(parted) == 2 and len(set(parted.values())) == 1:
        return f"Before and after {'differ' if parted['numpy'] else 'have the same bits'} on both numpy and WebGPU."
    return " ".join(f"Before and after {'differ' if p else 'have the same bits'} on {on}." for on, p in parted.items())


def _node(graph: Graph, node: Node) -> Screen:
    results = ", ".join(str(graph.type(name)) for name in node.outputs if name)
    place = f"{LABELS[node.provider]}: {printable(node.reason.text, 400)}." if node.reason else "A constant."
    return {
        "name": node.name,
        "text": f"{printable(node.name)} · {printable(node.op)} → {printable(results)} · {place}",
    }
