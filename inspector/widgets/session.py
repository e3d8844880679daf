"""What the widget knows of one trace or comparison. It is filled in by the workers."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

from inspector.api.traces import Trace
from inspector.backends.experiment import Experiment
from inspector.checking.checker import Checker
from inspector.checking.report import Report
from inspector.checking.sample_check import SampleCheck
from inspector.checking.verdict import Verdict
from inspector.comparing.comparison import Comparison
from inspector.comparing.lockstep import compare_nodes
from inspector.drawing.outline import Outline
from inspector.errors import InspectorError
from inspector.evaluation.sizes import bytes_written
from inspector.inputs.given import as_taken_by
from inspector.reports.comparisons import comparison_text
from inspector.reports.traces import trace_text
from inspector.statuses import NOT_RUN, ROUNDING, SAME, StepStatus
from inspector.widgets.node_errors import NodeErrors

Kept = TypeVar("Kept")

PENDING, FINDING = ".", "x"
_BADGES: dict[StepStatus, str] = {SAME: "=", ROUNDING: "~", NOT_RUN: "?"}
_MOST_OUTLINES = 4
_MOST_POSITIONS_KEPT = 6


class Session:
    def __init__(
        self,
        traced: Trace,
        experiment: Experiment,
        comparison: Comparison | None = None,
        tracer: Callable[[], Trace] | None = None,
    ) -> None:
        """With a `comparison`, that is what is shown. With a `tracer`, `traced` has no steps until that has run."""
        self.experiment, self.comparison, self._tracer = experiment, comparison, tracer
        self.report: Report | None = None
        self.outline = lru_cache(_MOST_OUTLINES)(Outline)
        # By position. Each is replaced and never changed, as other threads read it.
        self.errors: Mapping[int, NodeErrors] = {0: NodeErrors(comparison)} if comparison else {}
        self.sizes: Mapping[int, Mapping[str, int]] = {}
        self._adopting = threading.Lock()
        self._adopt(traced)

    def _adopt(self, traced: Trace) -> None:
        trace = traced.record
        touches: dict[str, list[int]] = {}  # by node, the positions just after each step that touches it
        for step in trace.steps:
            for name in step.patch.nodes:
                touches.setdefault(name, []).append(step.index + 1)
        # Each worker has its own running model, as they stand at different steps.
        self.node_values, self._first_look = self.experiment.values_along(trace), SampleCheck(trace, self.experiment)
        self.badges = [PENDING] * len(trace.steps)
        self.traced, self.trace, self.touches = traced, trace, touches

    @property
    def is_tracing(self) -> bool:
        return self._tracer is not None

    def finish_tracing(self) -> None:
        """Whoever cannot wait for the worker traces too. The first to finish counts."""
        if tracer := self._tracer:
            traced = tracer()
            with self._adopting:
                if self.is_tracing:
                    self._adopt(traced)
                    self._tracer = None

    @property
    def description(self) -> str:
        self.finish_tracing()
        return comparison_text(self.comparison) if self.comparison else trace_text(self.trace)

    @property
    def finding_positions(self) -> list[int]:
        return [position for position, badge in enumerate(self.badges, 1) if badge == FINDING]

    def judge(self, position: int) -> tuple[Verdict, bool]:
        """Also whether that is the last word. Until the check ends, it is the check's own first look at the step.

        That can only get worse, whereas a step that is checked alone may be blamed for what the next one undoes.
        """
        if self.report is not None:
            return self.report.verdicts[position - 1], True
        verdict = self._first_look.judge(self.trace.steps[position - 1])
        return verdict, verdict.is_finding or (verdict.proved and verdict.status == SAME)

    def check_all(self, on_progress: Callable[[int], None]) -> None:
        def note(verdict: Verdict) -> None:
            # Whether rounding is harmless shows only at the end.
            is_open = verdict.awaits_outputs and not verdict.is_finding
            self.badges[verdict.step.index] = PENDING if is_open else _badge(verdict)
            on_progress(verdict.step.index + 1)

        report = Checker(self.trace, self.experiment).report(note)
        self.report, self.badges = report, [_badge(each) for each in report.verdicts]

    def measure_errors(self, position: int) -> None:
        try:
            errors = NodeErrors(compare_nodes(self.trace.graph_at(position), self.experiment_at(position)))
        except InspectorError as error:
            errors = NodeErrors(None, f"Nothing was compared. {error}")
        self.errors = _with_recent(self.errors, position, errors)

    def measure_sizes(self, position: int) -> None:
        inputs, fallback = self.experiment_at(position).inputs, self.experiment.reference.fallback
        sizes = {} if inputs.obstacle else bytes_written(self.trace.graph_at(position), inputs.values, fallback)
        self.sizes = _with_recent(self.sizes, position, sizes)

    def experiment_at(self, position: int) -> Experiment:
        inputs = self.experiment.inputs
        taken = as_taken_by(self.trace.graph_at(position), inputs.values)
        return replace(self.experiment, inputs=replace(inputs, values=taken))


def _badge(verdict: Verdict) -> str:
    return FINDING if verdict.is_finding else _BADGES[verdict.status]


def _with_recent(known: Mapping[int, Kept], position: int, found: Kept) -> dict[int, Kept]:
    """Those of the nearest positions are kept."""
    nearest = sorted(known, key=lambda other: abs(other - position))[: _MOST_POSITIONS_KEPT - 1]
    return {other: known[other] for other in nearest} | {position: found}
