"""From parsed flags to what the public functions take."""

from argparse import Namespace
from typing import Any

from inspector.api.graphs import Graph, load


def placed_model(arguments: Namespace) -> Graph:
    return load(arguments.model, arguments.providers, overrides=dict(arguments.override), ort=arguments.ort_placement)


def verdict_keywords(arguments: Namespace) -> dict[str, Any]:
    on = [name for given in arguments.on for name in given.split(",")]
    return {"dims": dict(arguments.dim), "rtol": arguments.rtol, "output_rtol": arguments.output_rtol, "on": on}
