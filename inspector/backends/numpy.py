"""Our numpy kernels: the reference that every other back end is held against."""

from collections.abc import Mapping

import numpy as np

from inspector.backends.backend import Backend, installed, register
from inspector.evaluation.interpreter import Interpreter
from inspector.evaluation.runs import Fragment, Run
from inspector.graph.core import Graph
from inspector.graph.types import Value
from inspector.inputs.given import as_taken_by
from inspector.placement.providers import CPU


class Numpy(Backend):
    name = provider = CPU
    label = "numpy"
    is_ours = True

    @property
    def version(self) -> str:
        return np.__version__

    @property
    def fallback(self) -> Backend | None:
        """It lends the kernels that we lack."""
        return installed("ort-cpu")

    def compute(self, fragment: Fragment, values: Mapping[str, Value]) -> Run:
        return self.interpreter(fragment.graph).run_fragment(fragment, values)

    def outputs(self, graph: Graph, inputs: Mapping[str, Value]) -> dict[str, Value]:
        """Unlike `compute`, it lets each value go after its last reader."""
        return self.interpreter(graph).outputs(as_taken_by(graph, inputs))

    def interpreter(self, graph: Graph) -> Interpreter:
        return Interpreter(graph, CPU, self.fallback)


register(Numpy())
