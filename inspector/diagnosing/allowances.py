"""How far a node of a real session may lie from numpy, on the same inputs."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from inspector.diagnosing.distances import Values
from inspector.diagnosing.trials import Trial
from inspector.evaluation.runs import Run
from inspector.evaluation.values import on_host
from inspector.graph.types import DOUBLE, FLOAT, FLOATING, Array, ElementType
from inspector.numerics.differences import Difference, compare_all
from inspector.numerics.noise import distance_between, is_numeric
from inspector.numerics.non_finite import NAN, non_finite_kinds
from inspector.numerics.tolerances import EPSILONS, Tolerance, epsilon, narrowest_in
from inspector.operators.operator import is_left_open, operator_of, permitted_losses
from inspector.statuses import CHANGED

_MOST_OFF_BY_ONE = 1 / 4  # of requantised values; to round the wrong way would move half of them


def excess(trial: Trial, expected: Run, actual: Values, strictly: bool = False) -> Difference | None:
    """By the tolerance of a column; `strictly`, by that of our own shaders, which is only rounding."""
    found = compare_all(expected.results, actual, _tolerance(trial, expected, strictly))
    return found if found.status == CHANGED and not _is_one_step(expected, actual, found.tensor) else None


def may_be_strict(expected: Run) -> bool:
    """In narrow types a sound runtime loses more than our shaders do."""
    nodes = expected.fragment.nodes
    if permitted_losses(nodes) or any(operator_of(node).quantises for node in nodes):
        return False
    return all(narrowest_in(expected, name) in (FLOAT, DOUBLE) for name in expected.exits)


def is_undefined(trial: Trial, expected: Run, actual: Values) -> bool:
    """They differ only where ONNX does not say what is right. Of a NaN it rarely says anything."""
    node = expected.fragment.nodes[-1]
    operator, inputs = operator_of(node), [on_host(expected.values[name]) if name else None for name in node.inputs]
    if is_left_open(node, inputs):
        return True
    if not (operator.is_exact or node.subgraphs) and any(NAN in non_finite_kinds(each) for each in inputs):
        return not any(map(non_finite_kinds, actual.values())) or _is_right_beside_nans(trial, expected, actual)
    result = expected.results.get(node.outputs[0], np.zeros(0))
    if not operator.undefined or not is_numeric(result) or result.dtype.kind not in "iu":
        return False
    mask = operator.undefined(node, np.asarray(inputs[0]))
    return np.shape(mask) == result.shape and _is_right_without(trial, expected, actual, {node.outputs[0]: mask})


def _is_right_beside_nans(trial: Trial, expected: Run, actual: Values) -> bool:
    pairs = ((name, old, actual[name]) for name, old in expected.results.items() if is_numeric(old))
    masks = {name: (old != old) | (new != new) for name, old, new in pairs if np.shape(new) == old.shape}
    return _is_right_without(trial, expected, actual, masks)


def _is_right_without(trial: Trial, expected: Run, actual: Values, ignored: dict[str, Array]) -> bool:
    return compare_all(expected.results, actual, _tolerance(trial, expected, False), ignored).status != CHANGED


def _tolerance(trial: Trial, expected: Run, strictly: bool) -> Callable[[str], Tolerance]:
    """A function that saturates may round its tail as it does its largest values."""
    experiment = trial.experiment

    @cache
    def tolerance(name: str) -> Tolerance:
        usual = experiment.tolerance(expected, name, experiment.reference if strictly else trial.runtime)
        result = expected.results[name]
        if usual.is_exact or not is_numeric(result) or ElementType.of(result.dtype) not in FLOATING:
            return usual
        largest = float(np.nan_to_num(np.abs(result.astype(np.float64))).max(initial=0))
        return replace(usual, absolute=usual.absolute + EPSILONS * epsilon(FLOAT) * min(largest, 1.0))

    return tolerance


def _is_one_step(expected: Run, actual: Values, name: str) -> bool:
    """An integer kernel may look its function up in a table."""
    old, new = expected.results[name], actual[name]
    maker = expected.fragment.producers.get(expected.fragment.exits[name])
    if not (maker and operator_of(maker).requantises and is_numeric(new) and old.dtype.kind in "iu"):
        return False
    apart = distance_between(old, new) if old.shape == new.shape else np.asarray(np.inf)
    return bool(apart.max() <= 1 and apart.mean() <= _MOST_OFF_BY_ONE)
