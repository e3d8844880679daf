"""The verdict on one step."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from inspector.backends.columns import Outcome
from inspector.backends.experiment import Experiment
from inspector.checking.budgets import budget_for
from inspector.checking.region import Region, Row
from inspector.checking.two_by_two import TwoByTwo
from inspector.checking.witnesses import Witness
from inspector.evaluation.live_values import LiveValues
from inspector.placement.providers import WEBGPU
from inspector.precision.narrowness import Narrowness
from inspector.precision.ranking import Ranking
from inspector.rewriting.proposals import WHOLE_MODELS
from inspector.rewriting.records import Step
from inspector.statuses import BROKEN, CHANGED, NOT_RUN, ColumnStatus, StepStatus, exit_status_of


@dataclass(frozen=True)
class Unentered:
    """Subgraphs of the region's own Ifs and Loops that did not run, and the verdict on the rest."""

    scopes: frozenset[tuple[Row, str]]
    status: StepStatus
    why: str


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    step: Step
    experiment: Experiment  # with the inputs on which it was reached
    live: LiveValues  # the model running on those inputs
    region: Region | None  # `None` if the step made a cycle
    status: StepStatus
    why: str
    proved: bool = False
    values: Callable[[], TwoByTwo] = TwoByTwo  # large ones are computed again when asked for
    columns: Mapping[str, Outcome] = field(default_factory=dict)  # by back end; empty if the region was not run
    reference_nodes: tuple[str, ...] = ()  # of the region, run by onnx.reference
    own_kernels: tuple[str, ...] = ()  # the user's, that ran in the region
    witness: Witness | None = None
    largest_error: float = 0.0
    awaits_outputs: bool = False  # it gains precision, by more than the region's tolerance
    harmful_rounding: bool = False  # a finding, although each value that leaves the region is within tolerance
    parting: tuple[tuple[str, float], ...] = ()
    lacks_kernel: bool = False  # it is broken in ONNX Runtime only
    is_shown_on_runtime: bool = False  # it changes what a runtime may lose, which our kernels never do
    narrowing: str = ""  # which calls the model no longer takes, if these inputs are not among them
    has_unknown_effect: bool = False  # it rounds, and the model's outputs could not be compared
    trips: int = 0  # how often the region ran, if it lies in a Loop or Scan
    is_excused: bool = False  # values differ that are not held against it, so the outputs cannot judge it
    is_unreached: bool = False  # it is not run, and other inputs could test it
    unentered: Unentered | None = None
    samples_showing: tuple[int, ...] = ()  # of a finding
    ranking: Ranking | None = None  # of a conversion's nodes, over all the samples
    is_intended: bool = False  # it is a repair

    @property
    def sample(self) -> int:
        """The one on which it was reached: for a finding, the first that shows it."""
        return self.experiment.inputs.index

    def overruled(self, status: StepStatus, why: str) -> "Verdict":
        """As a finding, which leaves nothing open."""
        return replace(self, status=status, why=why, unentered=None, is_unreached=False, has_unknown_effect=False)

    @property
    def webgpu(self) -> ColumnStatus:
        return self.columns[WEBGPU].status if WEBGPU in self.columns else NOT_RUN

    @property
    def further_columns(self) -> dict[str, Outcome]:
        """Those that the user asked for."""
        return {name: outcome for name, outcome in self.columns.items() if name != WEBGPU}

    @property
    def faulty_column(self) -> Outcome | None:
        return next((outcome for outcome in self.columns.values() if outcome.is_finding), None)

    @property
    def blames_step(self) -> bool:
        return (self.status in (CHANGED, BROKEN) and not self.is_intended) or self.harmful_rounding

    @property
    def is_meant_to_change(self) -> bool:
        """Then values that are made to strain the arithmetic say nothing against it."""
        return self.step.is_repair or budget_for([self.step], self.experiment.tolerances) is not None

    @property
    def culprits(self) -> list[str]:
        """A model that is replaced whole has no ranking. There it is the node at which the values first part."""
        if self.ranking:
            return [each.name for each in self.ranking.culprits]
        is_open_to_blame = self.step.kind == WHOLE_MODELS and self.blames_step
        parted = [name for name, error in self.parting[:1] if is_open_to_blame and error > Narrowness.HALF.own_error]
        return [node.name for node in map(self.step.before.producer, parted) if node]

    @property
    def is_finding(self) -> bool:
        return self.blames_step or self.faulty_column is not None

    @property
    def is_risk(self) -> bool:
        return (self.witness is not None or bool(self.narrowing)) and not self.is_finding

    @property
    def risk(self) -> str | None:
        if not self.is_risk:
            return None
        return self.narrowing or self.witness_sentence

    @property
    def witness_sentence(self) -> str:
        if self.witness is None:
            return ""
        is_reachable = self.is_finding or set(self.witness.inputs).issubset(self.step.before.inputs)
        return f"{'Witness' if is_reachable else 'Possible, not shown reachable'}: {self.witness.text}."

    @property
    def is_open(self) -> bool:
        """Neither run nor proved."""
        return self.status == NOT_RUN and not self.proved

    @property
    def left_out(self) -> str | None:
        """Why it earns no all-clear."""
        if self.is_open or (self.has_unknown_effect and not self.is_finding):
            return self.why
        return None

    @property
    def complete(self) -> bool:
        return self.left_out is None

    @property
    def exit_status(self) -> int:
        return exit_status_of(self.is_finding, self.complete)
