"""From parsed flags to what the public functions take."""

from argparse import Namespace
from typing import Any

from inspector.api.graphs import Graph, load
from inspector.api.runtimes import runtime
from inspector.backends.runtime import Runtime


def placed_model(arguments: Namespace) -> Graph:
    return load(arguments.model, arguments.providers, overrides=dict(arguments.override), ort=arguments.ort_placement)


def verdict_keywords(arguments: Namespace) -> dict[str, Any]:
    on = [name for given in arguments.on for name in given.split(",")]
    tolerances = {"rtol": arguments.rtol, "output_rtol": arguments.output_rtol, "min_cosine": arguments.min_cosine}
    return {"dims": dict(arguments.dim), "on": on, **tolerances}


def shipped_runtime(arguments: Namespace) -> Runtime:
    return runtime(
        arguments.on,
        level=arguments.level,
        options={key: value if "." in key else _literal(value) for key, value in arguments.option},
        provider_options=dict(arguments.provider_option),
        python=arguments.python,
        package=arguments.package,
        browser=arguments.browser,
    )


def _literal(text: str) -> object:
    return int(text) if text.isdecimal() else {"true": True, "false": False}.get(text.lower(), text)
