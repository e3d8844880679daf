"""`inspector compare`: which node is wrong on WebGPU?"""

from argparse import Namespace
from functools import partial

from inspector.api.comparisons import compare
from inspector.backends.ort.installed import has_plugin
from inspector.commands.arguments import placed_model, verdict_keywords
from inspector.commands.output import hand_over, refuse_existing
from inspector.reports.as_json import compare_json, json_text
from inspector.reports.html import comparison_page


def run(arguments: Namespace) -> int:
    refuse_existing(arguments)
    ort = has_plugin() if arguments.ort is None else arguments.ort
    result = compare(placed_model(arguments), arguments.inputs, ort=ort, **verdict_keywords(arguments))
    print(json_text(compare_json(result.record)) if arguments.json else result)
    at_nodes = dict.fromkeys(finding.nodes[0] for finding in result.record.findings if finding.nodes)
    repros = {f"finding-{i}": partial(result.repro, node=name) for i, name in enumerate(at_nodes, 1)}
    hand_over(arguments, partial(comparison_page, result.record), repros)
    return result.record.exit_status
