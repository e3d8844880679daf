"""Runs a step on inputs that the user has typed."""

from collections.abc import Mapping

import numpy as np

from inspector.checking.coverage import unentered_scopes
from inspector.checking.sentences import explain, webgpu_sentence
from inspector.checking.structure import structure_of
from inspector.checking.two_by_two import TwoByTwo, run_region, worst_by_column
from inspector.checking.verdict import Verdict
from inspector.drawing.tables import indices_to_show
from inspector.drawing.values import Payload
from inspector.errors import InspectorError
from inspector.evaluation.values import on_host
from inspector.graph.types import NUMERIC, Array, ElementType
from inspector.inputs.typed import as_text, typed_tensor
from inspector.numerics.differences import type_of
from inspector.statuses import BROKEN, CHANGED, NOT_RUN, ROUNDING, SAME
from inspector.widgets.verdict_panel import column_title, two_by_two
from inspector.wording import listed, printable

_MOST_EDITED = 64


def fields_of(verdict: Verdict) -> list[Payload]:
    return [
        {"name": name, "label": printable(name), "type": type_of(array), "text": as_text(array)}
        for name, array in _editable(verdict).items()
    ]


def run_edited(verdict: Verdict, texts: Mapping[str, str]) -> tuple[Payload, TwoByTwo]:
    """If a text cannot be read, nothing is run, and the answer holds only the `problems`."""
    inputs, problems = {}, {}
    for name, array in _editable(verdict).items():
        try:
            inputs[name] = typed_tensor(name, texts.get(name, ""), array)
        except InspectorError as error:
            problems[name] = str(error)
    if problems or verdict.region is None:
        return {"problems": problems}, TwoByTwo()
    result = run_region(verdict.region, inputs, verdict.experiment)
    status, why = explain(verdict.region, result)
    if status not in (CHANGED, BROKEN) and _is_wrong_on_any_values(verdict):
        status, why = verdict.status, f"{why} The step is {verdict.status} whatever the values. {verdict.why}"
    elif status in (SAME, ROUNDING) and not verdict.proved:
        if result.untested:
            status, why = NOT_RUN, f"It was not tested. {result.untested}"
        elif scopes := sorted({scope for _, scope in unentered_scopes(verdict.region, result.entered)}):
            status, why = NOT_RUN, f"They do not enter {listed(scopes)}. That part aside: {why}"
    columns = worst_by_column(result.outcomes.values())
    faulty = next((each for each in columns.values() if each.is_finding and status not in (CHANGED, BROKEN)), None)
    others = [each.why for each in columns.values() if not each.backend.is_ours]
    ran = {
        "tone": CHANGED if faulty else status,
        "title": column_title(faulty) if faulty else status,
        "why": " ".join([why, webgpu_sentence(columns), *others]),
    }
    return {"problems": {}, "result": ran | two_by_two(result, status)}, result


def _is_wrong_on_any_values(verdict: Verdict) -> bool:
    """As where a kernel is missing, or the model's interface changes."""
    structure = structure_of(verdict.step)
    shows_in_no_value = verdict.status in (CHANGED, BROKEN) and verdict.values().status == SAME
    return bool(structure.broken or structure.changed) or shows_in_no_value


def _editable(verdict: Verdict) -> dict[str, Array]:
    """A region of Casts takes any shape, so for a large one the elements on the screen stand in."""
    region, result = verdict.region, verdict.values()
    arrays = {name: on_host(value) for name, value in result.inputs.items()}
    are_numbers = all(isinstance(a, np.ndarray) and ElementType.of(a.dtype) in NUMERIC for a in arrays.values())
    if region is None or not are_numbers:
        return {}
    if sum(array.size for array in arrays.values()) <= _MOST_EDITED:
        return arrays
    if len(arrays) > 1 or not all(node.is_op("Cast") for side in region.sides.values() for node in side.nodes):
        return {}
    worst = result.difference.tensor if result.difference else None
    return {name: array.flat[indices_to_show(result, array.size, worst)] for name, array in arrays.items()}
