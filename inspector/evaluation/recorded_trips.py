"""What a Loop or Scan gives its body on each trip. From that, a part of the body can be run without the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from inspector.errors import InspectorError
from inspector.evaluation.interpreter import Interpreter, Values
from inspector.evaluation.loop_limits import FEW_TRIPS, EndlessLoopError
from inspector.evaluation.runs import Trips
from inspector.graph.nodes import Body, Node
from inspector.graph.types import Value

_ALIVE_AT_ONCE = 8  # tensors of a body, as a guess
_BYTES_OF_AN_OBJECT = 128


@dataclass(frozen=True, eq=False)
class OnEachTrip:
    values: list[Value] = field(default_factory=list)


def size_of(value: Value) -> int:
    if isinstance(value, OnEachTrip):
        return size_of(value.values) + _BYTES_OF_AN_OBJECT * len(value.values)
    return sum(map(size_of, value)) if isinstance(value, list) else value.nbytes if isinstance(value, np.ndarray) else 0


def on_trip(values: Mapping[str, Value], index: int) -> dict[str, Value]:
    return {name: each.values[index] if isinstance(each, OnEachTrip) else each for name, each in values.items()}


class TooLargeError(Exception):
    """The body's values on all trips together would not fit."""


class RecordedTrips:
    def __init__(self, interpreter: Interpreter, body: Body, outer: Values, most_bytes: int) -> None:
        """Runs the Loop or Scan."""
        self.body, self._room = body, most_bytes
        self.trips: list[Trips] = []
        self.arguments = {name: OnEachTrip() for name in body.inputs}
        self.error: InspectorError | None = None  # which ended the run after these trips
        self._names = [name for node in interpreter.graph.members(body.scope) for name in node.outputs if name]
        interpreter.watch = self._record
        try:
            interpreter.results(interpreter.graph.nodes[body.owner or ""], outer)
        except InspectorError as error:
            self.error = error.with_traceback(None)
            if isinstance(error, EndlessLoopError):
                for each in [self.trips, *(argument.values for argument in self.arguments.values())]:
                    del each[FEW_TRIPS:]

    def results(self, interpreter: Interpreter, node: Node, values: Values) -> dict[str, Value]:
        """Of a node of the body."""
        read = {name: values[name] for name in interpreter.graph.reads(node) if name in values}
        runs = [interpreter.results(node, on_trip(read, index), trip) for index, trip in enumerate(self.trips)]
        return {name: OnEachTrip([run[name] for run in runs]) for name in node.outputs if name}

    def _record(self, scope: str, values: Values, trip: Trips) -> None:
        if scope != self.body.scope:
            return
        self.trips.append(trip)
        for name, argument in self.arguments.items():
            argument.values.append(values[name])
            self._room -= size_of(values[name]) + _BYTES_OF_AN_OBJECT
        self._room -= _ALIVE_AT_ONCE * max((size_of(values[name]) for name in self._names), default=0)
        if self._room < 0:
            raise TooLargeError
