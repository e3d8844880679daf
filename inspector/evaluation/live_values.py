"""The values of a running model at any step of a trace, on numpy.

Values are computed on demand and kept within a budget. Moving to another step forgets only what lies
downstream of the nodes that differ, so checking every step costs a few runs of the model, not one per step.
"""

from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Iterable, Mapping

import numpy as np

from inspector.errors import InspectorError
from inspector.evaluation.interpreter import Interpreter, Values
from inspector.evaluation.runs import Fallback
from inspector.graph.nodes import MAIN, Node
from inspector.graph.types import Value
from inspector.graph.walking import needed_in_main
from inspector.inputs.given import as_taken_by
from inspector.placement.providers import CPU
from inspector.rewriting.records import Trace

CACHE_BYTES = 1 << 29
SAMPLED_TRIPS = 4  # the first three, and the last


class LiveValues:
    def __init__(
        self, trace: Trace, inputs: Mapping[str, Value], fallback: Fallback | None = None, budget: int = CACHE_BYTES
    ) -> None:
        self.kernels: dict[str, str] = {}
        self.trace, self._inputs, self._budget = trace, inputs, budget
        self._fallback = fallback
        self._position = 0
        self._cache: OrderedDict[str, Value] = OrderedDict()  # a failure is cached as its error
        self._bytes = 0
        self._computed: set[str] = set()  # evicted values too: forgetting must pass through them

    def afresh(self) -> "LiveValues":
        """On the same inputs, for another thread."""
        return LiveValues(self.trace, self._inputs, self._fallback, self._budget)

    def at(self, position: int, tensors: Collection[str]) -> dict[str, Value]:
        """Tensors of the main graph, after `position` steps."""
        self._move(position)
        if not tensors:  # as for a step that only handles constants
            return {}
        graph = self.trace.graph_at(position)
        interpreter = Interpreter(graph, fallback=self._fallback, kernels=self.kernels)
        nodes = needed_in_main(graph, tensors, known=self._cache)
        uses = Counter([*tensors, *(name for node in nodes for name in graph.reads(node))])
        values = {name: self._recall(name) for name in uses if name in self._cache}
        values |= as_taken_by(graph, {name: value for name, value in self._inputs.items() if graph.is_input(name)})
        for node in nodes:
            reads = graph.reads(node)
            results = self._results(interpreter, node, values)
            values.update(results)
            self._remember(results)
            for name in reads:
                uses[name] -= 1
                if not uses[name]:
                    values.pop(name, None)
        if failure := _first_failure(values, tensors):
            raise failure.with_traceback(None)
        return {name: interpreter.read(name, values) for name in tensors}

    def samples(self, position: int, scope: str, tensors: Collection[str], force: bool = False) -> list[Values]:
        """As `visit`, for the first runs of the subgraph and the last."""
        found: list[Values] = []

        def keep(values: Values) -> None:
            found[SAMPLED_TRIPS - 1 :] = [values]

        self.visit(position, scope, tensors, keep, force)
        return found

    def visit(
        self, position: int, scope: str, tensors: Collection[str], see: Callable[[Values], None], force: bool = False
    ) -> None:
        """Shows the tensors as a subgraph has them, in each of its runs. `force` enters it whatever its condition."""
        if scope == MAIN:
            return see(self.at(position, tensors))
        graph = self.trace.graph_at(position)
        body = graph.model.bodies[scope]

        def watch(finished: str, values: Values) -> None:
            if finished == scope:
                see({name: interpreter.read(name, values) for name in tensors})

        interpreter = Interpreter(graph, CPU, self._fallback, watch, body.path if force else (), self.kernels)
        owner = graph.lifted(graph.nodes[body.owner or ""], MAIN)
        outer = [name for name in tensors if graph.scope_of(name) == MAIN]
        interpreter.results(owner, self.at(position, [*graph.reads(owner), *outer]))
        return None

    def forget(self) -> None:
        """Frees the memory. What is asked for later is computed again."""
        self._cache.clear()
        self._computed.clear()
        self._bytes = 0

    def _results(self, interpreter: Interpreter, node: Node, values: Values) -> dict[str, Value]:
        failure = _first_failure(values, interpreter.graph.reads(node))
        if failure is None:
            try:
                return interpreter.results(node, values)
            except InspectorError as error:
                failure = error
        return {name: failure for name in node.outputs if name}

    def _move(self, position: int) -> None:
        start, end = sorted([self._position, position])
        graph = self.trace.graph_at(self._position)
        stale: list[Node] = []
        for step in self.trace.steps[start:end]:
            stale += filter(None, map(graph.nodes.get, step.patch.nodes))
            stale += (reader for name in step.patch.initializers for reader in graph.readers(name))
            # A name that dangles here, so that its readers failed, may be defined there.
            either = [*step.patch.nodes.values(), *map(step.before.nodes.get, step.patch.nodes)]
            defined = (name for node in either if node for name in node.outputs)
            stale += (reader for name in defined if graph.scope_of(name) is None for reader in graph.readers(name))
        while stale:
            for name in self._computed.intersection(graph.lifted(stale.pop(), MAIN).outputs):
                self._computed.remove(name)
                self._drop(name)
                stale += graph.readers(name)
        self._position = position

    def _recall(self, name: str) -> Value:
        self._cache.move_to_end(name)
        return self._cache[name]

    def _remember(self, results: Mapping[str, Value]) -> None:
        for name, value in results.items():
            self._drop(name)
            self._cache[name] = value
            self._computed.add(name)
            self._bytes += _size(value)
        while self._bytes > self._budget:
            self._drop(next(iter(self._cache)))

    def _drop(self, name: str) -> None:
        self._bytes -= _size(self._cache.pop(name, None))


def _first_failure(values: Values, names: Iterable[str]) -> InspectorError | None:
    for name in names:
        if isinstance(value := values.get(name), InspectorError):
            return value
    return None


def _size(value: Value) -> int:
    return sum(map(_size, value)) if isinstance(value, list) else value.nbytes if isinstance(value, np.ndarray) else 0
