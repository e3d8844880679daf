"""The keywords that `check`, `compare` and `show` share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from inspector.backends.backend import Backend, backend_named
from inspector.backends.experiment import Experiment
from inspector.backends.numpy import Numpy
from inspector.backends.ort.runtimes import ORT_COLUMNS
from inspector.errors import InspectorError
from inspector.evaluation.fitting import fitting
from inspector.graph.core import Graph
from inspector.inputs.chosen import choose_samples
from inspector.inputs.given import Inputs
from inspector.numerics.tolerances import Tolerances
from inspector.placement.providers import CPU, WEBGPU
from inspector.precision.closeness import checked_cosine

Columns = Iterable[str | Backend] | str | Backend


@dataclass(frozen=True)
class Options:
    inputs: Inputs | None = None
    dims: Mapping[str, int] | None = None
    rtol: float | None = None
    output_rtol: float | None = None
    ort: bool = False
    on: Columns | None = None
    min_cosine: float | None = None

    @property
    def are_defaults(self) -> bool:
        return all(value is None or value is False for value in vars(self).values())

    def experiment(self, graph: Graph, reference: Numpy) -> Experiment:
        samples = choose_samples(graph, self.inputs, self.dims, fitting(reference.fallback))
        tolerances = Tolerances(self.rtol, self.output_rtol, checked_cosine(self.min_cosine))
        return Experiment(samples[0], reference, self._backends(), tolerances, samples if len(samples) > 1 else ())

    def _backends(self) -> tuple[Backend, ...]:
        given = [self.on] if isinstance(self.on, Backend) else self.on
        if not isinstance(given, Iterable | None):
            raise InspectorError(f'`on` cannot be {self.on!r}. Name back ends, as in on=["ort-cpu"].')
        further = given.split(",") if isinstance(given, str) else given or ()
        names: list[str | Backend] = [WEBGPU, *(ORT_COLUMNS if self.ort else ()), *further]
        by_name = {backend.name: backend for backend in map(backend_named, names)}
        return tuple(backend for name, backend in by_name.items() if name != CPU)  # numpy is the reference
