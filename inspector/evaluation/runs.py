"""What a back end is asked to run, and what it answers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from inspector.errors import CannotRunError, InspectorError, RuntimeCrashedError
from inspector.graph.core import Graph
from inspector.graph.lazy import lazy
from inspector.graph.nodes import Node
from inspector.graph.types import Value

Trips = tuple[int, ...]  # the iterations of the Loops and Scans around a node

Origin = Literal[
    "host",  # computed, or only passed on, without a device
    "shader",  # written by a shader that we saw dispatched
    "borrowed",  # computed by another back end's kernel, for want of one
    "assigned",  # its node was assigned to the device, by a runtime that does not say what it starts there
]


@dataclass(frozen=True, eq=False)
class Fragment:
    """Some nodes of a graph, and the values that leave them."""

    graph: Graph
    nodes: tuple[Node, ...]  # producers first
    exits: Mapping[str, str]  # from the name under which a value is compared to the tensor that holds it
    trips: Trips = ()  # random operators draw anew on each trip
    copies_exits: bool = False  # an exit that no shader computes, such as a constant, is copied by one

    @staticmethod
    def of_node(graph: Graph, node: Node, trips: Trips = ()) -> "Fragment":
        return Fragment(graph, (node,), {name: name for name in node.outputs if name}, trips)

    @staticmethod
    def whole(graph: Graph) -> "Fragment":
        return Fragment(graph, tuple(graph.order()), {name: name for name in graph.outputs})

    @lazy
    def producers(self) -> Mapping[str, Node]:
        return {name: node for node in self.nodes for name in node.outputs if name}

    @lazy
    def inputs(self) -> tuple[str, ...]:
        """What it needs from the running model. Constants come from its own graph."""
        read = dict.fromkeys([*(name for node in self.nodes for name in self.graph.reads(node)), *self.exits.values()])
        return tuple(name for name in read if name not in self.producers and self.graph.constant(name) is None)


@dataclass(frozen=True, eq=False)
class Computed:
    value: Value  # on the host by now
    origin: Origin


@dataclass(frozen=True, eq=False)
class Run:
    """A fragment that ran to its end. Only our own back ends tell `kernels`, `values` and `entered`."""

    fragment: Fragment
    exits: Mapping[str, Computed]
    kernels: Mapping[str, str] = field(default_factory=dict)  # whose kernel ran each node
    values: Mapping[str, Value] = field(default_factory=dict)  # all that the nodes read and wrote
    entered: Collection[str] = ()  # the subgraphs that ran

    @lazy
    def results(self) -> dict[str, Value]:
        return {name: each.value for name, each in self.exits.items()}


@dataclass(frozen=True, eq=False)
class Failure:
    """A fragment that did not."""

    error: InspectorError

    @property
    def kind(self) -> Literal["refusal", "error", "crash"]:
        """A refusal says nothing against the fragment or the back end. An error is one's fault or the other's."""
        if isinstance(self.error, RuntimeCrashedError):
            return "crash"
        return "refusal" if isinstance(self.error, CannotRunError) else "error"


class Fallback(Protocol):
    """A back end that runs the operators which only it knows. Its results are labelled with its `str`."""

    def compute(self, fragment: Fragment, values: Mapping[str, Value]) -> Run: ...
