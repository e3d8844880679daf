"""How far a rewritten model's outputs may lie from those of the model as it was."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from inspector.evaluation.interpreter import Interpreter, Values
from inspector.evaluation.runs import Computed, Fallback, Fragment, Run, Trips
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import Array, ElementType, Value
from inspector.graph.walking import needed_in_main
from inspector.numerics.in_float64 import Errors
from inspector.numerics.noise import Noise, distance_between, is_numeric, unexplained
from inspector.numerics.tolerances import (
    EPSILONS,
    Tolerance,
    Tolerances,
    computed_in,
    epsilon,
    magnitude,
    smallest_step,
)
from inspector.operators.operator import operator_of
from inspector.placement.providers import CPU

_SMALL_CHANNEL = 1 / 16  # of the tensor's magnitude
_SHORTEST_CHANNEL = 4  # fewer elements are small by chance


@dataclass(frozen=True, eq=False)
class OldOutputs:
    graph: Graph
    inputs: Mapping[str, Value]
    values: Mapping[str, Value]
    kernels: Mapping[str, str]
    fallback: Fallback | None
    _noises: dict[ElementType, Noise] = field(default_factory=dict, init=False)  # a draw is a run of the whole model

    def tolerance(self, tolerances: Tolerances, new: Graph, name: str) -> Tolerance:
        if tolerances.outputs is not None:
            return Tolerance(tolerances.outputs)
        narrowest = max((computed_in(graph, name) for graph in (self.graph, new)), key=epsilon)
        relative, old = tolerances.at_outputs_in([narrowest]), self.values[name]
        if not is_numeric(old):
            return Tolerance(relative)
        still_far = partial(self._still_far, name, narrowest)
        return replace(_by_channel(old, relative, narrowest), still_far=still_far, covers_integers=True)

    def _still_far(self, name: str, narrowest: ElementType, old: Array, new: Array, suspects: Array) -> Array:
        gaps = distance_between(old, new)
        if name in self._quantisation_noise:
            suspects = suspects & (gaps > self._quantisation_noise[name])
        far = suspects & Tolerance(Tolerances().at_outputs_in([narrowest])).exceeded(old, new)
        if far.any() or not suspects.any():
            return np.asarray(far)
        # A channel may be small because its terms cancel, and then it has the rounding of large values.
        errors = Errors(lambda _: True, EPSILONS * epsilon(narrowest), narrowed_to=narrowest)
        noise = self._noises.setdefault(narrowest, Noise(self._as_run(), self.fallback, errors))
        return unexplained(name, gaps, suspects, [noise]) if name in noise.exact else np.asarray(far)

    def _as_run(self) -> Run:
        exits = {name: name for name in self.values}
        fragment = Fragment(self.graph, tuple(needed_in_main(self.graph, exits)), exits)
        return Run(fragment, {name: Computed(self.values[name], "host") for name in exits}, self.kernels, self.inputs)

    @cached_property
    def _quantisation_noise(self) -> dict[str, float]:
        """Any rounding tips some quantised values over. This is how far each output moves if many do."""
        if not any(operator_of(node).quantises for node in self.graph.nodes.values()):
            return {}
        down, up = (_Tipping(self.graph, CPU, self.fallback, step=step).outputs(dict(self.inputs)) for step in (-1, 1))
        comparable = (name for name in up if is_numeric(up[name]) and up[name].shape == down[name].shape)
        distances = {name: distance_between(up[name], down[name]) for name in comparable}
        return {name: float(np.max(each, where=np.isfinite(each), initial=0)) for name, each in distances.items()}


def plain_tolerance(graph: Graph, name: str, expected: Value, tolerances: Tolerances) -> Tolerance:
    """For an output, from its types and sizes alone. It measures no rounding, so what exceeds it may yet be that."""
    narrowest = computed_in(graph, name)
    relative = tolerances.at_outputs_in([narrowest])
    if tolerances.outputs is not None or not is_numeric(expected):
        return Tolerance(relative)
    return _by_channel(expected, relative, narrowest)


def _by_channel(old: Array, relative: float, narrowest: ElementType) -> Tolerance:
    if not ElementType.of(old.dtype).is_floating:
        return Tolerance(0.0, 0.0, relative)
    return Tolerance(0.0, np.maximum(relative * channel_magnitudes(old), EPSILONS * smallest_step(narrowest)), relative)


def channel_magnitudes(x: Array) -> Array:
    """The tensor's magnitude, but in a far smaller slice along any axis, the largest element of that slice."""
    whole = magnitude(x)
    sizes, magnitudes = np.nan_to_num(np.abs(x.astype(np.float64)), nan=0, posinf=0), np.asarray(whole)
    for axis, length in enumerate(x.shape):
        if length > 1 and x.size >= _SHORTEST_CHANNEL * length:
            largest = sizes.max(tuple(other for other in range(x.ndim) if other != axis), keepdims=True)
            magnitudes = np.minimum(magnitudes, np.where(largest < _SMALL_CHANNEL * whole, largest, whole))
    return magnitudes


@dataclass(kw_only=True)
class _Tipping(Interpreter):
    """Moves half of the quantised values by one, unless they are saturated. `step` mirrors the choice."""

    step: int

    def compute(self, node: Node, values: Values, trips: Trips) -> Sequence[Value]:
        operator, (first, *others) = operator_of(node), super().compute(node, values, trips)
        if operator.quantises and first.dtype.kind in "iu":
            ends, moves = np.iinfo(first.dtype), self._moves(node, first)
            first = np.where((first > ends.min) & (first < ends.max), first + moves, first).astype(first.dtype)
        elif operator.quantises and not operator.requantises and first.dtype == np.float32:
            x = on_host(self.read(node.inputs[0], values))  # it is quantised inside, to 8 bits over its own range
            low, high = x.min(initial=0), x.max(initial=0)
            moved = np.where(
                (x > low) & (x < high), np.clip(x + self._moves(node, x) * (high - low) / 255, low, high), x
            )
            return super().compute(node, ChainMap({node.inputs[0]: moved.astype(x.dtype)}, values), trips)
        return [first, *others]

    def _moves(self, node: Node, like: Array) -> Array:
        moves = self.step * np.random.default_rng(node.index).choice([1, -1, 0, 0], like.size)
        moves[:1] = self.step
        return moves.reshape(like.shape)
