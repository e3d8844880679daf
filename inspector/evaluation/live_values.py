"""The values of a running model at any step of a trace, on numpy.

Values are computed on demand and kept within a budget. Moving to another step forgets only what lies
downstream of the nodes that differ, so checking every step costs a few runs of the model, not one per step.
That holds in a branch too, and in a Loop's body for as long as the steps keep the bits.
"""

from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from inspector.errors import InspectorError
from inspector.evaluation.control_flow import Flow, branch_taken
from inspector.evaluation.interpreter import Interpreter, Values
from inspector.evaluation.recorded_trips import RecordedTrips, TooLargeError, on_trip, size_of
from inspector.evaluation.runs import Fallback, Trips
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN, Body, Node
from inspector.graph.types import Value
from inspector.graph.walking import needed_in
from inspector.inputs.given import as_taken_by
from inspector.rewriting.records import Step, Trace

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
        self._inner: dict[str, set[str]] = {}  # those of subgraphs, by scope
        self._loop: RecordedTrips | None = None
        self._too_large: set[str] = set()  # bodies whose trips cannot be kept
        self._same_steps: set[int] = set()

    def afresh(self) -> "LiveValues":
        """On the same inputs, for another thread."""
        return LiveValues(self.trace, self._inputs, self._fallback, self._budget)

    def at(self, position: int, tensors: Collection[str]) -> dict[str, Value]:
        """Tensors of the main graph, after `position` steps."""
        self._move(position)
        return self._within((MAIN,), tensors)

    def note_same(self, step: Step) -> None:
        """It keeps every bit on these inputs, so a Loop's trips are the same behind it."""
        self._same_steps.add(step.index)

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
        self._move(position)
        graph = self._graph
        body = graph.model.bodies[scope]
        owners = [graph.nodes[graph.model.bodies[each].owner or ""] for each in body.path[1:]]
        if all(owner.is_op("If") for owner in owners):
            if force or self._enters(body.path):
                see(self._within(body.path, tensors))
        elif force or not all(owner.is_op("If") for owner in owners[:-1]) or not Flow.steers(owners[-1]):
            self._watch(body, tensors, see, force)
        elif self._enters(body.path[:-1]):
            if loop := self._recorded(body):
                self._replay(loop, tensors, see)
            else:
                self._watch(body, tensors, see, force)

    def forget(self) -> None:
        """Frees the memory. What is asked for later is computed again."""
        self._cache.clear()
        self._computed.clear()
        self._inner.clear()
        self._bytes, self._loop = 0, None

    @property
    def _graph(self) -> Graph:
        return self.trace.graph_at(self._position)

    def _interpreter(self) -> Interpreter:
        return Interpreter(self._graph, fallback=self._fallback, kernels=self.kernels)

    def _within(
        self, path: Sequence[str], tensors: Collection[str], loop: RecordedTrips | None = None
    ) -> dict[str, Value]:
        """As if the branches along the path were part of the main graph. It may end in the body of `loop`."""
        if not tensors:  # as for a step that only handles constants
            return {}
        graph, interpreter = self._graph, self._interpreter()
        nodes = needed_in(graph, path, tensors, self._cache)
        uses = Counter([*tensors, *(name for node in nodes for name in graph.reads(node))])
        values = {name: self._recall(name) for name in uses if name in self._cache}
        given = {name: self._inputs[name] for name in uses if name in self._inputs and graph.is_input(name)}
        values |= as_taken_by(graph, given) | (loop.arguments if loop else {})
        for node in nodes:
            reads = graph.reads(node)
            results = self._results(interpreter, node, values, loop)
            values.update(results)
            self._remember(results, node.scope)
            for name in reads:
                uses[name] -= 1
                if not uses[name]:
                    values.pop(name, None)
        if failure := _first_failure(values, tensors):
            raise failure.with_traceback(None)
        return {name: interpreter.read(name, values) for name in tensors}

    def _enters(self, path: Sequence[str]) -> bool:
        """A path of branches."""
        graph = self._graph
        for depth, scope in enumerate(path[1:], 1):
            owner = graph.nodes[graph.model.bodies[scope].owner or ""]
            if branch_taken(owner, self._within(path[:depth], owner.inputs)[owner.inputs[0]]) != scope:
                return False
        return True

    def _recorded(self, body: Body) -> RecordedTrips | None:
        if body.scope in self._too_large:
            return None
        if self._loop is None or self._loop.body is not body:
            self._forget_loop()
            outer = self._within(body.path[:-1], self._graph.reads(self._graph.nodes[body.owner or ""]))
            try:
                self._loop = RecordedTrips(self._interpreter(), body, outer, self._budget)
            except TooLargeError:
                self._too_large.add(body.scope)
        return self._loop

    def _replay(self, loop: RecordedTrips, tensors: Collection[str], see: Callable[[Values], None]) -> None:
        values = self._within(loop.body.path, tensors, loop) if loop.trips else {}
        for index in range(len(loop.trips)):
            see(on_trip(values, index))
        if loop.error:
            raise loop.error.with_traceback(None)

    def _watch(self, body: Body, tensors: Collection[str], see: Callable[[Values], None], force: bool) -> None:
        """Runs all that holds the subgraph, and keeps nothing of it."""

        def watch(finished: str, values: Values, _: Trips) -> None:
            if finished == body.scope:
                see({name: interpreter.read(name, values) for name in tensors})

        graph = self._graph
        interpreter = replace(self._interpreter(), watch=watch, forced=body.path if force else ())
        owner = graph.lifted(graph.nodes[body.owner or ""], MAIN)
        outer = [name for name in tensors if graph.scope_of(name) == MAIN]
        interpreter.results(owner, self._within((MAIN,), [*graph.reads(owner), *outer]))

    def _results(
        self, interpreter: Interpreter, node: Node, values: Values, loop: RecordedTrips | None
    ) -> dict[str, Value]:
        failure = _first_failure(values, interpreter.graph.reads(node))
        if failure is None:
            try:
                if loop and node.scope == loop.body.scope:
                    return loop.results(interpreter, node, values)
                return interpreter.results(node, values)
            except InspectorError as error:
                failure = error
        return {name: failure for name in node.outputs if name}

    def _move(self, position: int) -> None:
        start, end = sorted([self._position, position])
        graph = self._graph
        if not self._same_steps.issuperset(range(start, end)):
            self._forget_loop()
        stale: list[Node] = []
        for step in self.trace.steps[start:end]:
            stale += filter(None, map(graph.nodes.get, step.patch.nodes))
            stale += (reader for name in step.patch.initializers for reader in graph.readers(name))
            # A name that dangles here, so that its readers failed, may be defined there.
            either = [*step.patch.nodes.values(), *map(step.before.nodes.get, step.patch.nodes)]
            defined = (name for node in either if node for name in node.outputs)
            stale += (reader for name in defined if graph.scope_of(name) is None for reader in graph.readers(name))
        self._forget_behind(stale)
        self._position = position
        if self._graph.model is not graph.model:  # its subgraphs may be others under the same names
            self._forget_scopes(list(self._inner))
            self._loop = None

    def _forget_behind(self, stale: list[Node]) -> None:
        graph, seen = self._graph, set[str]()
        while stale:
            if (node := stale.pop()).name in seen:
                continue
            seen.add(node.name)
            stale += filter(None, [graph.nodes.get(graph.model.bodies[node.scope].owner or "")])
            for name in self._computed.intersection(node.outputs):
                self._computed.remove(name)
                self._drop(name)
                stale += graph.readers(name)

    def _forget_loop(self) -> None:
        if self._loop:
            self._forget_scopes([self._loop.body.scope])
        self._loop = None

    def _forget_scopes(self, scopes: Iterable[str]) -> None:
        for name in [name for scope in scopes for name in self._inner.pop(scope, ())]:
            self._computed.discard(name)
            self._drop(name)

    def _recall(self, name: str) -> Value:
        self._cache.move_to_end(name)
        return self._cache[name]

    def _remember(self, results: Mapping[str, Value], scope: str) -> None:
        if scope != MAIN:
            self._inner.setdefault(scope, set()).update(results)
        for name, value in results.items():
            self._drop(name)
            self._cache[name] = value
            self._computed.add(name)
            self._bytes += size_of(value)
        while self._bytes > self._budget:
            self._drop(next(iter(self._cache)))

    def _drop(self, name: str) -> None:
        self._bytes -= size_of(self._cache.pop(name, None))


def _first_failure(values: Values, names: Iterable[str]) -> InspectorError | None:
    for name in names:
        if isinstance(value := values.get(name), InspectorError):
            return value
    return None
