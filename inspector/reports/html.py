"""A report as one static page, with each finding's picture and values. It has no script, and loads nothing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import jinja2
from markupsafe import Markup

from inspector.backends.numpy import Numpy
from inspector.backends.wgsl import Wgsl
from inspector.checking.report import Report
from inspector.checking.verdict import Verdict
from inspector.comparing.comparison import Comparison, NodeComparison
from inspector.drawing.pictures import node_picture, step_picture
from inspector.drawing.tables import value_pairs
from inspector.drawing.text_diff import diff_lines
from inspector.drawing.values import summary
from inspector.findings import Finding
from inspector.graph.core import Graph
from inspector.graph.types import Value
from inspector.placement.providers import CPU, WEBGPU
from inspector.reports.checks import report_text
from inspector.reports.common import graph_line
from inspector.reports.comparisons import comparison_text
from inspector.wording import printable

_MOST_PAIRS = 8
_LONGEST_TEXT = 4000

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("inspector.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: value if isinstance(value, Markup) else printable(str(value), _LONGEST_TEXT),
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class _Section:
    title: str
    sentences: Sequence[str]
    next_step: str
    svg: str
    diff: Sequence[str]
    pairs: Mapping[str, Mapping[str, Value]]  # by heading, one array or two by label


def report_page(report: Report) -> str:
    return _page(graph_line(report.trace.start), report_text(report), map(_step_section, report.findings))


def comparison_page(comparison: Comparison) -> str:
    sections = (_node_section(comparison.graph, finding) for finding in comparison.findings if finding.nodes)
    return _page(comparison.graph.model.label, comparison_text(comparison), sections)


def _page(title: str, text: str, sections: Iterable[_Section]) -> str:
    return _templates.get_template("page.html").render(title=title, text=text, sections=sections, summary=summary)


def _step_section(finding: Finding[Verdict]) -> _Section:
    first, told = finding.evidence[0], list(finding.details)
    if alike := ", ".join(str(index + 1) for index in finding.steps[1:]):
        told.append(f"Steps of the same kind: {alike}.")
    title = f"Step {first.step.index + 1} ({first.step.pass_name}): {finding.sentence}"
    pairs = dict(list(value_pairs(first.values()).items())[:_MOST_PAIRS])
    return _Section(title, told, finding.next_step, step_picture(first.step), diff_lines(first.step), pairs)


def _node_section(graph: Graph, finding: Finding[NodeComparison]) -> _Section:
    node, column = finding.evidence[0], finding.column or WEBGPU
    label = node.columns[column].backend.label if column in node.columns else Wgsl.label if column == WEBGPU else column
    pairs = {f"input {printable(name)}": {"value": array} for name, array in node.values.get("inputs", {}).items()}
    for name, actual in node.values.get(column, {}).items():
        pairs[printable(name)] = {Numpy.label: node.values[CPU][name], label: actual}
    picture = node_picture(graph, node.name) if node.name in graph.nodes else ""
    return _Section(finding.sentence, [], finding.next_step, picture, (), pairs)
