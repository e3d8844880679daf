"""What the widget knows of the model on one set of inputs. It is filled in by the workers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from inspector.backends.experiment import Experiment
from inspector.checking.sample_check import SampleCheck
from inspector.checking.verdict import Verdict
from inspector.comparing.sampling import compare_nodes
from inspector.errors import InspectorError
from inspector.evaluation.live_values import LiveValues
from inspector.evaluation.sizes import bytes_written
from inspector.graph.lazy import lazy
from inspector.inputs.chosen import ChosenInputs
from inspector.inputs.given import as_taken_by
from inspector.rewriting.records import Trace
from inspector.widgets.node_errors import NodeErrors

Kept = TypeVar("Kept")

_MOST_POSITIONS_KEPT = 6


@dataclass(frozen=True)
class WhichInputs:
    sample: int = 0
    variation: ChosenInputs | None = None  # in place of that sample


class SampleView:
    """Making one costs nothing. The sample is read by the first worker that needs it."""

    def __init__(self, trace: Trace, of_all: Experiment, which: WhichInputs) -> None:
        self.which, self._trace, self._of_all = which, trace, of_all
        # By position. Each is replaced and never changed, as other threads read it.
        self.errors: Mapping[int, NodeErrors] = {}
        self.sizes: Mapping[int, Mapping[str, int]] = {}

    @lazy
    def experiment(self) -> Experiment:
        """On these inputs alone."""
        inputs = self.which.variation or self._of_all.on_sample(self.which.sample).inputs
        return replace(self._of_all, inputs=inputs, samples=())

    # Each worker has its own running model, as they stand at different steps.

    @lazy
    def node_values(self) -> LiveValues:
        return self.experiment.values_along(self._trace)

    @lazy
    def first_look(self) -> SampleCheck:
        return SampleCheck(self._trace, self.experiment)

    @lazy
    def verdicts(self) -> list[Verdict]:
        """On every step, held against the model's outputs."""
        check = SampleCheck(self._trace, self.experiment)
        return check.whole_models.settle([check.judge(step) for step in self._trace.steps], is_thorough=True)

    def measure_errors(self, position: int) -> None:
        try:
            graph, experiment = self._trace.graph_at(position), self.experiment_at(position)
            errors = NodeErrors(compare_nodes(graph, experiment, steers=False))
        except InspectorError as error:
            errors = NodeErrors(None, f"Nothing was compared. {error}")
        self.errors = _with_recent(self.errors, position, errors)

    def measure_sizes(self, position: int) -> None:
        inputs, fallback = self.experiment_at(position).inputs, self.experiment.reference.fallback
        sizes = {} if inputs.obstacle else bytes_written(self._trace.graph_at(position), inputs.values, fallback)
        self.sizes = _with_recent(self.sizes, position, sizes)

    def experiment_at(self, position: int) -> Experiment:
        inputs = self.experiment.inputs
        taken = as_taken_by(self._trace.graph_at(position), inputs.values)
        return replace(self.experiment, inputs=replace(inputs, values=taken))


def _with_recent(known: Mapping[int, Kept], position: int, found: Kept) -> dict[int, Kept]:
    """Those of the nearest positions are kept."""
    nearest = sorted(known, key=lambda other: abs(other - position))[: _MOST_POSITIONS_KEPT - 1]
    return {other: known[other] for other in nearest} | {position: found}
