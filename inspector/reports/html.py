"""A report as one static page, with each finding's picture and values. It has no script, and loads nothing."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import jinja2
from markupsafe import Markup, escape

from inspector.backends.numpy import Numpy
from inspector.backends.wgsl import Wgsl
from inspector.checking.report import Report
from inspector.checking.sentences import headline
from inspector.checking.verdict import Verdict
from inspector.comparing.comparison import Comparison, NodeComparison
from inspector.diagnosing.causes import Cause
from inspector.diagnosing.diagnosis import Diagnosis
from inspector.drawing.pictures import picture_around, step_picture
from inspector.drawing.tables import value_pairs
from inspector.drawing.text_diff import diff_lines
from inspector.drawing.values import summary
from inspector.findings import Finding
from inspector.graph.core import Graph
from inspector.graph.types import Value
from inspector.placement.providers import CPU, WEBGPU
from inspector.precision.departures import Departures
from inspector.precision.ranking import Ranking
from inspector.reports.checks import report_conclusion, report_text
from inspector.reports.comparisons import comparison_conclusion, comparison_text
from inspector.reports.diagnoses import advice_for, cause_title, diagnosis_conclusion, diagnosis_text
from inspector.reports.precision import conclusion, reference_text
from inspector.statuses import SAME
from inspector.wording import count, printable, split_at_names

_MOST_PAIRS = 8
_MOST_STEPS = 200
_MOST_ALIKE = 20
_LONGEST_TEXT = 4000


def _with_code(sentence: str) -> Markup:
    parts = enumerate(split_at_names(printable(sentence, _LONGEST_TEXT)))
    return Markup().join(Markup("<code>{}</code>").format(part) if i % 2 else escape(part) for i, part in parts)


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("inspector.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: value if isinstance(value, Markup) else printable(str(value), _LONGEST_TEXT),
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"with_code": _with_code, "count": count}


@dataclass(frozen=True)
class _Section:
    title: str
    sentences: Sequence[str]
    next_step: str
    svg: str
    diff: Sequence[str]
    pairs: Mapping[str, Mapping[str, Value]]  # by heading, one array or two by label


def report_page(report: Report) -> str:
    sections = map(_step_section, report.findings)
    title = _title(report.trace.start, report_conclusion(report), report.complete)
    return _page(title, report_text(report), sections, report.verdicts)


def comparison_page(comparison: Comparison) -> str:
    sections = (_node_section(comparison, finding) for finding in comparison.findings if finding.nodes)
    title = _title(comparison.graph, comparison_conclusion(comparison), comparison.complete)
    return _page(title, comparison_text(comparison), sections)


def diagnosis_page(diagnosis: Diagnosis) -> str:
    sections = (_cause_section(diagnosis, cause) for cause in diagnosis.causes)
    return _page(_title(diagnosis.graph, diagnosis_conclusion(diagnosis), True), diagnosis_text(diagnosis), sections)


def reference_page(result: Ranking | Departures) -> str:
    """Its pictures are of the graph whose nodes the findings name."""
    graph = result.pairing.original if isinstance(result, Ranking) else result.graph
    blaming = (each for each in result.findings if each.nodes)
    sections = (_Section(f.sentence, [], f.next_step, picture_around(graph, f.nodes[:1]), (), {}) for f in blaming)
    return _page(_title(result.graph, conclusion(result), result.complete), reference_text(result), sections)


def _cause_section(diagnosis: Diagnosis, cause: Cause) -> _Section:
    pairs: dict[str, dict[str, Value]] = {}
    if wrong := cause.culprit.mismatch:
        runtime = wrong.source_in(diagnosis.runtime)
        pairs = {f"input {printable(name)}": {"value": value} for name, value in wrong.inputs.items()}
        for name, actual in wrong.actual.items():
            pairs[printable(name)] = {Numpy.label: wrong.expected.results[name], runtime.label: actual}
    picture = picture_around(diagnosis.observed, cause.nodes) if cause.nodes else ""
    return _Section(cause_title(cause), [cause.culprit.why], advice_for(cause), picture, (), pairs)


def _title(graph: Graph, conclusion: str, is_complete: bool) -> str:
    """The text ends with the conclusion, and may be longer than the window."""
    return f"{graph.model.label}: {conclusion}{'' if is_complete or 'incomplete' in conclusion else ' Incomplete.'}"


def _page(title: str, text: str, sections: Iterable[_Section], verdicts: Sequence[Verdict] = ()) -> str:
    steps, left_out = _listed_steps(verdicts)
    return _templates.get_template("page.html").render(
        title=title, text=text, sections=sections, steps=steps, left_out=left_out, summary=summary, headline=_in_short
    )


def _in_short(verdict: Verdict) -> str:
    if verdict.is_finding and verdict.experiment.sample_count > 1:
        label, said = verdict.experiment.inputs.label, headline(verdict)
        return said if label in said else f"On {label}: {said}"
    return f"{headline(verdict)} Risk: {verdict.risk}" if verdict.risk else headline(verdict)


def _listed_steps(verdicts: Sequence[Verdict]) -> tuple[list[Verdict], str]:
    """Those that say most, in order, and a sentence on the rest."""
    ranked = sorted(
        verdicts, key=lambda each: (not each.is_finding, each.complete, not each.is_risk, each.status == SAME)
    )
    shown, rest = ranked[:_MOST_STEPS], ranked[_MOST_STEPS:]
    kinds = Counter(f"{each.status} (a finding)" if each.is_finding else each.status for each in rest)
    tally = ", ".join(f"{steps:,} {kind}" for kind, steps in kinds.items())
    left_out = f"{count(len(rest), 'more step is', 'more steps are')} left out: {tally}. `--json` lists all."
    return sorted(shown, key=lambda each: each.step.index), left_out if rest else ""


def _step_section(finding: Finding[Verdict]) -> _Section:
    first, told = finding.evidence[0], [line for line in finding.details if line != finding.sentence]
    if alike := [str(index + 1) for index in finding.steps[1:]]:
        shown = ", ".join(alike[:_MOST_ALIKE]) + (", …" if len(alike) > _MOST_ALIKE else ".")
        told.append(f"{count(len(alike), 'more step is', 'more steps are')} of the same kind: {shown}")
    title = f"Step {first.step.index + 1} ({first.step.pass_name}): {finding.sentence}"
    pairs = dict(list(value_pairs(first.values()).items())[:_MOST_PAIRS])
    return _Section(title, told, finding.next_step, step_picture(first.step), diff_lines(first.step), pairs)


def _node_section(comparison: Comparison, finding: Finding[NodeComparison]) -> _Section:
    node, column = finding.evidence[0], finding.column or WEBGPU
    graph, arrays = comparison.graph, comparison.evidence_of(finding).arrays
    label = node.columns[column].backend.label if column in node.columns else Wgsl.label if column == WEBGPU else column
    pairs = {f"input {printable(name)}": {"value": array} for name, array in arrays.get("inputs", {}).items()}
    for name, actual in arrays.get(column, {}).items():
        pairs[printable(name)] = {node.cpu_kernel or Numpy.label: arrays[CPU][name], label: actual}
    picture = picture_around(graph, [node.name]) if node.name in graph.nodes else ""
    return _Section(finding.sentence, [], finding.next_step, picture, (), pairs)
