"""Runs a model on numpy and on WebGPU, and tells a kernel's fault from error that the model amplifies."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from inspector.backends.experiment import Experiment
from inspector.comparing.comparison import FLOAT32, Comparison, NodeComparison
from inspector.comparing.interpreters import AsPlaced, AsWritten, HostInterpreter, InFloat32
from inspector.errors import CannotRunError, InspectorError, NodeFailedError
from inspector.evaluation.interpreter import PLACED, plan_of
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import FLOAT16, Value
from inspector.kernels.webgpu.adapter import NoAdapterError, device
from inspector.numerics.differences import Difference, compare_all, relative_error
from inspector.numerics.non_finite import non_finite_kinds
from inspector.numerics.tolerances import Tolerances
from inspector.placement.providers import CPU
from inspector.progress import tracked
from inspector.statuses import CHANGED, CONTAINER, NOT_RUN

_FLOAT16_PARTED = 0.1  # the error against float32 from which float16 has parted from it


@dataclass
class _ModelRun:
    """An interpreter with its values. A tensor that it could not compute is missing from them."""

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

    def follow(self, node: Node, written: "_ModelRun") -> float | None:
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


def compare_nodes(graph: Graph, experiment: Experiment) -> Comparison:
    found = _in_lockstep(graph, experiment)
    faulty = {label for node in found.nodes.values() for label in node.faulty_stand_ins}
    if not faulty or not found.float32_outputs or found.float32_outputs.status != CHANGED:
        return found
    # A faulty kernel may be right in float32 by chance. float16 is blamed only for what remains without it.
    sound = graph.with_own_kernels(tuple(each for each in graph.model.own_kernels if str(each) not in faulty))
    again = _in_lockstep(sound, experiment.on_numpy_alone)
    if again.float32_outputs and again.float32_outputs.status == CHANGED:
        return found
    return replace(found, float32_outputs=None, float16_parts_at=None)


def _in_lockstep(graph: Graph, experiment: Experiment) -> Comparison:
    inputs, tolerances, fallback = experiment.inputs.required(), experiment.tolerances, experiment.reference.fallback
    try:
        adapter, no_adapter = str(device().adapter), None
    except NoAdapterError as error:
        adapter, no_adapter = None, str(error)
    plan = plan_of(graph)
    reference = AsWritten(graph, CPU, fallback, experiment=experiment)
    start, on_providers = {**plan.constants, **inputs}, AsPlaced(graph, PLACED, fallback)
    has_halves = any(known.element == FLOAT16 for known in graph.types.values())
    written = _ModelRun(reference, dict(start))
    placed = _ModelRun(on_providers, dict(start)) if adapter else None
    wide = _ModelRun(InFloat32(graph, CPU, fallback), dict(start)) if has_halves else None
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
                if (found.from_float32 or 0) > _FLOAT16_PARTED and parts_at is None:
                    parts_at, outputs = node.name, list(filter(None, node.outputs))
                    found.values[CPU] = {name: on_host(written.values[name]) for name in outputs}
                    found.values[FLOAT32] = {name: on_host(wide.values[name]) for name in outputs}
        else:
            reference.nodes[node.name] = NodeComparison(node.name, node.op, NOT_RUN, written.obstacle or "")
        for run in filter(None, [written, placed, wide]):
            for name in spent:
                run.values.pop(name, None)
    runs = {"numpy": written} | ({"WebGPU": placed} if placed else {})
    return Comparison(
        graph,
        experiment,
        reference.nodes,
        adapter,
        no_adapter,
        {label: list(run.interpreter.non_finite.firsts.values()) for label, run in runs.items()},
        {label: set().union(*map(non_finite_kinds, (run.outputs() or {}).values())) for label, run in runs.items()},
        _at_outputs(written, placed, tolerances),
        _at_outputs(written, wide, tolerances),
        parts_at,
        on_providers.stand_ins,
        next((run.obstacle for run in (written, placed, wide) if run and run.obstacle), None),
    )


def _at_outputs(written: _ModelRun, other: _ModelRun | None, tolerances: Tolerances) -> Difference | None:
    old, new = written.outputs(), other and other.outputs()
    if old is None or not new:
        return None
    if other and isinstance(other.interpreter, InFloat32):  # in any other run, another type is a difference
        halves = (name for name, value in old.items() if getattr(value, "dtype", None) == FLOAT16.dtype)
        with np.errstate(all="ignore"):
            new = new | {name: new[name].astype(np.float16) for name in halves}
    return compare_all(old, new, lambda name: tolerances.for_output(written.interpreter.graph, name))
