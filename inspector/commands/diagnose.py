"""`inspector diagnose`: why is the model wrong in this session?"""

from argparse import Namespace
from functools import partial

from inspector.api.diagnoses import diagnose
from inspector.commands.arguments import shipped_runtime
from inspector.commands.output import check_destinations, hand_over
from inspector.reports.as_json import diagnosis_json, json_text
from inspector.reports.html import diagnosis_page
from inspector.statuses import FOUND


def run(arguments: Namespace) -> int:
    check_destinations(arguments)
    result = diagnose(
        arguments.model,
        arguments.inputs,
        shipped_runtime(arguments),
        releases=arguments.releases,
        dims=dict(arguments.dim),
        output_rtol=arguments.output_rtol,
        timeout=arguments.timeout,
    )
    print(json_text(diagnosis_json(result.record)) if arguments.json else result)
    indices = range(max(1, len(result.causes)) if result.exit_status == FOUND else 0)
    repros = {f"cause-{index + 1}": partial(result.repro, cause=index) for index in indices}
    return hand_over(arguments, result.exit_status, partial(diagnosis_page, result.record), repros)
