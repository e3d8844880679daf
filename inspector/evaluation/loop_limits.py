"""When to give a Loop up."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NoReturn

from inspector import limits
from inspector.errors import LimitError
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.wording import count, quoted

FEW_TRIPS = 32  # of a Loop that is given up: enough to show a fault in its body
_SHORTENING = 64

_given_up: ContextVar[dict[str, list[str]] | None] = ContextVar("given_up", default=None)  # each time why, by node


class EndlessLoopError(LimitError):
    pass


@contextmanager
def wary_of_endless_loops() -> Iterator[None]:
    """For work that runs a model many times. A Loop that has once been given up gets far fewer trips from then on."""
    known = _given_up.get()
    token = _given_up.set({} if known is None else known)
    try:
        yield
    finally:
        _given_up.reset(token)


class Patience:
    """For one run of a Loop, which has at most `most` trips."""

    def __init__(self, graph: Graph, node: Node, most: int | None) -> None:
        self._node, self._given_up = node, _given_up.get()
        self._allowed, self._deadline = limits.LOOP_TRIPS.value, time.monotonic() + limits.SECONDS.value
        self._is_hopeless = (most is None or most > self._allowed) and _never_breaks(graph, node)
        self._failures = (self._given_up or {}).get(node.name, [])

    def must_last_to(self, trip: int) -> None:
        if trip >= self._allowed or (trip >= FEW_TRIPS and self._is_hopeless):
            self._give_up(f"does not end after {count(int(self._allowed), 'trip')}. {limits.LOOP_TRIPS.cure}")
        if self._failures and trip >= max(FEW_TRIPS, self._allowed / (_SHORTENING * len(self._failures))):
            self._give_up(f"was stopped early. In an earlier run it {self._failures[0]}")
        if trip and time.monotonic() > self._deadline:
            self._give_up(f"takes too many seconds, and was stopped after {count(trip, 'trip')}. {limits.SECONDS.cure}")

    def _give_up(self, why: str) -> NoReturn:
        if self._given_up is not None and not self._is_hopeless:
            self._given_up.setdefault(self._node.name, []).append(why)
        raise EndlessLoopError(f"Loop {quoted(self._node.name)} {why}")


def _never_breaks(graph: Graph, loop: Node) -> bool:
    """It has no condition, or its body only hands the condition on, or gives a constant true."""
    body = graph.model.bodies[loop.attrs["body"].scope]
    if not any(loop.inputs[1:2]):
        return True
    condition, seen = body.outputs[0], set()
    while (maker := graph.producer(condition)) and maker.is_op("Identity") and condition not in seen:
        seen.add(condition)
        condition = maker.inputs[0]
    constant = graph.constant(condition)
    return bool(constant.array.all()) if constant else condition in (*body.inputs[1:2], loop.inputs[1])
