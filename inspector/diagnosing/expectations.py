"""What a model should give for one sample, and how near a session must come."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

import numpy as np

from inspector.backends.experiment import Experiment
from inspector.comparing.interpreters import InFloat32
from inspector.diagnosing.distances import Values, distance, is_destroyed
from inspector.errors import CannotRunError, LimitError
from inspector.evaluation.interpreter import plan_of
from inspector.evaluation.runs import Trips
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.lazy import lazy
from inspector.graph.nodes import Node
from inspector.graph.types import FLOAT16, ElementType, Value
from inspector.numerics.differences import Difference, compare_all
from inspector.numerics.outputs import plain_tolerance
from inspector.operators.operator import operator_of
from inspector.operators.schemas import is_random
from inspector.placement.providers import CPU
from inspector.progress import tracked
from inspector.statuses import CHANGED
from inspector.wording import listed

Compute = Callable[[Node, dict[str, Value]], Mapping[str, Value]]

_DRAWS = 6


def outputs_by(graph: Graph, inputs: Values, compute: Compute, obstacles: list[str]) -> dict[str, Value]:
    """`compute` runs each node of the main graph. One that cannot run is noted, and stops only what needs it."""
    plan = plan_of(graph)
    values = {**plan.constants, **inputs}
    for node, spent in tracked(plan.steps, "node"):
        try:
            if all(name in values for name in graph.reads(node)):
                values.update(compute(node, values))
        except CannotRunError as error:
            obstacles.append(str(error))
        for name in spent:
            values.pop(name, None)
    return {name: on_host(values[name]) for name in graph.outputs if name in values}


class Expectation:
    """The graph as written; or, where float16 destroys its result, the same with float in its place."""

    def __init__(self, graph: Graph, inputs: Values, experiment: Experiment) -> None:
        self.graph, self.inputs, self.experiment = graph, inputs, experiment
        self.obstacles: list[str] = []  # why outputs cannot be compared
        self._numpy = experiment.reference.interpreter(graph)
        self.kernels = self._numpy.kernels
        self.limit: LimitError | None = None  # that the graph as written ran into
        self.written = outputs_by(graph, inputs, self._as_written, self.obstacles)
        self._random: list[str] | None = None  # to know takes more runs, so it is asked only once a session differs
        self._tolerance = cache(lambda name: plain_tolerance(graph, name, self.outputs[name], experiment.tolerances))

    def _as_written(self, node: Node, values: dict[str, Value]) -> Mapping[str, Value]:
        try:
            return self._numpy.results(node, values)
        except LimitError as error:
            self.limit = error
            raise

    @lazy
    def outputs(self) -> Values:
        return self._wide if self.is_too_narrow else self.written

    @lazy
    def is_too_narrow(self) -> bool:
        return is_destroyed(self._wide, self.written)

    def difference(self, actual: Values) -> Difference:
        """A runtime may compute float16 nodes in float, as ONNX Runtime's CPU does."""
        found = self.between(self.outputs, actual)
        if found.status == CHANGED and self._wide and (of_wide := self.between(self._wide, actual)).status != CHANGED:
            return of_wide
        if found.status == CHANGED and self._random_outputs():
            return self.between(self.outputs, actual)
        return found

    def between(self, old: Values, new: Values) -> Difference:
        names = self._compared(old)
        return compare_all({name: old[name] for name in names}, dict.fromkeys(names) | dict(new), self._tolerance)

    def distance(self, old: Values, new: Values) -> float:
        return distance({name: old[name] for name in self._compared(old)}, new)

    def missed_by(self, actual: Values) -> Values:
        """The outputs that `actual` does not come near enough to."""
        wanted = {name: self.outputs[name] for name in self._compared(self.outputs)}
        return {name: value for name, value in wanted.items() if self.between({name: value}, actual).status == CHANGED}

    @property
    def comparable(self) -> list[str]:
        return self._compared(self.written)

    def is_random(self, output: str) -> bool:
        return output in self._random_outputs()

    def first_too_narrow(self) -> Node:
        """By bisection: with the nodes up to this one as written, float for all the others no longer helps."""
        nodes = [node for node, _ in plan_of(self.graph).steps]

        def is_too_late(last: int) -> bool:
            return is_destroyed(self._wide, self._widened_after({*nodes[: last + 1]}))

        return nodes[bisect_left(range(len(nodes) - 1), True, key=is_too_late)]

    def _compared(self, values: Values) -> list[str]:
        return [name for name in values if name in self.written and name not in (self._random or ())]

    def _random_outputs(self) -> list[str]:
        """Those that change with the draw."""
        if self._random is None:
            has_draws = any(is_random(self.graph, node) for node in self.graph.walk())
            draws = [partial(self._numpy.results, trips=(trip,)) for trip in range(_DRAWS if has_draws else 0)]
            redrawn = [outputs_by(self.graph, self.inputs, draw, []) for draw in draws]
            self._random = [n for n, value in self.written.items() if any(distance({n: value}, r) for r in redrawn)]
            if self._random:
                self.obstacles.append(f"Random draws decide {listed(self._random)}, and each runtime makes its own.")
        return self._random

    @lazy
    def _wide(self) -> Values:
        return self._widened_after(set()) if computes_in_float16(self.graph) else {}

    def _widened_after(self, narrow: set[Node]) -> Values:
        wide = _Widened(self.graph, CPU, self.experiment.reference.fallback)

        def compute(node: Node, values: dict[str, Value]) -> Mapping[str, Value]:
            return (self._numpy if node in narrow else wide).results(node, values)

        found = outputs_by(self.graph, self.inputs, compute, [])
        with np.errstate(all="ignore"):
            return {
                name: value.astype(np.float16) if is_half(self.written[name]) else value
                for name, value in found.items()
                if name in self.written
            }


def computes_in_float16(graph: Graph) -> bool:
    computing = (node for node in graph.walk() if node.constant is None and not operator_of(node).is_exact)
    return any(graph.dtype(name) == FLOAT16 for node in computing for name in node.outputs)


def touches_float16(graph: Graph, node: Node) -> bool:
    return FLOAT16 in map(graph.dtype, node.inputs + node.outputs)


def is_half(value: Value) -> bool:
    return isinstance(value, np.ndarray) and ElementType.of(value.dtype) == FLOAT16


class _Widened(InFloat32):
    """A Cast to float16 is there to round, so it still does, unless that overflows."""

    def compute_from(self, node: Node, inputs: Values, trips: Trips) -> Sequence[Value]:
        results = super().compute_from(node, dict(inputs), trips)
        if not (node.is_op("Cast") and node.attrs["to"] == FLOAT16):
            return results
        with np.errstate(all="ignore"):
            rounded = results[0].astype(np.float16).astype(np.float32)
        return [np.where(np.isinf(rounded), results[0], rounded)]
