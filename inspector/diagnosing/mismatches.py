"""A node that a session computes otherwise than numpy, and what that does to the model's outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from inspector.backends.runtime import Runtime
from inspector.diagnosing.distances import FURTHEST, Values
from inspector.diagnosing.expectations import outputs_by
from inspector.diagnosing.trials import Trial
from inspector.errors import NodeFailedError
from inspector.evaluation.runs import Run
from inspector.evaluation.values import on_host
from inspector.graph.nodes import Node
from inspector.graph.types import ElementType, Value
from inspector.numerics.differences import Difference
from inspector.numerics.noise import is_numeric
from inspector.placement.providers import CPU
from inspector.statuses import CHANGED

_LEFT_UNEXPLAINED = 1 / 4  # of the outputs' error


@dataclass(frozen=True, eq=False)
class Mismatch:
    trial: Trial  # in whose graph it is
    expected: Run  # of numpy, on the session's own inputs to it
    actual: Values
    difference: Difference
    provider: str | None  # that ran it, if the session says
    is_slight: bool = False  # beyond rounding, but within what another runtime is granted for one node
    inside: "Mismatch | None" = None  # of a node in one of its subgraphs

    @property
    def node(self) -> Node:
        return self.expected.fragment.nodes[-1]

    @property
    def innermost(self) -> "Mismatch":
        return self.inside.innermost if self.inside else self

    @property
    def inputs(self) -> dict[str, Value]:
        return {name: on_host(self.expected.values[name]) for name in self.expected.fragment.inputs}

    @property
    def is_left_to_cpu(self) -> bool:
        return self.provider == CPU != self.trial.runtime.provider

    def source_in(self, runtime: Runtime) -> Runtime:
        """Under whose name its values may be shown."""
        return runtime.on_cpu() if self.is_left_to_cpu else runtime


def harm_of(group: Sequence[Mismatch]) -> float:
    """How far these errors alone move the outputs. It is 0 if those stay within tolerance."""
    expectation = group[0].trial.expectation
    try:
        sound, spoiled = _outputs_with(group[0].trial, ()), _outputs_with(group[0].trial, group)
    except NodeFailedError:
        return FURTHEST
    return expectation.distance(sound, spoiled) if expectation.between(sound, spoiled).status == CHANGED else 0.0


def lead_to(group: Sequence[Mismatch], outputs: Values) -> bool:
    """These errors alone give those very outputs. In a model that amplifies any rounding, no few errors do."""
    trial = group[0].trial
    try:
        sound, spoiled = (trial.expectation.distance(_outputs_with(trial, each), outputs) for each in ((), group))
    except NodeFailedError:
        return False
    return spoiled < _LEFT_UNEXPLAINED * sound


def _outputs_with(trial: Trial, errors: Sequence[Mismatch]) -> Values:
    """On numpy, with each error added to its node's result."""
    if not errors and trial.graph is trial.expectation.graph:
        return trial.expectation.written
    numpy, by_node = trial.experiment.reference.interpreter(trial.graph), {each.node: each for each in errors}

    def spoiled(node: Node, values: dict[str, Value]) -> Mapping[str, Value]:
        results = numpy.results(node, values)
        if wrong := by_node.get(node):
            results |= {n: _moved(on_host(results[n]), wrong.expected.results[n], v) for n, v in wrong.actual.items()}
        return results

    return outputs_by(trial.graph, trial.inputs, spoiled, [])


def _moved(value: Value, expected: Value, actual: Value) -> Value:
    if not all(is_numeric(each) and each.shape == value.shape for each in (value, expected, actual)):
        return actual
    if not ElementType.of(value.dtype).is_floating:
        return np.where(actual == expected, value, actual)
    with np.errstate(all="ignore"):
        moved = value + (actual.astype(np.float64) - expected)
        return np.where(np.isfinite(moved), moved, actual).astype(value.dtype)
