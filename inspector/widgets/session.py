"""What the widget knows of one trace or comparison. It is filled in by the workers."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from inspector.api.diagnoses import Diagnosis
from inspector.api.precision import Fix
from inspector.api.traces import Trace
from inspector.backends.experiment import Experiment
from inspector.backends.given import as_given
from inspector.backends.runtime import ModelFile
from inspector.checking.checker import Checker
from inspector.checking.report import Report
from inspector.checking.verdict import Verdict
from inspector.comparing.comparison import Comparison
from inspector.comparing.nodes import Evidence
from inspector.diagnosing.causes import Cause
from inspector.drawing.outline import Outline
from inspector.graph.nodes import MAIN
from inspector.precision.departures import Departures
from inspector.precision.ranking import Ranking, rank
from inspector.reports.comparisons import comparison_text
from inspector.reports.diagnoses import diagnosis_text
from inspector.reports.precision import fix_text, reference_text
from inspector.reports.traces import trace_text
from inspector.rewriting import records
from inspector.statuses import CHANGED, NOT_RUN, ROUNDING, SAME, StepStatus
from inspector.widgets.node_errors import NodeErrors
from inspector.widgets.sample_view import SampleView, WhichInputs

PENDING, FINDING = ".", "x"
_BADGES: dict[StepStatus, str] = {SAME: "=", ROUNDING: "~", CHANGED: "~", NOT_RUN: "?"}
_MOST_OUTLINES = 4
_MOST_SAMPLES_KEPT = 3


class Session:
    def __init__(
        self,
        traced: Trace,
        experiment: Experiment,
        comparison: Comparison | None = None,
        tracer: Callable[[], Trace] | None = None,
        diagnosed: Diagnosis | None = None,
        is_as_read: bool = False,
        against: Ranking | Departures | None = None,
    ) -> None:
        """With a `comparison`, that is what is shown. With a `tracer`, `traced` has no steps until that has run."""
        self.experiment, self.comparison, self._tracer = experiment, comparison, tracer
        self.diagnosed = diagnosed  # the real session whose optimisers the steps are
        self.diagnosis = diagnosed.record if diagnosed else None
        self._is_as_read = is_as_read
        self.against, self.fix = against, traced.found if isinstance(traced, Fix) else None
        self.rankings: dict[int | None, Ranking | Departures] = {None: against} if against else {}  # by position
        self.report: Report | None = None
        self.outline = lru_cache(_MOST_OUTLINES)(Outline)
        self._adopting = threading.Lock()
        self._adopt(traced)

    def _adopt(self, traced: Trace) -> None:
        trace = traced.record
        touches: dict[str, list[int]] = {}  # by node, the positions just after each step that touches it
        for step in trace.steps:
            for name in step.patch.nodes:
                touches.setdefault(name, []).append(step.index + 1)
        self._views = lru_cache(_MOST_SAMPLES_KEPT)(partial(_sample_view, trace, self.experiment, self.comparison))
        self._found: dict[int, Verdict] = {}  # by position, until the check ends
        self.badges = [PENDING] * len(trace.steps)
        self.traced, self.trace, self.touches = traced, trace, touches

    def model_file(self) -> ModelFile:
        """The model before any step, for a real session. The file that was diagnosed may have changed since."""
        if diagnosis := self.diagnosis:
            return diagnosis.file if isinstance(diagnosis.file, bytes) else as_given(diagnosis.graph, True, False)
        return as_given(self.trace.start, self._is_as_read, False)

    @property
    def ranks(self) -> bool:
        return bool(self.against or self.fix) or any(step.is_conversion for step in self.trace.steps)

    def rank(self) -> None:
        """Once the steps are checked. A fix has no ranking of its own, as that would double its runs."""
        if fix := self.fix:
            self.rankings = {None: rank(fix.original, fix.trace.start, fix.experiment, None, fix.min_cosine)}
        elif self.report and not self.against:
            self.rankings = {each.step.index + 1: each.ranking for each in self.report.verdicts if each.ranking}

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
        if self.diagnosis:
            return diagnosis_text(self.diagnosis)
        if self.against:
            return reference_text(self.against)
        if self.fix:
            return fix_text(self.fix)
        self.finish_tracing()
        return comparison_text(self.comparison) if self.comparison else trace_text(self.trace)

    @property
    def finding_positions(self) -> list[int]:
        return [position for position, badge in enumerate(self.badges, 1) if badge == FINDING]

    def on(self, which: WhichInputs) -> SampleView:
        with self._adopting:
            return self._views(which)

    def known_verdict(self, position: int) -> Verdict | None:
        """On all samples. Until the check ends, only a finding is known."""
        found, report = self._found, self.report  # in this order, as the check ends by setting them in the other
        return report.verdicts[position - 1] if report and position else found.get(position)

    def inputs_for(self, position: int, selection: str | None, picked: int | None) -> WhichInputs:
        """Those on which the verdict was reached, unless the user has picked another sample."""
        if self.comparison:
            own = _inputs_of_node(self.comparison, selection)
        elif cause := self.cause_at(selection):
            own = WhichInputs(cause.sample)
        else:
            verdict = self.known_verdict(position)
            own = self._inputs_of(verdict) if verdict else WhichInputs()
        return own if picked in (None, own.sample) else WhichInputs(picked or 0)

    @property
    def blamed_nodes(self) -> set[str]:
        """By the diagnosis, or against a reference."""
        if self.against:
            return set(self.nodes_against_reference[:1])
        return {name for cause in self.diagnosis.causes for name in cause.nodes} if self.diagnosis else set()

    @property
    def nodes_against_reference(self) -> list[str]:
        """Those of the model that is shown, to which its findings lead."""
        if isinstance(self.against, Ranking):
            return [culprit.site.new_lead.name for each in self.against.findings for culprit in each.evidence]
        return [name for each in self.against.findings for name in each.nodes] if self.against else []

    def cause_at(self, node: str | None) -> Cause | None:
        return next((each for each in self.diagnosis.causes if node in each.nodes), None) if self.diagnosis else None

    def samples_showing(self, position: int, selection: str | None) -> Sequence[int]:
        """The finding at the step or the node, or else the one that the model's conclusion names."""
        if self.comparison and (evidence := _evidence_at(self.comparison, selection)):
            return evidence.samples
        if position:
            verdict = self.known_verdict(position)
            return (verdict.samples_showing or (verdict.sample,)) if verdict and verdict.is_finding else ()
        result = self.comparison or self.against or self.report
        return result.findings[0].samples_showing if result and result.findings else ()

    def judge(self, position: int, which: WhichInputs) -> tuple[Verdict, bool]:
        """Also whether that is the last word. Until the check ends, it is the check's own first look at the step.

        That can only get worse, whereas a step that is checked alone may be blamed for what the next one undoes.
        """
        overall = self.report.verdicts[position - 1] if self.report else None
        if overall and self._inputs_of(overall) == which:
            return overall, True
        verdict = self.on(which).first_look.judge(self.trace.steps[position - 1])
        if verdict.is_finding or (verdict.proved and verdict.status == SAME):
            return verdict, True
        if overall is None or overall.sample == which.sample:
            return verdict, False
        if verdict.awaits_outputs or which.sample in overall.samples_showing:  # the model's outputs decide
            return self.on(which).verdicts[position - 1], True
        return verdict, True

    def check_all(self, on_progress: Callable[[int, int], None]) -> None:
        """`on_progress` is told the position and the sample that were last checked."""
        is_alone = self.experiment.sample_count == 1  # else a badge would speak of the first sample only

        def note(verdict: Verdict) -> None:
            index = verdict.step.index
            if verdict.is_finding and self.badges[index] != FINDING:
                self._found[index + 1], self.badges[index] = verdict, FINDING
            elif (is_alone or verdict.proved) and not verdict.awaits_outputs and self.badges[index] == PENDING:
                self.badges[index] = _badge(verdict)  # whether rounding is harmless shows only at the end
            on_progress(index + 1, verdict.sample)

        report = Checker(self.trace, self.experiment).report(note)
        self.report, self.badges, self._found = report, [_badge(each) for each in report.verdicts], {}

    def _inputs_of(self, verdict: Verdict) -> WhichInputs:
        inputs = verdict.experiment.inputs
        return WhichInputs(verdict.sample, None if inputs is self.experiment.inputs else inputs)


def _badge(verdict: Verdict) -> str:
    return FINDING if verdict.is_finding else _BADGES[NOT_RUN if verdict.left_out else verdict.status]


def _sample_view(
    trace: records.Trace, experiment: Experiment, comparison: Comparison | None, which: WhichInputs
) -> SampleView:
    view = SampleView(trace, experiment, which)
    if comparison and experiment.sample_count == 1 and not comparison.steered:  # or else it holds other runs too
        view.errors = {0: NodeErrors(comparison)}
    return view


def _evidence_at(comparison: Comparison, node: str | None) -> Evidence | None:
    finding = next((each for each in comparison.findings if node in each.nodes), None)
    return comparison.evidence_of(finding, node) if finding else None


def _inputs_of_node(comparison: Comparison, name: str | None) -> WhichInputs:
    """Those that show its finding. Else those on which a node in a subgraph ran, or those of the first finding."""
    compared, node = comparison.nodes.get(name or ""), comparison.graph.nodes.get(name or "")
    occasion = compared.occasion if compared and (node is None or node.scope != MAIN) else None
    if evidence := _evidence_at(comparison, name):
        occasion = evidence.first
    elif occasion is None and comparison.findings:
        occasion = comparison.evidence_of(comparison.findings[0]).first
    return WhichInputs(occasion.sample, occasion.steered) if occasion else WhichInputs()
