"""Runs nodes in order, If and Loop included."""

import zlib
from collections import ChainMap, Counter
from collections.abc import Callable, Collection, Iterable, MutableMapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from inspector.errors import CannotRunError, NodeFailedError
from inspector.evaluation.backends import Value, on_host, run_on_cpu, run_on_webgpu
from inspector.graph.core import Graph, producers_first
from inspector.graph.nodes import MAIN, Node
from inspector.placement.providers import CPU, WEBGPU
from inspector.wording import quoted

PLACED = "placed"
MOST_LOOP_TRIPS = 100_000

Values = MutableMapping[str, Value]


@dataclass
class Interpreter:
    graph: Graph
    on: str = CPU
    # Called after each run of a subgraph, with its scope and every value visible in it.
    watch: Callable[[str, Values], None] | None = None
    forced: Collection[str] = ()  # subgraphs to enter whatever their condition says
    kernels: dict[str, str] = field(default_factory=dict)  # whose kernel ran each node

    def outputs(self, inputs: Values) -> dict[str, Value]:
        wanted, values = self.graph.outputs, dict(inputs)
        self.run(needed_for(self.graph, wanted, known=inputs), values, keep=wanted)
        return {name: on_host(self.read(name, values)) for name in wanted}

    def run(self, nodes: Sequence[Node], values: Values, keep: Collection[str] | None = None) -> None:
        """Adds the nodes' results to `values`. If `keep` is given, other values are freed after their last use."""
        uses = Counter(name for node in nodes for name in self.graph.reads(node)) if keep is not None else Counter()
        for node in nodes:
            values.update(self.results(node, values))
            if keep is not None:
                uses.subtract(self.graph.reads(node))
                for name in self.graph.reads(node):
                    if not uses[name] and name not in keep:
                        values.pop(name, None)

    def read(self, name: str, values: Values) -> Value:
        if name in values:
            return values[name]
        weight = self.graph.initializers.get(name)
        tensor = weight.tensor if weight else self.graph.constant(name)
        if tensor is None:
            raise NodeFailedError(f"{quoted(name)} is read, but nothing defines it. Undo the step that removed it.")
        return tensor

    def results(self, node: Node, values: Values, trips: tuple[int, ...] = ()) -> dict[str, Value]:
        """`trips` counts the iterations of the Loops around the node."""
        results: Sequence[Value]
        if node.constant is not None:
            results = [node.constant]
        elif node.is_op("If"):
            results = self._if(node, values, trips)
        elif node.is_op("Loop"):
            results = self._loop(node, values, trips)
        else:
            on_gpu = (node.provider if self.on == PLACED else self.on) == WEBGPU
            results, self.kernels[node.name] = (run_on_webgpu if on_gpu else run_on_cpu)(
                self.graph,
                node,
                lambda name: self.read(name, values),
                lambda: np.random.default_rng([zlib.crc32(node.name.encode()), len(trips), *trips]),
            )
        if any(node.outputs[len(results) :]):
            raise NodeFailedError(f"Node {quoted(node.name)} ({node.op}) lists too many outputs. Export it again.")
        return {name: result for name, result in zip(node.outputs, results) if name}

    def _body(self, scope: str, arguments: Sequence[Value], outer: Values, trips: tuple[int, ...]) -> list[Value]:
        body = self.graph.model.bodies[scope]
        values: Values = ChainMap(dict(zip(body.inputs, arguments)), outer)
        for node in self.graph.order(scope):
            values.update(self.results(node, values, trips))
        if self.watch:
            self.watch(scope, values)
        return [self.read(name, values) for name in body.outputs]

    def _if(self, node: Node, values: Values, trips: tuple[int, ...]) -> list[Value]:
        holds = _single(node, self.read(node.inputs[0], values))
        taken = node.attrs["then_branch" if holds else "else_branch"].scope
        return self._body(next((s for s in node.subgraphs if s in self.forced), taken), [], values, trips)

    def _loop(self, node: Node, values: Values, trips: tuple[int, ...]) -> list[Value]:
        scope = node.attrs["body"].scope
        names = node.inputs + ("",) * (2 - len(node.inputs))
        limit, condition, *carried = (self.read(name, values) if name else None for name in names)
        most = None if limit is None else _single(node, limit)
        scanned = self.graph.model.bodies[scope].outputs[1 + len(carried) :]
        scans: list[list[Value]] = [[] for _ in scanned]
        going, trip = np.array(True) if condition is None else condition, 0
        # Without a condition input, the body's condition is ignored.
        while ((most is None or trip < most) and (condition is None or _single(node, going))) or (
            trip == 0 and scope in self.forced
        ):
            if trip == MOST_LOOP_TRIPS:
                raise CannotRunError(f"Loop {quoted(node.name)} ran {trip:,} trips. Give inputs that end it sooner.")
            going, *rest = self._body(scope, [np.array(trip, np.int64), going, *carried], values, (*trips, trip))
            carried = rest[: len(carried)]
            for scan, value in zip(scans, rest[len(carried) :]):
                scan.append(on_host(value))
            trip += 1
        return [*carried, *(self._stacked(node, name, scan) for name, scan in zip(scanned, scans))]

    def _stacked(self, loop: Node, name: str, parts: list[Value]) -> Value:
        if len({part.shape for part in parts}) > 1:
            raise NodeFailedError(f"Loop {quoted(loop.name)} scans {quoted(name)}, whose shape changes. Fix its body.")
        if parts:
            return np.stack(parts)
        known = self.graph.type(name)
        if known.element is None:
            raise CannotRunError(f"Loop {quoted(loop.name)} ran no trip, and {quoted(name)} has no type. Declare one.")
        return np.empty([0, *(size if isinstance(size, int) else 0 for size in known.shape or ())], known.element.dtype)


def needed_for(graph: Graph, tensors: Iterable[str], known: Collection[str]) -> list[Node]:
    """The nodes of the main graph that lead from the known tensors to these, producers first."""

    def producers(names: Iterable[str]) -> list[Node]:
        found = (graph.producer(name) for name in names if name not in known)
        return [node for node in found if node and node.scope == MAIN]

    return producers_first(producers(tensors), lambda node: producers(graph.reads(node)))


def _single(node: Node, value: Value) -> int:
    array = on_host(value)
    if array.size != 1:
        raise NodeFailedError(f"{node.op} {quoted(node.name)} needs one value, not {array.size}. Check its inputs.")
    return int(array.item())
