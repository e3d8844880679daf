"""The verdict on one step."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from inspector.backends.columns import DIFFERS, Outcome
from inspector.checking.region import Region
from inspector.checking.two_by_two import TwoByTwo
from inspector.checking.witnesses import Witness
from inspector.evaluation.live_values import LiveValues
from inspector.numerics.differences import BROKEN, CHANGED, NOT_RUN
from inspector.rewriting.driver import Change


@dataclass(frozen=True, eq=False, repr=False)
class Judgement:
    change: Change
    region: Region | None  # `None` if the step made a cycle
    status: str
    why: str
    webgpu: str
    webgpu_why: str
    proved: bool
    ran_on: str  # which inputs, in words
    values: Callable[[], TwoByTwo]  # large ones are computed again when asked for
    reference_nodes: tuple[str, ...] = ()  # of the region, run by onnx.reference
    own_kernels: tuple[str, ...] = ()  # the user's, that ran in the region
    witness: Witness | None = None
    largest_error: float = 0.0
    awaits_outputs: bool = False  # it gains precision, by more than the region's tolerance
    harmful_rounding: bool = False  # a finding, although each value that leaves the region is within tolerance
    others: Mapping[str, Outcome] = field(default_factory=dict)  # of further runtimes, by key
    live: LiveValues | None = None  # the model running on those inputs
    parting: tuple[tuple[str, float], ...] = ()

    @property
    def blames_step(self) -> bool:
        return self.status in (CHANGED, BROKEN) or self.harmful_rounding

    @property
    def is_finding(self) -> bool:
        return self.blames_step or self.webgpu == DIFFERS or any(each.is_finding for each in self.others.values())

    @property
    def is_risk(self) -> bool:
        return self.witness is not None and not self.is_finding

    @property
    def is_open(self) -> bool:
        """Neither run nor proved."""
        return self.status == NOT_RUN and not self.proved
