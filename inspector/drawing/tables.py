"""The two-by-two as the few values that fit on the screen, and the inputs that a user may edit."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from inspector.casts.semantics import different_bits
from inspector.checking.region import Region
from inspector.checking.two_by_two import TwoByTwo
from inspector.drawing.values import element, index_text
from inspector.errors import InspectorError
from inspector.evaluation.values import on_host
from inspector.graph.types import NUMERIC, Array, ElementType
from inspector.inputs.given import as_declared
from inspector.numerics.differences import MOST_EXAMPLES, Difference, type_of
from inspector.placement.providers import CPU
from inspector.statuses import CHANGED, ROUNDING
from inspector.wording import printable, quoted

_MOST_TENSORS = 3
_MOST_EDITED = 64


def value_pairs(result: TwoByTwo) -> dict[str, dict[str, Any]]:
    """By a heading, each two values that should be equal: the rows, and each column against numpy."""
    pairs, headings = {}, result.headings
    columns = list(headings)
    cells = [(("before", column), ("after", column), f"before and after, on {headings[column]}") for column in columns]
    cells += [
        ((row, CPU), (row, column), f"numpy and {headings[column]}, {row}")
        for column in columns[1:]
        for row in ("before", "after")
    ]
    for name in _worst_first(result):
        for a, b, heading in cells:
            if name in result.cells.get(a, ()) and name in result.cells.get(b, ()):
                labels = (a[0], b[0]) if a[1] == b[1] else (headings[a[1]], headings[b[1]])
                pairs[f"{printable(name, 60)}: {heading}"] = dict(
                    zip(labels, (result.cells[a][name], result.cells[b][name]))
                )
    return pairs


def _worst_first(result: TwoByTwo) -> list[str]:
    worst = result.difference.tensor if result.difference else None
    names = sorted(result.cells["before", CPU], key=lambda name: name != worst)
    return names[: 1 if worst in names and len(names) > _MOST_TENSORS else _MOST_TENSORS]


def value_tables(result: TwoByTwo, status: str) -> list[dict[str, Any]]:
    return [_table(result, name, status) for name in _worst_first(result)]


def editable_inputs(region: Region, result: TwoByTwo) -> list[dict[str, str]]:
    """A region of Casts takes any shape, so for a large one the elements on the screen stand in."""
    arrays = {name: on_host(value) for name, value in result.inputs.items()}
    if not all(isinstance(array, np.ndarray) and ElementType.of(array.dtype) in NUMERIC for array in arrays.values()):
        return []
    if sum(array.size for array in arrays.values()) > _MOST_EDITED:
        only_casts = all(node.is_op("Cast") for side in region.sides.values() for node in side.nodes)
        if not only_casts or len(arrays) > 1:
            return []
        worst = result.difference.tensor if result.difference else None
        shown = _indices(result, next(iter(arrays.values())).size, worst)
        arrays = {name: array.flat[shown] for name, array in arrays.items()}
    return [
        {"name": name, "label": printable(name), "type": str(ElementType.of(array.dtype)), "text": _as_json(array)}
        for name, array in arrays.items()
    ]


def parsed_inputs(real: Mapping[str, Any], texts: Mapping[str, str]) -> dict[str, Array]:
    values = {}
    for name, value in real.items():
        kind = ElementType.of(on_host(value).dtype)
        try:
            values[name] = as_declared(name, json.loads(texts[name]), kind)
        except (ValueError, InspectorError) as error:
            raise InspectorError(
                f"The text for {quoted(name)} is not a tensor of {kind}. "
                "Write values that fit the type, as in [1, -2], [0.5, NaN, -Infinity] or [true, false]."
            ) from error
    return values


def _table(result: TwoByTwo, name: str, status: str) -> dict[str, Any]:
    values = {cell: tensors.get(name) for cell, tensors in result.cells.items()}
    first = values["before", CPU]
    if not isinstance(first, np.ndarray):
        return {"name": printable(name), "type": type_of(first), "indices": [], "inputs": [], "cells": {}}
    shown = _indices(result, first.size, name)
    cells = {}
    for (row, column), array in values.items():
        if isinstance(array, np.ndarray):
            across = result.difference if status == CHANGED else None
            marks = _marks(values.get(("before", column)), array, shown, name, across) if row == "after" else {}
            outcome = result.outcomes.get((row, column))
            kernel_marks = _marks(values[row, CPU], array, shown, name, outcome.difference) if outcome else {}
            items = [{**_element(array, i), "step": marks.get(i, ""), "kernel": kernel_marks.get(i, "")} for i in shown]
            cells[f"{row} {column}"] = {
                "values": items,
                "type": type_of(array) if type_of(array) != type_of(first) else "",
            }
    inputs = {label: on_host(value) for label, value in result.inputs.items()}
    return {
        "name": printable(name),
        "type": type_of(first),
        "indices": [index_text(i, first.shape) for i in shown],
        "inputs": [
            {"name": printable(label), "values": [_element(array, i) for i in shown]}
            for label, array in inputs.items()
            if isinstance(array, np.ndarray) and array.shape == first.shape and len(inputs) <= _MOST_TENSORS
        ],
        "cells": cells,
    }


def _indices(result: TwoByTwo, size: int, name: str | None) -> list[int]:
    """The elements that differ most, filled up with the first ones."""
    differences = [result.difference, *(outcome.difference for outcome in result.outcomes.values())]
    relevant = sorted((each for each in differences if each and each.tensor == name), key=lambda d: d.status != CHANGED)
    wanted = [*(i for each in relevant for i in each.examples), *range(MOST_EXAMPLES)]
    return sorted([i for i in dict.fromkeys(wanted) if i < size][:MOST_EXAMPLES])


def _marks(old: Any, new: Array, shown: list[int], name: str, difference: Difference | None) -> dict[int, str]:
    if not isinstance(old, np.ndarray):
        return {}
    if (old.dtype, old.shape) != (new.dtype, new.shape):
        return dict.fromkeys(shown, CHANGED)
    far = difference.examples if difference and (difference.tensor, difference.status) == (name, CHANGED) else ()
    mild = ROUNDING if ElementType.of(new.dtype).is_floating else CHANGED
    differs = different_bits(old.flat[shown], new.flat[shown])
    return {i: CHANGED if i in far else mild for i, differing in zip(shown, differs) if differing or i in far}


def _element(array: Array, index: int) -> dict[str, str]:
    return element(array.flat[index] if index < array.size else "")


def _as_json(array: Array) -> str:
    if not ElementType.of(array.dtype).is_floating:
        return json.dumps(array.tolist())
    # The shortest digits that name each value in its own type.
    shortest = np.array([float(str(value)) for value in array.flat]).reshape(array.shape)
    return json.dumps((shortest if array.dtype.kind == "f" else array.astype(np.float64)).tolist())
