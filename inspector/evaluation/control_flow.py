"""If, Loop and Scan. They are steered from the host; the nodes inside run wherever the interpreter puts them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from inspector import limits
from inspector.errors import CannotRunError, NodeFailedError
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import Value
from inspector.wording import count, quoted


@dataclass(frozen=True)
class Flow:
    graph: Graph
    node: Node
    inputs: list[Value]
    body: Callable[[str, Sequence[Value], tuple[int, ...]], list[Value]]  # runs a scope on arguments, for one trip
    forced: Collection[str]  # subgraphs to enter whatever their condition says

    @classmethod
    def steers(cls, node: Node) -> bool:
        return node.is_op(*cls._STEERING)

    def results(self) -> list[Value]:
        try:
            return self._STEERING[self.node.op](self)
        except (ValueError, IndexError, KeyError) as error:
            raise NodeFailedError(
                f"{self.node.op} {self._name} rejects its inputs: {error}. Check them and its body."
            ) from error

    @property
    def _name(self) -> str:
        return quoted(self.node.name)

    def _if(self) -> list[Value]:
        taken = self.node.attrs["then_branch" if _single(self.inputs[0]) else "else_branch"].scope
        return self.body(next((scope for scope in self.node.subgraphs if scope in self.forced), taken), [], ())

    def _loop(self) -> list[Value]:
        scope = self.node.attrs["body"].scope
        limit, condition, *carried = self.inputs + [None] * (2 - len(self.inputs))
        most, allowed = None if limit is None else _single(limit), limits.LOOP_TRIPS.value
        going = np.array(True) if condition is None else condition
        scanned: list[list[Value]] = []
        # Without a condition input, the body's condition is ignored.
        while ((most is None or len(scanned) < most) and (condition is None or _single(going))) or (
            not scanned and scope in self.forced
        ):
            if (trip := len(scanned)) >= allowed:
                trips = count(trip, "trip")
                raise CannotRunError(f"Loop {self._name} does not end after {trips}. {limits.LOOP_TRIPS.cure}")
            going, *rest = self.body(scope, [np.array(trip, np.int64), going, *carried], (trip,))
            carried = rest[: len(carried)]
            scanned.append([on_host(value) for value in rest[len(carried) :]])
        return [*carried, *self._stacked(scanned, 1 + len(carried))]

    def _scan(self) -> list[Value]:
        attrs = self.node.attrs
        if self.graph.model.opsets[""] >= 9:
            return self._scan_one(self.inputs, attrs.get("scan_input_directions"), ())
        # In opset 8 every input has a batch axis, and a short sequence's outputs are padded.
        lengths, *inputs = map(on_host, self.inputs)
        states, items = len(inputs) - attrs["num_scan_inputs"], []
        for i in range(len(inputs[-1])):
            steps = slice(None if lengths is None else lengths[i])
            arguments = [*(each[i, ...] for each in inputs[:states]), *(each[i, steps] for each in inputs[states:])]
            results = [on_host(value) for value in self._scan_one(arguments, attrs.get("directions"), (i,))]
            widths = ([(0, inputs[-1].shape[1] - len(each))] + [(0, 0)] * (each.ndim - 1) for each in results[states:])
            items.append([*results[:states], *map(np.pad, results[states:], widths)])
        return [np.stack(column) for column in zip(*items)]

    def _scan_one(self, inputs: list[Value], directions: Sequence[int] | None, item: tuple[int, ...]) -> list[Value]:
        attrs, count = self.node.attrs, self.node.attrs["num_scan_inputs"]
        carried, scanned, zeros = inputs[:-count], [], [0] * (len(inputs) + len(self.node.outputs))
        sequences = [
            np.moveaxis(on_host(value), axis, 0)[:: -1 if backward else 1]
            for value, axis, backward in zip(inputs[-count:], attrs.get("scan_input_axes", zeros), directions or zeros)
        ]
        if len({len(sequence) for sequence in sequences}) > 1:
            raise ValueError("its sequences differ in length")
        for trip in range(len(sequences[0])):
            results = self.body(attrs["body"].scope, [*carried, *(s[trip, ...] for s in sequences)], (*item, trip))
            carried = results[: len(carried)]
            scanned.append([on_host(value) for value in results[len(carried) :]])
        layouts = zip(attrs.get("scan_output_axes", zeros), attrs.get("scan_output_directions", zeros))
        stacks = zip(self._stacked(scanned, len(carried)), layouts)
        return [
            *carried,
            *(np.moveaxis(each[:: -1 if back else 1], 0, axis) for each, (axis, back) in stacks),
        ]

    def _stacked(self, trips: list[list[Value]], first_output: int) -> list[Value]:
        if trips:
            return [np.stack(column) for column in zip(*trips)]
        empty = []
        for name in self.graph.model.bodies[self.node.attrs["body"].scope].outputs[first_output:]:
            known = self.graph.type(name)
            if known.element is None:
                raise CannotRunError(f"{self._name} ran no trip, and {quoted(name)} has no type. Declare one.")
            empty.append(
                np.empty([0, *(n if isinstance(n, int) else 0 for n in known.shape or ())], known.element.dtype)
            )
        return empty

    _STEERING: ClassVar[Mapping[str, Callable[["Flow"], list[Value]]]] = {"If": _if, "Loop": _loop, "Scan": _scan}


def _single(value: Value) -> int:
    return int(on_host(value).item())
