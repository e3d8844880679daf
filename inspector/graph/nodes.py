"""The parts of a graph. Subgraphs are flattened: every node and tensor has one key in the whole model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import onnx

from inspector.graph.lazy import lazy
from inspector.graph.tensors import Tensor

MAIN = ""  # the scope of the main graph

PlacementCause = Literal[
    "kernel", "override", "operator", "opset", "type", "shape arithmetic", "host memory", "observed", "inlined"
]

Memory = Literal["host", "device"]
# For the choice of a reader's provider: the tensor comes from shapes on the host, costs nothing there, or neither.
Source = Literal["shape", "free", None]

_CONSTANT_DTYPES = {"float": np.float32, "int": np.int64, "string": object}


@dataclass(frozen=True)
class Subgraph:
    """The value of a graph attribute."""

    scope: str


_MAY_HOLD_SUBGRAPHS = frozenset({Subgraph, tuple})


@dataclass(frozen=True, eq=False)
class Written:
    """A node as the file has it, so that saving loses nothing."""

    proto: onnx.NodeProto
    attrs: Mapping[str, Any]


@dataclass(frozen=True)
class Parts:
    """What a node's neighbours see of it, once ONNX Runtime has put the nodes of its function in its place."""

    sources: tuple[Source, ...]  # of its inputs
    reads: tuple[frozenset[Memory], ...]  # where the parts read each input, and then each output
    writes: tuple[Memory | None, ...]
    shapes: tuple[bool, ...]  # which outputs come from shapes on the host
    copies: tuple[tuple[str, Memory], ...]  # of inner tensors


@dataclass(frozen=True)
class Reason:
    """Why a node is on its provider."""

    cause: PlacementCause
    text: str
    parts: Parts | None = field(default=None, compare=False)

    @property
    def is_from_saved_graph(self) -> bool:
        """Then `parts` holds the copies that the session was seen to make."""
        return self.cause == "kernel" and self.parts is not None


@dataclass(frozen=True, eq=False)
class Node:
    name: str  # unique, and stable across steps
    op: str
    inputs: tuple[str, ...]  # "" is an omitted one
    outputs: tuple[str, ...]
    attrs: Mapping[str, Any] = field(default_factory=dict)
    domain: str = ""
    provider: str | None = None
    reason: Reason | None = field(default=None, repr=False)
    scope: str = MAIN
    index: int = -1  # file order, then order of creation; set when the node joins a graph
    written: Written | None = field(default=None, repr=False)
    flaw: str | None = field(default=None, repr=False)  # how it breaks its operator's schema, or the graph's wiring

    def but(self, **changes: Any) -> "Node":
        """A quick `dataclasses.replace`, for any field but `op` and `domain`. `attrs` may only be an equal copy."""
        node = object.__new__(Node)
        object.__setattr__(node, "__dict__", self.__dict__ | changes)
        return node

    def is_op(self, *ops: str) -> bool:
        return self.op in ops and not self.domain and not self.flaw

    @property
    def parts(self) -> Parts | None:
        parts = self.reason.parts if self.reason else None
        fits = parts and (len(parts.sources), len(parts.writes)) == (len(self.inputs), len(self.outputs))
        return parts if fits else None  # a rewrite may have changed that

    @property
    def written_name(self) -> str:
        return str(self.written.proto.name) if self.written else self.name

    @property
    def overload(self) -> str:
        """Which of the model's functions of one name it calls."""
        return self.written.proto.overload if self.written else ""

    @lazy
    def subgraphs(self) -> tuple[str, ...]:
        if _MAY_HOLD_SUBGRAPHS.isdisjoint(map(type, self.attrs.values())):
            return ()
        parts = (part for value in self.attrs.values() for part in (value if isinstance(value, tuple) else [value]))
        return tuple(part.scope for part in parts if isinstance(part, Subgraph))

    @lazy
    def constant(self) -> Tensor | None:
        """The value of a Constant node, however it is spelt."""
        if not self.is_op("Constant") or len(self.attrs) != 1 or not self.outputs[0]:
            return None
        ((name, value),) = self.attrs.items()
        if isinstance(value, Tensor):
            return value
        dtype = _CONSTANT_DTYPES.get(name.removeprefix("value_").removesuffix("s"))
        return Tensor.of(np.array(value, dtype)) if dtype else None


@dataclass(frozen=True, eq=False)
class Initializer:
    name: str
    tensor: Tensor
    scope: str = MAIN
    index: int = -1


@dataclass(frozen=True, eq=False)
class Body:
    """The main graph or a subgraph, less its nodes and initializers."""

    scope: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    owner: str | None  # the node that holds it
    path: tuple[str, ...]  # the scopes from the main graph down to this one
    proto: onnx.GraphProto = field(repr=False)
