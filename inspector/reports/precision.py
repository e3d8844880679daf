"""A ranking, a fix and a comparison with expected tensors, as text."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from inspector.findings import Finding
from inspector.precision.bench import where_run
from inspector.precision.closeness import cosine_text
from inspector.precision.converters import ConverterTrial
from inspector.precision.departures import Departures
from inspector.precision.fixing import Fix, Point
from inspector.precision.narrowness import Narrowness
from inspector.precision.profiles import Measures
from inspector.precision.ranking import Culprit, Ranking
from inspector.precision.weights import weight_bytes
from inspector.reports.common import browser_lines, graph_line
from inspector.reports.traces import step_line
from inspector.wording import count, in_bytes, number, printable, quoted

_MOST_LISTED = 8
_WIDENS = "This runtime computes float16 in float, so that says nothing of WebGPU. Name the runtime that you ship."


def reference_text(result: Ranking | Departures) -> str:
    return _ranking_text(result) if isinstance(result, Ranking) else _departures_text(result)


def _ranking_text(ranking: Ranking) -> str:
    lines = [graph_line(ranking.graph), *ranking_heading(ranking), "", *_finding_lines(ranking.findings)]
    lines += [f"Left out: {sentence}" for sentence in ranking.left_out]
    lines += [] if ranking.findings else [ranking.verdict]
    return "\n".join([*lines, *culprit_lines(ranking), *ranking_remarks(ranking), conclusion(ranking)])


def ranking_heading(ranking: Ranking) -> list[str]:
    pairing = ranking.pairing
    changed = f"{len(pairing.changed):,} of its {count(len(pairing.sites), 'part')}"
    how = "changed" if pairing.narrowness == Narrowness.NONE else f"converted, down to {pairing.narrowness.label}"
    return [
        f"Against {printable(pairing.original.model.label)}: {changed} are {how}.",
        f"Inputs: {ranking.experiment.inputs_label}. Run on {where_run(ranking.runtime)}.",
        *browser_lines(filter(None, [ranking.runtime])),
    ]


def culprit_lines(ranking: Ranking, most: int = _MOST_LISTED) -> Iterator[str]:
    if ranking.culprits:
        yield "Nodes by harm, which is the outputs' relative error if that node alone is narrow:"
    for place, culprit in enumerate(ranking.culprits[:most], 1):
        yield f"  {place}. harm {number(culprit.alone.harm)}: {culprit.sentence}"
        if whole := culprit.profile.whole:
            yield f"     Its result: {measures_text(whole)}.{_worst_channel(culprit)}"
    if (more := len(ranking.culprits) - most) > 0:
        yield f"  … and {more:,} more; --json lists all."


def measures_text(measures: Measures) -> str:
    saturated = "" if measures.saturated is None else f", {number(100 * measures.saturated)}% saturated"
    largest = f"largest error {number(measures.largest)}"
    return f"SQNR {decibels_text(measures.sqnr)}, cosine {cosine_text(measures.cosine)}, {largest}{saturated}"


def decibels_text(sqnr: float) -> str:
    return f"{sqnr + 0:.1f} dB" if math.isfinite(sqnr) else number(sqnr)


def _worst_channel(culprit: Culprit) -> str:
    if len(channels := culprit.profile.channels) < 2:
        return ""
    index = min(range(len(channels)), key=lambda each: channels[each].sqnr)
    return f" Its worst channel is {index:,} along axis {culprit.profile.axis}: {decibels_text(channels[index].sqnr)}."


def ranking_remarks(ranking: Ranking) -> Iterator[str]:
    if ranking.first_restored:
        first = quoted(ranking.culprits[0].name)
        yield f"With only {first} restored, {ranking.first_restored.text(ranking.min_cosine)}."
    if ranking.untried:
        others = count(ranking.untried, "other node was", "other nodes were")
        yield f"{others} tried only in groups. The worst group has a harm of {number(ranking.untried_harm)}."
    if ranking.pairing.is_widened_by(ranking.runtime):
        yield _WIDENS


def conclusion(result: Ranking | Departures) -> str:
    if result.findings:
        return f"{count(len(result.findings), 'finding')}."
    return "No finding." if result.complete else "No finding, but something was left out."


def _finding_lines(findings: Sequence[Finding[Any]]) -> list[str]:
    return [line for each in findings for line in (f"FINDING: {each.sentence}", f"  Next: {each.next_step}")]


def _departures_text(found: Departures) -> str:
    lines = [graph_line(found.graph), departures_heading(found), "", *_finding_lines(found.findings)]
    lines += [f"Left out: {sentence}" for sentence in found.left_out]
    return "\n".join([*lines, departures_tally(found), conclusion(found)])


def departures_heading(found: Departures) -> str:
    return f"Inputs: {found.experiment.inputs_label}. Run on {where_run(found.runtime)}."


def departures_tally(found: Departures) -> str:
    tally = f"Of {count(len(found.tensors), 'expected tensor')}, {count(len(found.departing), 'departs', 'depart')}."
    agreeing = (each.closeness for each in found.tensors if not each.departure and each.closeness.error)
    worst = max(agreeing, key=lambda each: each.error, default=None)
    return f"{tally} Of those within tolerance, the worst: {worst}." if worst else tally


def fix_text(fix: Fix) -> str:
    lines = [graph_line(fix.trace.start), f"Inputs: {fix.experiment.inputs_label}.", ""]
    lines.append(f"As converted: {point_text(fix, fix.curve[0])}")
    for step, point in zip(fix.trace.steps, fix.curve[1:]):
        lines += [step_line(step), f"  Then {point_text(fix, point)}"]
    if tried := fix.converter:
        lines += ["", f"{tried.keyword} = {list(tried.names)!r}", converter_sentence(tried, fix.min_cosine)]
    lines += ["", *fix_remarks(fix), *(f"Left out: {sentence}" for sentence in fix.left_out)]
    return "\n".join([*lines, " ".join(fix_conclusion(fix))])


def point_text(fix: Fix, point: Point) -> str:
    return f"{point.score.text(fix.min_cosine)}. The weights take {in_bytes(point.weight_bytes)}."


def fix_conclusion(fix: Fix) -> tuple[str, str]:
    """In short, and then in figures."""
    target, reached = f"a cosine of {cosine_text(fix.min_cosine)}", fix.score.text(fix.min_cosine)
    samples = f"on the worst of {fix.experiment.sample_count:,} samples, " if fix.experiment.sample_count > 1 else ""
    measured = f"On {where_run(fix.runtime)}, {samples}{reached}."
    if not fix.is_reached:
        return f"The target, {target}, was not reached.", f"This is the best that was found. {measured}"
    caveat = "" if fix.complete else ", but something was left out"
    if not fix.restored:
        return f"It meets the target, {target}, as it is{caveat}.", measured
    return f"Fixed by restoring {count(len(fix.restored), 'node')}{caveat}.", f"{measured} The target was {target}."


def fix_remarks(fix: Fix) -> Iterator[str]:
    (narrow, products), whole = fix.products, weight_bytes(fix.pairing.original)
    share = f", {number(fix.curve[-1].weight_bytes / whole)} of the original's" if whole else ""
    kept = f" {narrow:,} of {count(products, 'narrow product')} are left as they were." if products else ""
    yield f"The weights take {in_bytes(fix.curve[-1].weight_bytes)}{share}.{kept} It took {count(fix.runs, 'run')}."
    if fix.restored and len(fix.restored) == len(fix.pairing.changed):
        yield "Every converted node had to be restored."
    if fix.pairing.is_widened_by(fix.runtime):
        yield _WIDENS
    if fix.runtime is None:
        yield "No real runtime has run it. One may sum in float16, or fuse nodes: name the one that you ship."
    if fix.is_reached:
        yield "It was run on these inputs alone. Others may need more, so give samples like those that it will meet."
    yield from browser_lines(filter(None, [fix.runtime]))


def converter_sentence(tried: ConverterTrial, min_cosine: float) -> str:
    if tried.score is None:
        return f"No converter was seen to give a right model with this list. {tried.obstacle}"
    whose = "ONNX Runtime's converter, with the settings that show in your model," if tried.code else "your converter"
    how = "a right model" if tried.score.meets(min_cosine) else "a model that misses the target"
    advice = "" if tried.score.meets(min_cosine) else " Use the fixed model, and not the list."
    given = "Given this list and the nodes that were wide already"
    return f"{given}, {whose} made {how}: {tried.score.text(min_cosine)}.{advice}"
