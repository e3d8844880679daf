"""What a pass can say."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field

from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import TensorType
from inspector.wording import listed


@dataclass(frozen=True)
class Rewrite:
    """One change to a graph."""

    replace: Mapping[Node, Node | None]  # `None` removes
    why: str
    add: Sequence[Node] = ()
    redirect: Mapping[str, str] = field(default_factory=dict)  # the readers of a key read its value instead
    drop_initializers: Sequence[str] = ()
    types: Mapping[str, TensorType] = field(default_factory=dict)  # of new tensors, in place of inferred ones
    kind: str = "rewrites"  # a plural noun; steps of one kind are shown together
    prune: bool = True  # also remove the nodes that this leaves unread


@dataclass(frozen=True)
class Refusal:
    """A rewrite that nearly applied. The driver fills in `pass_name` and `position`."""

    why: str
    nodes: tuple[str, ...] = ()
    gate: str = "guard"  # the name of the test that said no
    pass_name: str = ""
    position: int = 0  # how many steps had been taken

    def __str__(self) -> str:
        return f"{self.pass_name} kept {listed(self.nodes)}: {self.why}."


# A sweep is sent the current graph after each thing that it yields.
Sweep = Generator[Rewrite | Refusal, Graph, None]


@dataclass(frozen=True)
class Pass:
    name: str
    sweep: Callable[[Graph], Sweep]
    note: str | None = None  # something the user should know about this pass
