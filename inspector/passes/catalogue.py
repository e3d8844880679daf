"""Finds a pass by its name: `pass`, `pass@release`, and for `cast` also `:gate` and `:no-gate`."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from inspector.errors import InspectorError, choices
from inspector.graph.core import Graph
from inspector.passes import cast_chain_elimination
from inspector.passes.cast import CastRules, remove_duplicate_casts
from inspector.passes.cse import eliminate_common_subexpressions
from inspector.passes.exact_cast import remove_needless_casts
from inspector.passes.insert_cast import insert_casts
from inspector.passes.ort_cse import merge_as_ort_does
from inspector.passes.releases import NEWEST, Release, release_named, spelt
from inspector.rewriting.proposals import Pass, Sweep

DEFAULT_PASSES = ("cse", "insert-cast", "cast")

_OURS = {"cse": eliminate_common_subexpressions, "cast@exact": remove_needless_casts.sweep}
_FAMILIES = ("cse", "insert-cast", "cast", "cast-chain-elimination")
_ORTS_NAMES = {"commonsubexpressionelimination": "cse", "removeduplicatecast": "cast", "insertcast": "insert-cast"}
_ORTS_NAMES |= {"castfloat16": "insert-cast", "castchainelimination": "cast-chain-elimination"}
_GATES = {"narrowing-gate": "narrowing_gate", "cross-ep-gate": "provider_gate", "bool-gate": "bool_gate"}


def passes_of(release: str) -> list[str]:
    """What that release does to every model, of the passes that we replay."""
    release_named(release)
    return [f"{family}@{release}" for family in DEFAULT_PASSES]


def pass_named(given: str) -> Pass:
    spelling, rest = re.split("(?=[@:]|$)", given.strip().lower().replace("_", "-"), maxsplit=1)
    name = _ORTS_NAMES.get(spelling.removesuffix("transformer"), spelling) + rest
    name = f"cse@{spelt(NEWEST)}" if name == "cse" and spelling != "cse" else name  # ORT's name means ORT's pass
    if name in _OURS:
        return Pass(name, _OURS[name])
    stem, *switches = name.split(":")
    family, at, version = stem.partition("@")
    if family not in _FAMILIES or version == "exact":
        known = [*_FAMILIES, "cast@exact", "cast@1.25", f"cse@{spelt(NEWEST)}", "ort"]
        raise InspectorError(f"Unknown pass {given!r}. {choices(name, known)}")
    if switches and family != "cast":
        raise InspectorError(f"Unknown pass {given!r}: only `cast` has switches. Write {stem}.")
    release = release_named(version) if at else NEWEST
    note = f"{name}: the newest release that we know is {spelt(NEWEST)}, so its rules are used."
    altered = ", altered" if switches else ""
    provenance = f"replayed by the rules of ONNX Runtime {spelt(min(release, NEWEST))}{altered}"
    return Pass(name, _sweep(family, release, switches), note if release > NEWEST else None, provenance, tool="ort")


def _sweep(family: str, release: Release, switches: list[str]) -> Callable[[Graph], Sweep]:
    match family:
        case "cse":
            return partial(merge_as_ort_does, release=release)
        case "insert-cast":
            return partial(insert_casts, release=release)
        case "cast":
            return partial(remove_duplicate_casts, rules=_switched(CastRules.of(release), switches))
    if release < cast_chain_elimination.SINCE:
        raise InspectorError(f"{family} came with {spelt(cast_chain_elimination.SINCE)}. Name that release or later.")
    return cast_chain_elimination.drop_cast_before_cast.sweep


def _switched(rules: CastRules, switches: list[str]) -> CastRules:
    known = {prefix + name: {gate: not prefix} for name, gate in _GATES.items() for prefix in ("", "no-")}
    for switch in switches:
        if switch not in known:
            raise InspectorError(f"Unknown switch {switch!r} of the pass `cast`. {choices(switch, known)}")
        rules = replace(rules, **known[switch])
    return rules
