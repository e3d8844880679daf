"""Holds a region after a step against the region before it, both on numpy."""

from dataclasses import replace

import numpy as np

from inspector.backends.experiment import Experiment
from inspector.evaluation.runs import Run
from inspector.evaluation.values import on_host
from inspector.graph.types import Array, ElementType
from inspector.numerics.differences import MOST_EXAMPLES, Difference, compare_all, relative_error, share_of
from inspector.numerics.tolerances import Tolerance, Tolerances
from inspector.operators.operator import operator_of
from inspector.statuses import CHANGED
from inspector.wording import exact

_UNDEFINED_NOTES = {
    True: ", leaving aside values that ONNX left undefined before the step",
    False: "; some of these ONNX left undefined before the step, as a Cast was out of range",
}


_MOST_PARTING = 3


def compare_rows(old: Run, new: Run, experiment: Experiment, defined_only: bool) -> Difference:
    """With `defined_only`, elements whose result ONNX already left open before the step are not compared."""

    def tolerance(name: str) -> Tolerance:
        return experiment.tolerance(old, name) | experiment.tolerance(new, name)

    old_open, new_open = _undefined(old), _undefined(new)
    difference = compare_all(old.results, new.results, tolerance, old_open if defined_only else None)
    for name, opened in new_open.items():
        if np.shape(old.results[name]) == opened.shape and (lost := opened & ~old_open.get(name, np.False_)).any():
            was = old.results[name][lost].flat[0]
            text = f"{share_of(name, lost)}: {exact(was)} becomes undefined, as a Cast is now out of range"
            return Difference(name, CHANGED, text, examples=tuple(np.flatnonzero(lost)[:MOST_EXAMPLES].tolist()))
    if old_open and compare_all(old.results, new.results, tolerance, None if defined_only else old_open) != difference:
        return replace(difference, text=f"{difference.text}{_UNDEFINED_NOTES[defined_only]}")
    return difference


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


def _undefined(run: Run) -> dict[str, Array]:
    """For the exits that have any, the elements that rest on a Cast out of range."""
    masks: dict[str, Array] = {}
    for node in run.fragment.nodes:
        found = [masks[name] for name in node.inputs if name in masks]
        operator = operator_of(node)
        if operator.undefined:
            found.append(operator.undefined(node, on_host(run.values[node.inputs[0]])))
        for name in filter(None, node.outputs) if any(mask.any() for mask in found) else ():
            shape = np.shape(on_host(run.values[name]))
            traceable = operator.is_exact and operator.takes_any_values
            masks[name] = np.logical_or.reduce(found) if traceable else np.ones(shape, bool)
    return {name: masks[tensor] for name, tensor in run.fragment.exits.items() if tensor in masks}
