"""`inspector compare`: which node is wrong on WebGPU?"""

from argparse import Namespace
from functools import partial

from inspector.api.comparisons import compare
from inspector.api.precision import Ranking
from inspector.backends.ort.installed import has_plugin
from inspector.commands.arguments import placed_model, verdict_keywords
from inspector.commands.output import check_destinations, hand_over
from inspector.errors import InspectorError
from inspector.reports.as_json import compare_json, json_text
from inspector.reports.html import comparison_page, reference_page
from inspector.reports.precision_json import reference_json


def run(arguments: Namespace) -> int:
    check_destinations(arguments)
    if arguments.reference is not None:
        return _against_reference(arguments)
    ort = has_plugin() if arguments.ort is None else arguments.ort
    result = compare(placed_model(arguments), arguments.inputs, ort=ort, **verdict_keywords(arguments))
    print(json_text(compare_json(result.record)) if arguments.json else result)
    at_nodes = dict.fromkeys(finding.nodes[0] for finding in result.record.findings if finding.nodes)
    repros = {f"finding-{i}": partial(result.repro, node=name) for i, name in enumerate(at_nodes, 1)}
    return hand_over(arguments, result.record.exit_status, partial(comparison_page, result.record), repros)


def _against_reference(arguments: Namespace) -> int:
    if arguments.repro:
        raise InspectorError("A model and its reference are their own repro. Leave --repro out, or use `diff`.")
    keywords = {"reference": arguments.reference, "ort": bool(arguments.ort), **verdict_keywords(arguments)}
    result: Ranking = compare(placed_model(arguments), arguments.inputs, **keywords)
    print(json_text(reference_json(result.record, result.ranking)) if arguments.json else result)
    return hand_over(arguments, result.exit_status, partial(reference_page, result.record), {})
