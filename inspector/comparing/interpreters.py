"""The three ways in which `compare` runs a model, node by node and in step with each other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from inspector.backends.columns import Outcome, Runtime, try_on
from inspector.backends.denormals import compare_columns
from inspector.errors import CannotRunError, NodeFailedError
from inspector.evaluation.interpreter import Interpreter, Trips, Values
from inspector.evaluation.values import on_host
from inspector.graph.nodes import Node
from inspector.graph.tensors import Tensor
from inspector.graph.types import FLOAT, FLOAT16, ElementType, Value
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.numerics.differences import CHANGED, NOT_RUN, SAME, relative_error
from inspector.numerics.non_finite import NonFiniteWatch
from inspector.numerics.tolerances import Tolerances
from inspector.placement.providers import CPU, WEBGPU

FAULT, BOOKKEEPING, CONTAINER = "fault", "bookkeeping", "container"
_SAMPLED_RUNS = 8  # of a node inside a loop
_LARGEST_CACHED_WEIGHT = 1 << 12
_MOST_EVIDENCE_BYTES = 64 << 20


@dataclass
class NodeComparison:
    """Errors are relative, as docs/compare.md defines them. `None` is not measured."""

    name: str
    op: str
    status: str = NOT_RUN  # of its own error: "same", "rounding", "fault", "bookkeeping", "container" or "not-run"
    why: str = ""
    own: float | None = None
    accumulated: float | None = None
    incoming: float | None = None  # the largest accumulated error of its inputs
    from_float32: float | None = None
    cpu_kernel: str | None = None
    webgpu_kernel: str | None = None
    ort: dict[str, Outcome] = field(default_factory=dict)  # by "ort-cpu" and "ort-webgpu", if asked for
    # For a fault: the arrays by tensor name under "inputs", "cpu" and the column that differs.
    values: dict[str, dict[str, Value]] = field(default_factory=dict, repr=False)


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
    """On numpy. Each node is also run on WebGPU, on the same inputs, for its own error."""

    tolerances: Tolerances = field(default_factory=Tolerances)
    nodes: dict[str, NodeComparison] = field(default_factory=dict)
    runs: Counter[str] = field(default_factory=Counter)
    no_adapter: str | None = None
    runtimes: Sequence[Runtime] = ()

    def compute_from(self, node: Node, inputs: Values, trips: Trips) -> Sequence[Value]:
        results = super().compute_from(node, inputs, trips)
        known = self.nodes.setdefault(node.name, NodeComparison(node.name, node.op))
        self.runs[node.name] += 1
        if self.runs[node.name] <= _SAMPLED_RUNS and known.status != FAULT:
            found = self._on_webgpu(node, inputs, named(node, results), trips)
            if self.runs[node.name] == 1 or found.status in (FAULT, NOT_RUN) or (found.own or 0) > (known.own or 0):
                self.nodes[node.name] = replace(found, cpu_kernel=self.kernels[node.name], ort=known.ort)
                self.nodes[node.name].values |= known.values
        if self.runs[node.name] == 1:
            self._on_runtimes(node, inputs, named(node, results))
        return results

    def _on_runtimes(self, node: Node, inputs: Values, expected: dict[str, Value]) -> None:
        found, exits = self.nodes[node.name], {name: name for name in expected}
        for runtime in self.runtimes:
            if runtime.key.endswith(WEBGPU) and node.provider != WEBGPU:
                continue  # alone in a session, it might run where it never does in the model
            outcome = try_on(runtime, self.graph, [node], {**inputs, **expected}, exits, self.tolerances)
            found.ort[runtime.key] = replace(outcome, values={})
            evidence = {"inputs": dict(inputs), CPU: expected, runtime.key: dict(outcome.values)}
            if outcome.is_finding and self._has_room(evidence):
                found.values |= evidence

    def _on_webgpu(self, node: Node, inputs: Values, expected: dict[str, Value], trips: Trips) -> NodeComparison:
        gpu, found = Interpreter(self.graph, WEBGPU), NodeComparison(node.name, node.op)
        if self.no_adapter:
            return replace(found, why=self.no_adapter)
        try:
            computed = named(node, gpu.compute(node, inputs, trips))
            actual = {name: on_host(value) for name, value in computed.items()}
        except CannotRunError as error:
            return replace(found, why=str(error))
        except NodeFailedError as error:
            return replace(found, status=FAULT, why=f"Only on WebGPU: {error}", own=np.inf)
        difference = compare_columns(
            inputs,
            expected,
            actual,
            lambda tensor: self.tolerances.for_nodes(self.graph, [node], {**inputs, **expected}, tensor, on_gpu=True),
            lambda flushed: named(node, Interpreter(self.graph, CPU).compute(node, dict(flushed), trips)),
        )
        by_shader = any(isinstance(value, DeviceTensor) and value.was_computed for value in computed.values())
        if difference.status == SAME and not by_shader:
            return replace(found, status=BOOKKEEPING, why="It only handles shapes or empty tensors: no shader ran.")
        own = 0.0 if difference.status == SAME else max(map(relative_error, expected.values(), actual.values()))
        found = replace(found, status=difference.status, own=own, webgpu_kernel=gpu.kernels[node.name])
        if difference.status != CHANGED:
            return replace(found, why=f"On the same inputs, {difference.text or 'both give the same bits'}.")
        evidence = {"inputs": dict(inputs), CPU: expected, WEBGPU: actual}
        why = f"On the same inputs, going from numpy to WebGPU changes {difference.text}."
        return replace(found, status=FAULT, why=why, values=evidence if self._has_room(evidence) else {})

    def _has_room(self, evidence: dict[str, dict[str, Value]]) -> bool:
        kept = [evidence, *(each.values for each in self.nodes.values())]
        arrays = (array for one in kept for side in one.values() for array in side.values())
        return sum(getattr(array, "nbytes", 0) for array in arrays) <= _MOST_EVIDENCE_BYTES or not any(kept[1:])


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
            return Interpreter(self.graph, CPU).compute(node, inputs, trips)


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
