"""The three ways in which `compare` runs a model, node by node and in step with each other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from inspector.backends.backend import Backend
from inspector.backends.columns import Outcome, run_column
from inspector.backends.experiment import Experiment
from inspector.comparing.comparison import NodeComparison
from inspector.errors import CannotRunError, NodeFailedError
from inspector.evaluation.dispatch import OUR_WGSL
from inspector.evaluation.interpreter import Interpreter, Values
from inspector.evaluation.runs import Fragment, Run, Trips
from inspector.evaluation.values import on_host
from inspector.graph.nodes import Node
from inspector.graph.tensors import Tensor
from inspector.graph.types import FLOAT, FLOAT16, ElementType, Value
from inspector.numerics.differences import relative_error
from inspector.numerics.non_finite import NonFiniteWatch
from inspector.placement.providers import CPU, WEBGPU
from inspector.statuses import BOOKKEEPING, FAULT, NOT_RUN, ROUNDING, SAME, NodeStatus

_SAMPLED_RUNS = 8  # of a node inside a loop
_LARGEST_CACHED_WEIGHT = 1 << 12
_MOST_EVIDENCE_BYTES = 64 << 20


@dataclass
class HostInterpreter(Interpreter):
    """Keeps every value on the host, and decodes large weights for one use only, to bound its memory."""

    non_finite: NonFiniteWatch = field(default_factory=NonFiniteWatch)

    def read(self, name: str, values: Values) -> Value:
        value = super().read(name, values)
        if isinstance(value, Tensor):
            return value.decoded() if value.size > _LARGEST_CACHED_WEIGHT else value.array
        return value

    def compute(self, node: Node, values: Values, trips: Trips) -> Sequence[Value]:
        inputs = {name: self.read(name, values) for name in self.graph.reads(node)}
        results = self.compute_from(node, inputs, trips)
        self.non_finite.see(node, inputs.values(), named(node, results))
        return results

    def compute_from(self, node: Node, inputs: Values, trips: Trips) -> Sequence[Value]:
        return [on_host(result) for result in Interpreter.compute(self, node, inputs, trips)]


@dataclass
class AsWritten(HostInterpreter):
    """On numpy. Each node is also run on every other back end, on the same inputs, for its own error."""

    experiment: Experiment = field(kw_only=True)
    nodes: dict[str, NodeComparison] = field(default_factory=dict)
    runs: Counter[str] = field(default_factory=Counter)

    def compute_from(self, node: Node, inputs: Values, trips: Trips) -> Sequence[Value]:
        results = super().compute_from(node, inputs, trips)
        found = self.nodes.setdefault(node.name, NodeComparison(node.name, node.op))
        self.runs[node.name] += 1
        found.runs_left_out = max(0, self.runs[node.name] - _SAMPLED_RUNS)
        if self.runs[node.name] > _SAMPLED_RUNS or any(node.outputs[len(results) :]):
            return results  # a node that lists too many outputs is about to be refused
        expected = self.as_run(Fragment.of_node(self.graph, node, trips), {**inputs, **named(node, results)})
        expected = replace(expected, kernels={node.name: self.kernels[node.name]})  # and not all that have run so far
        for backend in self.experiment.backends:
            if backend.name == WEBGPU:
                if found.status != FAULT:
                    self._note_own_error(found, run_column(backend, expected, self.experiment), expected)
            elif self.runs[node.name] == 1 and _is_tried_on(backend, node):
                outcome = run_column(backend, expected, self.experiment)
                found.columns[backend.name] = outcome.without_values()
                self._keep_evidence(found, outcome, expected)
        return results

    def _note_own_error(self, found: NodeComparison, outcome: Outcome, expected: Run) -> None:
        """Of the runs of a node inside a loop, the worst counts."""
        status, why, own = _own_error(outcome, expected)
        if self.runs[found.name] == 1 or status in (FAULT, NOT_RUN) or (own or 0) > (found.own or 0):
            found.status, found.why, found.own, found.cpu_kernel = status, why, own, self.kernels[found.name]
            found.webgpu_kernel = outcome.kernels.get(found.name, OUR_WGSL) if outcome.difference else None
            found.on_webgpu = outcome.without_values()
            self._keep_evidence(found, outcome, expected)

    def _keep_evidence(self, found: NodeComparison, outcome: Outcome, expected: Run) -> None:
        if not outcome.is_finding:
            return
        inputs = {name: value for name, value in expected.values.items() if name not in expected.exits}
        evidence = {"inputs": inputs, CPU: expected.results, outcome.backend.name: dict(outcome.values)}
        kept = [each.values for each in self.nodes.values()]
        arrays = (array for one in [evidence, *kept] for side in one.values() for array in side.values())
        if not any(kept) or sum(getattr(array, "nbytes", 0) for array in arrays) <= _MOST_EVIDENCE_BYTES:
            found.values |= evidence


def _is_tried_on(backend: Backend, node: Node) -> bool:
    """Alone in a session, a node might run on WebGPU although it never does in the model."""
    return backend.provider != WEBGPU or node.provider == WEBGPU


def _own_error(outcome: Outcome, expected: Run) -> tuple[NodeStatus, str, float | None]:
    if outcome.failure and outcome.failure.kind == "error":
        if not isinstance(outcome.failure.error, NodeFailedError):
            raise outcome.failure.error  # a user's kernel must be mended before it can be judged
        return FAULT, f"Only on WebGPU: {outcome.obstacle}", np.inf
    if (difference := outcome.difference) is None:
        return BOOKKEEPING if outcome.needs_no_shader else NOT_RUN, outcome.obstacle, None
    if difference.status == SAME:
        return SAME, "On the same inputs, both give the same bits.", 0.0
    own = max(map(relative_error, expected.results.values(), outcome.values.values()))
    if difference.status == ROUNDING:
        return ROUNDING, f"On the same inputs, {difference.text}.", own
    if outcome.arbitration:
        return FAULT, outcome.why, own
    return FAULT, f"On the same inputs, going from numpy to WebGPU changes {difference.text}.", own


@dataclass
class AsPlaced(HostInterpreter):
    """Each node on its provider, on the values that its own predecessors gave, for the accumulated error."""

    stand_ins: set[str] = field(default_factory=set)  # placed on WebGPU, but run on numpy for want of a shader

    def compute_from(self, node: Node, inputs: Values, trips: Trips) -> Sequence[Value]:
        try:
            return super().compute_from(node, inputs, trips)
        except CannotRunError:
            if not self.runs_on_gpu(node):
                raise
            self.stand_ins.add(node.name)
            return Interpreter(self.graph, CPU, self.fallback).compute(node, inputs, trips)


@dataclass
class InFloat32(HostInterpreter):
    """On numpy, with every float16 tensor a float."""

    def read(self, name: str, values: Values) -> Value:
        return _widened(super().read(name, values))

    def compute_from(self, node: Node, inputs: Values, trips: Trips) -> Sequence[Value]:
        types = {name: value for name, value in node.attrs.items() if isinstance(value, ElementType)}
        if wider := {name: FLOAT for name, element in types.items() if element == FLOAT16}:
            node = replace(node, attrs={**node.attrs, **wider})
        return [_widened(result) for result in super().compute_from(node, inputs, trips)]


def named(node: Node, results: Sequence[Value]) -> dict[str, Value]:
    return {name: result for name, result in zip(node.outputs, results) if name}


def _widened(value: Value) -> Value:
    return value.astype(np.float32) if getattr(value, "dtype", None) == FLOAT16.dtype else value
