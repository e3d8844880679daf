"""Adds up what several sets of inputs show of one step, and what all of them leave out."""

from collections.abc import Collection
from dataclasses import replace

from inspector.checking.region import Region, Row
from inspector.checking.verdict import Unentered, Verdict
from inspector.evaluation.control_flow import Flow
from inspector.evaluation.functions import nodes_inside
from inspector.evaluation.steering import is_unreachable
from inspector.statuses import NOT_RUN, ROUNDING
from inspector.wording import listed

Scopes = frozenset[tuple[Row, str]]


def unentered_scopes(region: Region, entered: Collection[tuple[Row, str]]) -> Scopes:
    """Of the Ifs and Loops that a step replaces whole."""
    return frozenset(
        (row, scope)
        for row, side in region.sides.items()
        for outer in side.nodes
        for graph, node in [(side.graph, outer), *nodes_inside(side.graph, outer)]
        for scope in node.subgraphs
        if Flow.steers(node) and (row, scope) not in entered and not is_unreachable(graph, scope)
    )


def leaving_out(verdict: Verdict, scopes: Scopes) -> Verdict:
    """The verdict, given that just these subgraphs have never run."""
    rest = verdict.unentered or verdict
    if not scopes:
        return replace(verdict, status=rest.status, why=rest.why, unentered=None)
    names = listed(sorted({scope for _, scope in scopes}))
    why = f"It was run only in part: the inputs do not enter {names}. That part aside: {rest.why}"
    return replace(verdict, status=NOT_RUN, why=why, unentered=Unentered(scopes, rest.status, rest.why))


def with_sample(known: Verdict, new: Verdict) -> Verdict:
    """Each of the user's samples counts in full: one that cannot be run leaves the step open."""
    if known.is_finding:
        return replace(known, samples_showing=known.samples_showing + new.samples_showing)
    if new.is_finding or known.is_unreached:
        return _keeping_risks(new, known)
    if new.is_unreached or _is_blocked(known):
        return known
    if _is_blocked(new):
        return _keeping_risks(new, known)
    return _keeping_risks(leaving_out(max(known, new, key=_rounding), _scopes(known) & _scopes(new)), known)


def with_variation(known: Verdict, new: Verdict) -> Verdict:
    """A variation counts if it shows a fault, or is the first to reach something. It may well be invalid."""
    if known.is_finding:
        return known
    if new.is_finding:
        return _keeping_risks(new, known)
    if known.proved or new.is_unreached or new.is_excused or (new.status == NOT_RUN and not new.unentered):
        return known
    if known.is_open and not known.unentered:
        return _keeping_risks(new, known)
    return leaving_out(known, _scopes(known) & _scopes(new)) if known.unentered else known


def _is_blocked(verdict: Verdict) -> bool:
    return verdict.left_out is not None and not verdict.unentered


def _scopes(verdict: Verdict) -> Scopes:
    return verdict.unentered.scopes if verdict.unentered else frozenset()


def _rounding(verdict: Verdict) -> tuple[bool, bool, float]:
    status = (verdict.unentered or verdict).status
    return status != NOT_RUN, status == ROUNDING, verdict.largest_error


def _keeping_risks(verdict: Verdict, earlier: Verdict) -> Verdict:
    return replace(verdict, witness=verdict.witness or earlier.witness)
