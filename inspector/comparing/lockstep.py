"""Runs a model on one sample, on numpy and on WebGPU, and tells a kernel's fault from error that it amplifies."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from inspector.backends.experiment import Experiment
from inspector.comparing.comparison import WholeModel
from inspector.comparing.interpreters import AsPlaced, AsWritten, HostInterpreter, InFloat32
from inspector.comparing.nodes import FLOAT32, Evidence, NodeComparison, Occasion, larger
from inspector.comparing.own_errors import OwnErrors
from inspector.errors import CannotRunError, InspectorError, NodeFailedError
from inspector.evaluation.interpreter import PLACED, plan_of
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import FLOAT16, Value
from inspector.numerics.differences import Difference, compare_all, relative_error
from inspector.numerics.non_finite import non_finite_kinds
from inspector.numerics.tolerances import Tolerances
from inspector.placement.providers import CPU
from inspector.progress import tracked
from inspector.statuses import NOT_RUN

_FLOAT16_PARTED = 0.1  # the error against float32 from which float16 has parted from it
_LEAST_GAIN, _LEAST_AMPLIFIED_ERROR = 30, 1e-4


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

    def results_of(self, node: Node) -> dict[str, Value]:
        return {name: on_host(self.values[name]) for name in node.outputs if name}

    def outputs(self) -> dict[str, Value] | None:
        names = self.interpreter.graph.outputs
        return {n: on_host(self.values[n]) for n in names} if all(n in self.values for n in names) else None

    def non_finite_outputs(self) -> set[str]:
        return set().union(*map(non_finite_kinds, (self.outputs() or {}).values()))


def compare_once(
    graph: Graph, experiment: Experiment, occasion: Occasion, nodes: dict[str, NodeComparison], has_adapter: bool
) -> WholeModel:
    """On the sample in hand. `nodes` holds what earlier runs found, and keeps the worse."""
    whole = _in_lockstep(graph, OwnErrors(experiment, occasion, nodes), has_adapter)
    faulty = {label for node in nodes.values() for label in node.faulty_stand_ins}
    if not faulty or not whole.float16_is_too_narrow:
        return whole
    # A faulty kernel may be right in float32 by chance. float16 is blamed only for what remains without it.
    sound = graph.with_own_kernels(tuple(each for each in graph.model.own_kernels if str(each) not in faulty))
    if _in_lockstep(sound, OwnErrors(experiment.on_numpy_alone, occasion, {}), False).float16_is_too_narrow:
        return whole
    return replace(whole, float32_outputs=None, float16_parting=None)


def _in_lockstep(graph: Graph, own_errors: OwnErrors, has_adapter: bool) -> WholeModel:
    experiment, plan = own_errors.experiment, plan_of(graph)
    start, fallback = {**plan.constants, **experiment.inputs.required()}, experiment.reference.fallback
    has_halves = any(known.element == FLOAT16 for known in graph.types.values())
    on_providers = AsPlaced(graph, PLACED, fallback)
    written = _ModelRun(AsWritten(graph, CPU, fallback, own_errors=own_errors), dict(start))
    placed = _ModelRun(on_providers, dict(start)) if has_adapter else None
    wide = _ModelRun(InFloat32(graph, CPU, fallback), dict(start)) if has_halves else None
    built_up: dict[str, tuple[float, float]] = {}  # by node, the error of its inputs and of its outputs
    parting = None
    for node, spent in tracked(plan.steps, "node"):
        if written.step(node, (CannotRunError,)):
            if placed and (accumulated := placed.follow(node, written)) is not None:
                built_up[node.name] = placed.largest_error(graph.reads(node)), accumulated
            if wide:
                found, error = own_errors.record_of(node), wide.follow(node, written)
                found.from_float32 = larger(found.from_float32, error)
                if (error or 0) > _FLOAT16_PARTED and parting is None:
                    arrays = {CPU: written.results_of(node), FLOAT32: wide.results_of(node)}
                    parting = node.name, Evidence(own_errors.occasion, arrays=arrays)
        else:
            own_errors.note(node, NOT_RUN, written.obstacle or "")
        for run in filter(None, [written, placed, wide]):
            for name in spent:
                run.values.pop(name, None)
    if on_providers.on_webgpu:  # or else numpy was only compared with itself
        _note_accumulated(own_errors, built_up, on_providers.stand_ins)
    runs = {"numpy": written} | ({"WebGPU": placed} if placed else {})
    return WholeModel(
        own_errors.occasion,
        {label: list(run.interpreter.non_finite.firsts.values()) for label, run in runs.items()},
        placed.non_finite_outputs() - written.non_finite_outputs() if placed else set(),
        _at_outputs(written, placed, experiment.tolerances) if on_providers.on_webgpu else None,
        _at_outputs(written, wide, experiment.tolerances),
        parting,
        on_providers.stand_ins,
        next((run.obstacle for run in (written, placed, wide) if run and run.obstacle), None),
    )


def _note_accumulated(own_errors: OwnErrors, built_up: dict[str, tuple[float, float]], stand_ins: set[str]) -> None:
    """Where numpy stood in for a shader, an inherited error is real, but a lack of one says nothing of WebGPU."""
    for name, (incoming, accumulated) in built_up.items():
        found = own_errors.nodes[name]
        found.incoming = larger(found.incoming, incoming)
        if accumulated or name not in stand_ins:
            found.accumulated = larger(found.accumulated, accumulated)
        gain = accumulated / max(incoming, own_errors.largest.get(name, 0.0)) if incoming else 0
        is_largest = found.amplified is None or accumulated > found.amplified[1]
        if gain >= _LEAST_GAIN and accumulated >= _LEAST_AMPLIFIED_ERROR and is_largest:
            found.amplified = incoming, accumulated


def _at_outputs(written: _ModelRun, other: _ModelRun | None, tolerances: Tolerances) -> Difference | None:
    old, new = written.outputs(), other and other.outputs()
    if old is None or not new:
        return None
    if other and isinstance(other.interpreter, InFloat32):  # in any other run, another type is a difference
        halves = (name for name, value in old.items() if getattr(value, "dtype", None) == FLOAT16.dtype)
        with np.errstate(all="ignore"):
            new = new | {name: new[name].astype(np.float16) for name in halves}
    return compare_all(old, new, lambda name: tolerances.for_output(written.interpreter.graph, name))
