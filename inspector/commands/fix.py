"""`inspector fix`: restore the least that makes a converted model right."""

import sys
from argparse import Namespace

from inspector.api.precision import fix
from inspector.commands.arguments import shipped_runtime
from inspector.commands.output import must_be_new_file
from inspector.errors import InspectorError
from inspector.files import must_be_new
from inspector.precision.fixing import TARGET
from inspector.reports.as_json import json_text
from inspector.reports.precision_json import fix_json


def run(arguments: Namespace) -> int:
    path = must_be_new_file(arguments.output)
    must_be_new(path.with_name(f"{path.name}.data"))
    target = TARGET if arguments.min_cosine is None else arguments.min_cosine
    settings = (arguments.level, arguments.option, arguments.provider_option, arguments.python, arguments.package)
    if not arguments.on and any([*settings, arguments.browser]):
        raise InspectorError("Those options are a runtime's. Name it with --on.")
    runtime = shipped_runtime(arguments) if arguments.on else None
    result = fix(
        arguments.model, arguments.inputs, arguments.reference, runtime, min_cosine=target, dims=dict(arguments.dim)
    )
    result.result.save(path)
    print(json_text(fix_json(result.found, result.restored)) if arguments.json else result)
    what = "" if result.reached else ", which misses the target"
    print(f"Wrote {arguments.output}{what}.", file=sys.stderr if arguments.json else sys.stdout)
    return result.exit_status
