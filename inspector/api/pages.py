"""Reports as HTML pages, with each finding's pictures and values."""

from collections.abc import Iterator

from inspector.api.comparisons import Comparison
from inspector.api.verdicts import Report, Verdict, headline, sentences
from inspector.drawing.pictures import node_picture, step_picture
from inspector.drawing.tables import column_label, value_pairs
from inspector.drawing.text_diff import diff_lines
from inspector.placement.providers import CPU
from inspector.reports.html import Section, page
from inspector.wording import printable

_MOST_PAIRS = 8


def report_page(report: Report) -> str:
    return page(report._heading[0], repr(report), map(_step_section, report._kinds))


def _step_section(kind: list[Verdict]) -> Section:
    judgement = kind[0]._judgement
    change, alike = judgement.change, ", ".join(str(verdict.step.index + 1) for verdict in kind[1:])
    title = f"Step {change.index + 1} ({change.pass_name}): {headline(judgement)}"
    told = [change.why, *sentences(judgement), *[f"Steps of the same kind: {alike}."] * bool(alike)]
    pairs = dict(list(value_pairs(judgement.values()).items())[:_MOST_PAIRS])
    return Section(title, told, step_picture(change), diff_lines(change), pairs)


def comparison_page(comparison: Comparison) -> str:
    return page(comparison._found.graph.model.label, repr(comparison), _node_sections(comparison))


def _node_sections(comparison: Comparison) -> Iterator[Section]:
    for finding in comparison._findings:
        if not finding.nodes:
            continue
        node = comparison.nodes[finding.nodes[0]]
        pairs = {f"input {printable(name)}": {"value": array} for name, array in node.values.get("inputs", {}).items()}
        for name, actual in node.values.get(finding.column, {}).items():
            pairs[printable(name)] = {column_label(CPU): node.values[CPU][name], column_label(finding.column): actual}
        graph = comparison._found.graph
        yield Section(
            finding.text, [node.why], node_picture(graph, node.name) if node.name in graph.nodes else "", (), pairs
        )
