"""What the widget says of a ranking and of a fix, as plain data."""

import math
from collections.abc import Iterable, Sequence

from inspector.drawing.colours import HARM
from inspector.drawing.measures import Measure
from inspector.drawing.values import Payload
from inspector.precision.bench import Score, where_run
from inspector.precision.closeness import cosine_text
from inspector.precision.departures import Departures
from inspector.precision.fixing import Fix
from inspector.precision.profiles import LOWEST_EXPONENT, Histogram, Measures, Spread
from inspector.precision.ranking import Culprit, Ranking
from inspector.precision.weights import weight_bytes
from inspector.reports import precision as words
from inspector.statuses import CHANGED, NOT_RUN, SAME
from inspector.wording import in_bytes, number, printable, quoted

_HARM_BOUNDS = (1e-4, 1e-3, 1e-2, 1e-1)
_MOST_CHANNELS = 5
_MOST_TENSORS = 500
_MOST_NINES = 7
_MEASURES = ["SQNR", "cosine", "largest error", "saturated"]


def harm_measure(results: Iterable[Ranking | Departures], missing: str = "not ranked") -> Measure:
    """A site's number goes to its nodes in both models."""
    numbers: dict[str, float] = {}
    for result in results:
        if isinstance(result, Departures):
            held = ((each.writer, each.closeness.harm) for each in result.tensors)
            return Measure(
                "error", {writer.name: harm for writer, harm in held if writer}, _HARM_BOUNDS, "not compared"
            )
        for culprit in reversed(result.culprits):
            numbers |= {node.name: culprit.alone.harm for node in (*culprit.site.olds, *culprit.site.news)}
    return Measure(HARM, numbers, _HARM_BOUNDS, missing)


def reference_summary(result: Ranking | Departures) -> Payload:
    is_ranking = isinstance(result, Ranking)
    notes = words.ranking_heading(result) if isinstance(result, Ranking) else [words.departures_heading(result)]
    said = result.verdict if isinstance(result, Ranking) else words.departures_tally(result)
    return {
        "done": True,
        "conclusion": words.conclusion(result),
        "notes": notes,
        "is_open": not result.complete,
        "left_out": result.left_out,
        "first_left_out": None,
        "outputs": "" if is_ranking and result.findings else said,
        "risks": 0,
        "findings": [{"node": None, "count": 1, "text": f.sentence, "next_step": f.next_step} for f in result.findings],
    }


def ranking_table(result: Ranking | Departures, position: int | None = None) -> Payload:
    """With a `position`, it belongs to that step."""
    if isinstance(result, Departures):
        return _tensor_table(result)
    return {
        "position": position,
        "title": "Nodes by harm, as converted",
        "note": f"Harm is the outputs' relative error if that node alone is narrow, on {where_run(result.runtime)}.",
        "columns": ["node", "harm", "cause", *_MEASURES],
        "rows": list(map(_row, result.culprits)),
        "remarks": list(words.ranking_remarks(result)),
    }


def _row(culprit: Culprit) -> Payload:
    profile, site = culprit.profile, culprit.site
    worst = sorted(enumerate(profile.channels), key=lambda each: each[1].sqnr)[:_MOST_CHANNELS]
    return {
        "name": printable(culprit.name),
        "node": site.new_lead.name,
        "original": site.name,
        "cells": [number(culprit.alone.harm), profile.cause.kind, *_cells(profile.whole)],
        "why": culprit.sentence,
        "spread": _spread(profile.spread) if profile.spread else None,
        "channel_columns": [f"axis {profile.axis}, worst", *_MEASURES],
        "channels": [[f"{index:,}", *_cells(each)] for index, each in worst] if len(worst) > 1 else [],
    }


def _cells(measures: Measures | None) -> list[str]:
    if measures is None:
        return [""] * len(_MEASURES)
    saturated = "" if measures.saturated is None else f"{number(100 * measures.saturated)}%"
    return [words.decibels_text(measures.sqnr), cosine_text(measures.cosine), number(measures.largest), saturated]


def _spread(spread: Spread) -> Payload:
    """Places run from 0 to 1, over the bins that hold a value or an end of the range."""
    held, sides = spread.range, (spread.before, spread.after)
    ends = [held.finest, max(-held.low, held.high)] if held else []
    marks = [min(max(math.log2(end) - LOWEST_EXPONENT, 0), len(sides[0].counts)) for end in ends if 0 < end < math.inf]
    used = [*(i for side in sides for i, values in enumerate(side.counts) if values), *map(int, marks)] or [0]
    first, last = max(0, min(used) - 1), min(len(sides[0].counts), max(used) + 2)

    def bars(side: Histogram) -> list[int]:
        return [side.zeros, *side.counts[first:last], side.not_finite]

    lower = "its step" if held and held.has_steps else "its smallest normal number"
    return {
        "caption": f"Magnitudes of {quoted(spread.tensor)}, log counts",
        "counts": list(map(bars, sides)),
        "low": number(2.0 ** (first + LOWEST_EXPONENT)),
        "high": number(2.0 ** (last + LOWEST_EXPONENT)),
        "band": [(mark - first + 1) / (last - first + 2) for mark in marks] if len(marks) == 2 else None,
        "range": f"{held.element}: from {lower}, {number(ends[0])}, to {number(ends[1])}" if held else "",
    }


def _tensor_table(found: Departures) -> Payload:
    tensors = [*found.departing, *(each for each in found.tensors if not each.departure)][:_MOST_TENSORS]
    return {
        "position": None,
        "title": "Expected tensors",
        "note": "Those that depart come first, in the order in which the model makes them.",
        "columns": ["tensor", "verdict", *_MEASURES[:3]],
        "rows": [
            {
                "name": printable(each.tensor),
                "node": each.writer and each.writer.name,
                "original": None,
                "cells": [
                    "✕ departs" if each.departure else "not tested" if each.closeness.is_blank else "agrees",
                    *_cells(Measures(each.closeness.sqnr, each.closeness.cosine, each.closeness.largest, None))[:3],
                ],
                "why": f"{(each.departure or str(each.closeness))}.",
                "spread": None,
                "channel_columns": [],
                "channels": [],
            }
            for each in tensors
        ],
        "remarks": [],
    }


def fix_panel(fix: Fix) -> Payload:
    tried, (title, text) = fix.converter, words.fix_conclusion(fix)
    return {
        "tone": CHANGED if not fix.is_reached else SAME if fix.complete else NOT_RUN,
        "title": title,
        "text": text,
        "remarks": [*(f"Left out: {sentence}" for sentence in fix.left_out), *words.fix_remarks(fix)],
        "points": [f"As converted, {words.point_text(fix, fix.curve[0])}"]
        + [f"After this step, {words.point_text(fix, point)}" for point in fix.curve[1:]],
        "curve": _curve(fix) if fix.trace.steps else None,
        "list": tried
        and {
            "heading": f"{tried.keyword}, for a converter",
            "why": words.converter_sentence(tried, fix.min_cosine),
            "code": f"{tried.keyword} = {list(tried.names)!r}",
        },
    }


def _curve(fix: Fix) -> Payload:
    """Accuracy is in nines. Where the weights stay narrow the size hardly moves, so the restored nodes count."""
    sizes, whole = [point.weight_bytes for point in fix.curve], weight_bytes(fix.pairing.original)
    nines = [_height(point.score, fix.min_cosine) for point in fix.curve]
    top = max(1, math.ceil(max(*nines, _nines(fix.min_cosine)) + 0.1))
    grows = max(sizes) - min(sizes) > whole / 100
    widths: Sequence[int] = sizes if grows else [point.restored for point in fix.curve]
    low, high = min(widths), max(*widths, min(widths) + 1)
    return {
        "points": [
            {"x": (width - low) / (high - low), "y": height / top, "text": words.point_text(fix, point)}
            for width, height, point in zip(widths, nines, fix.curve)
        ],
        "ticks": [[each / top, cosine_text(1 - 10**-each) if each else "lost"] for each in range(top + 1)],
        "target": _nines(fix.min_cosine) / top,
        "ends": [in_bytes(low), in_bytes(high)] if grows else [f"{low:,}", f"{high:,}"],
        "axis": f"weights; the original has {in_bytes(whole)}"
        if grows
        else f"restored nodes; the weights stay at {in_bytes(sizes[-1])}",
    }


def _height(score: Score, target: float) -> float:
    """A miss lies below the target's line, also where its cosine is off the scale, or only its length is wrong."""
    if score.worst(1).damage:
        return 0.0
    return _nines(score.cosine) if score.meets(target) else min(_nines(score.cosine), 0.99 * _nines(target))


def _nines(cosine: float) -> float:
    return min(_MOST_NINES, max(0.0, -math.log10(max(1 - cosine, 1e-300))))
