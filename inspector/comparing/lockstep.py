"""Runs a model on numpy and on WebGPU, and tells a kernel's fault from error that the model amplifies."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from inspector.backends.columns import Runtime
from inspector.comparing.interpreters import (
    CONTAINER,
    FAULT,
    AsPlaced,
    AsWritten,
    HostInterpreter,
    InFloat32,
    NodeComparison,
)
from inspector.errors import CannotRunError, InspectorError, NodeFailedError
from inspector.evaluation.interpreter import PLACED, plan_of
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import FLOAT16, Value
from inspector.kernels.webgpu.adapter import NoAdapterError, device
from inspector.numerics.differences import NOT_RUN, Difference, compare_all, relative_error
from inspector.numerics.non_finite import FirstNonFinite, non_finite_kinds
from inspector.numerics.tolerances import Tolerances
from inspector.placement.providers import CPU
from inspector.progress import tracked

LEAST_GAIN, LEAST_AMPLIFIED_ERROR = 30, 1e-4
FLOAT32, FLOAT16_PARTED = "float32", 0.1  # a column, and the error against it at which float16 has parted


@dataclass(frozen=True, eq=False)
class Findings:
    graph: Graph
    nodes: dict[str, NodeComparison]  # in the order in which they ran
    adapter: str | None
    no_adapter: str | None
    origins: dict[str, list[FirstNonFinite]]  # of NaN and infinity, by "numpy" and "WebGPU"
    non_finite_outputs: dict[str, set[str]]  # likewise
    outputs: Difference | None  # as placed against as written
    float32_outputs: Difference | None  # in float32 against as written
    float16_parts_at: str | None
    stand_ins: set[str]
    obstacle: str | None  # why a run did not reach the outputs


def gain_of(node: NodeComparison) -> float:
    """By how much the node enlarges the error that reaches it; 0 unless it is an amplifier."""
    if not node.incoming or node.accumulated is None or node.status == FAULT:
        return 0.0
    gain = node.accumulated / max(node.incoming, node.own or 0)
    return gain if gain >= LEAST_GAIN and node.accumulated >= LEAST_AMPLIFIED_ERROR else 0.0


@dataclass
class _Run:
    """A track with its values. A tensor that it could not compute is missing from them."""

    interpreter: HostInterpreter
    values: dict[str, Value]
    errors: dict[str, float] = field(default_factory=dict)  # against the run as written
    obstacle: str | None = None

    def step(self, node: Node, tolerated: tuple[type[InspectorError], ...]) -> bool:
        if not all(name in self.values for name in self.interpreter.graph.reads(node)):
            return False
        try:
            self.values.update(self.interpreter.results(node, self.values))
        except tolerated as error:
            self.obstacle = self.obstacle or str(error)
            return False
        return True

    def follow(self, node: Node, written: "_Run") -> float | None:
        """The largest error of the node's outputs."""
        if not self.step(node, (CannotRunError, NodeFailedError)):
            return None
        for name in filter(None, node.outputs):
            self.errors[name] = relative_error(self.interpreter.read(name, written.values), on_host(self.values[name]))
        return self.largest_error(node.outputs)

    def largest_error(self, tensors: Iterable[str]) -> float:
        return max((self.errors.get(name, 0.0) for name in tensors), default=0.0)

    def outputs(self) -> dict[str, Value] | None:
        names = self.interpreter.graph.outputs
        return {n: on_host(self.values[n]) for n in names} if all(n in self.values for n in names) else None


def compare_nodes(
    graph: Graph, inputs: Mapping[str, Value], tolerances: Tolerances, runtimes: Sequence[Runtime] = ()
) -> Findings:
    try:
        adapter, no_adapter = str(device().adapter), None
    except NoAdapterError as error:
        adapter, no_adapter = None, str(error)
    plan = plan_of(graph)
    reference = AsWritten(graph, CPU, tolerances=tolerances, no_adapter=no_adapter, runtimes=runtimes)
    start, on_providers = {**plan.constants, **inputs}, AsPlaced(graph, PLACED)
    has_halves = any(known.element == FLOAT16 for known in graph.types.values())
    written = _Run(reference, dict(start))
    placed = _Run(on_providers, dict(start)) if adapter else None
    wide = _Run(InFloat32(graph, CPU), dict(start)) if has_halves else None
    parts_at = None
    for node, spent in tracked(plan.steps, "node"):
        if written.step(node, (CannotRunError,)):
            holder = NodeComparison(node.name, node.op, CONTAINER, "The nodes inside it are compared one by one.")
            found = reference.nodes.setdefault(node.name, holder)
            if placed:
                found.incoming = placed.largest_error(graph.reads(node))
                found.accumulated = placed.follow(node, written)
            if wide:
                found.from_float32 = wide.follow(node, written)
                if (found.from_float32 or 0) > FLOAT16_PARTED and parts_at is None:
                    parts_at, outputs = node.name, list(filter(None, node.outputs))
                    found.values[CPU] = {name: on_host(written.values[name]) for name in outputs}
                    found.values[FLOAT32] = {name: on_host(wide.values[name]) for name in outputs}
        else:
            reference.nodes[node.name] = NodeComparison(node.name, node.op, NOT_RUN, written.obstacle or "")
        for run in filter(None, [written, placed, wide]):
            for name in spent:
                run.values.pop(name, None)
    runs = {"numpy": written} | ({"WebGPU": placed} if placed else {})
    return Findings(
        graph,
        reference.nodes,
        adapter,
        no_adapter,
        {label: list(run.interpreter.non_finite.origins.values()) for label, run in runs.items()},
        {label: set().union(*map(non_finite_kinds, (run.outputs() or {}).values())) for label, run in runs.items()},
        _at_outputs(written, placed, tolerances),
        _at_outputs(written, wide, tolerances),
        parts_at,
        on_providers.stand_ins,
        next((run.obstacle for run in (written, placed, wide) if run and run.obstacle), None),
    )


def _at_outputs(written: _Run, other: _Run | None, tolerances: Tolerances) -> Difference | None:
    old, new = written.outputs(), other and other.outputs()
    if old is None or not new:
        return None
    with np.errstate(all="ignore"):
        halves = (name for name, value in old.items() if getattr(value, "dtype", None) == FLOAT16.dtype)
        rounded = new | {name: new[name].astype(np.float16) for name in halves}
    return compare_all(old, rounded, lambda name: tolerances.for_output(written.interpreter.graph, name))
