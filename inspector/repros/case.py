"""The smallest model that shows a finding, and all that its folder says of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from inspector.backends.numpy import Numpy
from inspector.backends.runtime import Runtime
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.reduction import Shown
from inspector.graph.types import Array, Value
from inspector.graph.walking import needed_for
from inspector.rewriting.proposals import Pass


@dataclass(frozen=True, eq=False)
class Case:
    in_whole_model: str  # the finding, in a sentence
    shown: Shown
    title: str
    sentences: Sequence[str]
    picture: str
    tolerance: float
    provider: str
    maker: Pass | None = None  # of a faulty step
    distinct: Sequence[str] = ()  # two outputs that are separate random draws
    runtime: Runtime | None = None  # whose very session the script is to open, if that is at fault
    earlier: Sequence[Mapping[str, Array]] = ()  # samples that this session must run first
    seconds: float | None = None  # after which it hangs, if that is the fault


def computed_from(reference: Numpy, graph: Graph, known: Mapping[str, Array], names: Sequence[str]) -> dict[str, Array]:
    values = dict(known)
    reference.interpreter(graph).run(needed_for(graph, names, known.__contains__), values)
    return {name: on_host(values[name]) for name in names}


def as_arrays(values: Mapping[str, Value]) -> dict[str, Array]:
    return {name: on_host(value) for name, value in values.items()}
