"""All that decides what a check or a comparison runs, and how it judges."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from inspector.backends.backend import Backend
from inspector.backends.numpy import Numpy
from inspector.evaluation.live_values import LiveValues
from inspector.evaluation.runs import Run
from inspector.inputs.chosen import ChosenInputs, Samples
from inspector.numerics.tolerances import Tolerance, Tolerances
from inspector.rewriting.records import Trace


@dataclass(frozen=True, eq=False)
class Experiment:
    inputs: ChosenInputs  # the sample in hand
    reference: Numpy = field(default_factory=Numpy)
    backends: tuple[Backend, ...] = ()  # each is a column beside the reference
    tolerances: Tolerances = field(default_factory=Tolerances)
    samples: Samples | tuple[()] = ()  # all of them, if there are several; each is read when it is asked for

    @property
    def sample_count(self) -> int:
        return max(1, len(self.samples))

    @property
    def inputs_label(self) -> str:
        """Of all the samples."""
        return str(self.samples) if self.sample_count > 1 else self.inputs.label

    @property
    def short_inputs_label(self) -> str:
        return self.samples.in_short if self.samples and self.sample_count > 1 else self.inputs.label

    def on_sample(self, index: int) -> "Experiment":
        return self if index == self.inputs.index else replace(self, inputs=self.samples[index])

    @cached_property
    def on_numpy_alone(self) -> "Experiment":
        return replace(self, backends=())

    def with_column_of_fallback(self) -> "Experiment":
        runtime = self.reference.fallback
        if runtime is None or any(each.name == runtime.name for each in self.backends):
            return self
        return replace(self, backends=(*self.backends, runtime))

    def values_along(self, trace: Trace) -> LiveValues:
        return LiveValues(trace, self.inputs.values, self.reference.fallback)

    def tolerance(self, expected: Run, name: str, backend: Backend) -> Tolerance:
        """How far the back end may be from this exit of a run on numpy."""
        of_backend = self.tolerances.for_our_shaders if backend.is_ours else self.tolerances.for_other_runtime
        return of_backend(expected, name, self.reference.fallback)
