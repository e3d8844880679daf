"""What the widget knows of one trace or comparison. It is filled in by the workers."""

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache

from inspector.backends.experiment import Experiment
from inspector.checking.checker import Checker
from inspector.checking.report import Report
from inspector.checking.verdict import Verdict
from inspector.comparing.comparison import Comparison
from inspector.comparing.lockstep import compare_nodes
from inspector.drawing.outline import Outline
from inspector.reports.comparisons import comparison_text
from inspector.reports.traces import trace_text
from inspector.rewriting.records import Trace
from inspector.statuses import NOT_RUN, ROUNDING, SAME, StepStatus

PENDING, FINDING = ".", "x"
_BADGES: dict[StepStatus, str] = {SAME: "=", ROUNDING: "~", NOT_RUN: "?"}
_MOST_OUTLINES = 4


class Session:
    def __init__(
        self, trace: Trace, experiment: Experiment, comparison: Comparison | None = None, failure: str = ""
    ) -> None:
        """With a `comparison`, that is what is shown. `failure` says why the trace ends early."""
        self.trace, self.experiment, self.comparison, self.failure = trace, experiment, comparison, failure
        self.is_comparison = comparison is not None
        # Each worker has its own running model, as they stand at different steps.
        self.node_values, self._step_checker = experiment.values_along(trace), Checker(trace, experiment)
        self.report: Report | None = None
        self.badges = [PENDING] * len(trace.steps)
        self.outline = lru_cache(_MOST_OUTLINES)(Outline)

    @property
    def description(self) -> str:
        return comparison_text(self.comparison) if self.is_comparison and self.comparison else trace_text(self.trace)

    @cached_property
    def touches(self) -> Mapping[str, list[int]]:
        """By node, the positions just after each step that touches it."""
        touches: dict[str, list[int]] = {}
        for step in self.trace.steps:
            for name in step.patch.nodes:
                touches.setdefault(name, []).append(step.index + 1)
        return touches

    @property
    def finding_positions(self) -> list[int]:
        return [position for position, badge in enumerate(self.badges, 1) if badge == FINDING]

    def position_with(self, name: str, position: int) -> int:
        """The nearest position whose graph has the node. If none has, the one given."""
        near = [position, max(0, position - 1), 0, *self.touches.get(name, ())]
        return next((each for each in near if name in self.trace.graph_at(each).nodes), position)

    def judge(self, position: int) -> Verdict:
        if self.report is not None:
            return self.report.verdicts[position - 1]
        return self._step_checker.check([self.trace.steps[position - 1]])[0]

    def check_all(self, on_progress: Callable[[int], None]) -> None:
        def note(verdict: Verdict) -> None:
            # Whether rounding is harmless shows only at the end.
            self.badges[verdict.step.index] = PENDING if verdict.awaits_outputs else _badge(verdict)
            on_progress(verdict.step.index + 1)

        report = Checker(self.trace, self.experiment).report(note)
        self.badges, self.report = [_badge(each) for each in report.verdicts], report

    def compare(self) -> None:
        self.comparison = compare_nodes(self.trace.start, self.experiment)


def _badge(verdict: Verdict) -> str:
    return FINDING if verdict.is_finding else _BADGES[verdict.status]
