"""Finds a pass by its name."""

from collections.abc import Iterable
from functools import partial

from inspector.errors import InspectorError, choices
from inspector.passes.cast import CastRules, remove_duplicate_casts
from inspector.passes.cse import eliminate_common_subexpressions
from inspector.passes.insert_cast import insert_casts
from inspector.rewriting.proposals import Pass

DEFAULT_PASSES = ("cse", "insert-cast", "cast")

_PASSES = [
    Pass("cse", eliminate_common_subexpressions),
    Pass("insert-cast", insert_casts),
    Pass("cast", partial(remove_duplicate_casts, rules=CastRules())),
    Pass("cast@1.25", partial(remove_duplicate_casts, rules=CastRules(bool_gate=False))),
    Pass("cast@1.24", partial(remove_duplicate_casts, rules=CastRules(bool_gate=False, provider_gate=False))),
]


def passes_named(names: Iterable[str | Pass] | str) -> list[Pass]:
    listed = filter(None, names.split(",")) if isinstance(names, str) else names
    return [name if isinstance(name, Pass) else _pass_named(name) for name in listed]


def _pass_named(name: str) -> Pass:
    known = {each.name: each for each in _PASSES}
    if (found := known.get(str(name).strip().lower())) is None:
        raise InspectorError(f"Unknown pass {name!r}. {choices(str(name), known)}")
    return found
