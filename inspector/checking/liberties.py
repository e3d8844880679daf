"""A step may change what a runtime is permitted to lose. Our kernels take no such liberty, so they cannot show it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from inspector.backends.backend import Backend
from inspector.backends.columns import Outcome, run_column
from inspector.backends.experiment import Experiment
from inspector.evaluation.runs import Run
from inspector.numerics.differences import Difference, compare_all
from inspector.operators.operator import permitted_losses
from inspector.statuses import CHANGED, ROUNDING

WHAT_CHANGES = "The step changes an `accuracy_level`, which our kernels do not use."


class OnRuntime(NamedTuple):
    backend: Backend
    outcomes: Mapping[str, Outcome]  # by row
    difference: Difference


def changes_liberties(old: Run, new: Run) -> bool:
    return _losses(old) != _losses(new)


def on_runtime(old: Run, new: Run, experiment: Experiment) -> OnRuntime | str:
    """The runtime's rows against each other, or why there are none. To lose less is never held against the step."""
    if (runtime := experiment.reference.fallback) is None:
        return "ONNX Runtime, which would show it, is not installed."
    before, after = (run_column(runtime, run, experiment) for run in (old, new))
    if unrun := next((outcome for outcome in (before, after) if not outcome.values), None):
        return unrun.why
    difference = compare_all(before.values, after.values, lambda name: experiment.tolerance(old, name, runtime))
    if difference.status == CHANGED and sum(_losses(new)) <= sum(_losses(old)):
        difference = replace(difference, status=ROUNDING)
    return OnRuntime(runtime, {"before": before, "after": after}, difference)


def _losses(run: Run) -> list[float]:
    return sorted(permitted_losses(run.fragment.nodes))
