"""Looks for generated inputs on which the model enters a subgraph, and tells the subgraphs that none can enter."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from inspector.errors import CannotRunError, InspectorError
from inspector.evaluation.interpreter import Interpreter, Values
from inspector.evaluation.nudges import Nudge, nudged, nudges_for
from inspector.evaluation.runs import Fallback
from inspector.evaluation.static_values import StaticValues
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.walking import needed_for
from inspector.inputs.chosen import ChosenInputs
from inspector.inputs.given import as_taken_by

_NODE_RUNS = 20_000  # for one search, unless that allows fewer than the fewest tries
_FEWEST_TRIES, _MOST_TRIES = 8, 600
_MOST_BODY_RUNS = 200  # in one try

_static: WeakKeyDictionary[Graph, StaticValues] = WeakKeyDictionary()


def is_unreachable(graph: Graph, scope: str) -> bool:
    """True only if constants and static dimensions keep every valid input out of it."""
    static = _static.setdefault(graph, StaticValues())
    for inner, owner in _way_into(graph, scope):
        numbers = [static.number(graph, name) for name in _conditions(owner)]
        if not _may_enter(owner, inner, numbers):
            return True
    return False


def steered_into(graph: Graph, scope: str, inputs: ChosenInputs, fallback: Fallback | None) -> ChosenInputs | None:
    """A bounded search, so `None` does not say that there are none."""
    if inputs.generator is None or is_unreachable(graph, scope):
        return None
    way = _way_into(graph, scope)
    search = _Search(graph, way, fallback)
    depth = search.depth(inputs)
    if depth == len(way):
        return inputs
    kept: list[Nudge] = []
    while depth < len(way):
        nudges = nudges_for(graph, _deciding(graph, way[: depth + 1]), inputs)
        for tried in _combinations(kept, nudges):
            if search.is_spent:
                return None
            with suppress(CannotRunError):  # too large
                if (reached := search.depth(nudged(inputs, tried))) > depth:
                    kept, depth = tried, reached
                    break
        else:
            return None
    return nudged(inputs, kept)


def _way_into(graph: Graph, scope: str) -> list[tuple[str, Node]]:
    """The subgraphs from the outermost down to this one, each with the node that holds it."""
    bodies = (graph.model.bodies[each] for each in graph.model.bodies[scope].path)
    return [(body.scope, graph.nodes[body.owner]) for body in bodies if body.owner and body.owner in graph.nodes]


def _conditions(owner: Node) -> list[str]:
    """An If's condition, or a Loop's trip count and condition."""
    return [name for name in owner.inputs[: 1 if owner.is_op("If") else 2 if owner.is_op("Loop") else 0] if name]


def _may_enter(owner: Node, scope: str, numbers: Sequence[float | None]) -> bool:
    known = [number for number in numbers if number is not None]
    if owner.is_op("If"):
        return all(bool(number) == (owner.attrs["then_branch"].scope == scope) for number in known)
    return all(number > 0 for number in known)


def _deciding(graph: Graph, way: Sequence[tuple[str, Node]]) -> list[str]:
    """The tensors that decide the last step of the way, and then those that decide the others."""
    names: list[str] = []
    for position, (_, owner) in enumerate(reversed(way)):
        is_carrying = not owner.is_op("If") and (position or not owner.is_op("Loop"))
        names += graph.reads(owner) if is_carrying else _conditions(owner)
    return names


def _combinations(kept: list[Nudge], nudges: Sequence[Nudge]) -> Iterator[list[Nudge]]:
    """Each nudge alone, and then several at once: a condition may be a conjunction."""
    yield from ([*kept, nudge] for nudge in nudges)
    by_target: dict[object, list[Nudge]] = {}
    for nudge in nudges:
        by_target.setdefault(nudge.target, []).append(nudge)
    draw = random.Random(0)
    for _ in range(min(_MOST_TRIES, 2 * len(nudges) ** 2) if len(by_target) > 1 else 0):
        yield [*kept, *(draw.choice(each) for each in by_target.values() if draw.random() < 0.75)]


class _EnoughError(Exception):
    """Ends a Loop that has shown what was asked, or has gone on for too long."""


class _Search:
    def __init__(self, graph: Graph, way: Sequence[tuple[str, Node]], fallback: Fallback | None) -> None:
        self._graph, self._way, self._fallback = graph, way, fallback
        self._tries = self._node_runs = 0

    @property
    def is_spent(self) -> bool:
        return self._tries >= _MOST_TRIES or (self._tries >= _FEWEST_TRIES and self._node_runs >= _NODE_RUNS)

    def depth(self, inputs: ChosenInputs) -> int:
        """How many subgraphs of the way these inputs enter. It runs only what their conditions need."""
        self._tries += 1
        values = as_taken_by(self._graph, inputs.values)
        for depth, (scope, owner) in enumerate(self._way):
            try:
                if not self._may_enter(owner, scope, values):
                    return depth
                if not owner.is_op("If") and (depth + 1 < len(self._way) or not owner.is_op("Loop")):
                    return self._depth_on_any_trip(depth, values)
            except (InspectorError, ValueError):  # a condition of several elements is a ValueError
                return depth
        return len(self._way)

    def _may_enter(self, owner: Node, scope: str, values: Values) -> bool:
        conditions = self._computed(_conditions(owner), values)
        return _may_enter(owner, scope, [on_host(each).item() for each in conditions])

    def _computed(self, tensors: Sequence[str], values: Values) -> list[Any]:
        interpreter = Interpreter(self._graph, fallback=self._fallback)
        nodes = needed_for(self._graph, tensors, values.__contains__)
        self._node_runs += len(nodes)
        interpreter.run(nodes, values)
        return [interpreter.read(name, values) for name in tensors]

    def _depth_on_any_trip(self, depth: int, values: Values) -> int:
        depths = {scope: position + 1 for position, (scope, _) in enumerate(self._way)}
        owner, runs = self._way[depth][1], [depth]

        def watch(finished: str, *_: object) -> None:
            runs.append(depths.get(finished, depth))
            self._node_runs += len(self._graph.members(finished))
            if runs[-1] == len(self._way) or len(runs) > _MOST_BODY_RUNS:
                raise _EnoughError

        self._computed(self._graph.reads(owner), values)
        with suppress(_EnoughError):
            Interpreter(self._graph, fallback=self._fallback, watch=watch).results(owner, values)
        return max(runs)
