"""The three ways in which `compare` runs a model, node by node and in step with each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from inspector.comparing.own_errors import OwnErrors
from inspector.errors import CannotRunError, NodeFailedError
from inspector.evaluation.interpreter import Interpreter, Values
from inspector.evaluation.runs import Fragment, Trips
from inspector.evaluation.values import on_host
from inspector.graph.nodes import Node
from inspector.graph.tensors import Tensor
from inspector.graph.types import FLOAT, FLOAT16, ElementType, Value
from inspector.numerics.non_finite import NonFiniteWatch
from inspector.placement.providers import CPU
from inspector.statuses import CONTAINER, NOT_RUN

_LARGEST_CACHED_WEIGHT = 1 << 12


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

    own_errors: OwnErrors = field(kw_only=True)

    def results(self, node: Node, values: Values, trips: Trips = ()) -> dict[str, Value]:
        try:
            results = super().results(node, values, trips)
        except (CannotRunError, NodeFailedError) as error:
            self.own_errors.note(node, NOT_RUN, str(error))
            raise
        if node.constant is None and node.name not in self.kernels:
            self.own_errors.note(node, CONTAINER, "The nodes inside it are compared one by one.")
        return results

    def compute_from(self, node: Node, inputs: Values, trips: Trips) -> Sequence[Value]:
        results = super().compute_from(node, inputs, trips)
        if not any(node.outputs[len(results) :]):  # a node that lists too many outputs is about to be refused
            expected = self.as_run(Fragment.of_node(self.graph, node, trips), {**inputs, **named(node, results)})
            kernels = {node.name: self.kernels[node.name]}  # and not all that have run so far
            self.own_errors.measure(node, replace(expected, kernels=kernels))
        return results


@dataclass
class AsPlaced(HostInterpreter):
    """Each node on its provider, on the values that its own predecessors gave, for the accumulated error."""

    stand_ins: set[str] = field(default_factory=set)  # placed on WebGPU, but run on numpy for want of a shader
    on_webgpu: set[str] = field(default_factory=set)  # those that did run there

    def compute_from(self, node: Node, inputs: Values, trips: Trips) -> Sequence[Value]:
        try:
            results = super().compute_from(node, inputs, trips)
        except CannotRunError:
            if not self.runs_on_gpu(node):
                raise
            self.stand_ins.add(node.name)
            return Interpreter(self.graph, CPU, self.fallback).compute(node, inputs, trips)
        if self.runs_on_gpu(node):
            self.on_webgpu.add(node.name)
        return results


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
