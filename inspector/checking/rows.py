"""Holds a region after a step against the region before it, both on numpy."""

from dataclasses import dataclass, replace

import numpy as np

from inspector.backends.experiment import Experiment
from inspector.checking.undefined import undefined_exits
from inspector.evaluation.runs import Run
from inspector.evaluation.values import on_host
from inspector.graph.types import ElementType, Value
from inspector.numerics.differences import MOST_EXAMPLES, Difference, compare_all, relative_error, share_of
from inspector.numerics.meaning import Sides
from inspector.numerics.tolerances import Tolerances
from inspector.statuses import CHANGED, ROUNDING
from inspector.wording import exact, listed

_UNDEFINED_NOTES = {
    True: ", leaving aside values that ONNX left undefined before the step",
    False: "; some of these ONNX left undefined before the step, as their integer type could not hold them",
}
_MOST_PARTING = 3


@dataclass(frozen=True)
class Rows:
    difference: Difference
    is_excused: bool = False  # values differ that are not held against the step, and may spoil the model's outputs
    untested: str = ""  # why these values could not have shown a fault


def compare_rows(old: Run, new: Run, experiment: Experiment, defined_only: bool) -> Rows:
    """With `defined_only`, elements whose result ONNX already left open before the step are not compared."""
    sides = Sides(old, new, experiment.tolerances, experiment.reference.fallback)
    is_strained = experiment.inputs.is_extreme and sides.has_arithmetic
    tolerance = sides.tolerance_of_meaning if is_strained else sides.tolerance
    old_open, new_open = (undefined_exits(run, experiment.reference) for run in (old, new))
    for name, opened in new_open.items():
        if np.shape(old.results[name]) == opened.shape and (lost := opened & ~old_open.get(name, np.False_)).any():
            was = old.results[name][lost].flat[0]
            text = f"{share_of(name, lost)}: {exact(was)} becomes undefined, as an integer type cannot hold it"
            return Rows(Difference(name, CHANGED, text, examples=tuple(np.flatnonzero(lost)[:MOST_EXAMPLES].tolist())))
    difference = compare_all(old.results, new.results, tolerance, old_open if defined_only else None)
    is_excused = is_strained and difference.status == ROUNDING
    if old_open and compare_all(old.results, new.results, tolerance, None if defined_only else old_open) != difference:
        difference = replace(difference, text=f"{difference.text}{_UNDEFINED_NOTES[defined_only]}")
        is_excused = is_excused or defined_only
    if difference.status == CHANGED:
        return Rows(difference)
    untested = _why_empty(old, new)
    if defined_only and (nans := [name for name, value in old.results.items() if _is_all_nan(value)]):
        untested = f"On these inputs, every value of {listed(nans)} is NaN."
    if defined_only and (lost_exits := [name for name, mask in old_open.items() if mask.all()]):
        untested = f"On these inputs, ONNX leaves every value of {listed(lost_exits)} undefined."
    return Rows(difference, is_excused, untested)


def _is_all_nan(value: Value) -> bool:
    return isinstance(value, np.ndarray) and value.size > 0 and bool((value != value).all())


def _why_empty(old: Run, new: Run) -> str:
    """A tensor that is empty whatever the inputs has nothing more to show."""

    def is_empty_here(run: Run, tensor: str) -> bool:
        return getattr(run.values[tensor], "size", 1) == 0 and 0 not in (run.fragment.graph.type(tensor).shape or ())

    exits = [name for name in old.results if all(is_empty_here(run, run.fragment.exits[name]) for run in (old, new))]
    inputs = [name for name in old.fragment.inputs if name in old.values]
    empty = exits or (inputs if all(is_empty_here(old, name) for name in inputs) else [])
    return f"On these inputs, {listed(empty)} {'is' if len(empty) == 1 else 'are'} empty." if empty else ""


def first_to_part(before: Run, after: Run, tolerances: Tolerances) -> tuple[tuple[str, float], ...]:
    """Inner tensors: those beyond the tolerance of outputs if there are any, and else the first that differ at all."""
    exits = set(before.fragment.exits.values())
    inner = [name for name in before.fragment.producers if name in after.fragment.producers and name not in exits]
    errors = []
    for name in inner:
        old, new = (on_host(run.values[name]) for run in (before, after))
        if isinstance(old, np.ndarray) and isinstance(new, np.ndarray) and ElementType.of(old.dtype).is_floating:
            with np.errstate(all="ignore"):
                new = new.astype(old.dtype) if ElementType.of(new.dtype).is_floating else new
        if error := relative_error(old, new):
            errors.append((name, error))
    limit = tolerances.at_outputs_in(after.fragment.graph.dtype(name) for name in inner)
    return tuple(([each for each in errors if each[1] > limit] or errors)[:_MOST_PARTING])
