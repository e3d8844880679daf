"""What the widget knows of one trace or comparison. It is filled in by the workers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from inspector.api.comparisons import Comparison
from inspector.api.graphs import Providers
from inspector.api.traces import Trace, trace
from inspector.api.verdicts import Report
from inspector.backends.ort.columns import columns
from inspector.checking.checker import Checker
from inspector.checking.verdict import Judgement
from inspector.comparing.lockstep import compare_nodes
from inspector.drawing.outline import Outline
from inspector.errors import InspectorError
from inspector.evaluation.live_values import LiveValues
from inspector.graph.core import Graph
from inspector.inputs.chosen import choose_inputs
from inspector.inputs.given import Inputs
from inspector.numerics.differences import NOT_RUN, ROUNDING, SAME
from inspector.numerics.tolerances import Tolerances
from inspector.rewriting.driver import PassError, run_passes
from inspector.tools.choosing import Passes

PENDING, FINDING = ".", "x"
_BADGES = {SAME: "=", ROUNDING: "~", NOT_RUN: "?"}
_MOST_OUTLINES = 4


@dataclass(frozen=True)
class Options:
    inputs: Inputs | None = None
    dims: Mapping[str, int] | None = None
    rtol: float | None = None
    output_rtol: float | None = None
    ort: bool = False


class Session:
    def __init__(self, subject: Trace | Comparison, options: Options, failure: str = "") -> None:
        """`failure` says why the trace ends early."""
        self.subject, self.failure = subject, failure
        self.comparison = subject if isinstance(subject, Comparison) else None
        self.trace = subject if isinstance(subject, Trace) else Trace(run_passes(subject._found.graph, []))
        self.history = self.trace._history
        if self.comparison:
            self.inputs, self.tolerances = self.comparison._inputs, self.comparison._tolerances
        else:
            self.inputs = choose_inputs(self.history.start, options.inputs, options.dims)
            self.tolerances = Tolerances(options.rtol, options.output_rtol)
        self.runtimes = columns(self.comparison._with_ort if self.comparison else options.ort)
        self._new_checker = partial(Checker, self.history, self.inputs, self.tolerances, self.runtimes)
        # Each worker has its own running model, as they stand at different steps.
        self.node_values, self._step_checker = LiveValues(self.history, self.inputs.values), self._new_checker()
        self.report: Report | None = None
        self.badges = [PENDING] * len(self.trace)
        self._outlines: dict[tuple[Graph, str], Outline] = {}

    @property
    def is_comparison(self) -> bool:
        return isinstance(self.subject, Comparison)

    @cached_property
    def touches(self) -> Mapping[str, list[int]]:
        """By node, the positions just after each step that touches it."""
        touches: dict[str, list[int]] = {}
        for change in self.history.changes:
            for name in change.patch.nodes:
                touches.setdefault(name, []).append(change.index + 1)
        return touches

    @property
    def finding_positions(self) -> list[int]:
        return [position for position, badge in enumerate(self.badges, 1) if badge == FINDING]

    def outline(self, graph: Graph, scope: str) -> Outline:
        found = self._outlines.get((graph, scope)) or Outline(graph, scope)
        self._outlines = dict([*self._outlines.items(), ((graph, scope), found)][-_MOST_OUTLINES:])
        return found

    def graph_with(self, name: str, position: int) -> Graph | None:
        """The graph nearest to that position that has the node."""
        near = [position, max(0, position - 1), 0, *self.touches.get(name, ())]
        return next((graph for graph in map(self.history.graph_at, near) if name in graph.nodes), None)

    def judge(self, position: int) -> Judgement:
        if self.report is not None:
            return self.report[position - 1]._judgement
        return self._step_checker.check([self.history.changes[position - 1]])[0]

    def check_all(self, on_progress: Callable[[int], None]) -> None:
        def note(judgement: Judgement) -> None:
            # Whether rounding is harmless shows only at the end.
            self.badges[judgement.change.index] = PENDING if judgement.awaits_outputs else _badge(judgement)
            on_progress(judgement.change.index + 1)

        report = self.trace._report(self._new_checker(), note)
        self.badges, self.report = [_badge(each) for each in report._judgements], report

    def compare(self) -> None:
        found = compare_nodes(self.history.start, self.inputs.required(), self.tolerances, self.runtimes)
        self.comparison = Comparison(found, self.inputs, self.tolerances, bool(self.runtimes))


def session_of(subject: Any, passes: Passes | None, providers: Providers | None, options: Options) -> Session:
    if isinstance(subject, Comparison) and not all(value is None or value is False for value in vars(options).values()):
        raise InspectorError("A Comparison already has its inputs and options. Give them to `compare`.")
    if isinstance(subject, Trace | Comparison):
        if passes is not None or providers is not None:
            raise InspectorError("Passes and providers apply to a model. Pass the model instead, or leave them out.")
        return Session(subject, options)
    try:
        return Session(trace(subject, passes, providers=providers), options)
    except PassError as error:
        return Session(error.trace, options, str(error))


def _badge(judgement: Judgement) -> str:
    return FINDING if judgement.is_finding else _BADGES[judgement.status]
