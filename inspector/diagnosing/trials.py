"""One experiment of a diagnosis: a model, in a session with some settings, on one sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from inspector.backends.experiment import Experiment
from inspector.backends.runtime import OFF, Fault, ModelFile, Observation, Runtime, Use
from inspector.backends.shelf import Shelf
from inspector.diagnosing.distances import FURTHEST, Values
from inspector.diagnosing.expectations import Expectation
from inspector.evaluation.live_values import LiveValues
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.lazy import lazy
from inspector.graph.reduction import Sample
from inspector.graph.types import Array
from inspector.numerics.differences import Difference
from inspector.operators.inference import read
from inspector.progress import checkpoint
from inspector.rewriting.records import Trace
from inspector.statuses import CHANGED


@dataclass(frozen=True, eq=False)
class Subject:
    """A model in a session."""

    graph: Graph
    runtime: Runtime
    seconds: float  # after which a session hangs
    file: ModelFile | None = None  # the model as the user has it, or has it after pasting the edits
    edits: tuple[str, ...] = ()  # the code that made the graph of the user's
    is_one_of_many: bool = False
    shelf: Shelf = field(default_factory=Shelf)

    def run(self, samples: Sequence[Values], exposed: Sequence[str] = (), saves: bool = False) -> Observation:
        checkpoint()
        model: ModelFile = self.shelf.put(self.graph, exposed) if exposed or saves or not self.file else self.file
        seen = self.runtime.session(model, samples, Use(self.is_one_of_many, saves, self.seconds))
        if (files := self.graph.model.files) and model == files.path:
            files.must_be_unchanged()  # or the session has run another model than ours
        return seen


@dataclass(frozen=True, eq=False)
class Trial:
    subject: Subject
    inputs: Values
    expectation: Expectation  # of the user's model, whatever has been done to it
    earlier: tuple[Values, ...] = ()  # samples that the session runs first

    @staticmethod
    def of(sample: Sample, like: "Trial") -> "Trial":
        """Another model, in the same kind of session."""
        graph = read(sample.model)
        subject = Subject(graph, like.runtime, like.subject.seconds, is_one_of_many=like.subject.is_one_of_many)
        return Trial(subject, sample.inputs, Expectation(graph, sample.inputs, like.experiment))

    @property
    def graph(self) -> Graph:
        return self.subject.graph

    @property
    def runtime(self) -> Runtime:
        return self.subject.runtime

    @property
    def experiment(self) -> Experiment:
        return self.expectation.experiment

    @lazy
    def seen(self) -> Observation:
        return self.run()

    def run(self, exposed: Sequence[str] = ()) -> Observation:
        return self.subject.run([*self.earlier, self.inputs], exposed)

    def having_seen(self, seen: Observation) -> "Trial":
        vars(known := replace(self))["seen"] = seen
        return known

    @property
    def fault(self) -> Fault | None:
        return self.seen.fault

    @property
    def outputs(self) -> Values:
        return {} if self.fault else self.seen.outputs[-1]

    @lazy
    def difference(self) -> Difference | None:
        """If the outputs are beyond tolerance."""
        found = None if self.fault else self.expectation.difference(self.outputs)
        return found if found and found.status == CHANGED else None

    @property
    def is_right(self) -> bool:
        """As far as it can be compared."""
        return not self.fault and not self.difference

    @property
    def error(self) -> float:
        return FURTHEST if self.fault else self.expectation.distance(self.expectation.outputs, self.outputs)

    def apart_from(self, other: "Trial") -> float:
        return FURTHEST if self.fault or other.fault else self.expectation.distance(self.outputs, other.outputs)

    def is_like(self, other: "Trial") -> bool:
        """The same fault, or outputs within tolerance of each other."""
        if self.fault or other.fault:
            return bool(self.fault and self.fault.is_like(other.fault))
        return self.expectation.between(self.outputs, other.outputs).status != CHANGED

    def borrowed_among(self, kernels: Mapping[str, str]) -> list[str]:
        """The nodes that numpy, for want of a kernel, had this very runtime compute."""
        lender = self.experiment.reference.fallback
        if lender is None or (lender.provider, lender.version) != (self.runtime.provider, self.runtime.version):
            return []
        return [node for node, kernel in kernels.items() if kernel == str(lender)]

    def on(self, runtime: Runtime) -> "Trial":
        return self if runtime is self.runtime else replace(self, subject=replace(self.subject, runtime=runtime))

    def one_of_many(self) -> "Trial":
        """Far quicker on a device, but what it shows may come from an earlier session there."""
        return replace(self, subject=replace(self.subject, is_one_of_many=True)).having_seen(self.seen)

    def of_graph(self, graph: Graph, file: bytes | None = None, edits: Sequence[str] = ()) -> "Trial":
        """Another form of the model, which should give the same."""
        return replace(self, subject=replace(self.subject, graph=graph, file=file, edits=(*self.subject.edits, *edits)))

    @property
    def unoptimised(self) -> "Trial":
        return self if self.runtime.settings.level == OFF else self._with_level_off

    @lazy
    def _with_level_off(self) -> "Trial":
        """A trial that kept itself would keep its files until the cycle collector ran."""
        return self.on(self.runtime.but(level=OFF))

    def arrays(self, tensors: Sequence[str]) -> dict[str, Array]:
        """Of its graph, on numpy."""
        return {name: on_host(value) for name, value in self._live.at(0, tensors).items()}

    @lazy
    def _live(self) -> LiveValues:
        return LiveValues(Trace(self.graph), self.inputs, self.experiment.reference.fallback)
