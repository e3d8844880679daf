"""The verdict on one step."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from inspector.backends.columns import Outcome
from inspector.backends.experiment import Experiment
from inspector.checking.region import Region
from inspector.checking.two_by_two import TwoByTwo
from inspector.checking.witnesses import Witness
from inspector.evaluation.live_values import LiveValues
from inspector.placement.providers import WEBGPU
from inspector.rewriting.records import Step
from inspector.statuses import BROKEN, CHANGED, NOT_RUN, ColumnStatus, StepStatus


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
        return self.status in (CHANGED, BROKEN) or self.harmful_rounding

    @property
    def is_finding(self) -> bool:
        return self.blames_step or self.faulty_column is not None

    @property
    def is_risk(self) -> bool:
        return self.witness is not None and not self.is_finding

    @property
    def is_open(self) -> bool:
        """Neither run nor proved."""
        return self.status == NOT_RUN and not self.proved
