"""`inspector compare`: which node is wrong on WebGPU?"""

import math
from argparse import Namespace
from functools import partial
from typing import Any

from inspector.api.comparisons import WHOSE_KERNELS, compare
from inspector.api.pages import comparison_page
from inspector.backends.ort.client import has_plugin
from inspector.commands.output import hand_over, print_json, refuse_existing
from inspector.commands.stepping import placed_model
from inspector.comparing.interpreters import NodeComparison
from inspector.numerics.differences import Difference


def run(arguments: Namespace) -> int:
    refuse_existing(arguments)
    ort = has_plugin() if arguments.ort is None else arguments.ort
    options = {"dims": dict(arguments.dim), "rtol": arguments.rtol, "output_rtol": arguments.output_rtol}
    result = compare(placed_model(arguments), arguments.inputs, **options, ort=ort)
    if arguments.json:
        print_json(
            model=result._found.graph.model.label,
            inputs=result._inputs.label,
            adapter=result._found.adapter,
            note=WHOSE_KERNELS,
            findings=result.findings,
            faults=result.faults,
            ort_faults=result.ort_faults,
            amplifiers=result.amplifiers,
            first_non_finite=result.first_non_finite,
            outputs=_outputs(result._found.outputs),
            float32_outputs=_outputs(result._found.float32_outputs),
            nodes=[_fields(node) for node in result.nodes.values()],
        )
    else:
        print(result)
    at_nodes = (finding.nodes[0] for finding in result._findings if finding.nodes)
    repros = {f"finding-{i}": partial(result.repro, node=name) for i, name in enumerate(dict.fromkeys(at_nodes), 1)}
    hand_over(arguments, lambda: comparison_page(result), repros)
    return result._exit_status


def _outputs(difference: Difference | None) -> dict[str, str] | None:
    return {"status": difference.status, "why": difference.text} if difference else None


def _fields(node: NodeComparison) -> dict[str, Any]:
    """JSON has no infinity."""
    plain = {key: "inf" if value == math.inf else value for key, value in vars(node).items() if key != "values"}
    return plain | {"ort": {key: {"status": each.status, "why": each.why} for key, each in node.ort.items()}}
