"""Does a region mean the same after a step as before it? Both sides are run in float64."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np

from inspector.evaluation.dispatch import OUR_NUMPY
from inspector.evaluation.functions import nodes_inside
from inspector.evaluation.runs import Fallback, Run
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.tensors import Tensor
from inspector.graph.types import FLOAT, FLOATING, Array, ElementType
from inspector.numerics.in_float64 import Errors, is_fixed_point
from inspector.numerics.noise import Noise, distance_between, is_numeric, unexplained
from inspector.numerics.tolerances import EPSILONS, Tolerance, Tolerances, epsilon, magnitude
from inspector.operators.operator import operator_of

_BORROWED_EPSILONS = 16  # of the tensor's magnitude, for what cancels inside a kernel that ran in float


class Sides:
    """The two runs of a region on numpy. Nothing more is run until a tolerance is exceeded."""

    def __init__(self, old: Run, new: Run, tolerances: Tolerances, fallback: Fallback | None) -> None:
        self._old, self._new, self._tolerances, self._fallback = old, new, tolerances, fallback

    def tolerance(self, name: str) -> Tolerance:
        """What rounding explains."""
        if self._tolerances.region is not None:
            return Tolerance(self._tolerances.region)
        result = self._old.results[name]
        if not is_numeric(result):
            return self._estimated(name)
        if not (element := ElementType.of(result.dtype)).is_floating:
            return Tolerance(0.0, still_far=partial(self._departing, name), covers_integers=self._is_quantised)
        if element not in FLOATING:
            return self._estimated(name)
        return Tolerance(0.0, of_own_size=EPSILONS * epsilon(element), still_far=partial(self._departing, name))

    def tolerance_of_meaning(self, name: str) -> Tolerance:
        """For values that strain the arithmetic: only what also differs in float64, and is finite there, counts."""
        relative = self._tolerances.region or 0.0
        return Tolerance(relative, still_far=partial(self._differing_in_meaning, name), covers_integers=True)

    @cached_property
    def has_arithmetic(self) -> bool:
        operators = (operator_of(node) for run in (self._old, self._new) for node in run.fragment.nodes)
        return not all(operator.is_exact or operator.moves for operator in operators)

    def _departing(self, name: str, old: Array, new: Array, suspects: Array) -> Array:
        if not self._has_exact(name):
            return self._estimated(name).exceeded(old, new) & suspects
        not_finite = np.isinf(distance_between(old, new))
        return (suspects & not_finite) | self._changed_in_float64(name, suspects & ~not_finite)

    def _differing_in_meaning(self, name: str, _old: Array, _new: Array, suspects: Array) -> Array:
        if not self._has_exact(name):
            return np.zeros_like(suspects)
        old, new = (noise.exact[name] for noise in self._noises)
        with np.errstate(all="ignore"):
            are_finite = np.isfinite(old.astype(np.float64)) & np.isfinite(new.astype(np.float64))
        return self._changed_in_float64(name, suspects & are_finite)

    def _changed_in_float64(self, name: str, suspects: Array) -> Array:
        old, new = (noise.exact[name] for noise in self._noises)
        if old.dtype != np.float64 and not self._is_quantised:
            return np.asarray(suspects & (old != new))
        gaps = distance_between(old, new)
        if any(kernel != OUR_NUMPY for run in (self._old, self._new) for kernel in run.kernels.values()):
            is_float = old.dtype == np.float64 and self._old.results[name].dtype != np.float64
            gaps = gaps - (_BORROWED_EPSILONS * epsilon(FLOAT) * magnitude(old) if is_float else 0)
        return unexplained(name, gaps, suspects, self._noises)

    def _has_exact(self, name: str) -> bool:
        return all(name in noise.exact for noise in self._noises)

    def _estimated(self, name: str) -> Tolerance:
        """Where float64 cannot be had."""
        return self._tolerances.estimated(self._old, name) | self._tolerances.estimated(self._new, name)

    @cached_property
    def _is_quantised(self) -> bool:
        return any(operator_of(node).quantises for _, node in _nodes_of(self._old))

    @cached_property
    def _noises(self) -> list[Noise]:
        pairs = [(self._old, self._new), (self._new, self._old)]
        return [Noise(own, self._fallback, _errors_against(other), seed) for seed, (own, other) in enumerate(pairs)]


def _errors_against(other: Run) -> Errors:
    """What both sides hold was not rounded by the step."""
    has_fixed_point = any(is_fixed_point(node, graph.dtype) for graph, node in _nodes_of(other))
    return Errors(_absent_from(other), in_fixed_point=not has_fixed_point, moves_quantised=True)


def _absent_from(run: Run) -> Callable[[Tensor], bool]:
    inner = (graph.constant(name) for graph, node in _nodes_of(run) for name in node.inputs)
    held = [each for each in (*run.values.values(), *inner) if isinstance(each, Tensor)]
    known: dict[Tensor, bool] = dict.fromkeys(held, False)

    def is_absent(tensor: Tensor) -> bool:
        if tensor not in known:
            alike = (each for each in held if (each.element, each.size) == (tensor.element, tensor.size))
            known[tensor] = not any(_is_rearranged(each, tensor) for each in alike)
        return known[tensor]

    return is_absent


def _is_rearranged(a: Tensor, b: Tensor) -> bool:
    x, y = a.decoded(), b.decoded()
    return np.array_equal(x.reshape(-1), y.reshape(-1)) or np.array_equal(x.T, y)


def _nodes_of(run: Run) -> Iterator[tuple[Graph, Node]]:
    for node in run.fragment.nodes:
        yield run.fragment.graph, node
        yield from nodes_inside(run.fragment.graph, node)
