"""Runs whole models on the samples, on numpy or in a real session, and holds them against the original there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from inspector.backends.experiment import Experiment
from inspector.backends.runtime import Runtime
from inspector.backends.shelf import Shelf
from inspector.errors import CannotRunError, InspectorError, LimitError, NodeFailedError
from inspector.graph.core import Graph
from inspector.graph.types import Value
from inspector.inputs.given import as_taken_by
from inspector.precision.closeness import Closeness, worst_of
from inspector.precision.matching import paired_outputs
from inspector.precision.yardsticks import of_outputs, usual_lengths
from inspector.progress import checkpoint, tracked
from inspector.wording import listed, printable

Values = Mapping[str, Value]

_SAMPLES_IN_A_SESSION = 16


@dataclass(frozen=True)
class Score:
    """One model, on some samples."""

    outputs: Sequence[Closeness] = ()  # of each, on each sample
    failure: str = ""  # why it gave none; it goes on from "it"
    idle: str | None = None  # a sentence, if the session left all the work to the CPU

    @property
    def harm(self) -> float:
        return float("inf") if self.failure else max((each.harm for each in self.outputs), default=0.0)

    @property
    def cosine(self) -> float:
        return 0.0 if self.failure else min((each.cosine for each in self.outputs), default=1.0)

    def meets(self, min_cosine: float) -> bool:
        return not self.failure and all(each.meets(min_cosine) for each in self.outputs)

    def worst(self, min_cosine: float) -> Closeness:
        return worst_of(self.outputs, min_cosine)

    def text(self, min_cosine: float) -> str:
        return f"it {self.failure}" if self.failure else str(self.worst(min_cosine))

    def samples_missing(self, min_cosine: float) -> list[int]:
        return sorted({each.sample for each in self.outputs if not each.meets(min_cosine)})

    def worst_samples(self, min_cosine: float, most: int) -> list[int]:
        ranked = sorted(self.outputs, key=lambda each: (each.meets(min_cosine), -each.harm))
        return list(dict.fromkeys(each.sample for each in ranked))[:most] or [0]


def where_run(runtime: Runtime | None) -> str:
    return str(runtime or "our strict numpy kernels")


class Bench:
    def __init__(self, original: Graph, experiment: Experiment, runtime: Runtime | None = None) -> None:
        self.original, self.experiment, self.runtime, self.numpy = original, experiment, runtime, experiment.reference
        self.samples = list(range(experiment.sample_count)) if experiment.samples else [experiment.inputs.index]
        self.runs = 0  # of a whole model, on however many samples
        self.budgets: Mapping[str, float] = {}  # of single outputs, by the original's names
        self._lengths: Mapping[str, float] | None = None
        self._idle: str | None = None  # of the latest session
        self._shelf, self._expected = Shelf(), dict[int, Values]()

    def inputs(self, sample: int) -> dict[str, Value]:
        return self.experiment.on_sample(sample).inputs.required()

    def score(self, graph: Graph, samples: Sequence[int] | None = None) -> Score:
        samples = self.samples if samples is None else samples
        if missing := [sample for sample in samples if sample not in self._expected]:
            if self.runtime and not self._expected:
                self._must_be_within_limits(missing[0])
            found = self.outputs(self.original, missing)
            if isinstance(found, str):
                raise CannotRunError(f"The original {found}. Correct that first: `diagnose` looks for the cause.")
            self._expected.update(zip(missing, found))
        if isinstance(found := self.outputs(graph, samples), str):
            return Score(failure=found)
        names = paired_outputs(self.original, graph)
        renamed = ({origin: outputs[name] for name, origin in names.items()} for outputs in found)
        if self._lengths is None:
            self._lengths = usual_lengths(self.original, self._expected[samples[0]], self.experiment)
        outputs: list[Closeness] = []
        for sample, actual in zip(samples, renamed):
            outputs += of_outputs(self._expected[sample], actual, sample, self._lengths, self.budgets)
        return Score(outputs, idle=self._idle)

    def _must_be_within_limits(self, sample: int) -> None:
        """A session has none, and would hang or take the machine's memory."""
        try:
            self.numpy.outputs(self.original, self.inputs(sample))
        except LimitError:
            raise
        except InspectorError:
            pass

    def outputs(self, graph: Graph, samples: Sequence[int]) -> list[Values] | str:
        """Or why there are none."""
        self.runs += 1
        if self.runtime is None:
            try:
                return [self.numpy.outputs(graph, self.inputs(sample)) for sample in tracked(samples, "sample")]
            except NodeFailedError as error:
                return f"fails on numpy: {str(error).rstrip('.')}"
        found: list[Values] = []
        for first in range(0, len(samples), _SAMPLES_IN_A_SESSION):
            checkpoint()
            some = [as_taken_by(graph, self.inputs(each)) for each in samples[first : first + _SAMPLES_IN_A_SESSION]]
            seen = self.runtime.session(self._shelf.put(graph), some)
            if seen.lack:
                raise CannotRunError(f"{self.runtime} cannot run this model: its adapter lacks {seen.lack}.")
            if seen.fault or seen.complaints:
                how = seen.fault or f"has work rejected by the device: {seen.complaints[0]}"
                return f"{printable(str(how), 600)}, on {self.runtime}"
            names, self._idle = graph.model.written_names, self.runtime.why_idle(seen)
            found += ({key: outputs[names.get(key, key)] for key in graph.outputs} for outputs in seen.outputs)
        return found


def left_out_by(score: Score) -> list[str]:
    """What keeps a run from clearing its model."""
    shown = {each.tensor for each in score.outputs if not each.is_blank}
    blank = dict.fromkeys(each.tensor for each in score.outputs if each.tensor not in shown)
    lines = [f"On these inputs, the original has no number in {listed(blank)}."] if blank else []
    return [*lines, score.idle] if score.idle else lines
