"""Does a smaller model still show the fault? Each oracle runs the faulty pass or kernel on it afresh."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx

from inspector.backends.backend import Backend
from inspector.backends.numpy import Numpy
from inspector.checking.region import region_of
from inspector.checking.structure import merged_draws, why_broken
from inspector.errors import InspectorError, NodeFailedError, RuntimeCrashedError
from inspector.graph.core import Graph, Model
from inspector.graph.reduction import Sample, Shown
from inspector.graph.types import Array
from inspector.numerics.differences import compare_all
from inspector.numerics.tolerances import Tolerance
from inspector.operators.inference import read
from inspector.placement.partition import place
from inspector.rewriting.driver import run_passes
from inspector.rewriting.proposals import Pass
from inspector.statuses import CHANGED

Runner = Callable[[Graph, Mapping[str, Array]], Mapping[str, Array]]


@dataclass(frozen=True)
class _Oracle:
    original: Model
    reference: Numpy
    providers: Sequence[str]
    tolerance: float

    def __call__(self, sample: Sample) -> Shown | None:
        try:
            return self._judge(sample, self.graph_of(sample.model))
        except InspectorError:
            return None

    def graph_of(self, model: onnx.ModelProto) -> Graph:
        return place(read(model), self.providers).with_own_kernels(self.original.own_kernels)

    def _judge(self, sample: Sample, graph: Graph) -> Shown | None:
        raise NotImplementedError

    def _compared(self, sample: Sample, expected: Mapping[str, Array], actual: Mapping[str, Array]) -> Shown | None:
        if lost := sorted(expected.keys() - actual.keys()):
            return Shown(sample, expected, actual, f"The output {lost[0]!r} is missing.")
        difference = compare_all(expected, actual, lambda _: Tolerance(self.tolerance))
        if difference.status != CHANGED:
            return None
        worst = (difference.tensor, difference.examples[0]) if difference.examples else None
        return Shown(sample, expected, actual, f"It changes {difference.text}.", worst=worst)


@dataclass(frozen=True)
class PassOracle(_Oracle):
    """Without `passes`, the sample brings the faulty model along."""

    passes: Sequence[Pass] = ()
    culprit: str = ""  # the `pass_name` of the guilty step
    wants_broken: bool = False
    runtime: Backend | None = None  # it runs both models, if the change cannot show on the reference

    def _judge(self, sample: Sample, graph: Graph) -> Shown | None:
        runner = self.runtime or self.reference
        expected, broken, draws = runner.outputs(graph, sample.inputs), None, None
        if sample.after:
            result = self.graph_of(sample.after)
        else:
            trace = run_passes(graph, self.passes)
            guilty = [step for step in trace.steps if step.pass_name == self.culprit]
            if not guilty:
                return None
            result, broken = guilty[-1].after, next(filter(None, map(why_broken, guilty)), None)
            draws = None if broken else next(filter(None, (merged_draws(region_of(each)) for each in guilty)), None)
        try:
            actual = {} if broken else runner.outputs(result, sample.inputs)
        except NodeFailedError as error:
            actual, broken = {}, str(error)
        if bool(broken) != self.wants_broken:
            return None
        shown = Shown(sample, expected, {}, broken) if broken else self._compared(sample, expected, actual)
        return shown and replace(shown, result=result, why=draws or shown.why)


@dataclass(frozen=True)
class KernelOracle(_Oracle):
    suspect: Runner
    trusted: Runner

    def _judge(self, sample: Sample, graph: Graph) -> Shown | None:
        expected = self.trusted(graph, sample.inputs)
        try:
            actual = self.suspect(graph, sample.inputs)
        except (RuntimeCrashedError, NodeFailedError) as error:
            return Shown(sample, expected, {}, str(error))
        with np.errstate(all="ignore"):
            return self._compared(sample, expected, actual)
