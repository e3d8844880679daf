"""`inspector compare`: which node is wrong on WebGPU?"""

import math
from argparse import Namespace
from typing import Any

from inspector.api.comparisons import WHOSE_KERNELS, compare
from inspector.commands.output import print_json
from inspector.commands.stepping import placed_model
from inspector.verdicts.differences import Difference
from inspector.verdicts.tracks import NodeComparison


def run(arguments: Namespace) -> int:
    options = {"dims": dict(arguments.dim), "rtol": arguments.rtol, "output_rtol": arguments.output_rtol}
    result = compare(placed_model(arguments), arguments.inputs, **options)
    if arguments.json:
        print_json(
            model=result._found.graph.model.label,
            inputs=result._inputs.label,
            adapter=result._found.adapter,
            note=WHOSE_KERNELS,
            findings=result.findings,
            faults=result.faults,
            amplifiers=result.amplifiers,
            first_non_finite=result.first_non_finite,
            outputs=_outputs(result._found.outputs),
            float32_outputs=_outputs(result._found.float32_outputs),
            nodes=[_fields(node) for node in result.nodes.values()],
        )
    else:
        print(result)
    return result._exit_status


def _outputs(difference: Difference | None) -> dict[str, str] | None:
    return {"status": difference.status, "why": difference.text} if difference else None


def _fields(node: NodeComparison) -> dict[str, Any]:
    """JSON has no infinity."""
    return {key: "inf" if value == math.inf else value for key, value in vars(node).items() if key != "values"}
