"""What a pass can say."""

import sys
from collections.abc import Callable, Generator, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from inspector.graph.core import Graph, Patch
from inspector.graph.nodes import Node
from inspector.graph.types import TensorType
from inspector.source_lines import SourceLine
from inspector.wording import listed

# Kinds of step that are meant to change values.
CONVERSION, REPAIR = "conversions", "restored nodes"

WHOLE_MODELS = "whole models"  # the kind of a step that cannot be made in parts


def callers_line() -> SourceLine:
    """The line that called the caller."""
    frame = sys._getframe(2)  # noqa: SLF001 - documented, despite its name
    return frame.f_code.co_filename, frame.f_lineno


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
    source: SourceLine = field(default_factory=callers_line, init=False, repr=False, compare=False)


@dataclass(frozen=True, eq=False)
class Observed:
    """A change that another tool has made already."""

    after: Graph
    patch: Patch  # all that differs in meaning; names and providers may differ besides
    kind: str
    why: str
    stage: str = ""  # the part of the tool that made it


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


def kind_of_refusal(refusal: Refusal) -> Hashable:
    return refusal.pass_name, refusal.gate, refusal.why


# A sweep is sent the current graph after each thing that it yields.
Sweep = Generator[Rewrite | Observed | Refusal, Graph, None]


def as_sweep(steps: Iterable[Observed]) -> Sweep:
    """For steps that do not depend on the graph that they are sent."""
    for step in steps:  # noqa: UP028 - `yield from` would pass that graph on
        yield step


@dataclass(frozen=True)
class Pass:
    name: str
    sweep: Callable[[Graph], Sweep]
    note: str | None = None  # something the user should know about this pass
    provenance: str = "made by the inspector's own pass"
    is_users: bool = False  # it may raise, or never end
    sees_functions: bool = False  # it may rewrite the bodies of the model's own functions
    is_repeatable: bool = True  # it can be run on another model
    tool: str | None = None  # "ort" if ONNX Runtime does this too, or "module:function" if a script can import it
    ops: tuple[str, ...] = ()  # those that a rule names
    source: SourceLine | None = None  # where a rule names them
