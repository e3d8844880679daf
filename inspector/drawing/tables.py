"""The two-by-two as the few values that fit on the screen."""

from typing import Any

import numpy as np

from inspector.casts.semantics import different_bits
from inspector.checking.two_by_two import TwoByTwo
from inspector.drawing.values import Payload, element, index_text
from inspector.evaluation.values import on_host
from inspector.graph.types import ElementType
from inspector.numerics.differences import MOST_EXAMPLES, Difference, type_of
from inspector.placement.providers import CPU
from inspector.statuses import CHANGED, ROUNDING
from inspector.wording import printable

_MOST_TENSORS = 3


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
    """A tensor that the step changes, or else one in which a column differs, comes first."""
    differences = [result.difference, *(outcome.difference for outcome in result.outcomes.values())]
    known = sorted(filter(None, differences), key=lambda each: each.status != CHANGED)
    return sorted(result.cells["before", CPU], key=lambda name: not known or name != known[0].tensor)


def value_tables(result: TwoByTwo, status: str) -> list[Payload]:
    """Of the first few tensors. `value_pairs` has them all."""
    return [_table(result, name, status) for name in _worst_first(result)[:_MOST_TENSORS]]


def _table(result: TwoByTwo, name: str, status: str) -> Payload:
    """Where the cells differ in shape, no index is common to them: each shows its own first elements."""
    values = {cell: tensors[name] for cell, tensors in result.cells.items() if name in tensors}
    first = values["before", CPU]
    shapes = {each.shape if isinstance(each, np.ndarray) else None for each in values.values()}
    is_aligned = len(shapes) == 1 and None not in shapes
    types_differ = len({type_of(each) for each in values.values()}) > 1
    shown = indices_to_show(result, first.size, name) if is_aligned else []
    cells = {}
    for (row, column), value in values.items():
        is_array = isinstance(value, np.ndarray)
        own = shown if is_aligned else list(range(min(value.size, MOST_EXAMPLES) if is_array else 0))
        shows_it = result.shown_on is None or result.shown_on.name == column
        across = result.difference if status == CHANGED and shows_it else None
        marks = _marks(values.get(("before", column)), value, own, name, across) if row == "after" else {}
        outcome = result.outcomes.get((row, column))
        kernel_marks = _marks(values.get((row, CPU)), value, own, name, outcome.difference) if outcome else {}
        cells[f"{row} {column}"] = {
            "values": [
                element(value.flat[i])
                | {"index": index_text(i, value.shape), "step": marks.get(i, ""), "kernel": kernel_marks.get(i, "")}
                for i in own
            ],
            "type": type_of(value) if types_differ or not own else "",
            "has_other_type": type_of(value) != type_of(first),
            "more": not is_aligned and is_array and value.size > len(own),
        }
    inputs = {label: on_host(value) for label, value in result.inputs.items()}
    return {
        "name": printable(name),
        "type": "" if types_differ else type_of(first),
        "indices": [index_text(i, first.shape) for i in shown],
        "inputs": [
            {"name": printable(label), "values": [element(array.flat[i]) for i in shown]}
            for label, array in inputs.items()
            if shown and isinstance(array, np.ndarray) and array.shape == first.shape and len(inputs) <= _MOST_TENSORS
        ],
        "cells": cells,
    }


def indices_to_show(result: TwoByTwo, size: int, name: str | None) -> list[int]:
    """The elements that differ most, filled up with the first ones."""
    differences = [result.difference, *(outcome.difference for outcome in result.outcomes.values())]
    relevant = sorted((each for each in differences if each and each.tensor == name), key=lambda d: d.status != CHANGED)
    wanted = [*(i for each in relevant for i in each.examples), *range(MOST_EXAMPLES)]
    return sorted([i for i in dict.fromkeys(wanted) if i < size][:MOST_EXAMPLES])


def _marks(old: Any, new: Any, shown: list[int], name: str, difference: Difference | None) -> dict[int, str]:
    """With another shape, no element has a counterpart: then only the type is marked."""
    if not isinstance(old, np.ndarray) or not isinstance(new, np.ndarray) or old.shape != new.shape:
        return {}
    if old.dtype != new.dtype:
        return {i: CHANGED for i in shown if _differ_in_value(old.flat[i], new.flat[i])}
    far = difference.examples if difference and (difference.tensor, difference.status) == (name, CHANGED) else ()
    mild = ROUNDING if ElementType.of(new.dtype).is_floating else CHANGED
    differs = different_bits(old.flat[shown], new.flat[shown])
    return {i: CHANGED if i in far else mild for i, differing in zip(shown, differs) if differing or i in far}


def _differ_in_value(old: Any, new: Any) -> bool:
    """Python compares an int with a float exactly."""
    a, b = (each.item() if isinstance(each, np.generic) else each for each in (old, new))
    return bool(a != b and (a == a or b == b))
