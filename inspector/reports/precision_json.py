"""A ranking, a fix and a comparison with expected tensors, as JSON."""

import math
from collections.abc import Iterable

from inspector.precision.bench import Score
from inspector.precision.closeness import Closeness
from inspector.precision.converters import ConverterTrial
from inspector.precision.departures import Departures
from inspector.precision.fixing import Fix
from inspector.precision.profiles import Measures
from inspector.precision.ranking import Culprit, Ranking
from inspector.precision.weights import weight_bytes
from inspector.reports.as_json import finding_json, result_json, steps_json
from inspector.reports.json_format import (
    ClosenessJson,
    ConverterJson,
    CulpritJson,
    FigureJson,
    FixJson,
    MeasuresJson,
    ReferenceJson,
)
from inspector.reports.precision import converter_sentence, fix_conclusion, fix_remarks

_MOST_CHANNELS = 8


def reference_json(result: Ranking | Departures, ranking: list[str]) -> ReferenceJson:
    compared = _worst_by_output(result.score) if isinstance(result, Ranking) else [t.closeness for t in result.tensors]
    return {
        "model": result.graph.model.label,
        **result_json(result, filter(None, [result.runtime])),
        "runtime": result.runtime.name if result.runtime else None,
        "min_cosine": result.min_cosine if isinstance(result, Ranking) else result.experiment.tolerances.min_cosine,
        "findings": [finding.sentence for finding in result.findings],
        "finding_details": list(map(finding_json, result.findings)),
        "ranking": ranking,
        "culprits": list(map(_culprit, result.culprits)) if isinstance(result, Ranking) else [],
        "first_departure": result.first if isinstance(result, Departures) else None,
        "tensors": list(map(_closeness, compared)),
    }


def fix_json(fix: Fix, restored: list[str]) -> FixJson:
    tried, (narrow, products) = fix.converter, fix.products
    names = {"node_block_list": None, "nodes_to_exclude": None} | ({tried.keyword: list(tried.names)} if tried else {})
    return {
        **steps_json(fix.trace),
        **result_json(fix, filter(None, [fix.runtime])),
        "runtime": fix.runtime.name if fix.runtime else None,
        "min_cosine": fix.min_cosine,
        "reached": fix.is_reached,
        "cosine": fix.score.cosine,
        "why": " ".join(fix_conclusion(fix)),
        "notes": list(fix_remarks(fix)),
        "tensors": list(map(_closeness, _worst_by_output(fix.score))),
        "restored": restored,
        "curve": [{"cosine": point.score.cosine, "bytes": point.weight_bytes} for point in fix.curve],
        "original_bytes": weight_bytes(fix.pairing.original),
        "narrow_products": narrow,
        "products": products,
        "runs": fix.runs,
        "node_block_list": names["node_block_list"],
        "nodes_to_exclude": names["nodes_to_exclude"],
        "converter": _converter(tried, fix.min_cosine) if tried else None,
    }


def _converter(tried: ConverterTrial, min_cosine: float) -> ConverterJson:
    return {"works": tried.works(min_cosine), "why": converter_sentence(tried, min_cosine), "code": tried.code}


def _worst_by_output(score: Score) -> Iterable[Closeness]:
    names = dict.fromkeys(each.tensor for each in score.outputs)
    return [max((each for each in score.outputs if each.tensor == name), key=lambda each: each.harm) for name in names]


def _closeness(found: Closeness) -> ClosenessJson:
    return {
        "name": found.tensor,
        "cosine": found.cosine,
        "sqnr": _figure(found.sqnr),
        "largest": _figure(found.largest),
        "destroyed": bool(found.damage),
        "sample": found.sample,
    }


def _culprit(culprit: Culprit) -> CulpritJson:
    profile = culprit.profile
    worst = sorted(enumerate(profile.channels), key=lambda each: each[1].sqnr)[:_MOST_CHANNELS]
    return {
        "name": culprit.name,
        "op": culprit.site.lead.op,
        "converted": [node.name for node in culprit.site.news],
        "harm": _figure(culprit.alone.harm),
        "cause": profile.cause.kind,
        "why": profile.cause.why,
        "measures": _measures(whole) if (whole := profile.whole) else None,
        "axis": profile.axis,
        "channels": {str(index): _measures(each) for index, each in worst},
    }


def _measures(found: Measures) -> MeasuresJson:
    sqnr, largest = _figure(found.sqnr), _figure(found.largest)
    return {"sqnr": sqnr, "cosine": found.cosine, "largest": largest, "saturated": found.saturated}


def _figure(value: float) -> FigureJson:
    return value if math.isfinite(value) else "-inf" if value < 0 else "inf"
