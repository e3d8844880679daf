"""What a comparison found of one node: the worst of all its runs, over the trips of loops and over the samples."""

from dataclasses import dataclass, field, replace
from typing import Final, Literal

from inspector.backends.columns import Outcome
from inspector.backends.experiment import Experiment
from inspector.backends.ort.runtimes import of_ort
from inspector.evaluation.runs import Trips
from inspector.graph.types import Value
from inspector.inputs.chosen import ChosenInputs
from inspector.placement.providers import WEBGPU
from inspector.statuses import FAULT, NOT_RUN, NodeStatus

FLOAT32: Final = "float32"  # the column of the model with every float16 tensor a float

NOT_ENTERED: Final = "not entered"  # it lies in a branch or body that no sample took
UNREACHABLE: Final = "unreachable"  # and that none can take
ONLY_EMPTY: Final = "only empty"  # it ran, but never on a tensor with an element
Gap = Literal["not entered", "unreachable", "only empty"]

Arrays = dict[str, dict[str, Value]]  # by "inputs" or a column, and then by tensor


@dataclass(frozen=True, eq=False)
class Occasion:
    """One run of the model. It holds none of a sample's values, as there may be many samples."""

    sample: int
    label: str
    steered: ChosenInputs | None = None  # the variation of that sample, if the run was on one

    def within(self, experiment: Experiment) -> Experiment:
        return replace(experiment, inputs=self.steered) if self.steered else experiment.on_sample(self.sample)


@dataclass(eq=False)
class Evidence:
    """That one column differs at a node."""

    first: Occasion
    trips: Trips = ()
    arrays: Arrays = field(default_factory=dict)  # of that run, unless too much is kept already
    samples: list[int] = field(default_factory=list)  # all that show it

    def shows_on(self, sample: int) -> None:
        if sample not in self.samples[-1:] and sample not in self.samples[:1]:  # steering returns to the first
            self.samples.append(sample)


@dataclass
class NodeComparison:
    """Errors are relative, as docs/compare.md defines them, and the largest of any run. `None` is not measured."""

    name: str
    op: str
    status: NodeStatus = NOT_RUN  # of its own error
    why: str = ""
    own: float | None = None
    accumulated: float | None = None
    incoming: float | None = None  # the largest accumulated error of its inputs
    from_float32: float | None = None
    runs_left_out: int = 0  # of a node in a loop
    cpu_kernel: str | None = None
    webgpu_kernel: str | None = None
    columns: dict[str, Outcome] = field(default_factory=dict)  # of the further back ends, by name
    provider: str | None = field(default=None, repr=False)
    gap: Gap | None = field(default=None, repr=False)  # why it is not-run, if that is for want of inputs
    occasion: Occasion | None = field(default=None, repr=False)  # from which `status` comes
    on_webgpu: Outcome | None = field(default=None, repr=False)  # likewise
    evidence: dict[str, Evidence] = field(default_factory=dict, repr=False)  # by the column that differs
    amplified: tuple[float, float] | None = field(default=None, repr=False)  # the error that came in, and went out
    first_left_out: Trips = field(default=(), repr=False)
    is_repeated: bool = field(default=False, repr=False)  # it ran more than once on some sample

    @property
    def values(self) -> Arrays:
        """For a fault: the arrays by tensor name under "inputs", "cpu" and each column that differs in that run."""
        if (first := self.first_evidence) is None:
            return {}
        alike = (each for each in self.evidence.values() if (each.first, each.trips) == (first.first, first.trips))
        return {side: arrays for each in alike for side, arrays in each.arrays.items()}

    @property
    def first_evidence(self) -> Evidence | None:
        """A kernel's fault goes before float16's."""
        columns = sorted(self.evidence, key=lambda column: (column == FLOAT32, column != WEBGPU))
        return self.evidence[columns[0]] if columns else None

    @property
    def ort(self) -> dict[str, Outcome]:
        return of_ort(self.columns)

    @property
    def is_at_fault(self) -> bool:
        """On any back end."""
        return self.status == FAULT or any(outcome.is_finding for outcome in self.columns.values())

    @property
    def faulty_stand_ins(self) -> set[str]:
        """The user's numpy kernels that were shown to be wrong here."""
        outcomes = filter(None, [self.on_webgpu, *self.columns.values()])
        return {label for each in outcomes if each.arbitration and each.culprit for label in each.arbitration.stand_ins}

    @property
    def is_amplifier(self) -> bool:
        return self.amplified is not None and self.status != FAULT


def larger(one: float | None, other: float | None) -> float | None:
    return other if one is None else one if other is None else max(one, other)
