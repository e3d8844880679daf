"""Another runtime as a further column. It is held against numpy, as our WebGPU is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from inspector.errors import InspectorError, RuntimeCrashedError
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import Value
from inspector.numerics.differences import CHANGED, NOT_RUN, Difference, compare_all
from inspector.numerics.tolerances import Tolerances
from inspector.operators.schemas import is_random

AGREES, DIFFERS, CRASHED = "agrees", "differs", "crashed"


class Runtime(Protocol):
    @property
    def key(self) -> str: ...

    def run(
        self, graph: Graph, nodes: Sequence[Node], values: Mapping[str, Value], tensors: Sequence[str]
    ) -> dict[str, Value]: ...


@dataclass(frozen=True, eq=False)
class Outcome:
    label: str
    status: str  # AGREES, DIFFERS, CRASHED or NOT_RUN
    why: str
    difference: Difference | None = None
    values: Mapping[str, Value] = field(default_factory=dict, repr=False)

    @property
    def is_finding(self) -> bool:
        return self.status in (DIFFERS, CRASHED)


def worst_outcome(outcomes: Sequence[Outcome]) -> Outcome:
    return max(outcomes, key=lambda outcome: (AGREES, NOT_RUN, DIFFERS, CRASHED).index(outcome.status))


def try_on(
    runtime: Runtime,
    graph: Graph,
    nodes: Sequence[Node],
    on_numpy: Mapping[str, Value],
    exits: Mapping[str, str],
    tolerances: Tolerances,
) -> Outcome:
    """`on_numpy` holds all that the nodes read and wrote, and `exits` names the tensors to compare."""
    label, made = str(runtime), {name for node in nodes for name in node.outputs}
    if not exits or any(is_random(graph, node) for node in nodes):
        return Outcome(label, NOT_RUN, f"{label} was not run: {'it draws its own numbers' if exits else 'no need'}.")
    try:
        inputs = {name: value for name, value in on_numpy.items() if name not in made}
        results = runtime.run(graph, nodes, inputs, list(exits.values()))
    except RuntimeCrashedError as error:
        return Outcome(label, CRASHED, str(error))
    except InspectorError as error:
        return Outcome(label, NOT_RUN, f"{label} was not run. {error}")
    expected, actual = ({name: side[tensor] for name, tensor in exits.items()} for side in (on_numpy, results))
    difference = compare_all(expected, actual, lambda name: tolerances.for_runtime(graph, nodes, on_numpy, exits[name]))
    if difference.status == CHANGED:
        return Outcome(label, DIFFERS, f"Going from numpy to {label} changes {difference.text}.", difference, actual)
    return Outcome(label, AGREES, f"{label} agrees with numpy.", difference, actual)
