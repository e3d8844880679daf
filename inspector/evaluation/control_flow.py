"""If, Loop and Scan. They are steered from the host; the nodes inside run wherever the interpreter puts them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from inspector.errors import CannotRunError, NodeFailedError
from inspector.evaluation import budget
from inspector.evaluation.loop_limits import Patience
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import Value
from inspector.wording import quoted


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
            raise _rejection(self.node, error) from error

    @property
    def _name(self) -> str:
        return quoted(self.node.name)

    def _if(self) -> list[Value]:
        taken = branch_taken(self.node, self.inputs[0])
        return self.body(next((scope for scope in self.node.subgraphs if scope in self.forced), taken), [], ())

    def _loop(self) -> list[Value]:
        scope = self.node.attrs["body"].scope
        limit, condition, *carried = self.inputs + [None] * (2 - len(self.inputs))
        most = None if limit is None else _single(limit)
        going = np.array(True) if condition is None else condition
        scanned, patience = _Scanned(self.node), Patience(self.graph, self.node, most)
        # Without a condition input, the body's condition is ignored.
        while ((most is None or len(scanned) < most) and (condition is None or _single(going))) or (
            not scanned and scope in self.forced
        ):
            patience.must_last_to(trip := len(scanned))
            going, *rest = self.body(scope, [np.array(trip, np.int64), going, *carried], (trip,))
            carried = rest[: len(carried)]
            scanned.add(rest[len(carried) :])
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
        carried, scanned, zeros = inputs[:-count], _Scanned(self.node), [0] * (len(inputs) + len(self.node.outputs))
        sequences = [
            np.moveaxis(on_host(value), axis, 0)[:: -1 if backward else 1]
            for value, axis, backward in zip(inputs[-count:], attrs.get("scan_input_axes", zeros), directions or zeros)
        ]
        if len({len(sequence) for sequence in sequences}) > 1:
            raise ValueError("its sequences differ in length")
        for trip in range(len(sequences[0])):
            results = self.body(attrs["body"].scope, [*carried, *(s[trip, ...] for s in sequences)], (*item, trip))
            carried = results[: len(carried)]
            scanned.add(results[len(carried) :])
        layouts = zip(attrs.get("scan_output_axes", zeros), attrs.get("scan_output_directions", zeros))
        stacks = zip(self._stacked(scanned, len(carried)), layouts)
        return [
            *carried,
            *(np.moveaxis(each[:: -1 if back else 1], 0, axis) for each, (axis, back) in stacks),
        ]

    def _stacked(self, scanned: "_Scanned", first_output: int) -> list[Value]:
        if scanned:
            return scanned.stacked()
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


class _Scanned:
    """The scan outputs of each trip so far."""

    def __init__(self, node: Node) -> None:
        self._node, self._bytes, self._admitted = node, 0, 0
        self._trips: list[list[Value]] = []

    def __len__(self) -> int:
        return len(self._trips)

    def add(self, values: Sequence[Value]) -> None:
        self._trips.append(row := list(map(on_host, values)))
        self._bytes += sum(getattr(value, "nbytes", 0) for value in row)
        if self._bytes > self._admitted + budget.LARGE:
            budget.make_room(self._node, self._bytes)  # for their stack
            self._admitted = self._bytes

    def stacked(self) -> list[Value]:
        stacks = [np.stack(column) for column in zip(*self._trips)]
        self._trips = []
        budget.count_in(self._node, stacks)
        return stacks


def branch_taken(node: Node, condition: Value) -> str:
    """The scope that an If enters."""
    try:
        return str(node.attrs["then_branch" if _single(condition) else "else_branch"].scope)
    except (ValueError, KeyError) as error:
        raise _rejection(node, error) from error


def _rejection(node: Node, error: Exception) -> NodeFailedError:
    return NodeFailedError(f"{node.op} {quoted(node.name)} rejects its inputs: {error}. Check them and its body.")


def _single(value: Value) -> int:
    return int(on_host(value).item())
