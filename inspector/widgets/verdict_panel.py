"""What the widget says of one step on the sample shown, as plain data."""

from collections.abc import Iterator
from dataclasses import replace

from inspector.backends.columns import Outcome
from inspector.checking.sentences import headline, sentences
from inspector.checking.two_by_two import TwoByTwo
from inspector.checking.verdict import Verdict
from inspector.drawing.tables import value_tables
from inspector.drawing.values import Payload
from inspector.numerics.differences import MOST_EXAMPLES, compare_all
from inspector.numerics.tolerances import Tolerance
from inspector.placement.providers import CPU, WEBGPU
from inspector.statuses import BROKEN, CHANGED, NOT_RUN, ROUNDING
from inspector.wording import printable


def verdict_of(verdict: Verdict, overall: Verdict, result: TwoByTwo, is_final: bool) -> Payload:
    """`verdict` is on the sample shown, and `overall` on all of them."""
    if overall.is_finding and not verdict.is_finding:
        verdict = replace(verdict, witness=None)  # it would be called "not shown reachable"
    caveat = "" if is_final else " The check is not over, so this may yet become a finding."
    tone, title = _heading(verdict, overall) if is_final else ("plain", f"{verdict.status} so far")
    remarks = list(_remarks(verdict, overall))
    said = {headline(verdict), *(each["text"] for each in remarks)}
    return {
        "status": verdict.status,
        "finding": verdict.is_finding,
        "tone": tone,
        "title": title,
        "headline": headline(verdict) + caveat,
        "remarks": remarks,
        "details": [line for line in sentences(verdict) if line not in said],
        "parting": [
            [printable(n), maker.name] for n, _ in verdict.parting if (maker := verdict.step.after.producer(n))
        ],
        **two_by_two(result, verdict.status),
    }


def _heading(verdict: Verdict, overall: Verdict) -> tuple[str, str]:
    """The tone and the title. Only a step that earns an all-clear gets a bare `same` or `rounding`."""
    if verdict.harmful_rounding:
        return CHANGED, "harmful rounding"
    if verdict.is_finding:
        column = None if verdict.blames_step else verdict.faulty_column
        return CHANGED, column_title(column) if column else verdict.status
    if verdict.is_intended:
        return "aside", "restores"
    if verdict.has_unknown_effect and verdict.status == ROUNDING:
        return NOT_RUN, "rounding of unknown effect"
    if _standing(verdict) != _standing(overall):
        return "aside", f"{verdict.status} on this sample"
    return verdict.status, verdict.status


def _standing(verdict: Verdict) -> tuple[int, bool]:
    return verdict.exit_status, verdict.status == NOT_RUN


def _remarks(verdict: Verdict, overall: Verdict) -> Iterator[Payload]:
    """What stands beside the verdict, lest it be taken for more or less than it is."""
    if overall.sample != verdict.sample and not verdict.is_finding:
        elsewhere = f"On {overall.experiment.inputs.label}: {headline(overall)}"
        if overall.is_finding:
            yield {"tone": CHANGED, "title": "a finding on another sample", "text": elsewhere}
        elif verdict.status == NOT_RUN and overall.complete and overall.status != NOT_RUN:
            yield {"tone": overall.status, "title": "tested on another sample", "text": elsewhere}
    if overall.left_out and overall.left_out != headline(verdict):
        yield {"tone": NOT_RUN, "title": "left out", "text": overall.left_out}
    if risk := overall.risk:
        yield {"tone": ROUNDING, "title": "risk", "text": risk}


def column_title(faulty: Outcome) -> str:
    return "CPU kernel at fault" if faulty.culprit else f"{faulty.backend.label} {faulty.status}"


def two_by_two(result: TwoByTwo, status: str) -> Payload:
    on_cpu = sorted(set(result.kernels.values())) or ["numpy"]
    tables, tensors = value_tables(result, status), len(result.cells["before", CPU])
    sizes = (getattr(value, "size", 0) for cell in result.cells.values() for value in cell.values())
    return {
        "tables": tables,
        "tensors": tensors,
        "has_more": tensors > len(tables) or any(size > MOST_EXAMPLES for size in sizes),
        "columns": list((result.headings | {CPU: f"CPU ({', '.join(on_cpu)})"}).items()),
        "rows": _rows(result, status),
    }


def _rows(result: TwoByTwo, status: str) -> str:
    """On which back ends the step shows."""
    if result.untested:
        return ""
    if result.shown_on:
        return f"Before and after differ on {result.shown_on.label}."
    parted = {}
    for column in (CPU, WEBGPU):
        old, new = result.cells["before", column], result.cells["after", column]
        if old and new:
            parted[result.headings[column]] = compare_all(old, new, lambda _: Tolerance(0.0)).status == CHANGED
    if parted and not any(parted.values()) and status in (CHANGED, BROKEN):
        return "The fault does not show in these values."
    if len(parted) == 2 and len(set(parted.values())) == 1:
        return f"Before and after {'differ' if parted['numpy'] else 'have the same bits'} on both numpy and WebGPU."
    return " ".join(f"Before and after {'differ' if p else 'have the same bits'} on {on}." for on, p in parted.items())
