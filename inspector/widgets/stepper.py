"""The widget's state. Pictures are drawn at once; verdicts arrive from worker threads."""

import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from inspector.api.traces import Trace
from inspector.api.verdicts import Report
from inspector.drawing.svg import to_svg
from inspector.drawing.views import KEPT, SELECTED, View, neighbourhood, opening_view, step_views
from inspector.errors import InspectorError
from inspector.evaluation.backends import REFERENCE
from inspector.evaluation.given_inputs import Inputs
from inspector.kernels.webgpu.adapter import adapter_name
from inspector.verdicts.checker import Checker
from inspector.verdicts.judgement import Judgement
from inspector.verdicts.tolerances import Tolerances
from inspector.verdicts.trial import explain
from inspector.verdicts.two_by_two import run_region
from inspector.widgets import screens
from inspector.widgets.tables import parsed_inputs
from inspector.widgets.worker import Worker
from inspector.wording import count

_SECONDS_BETWEEN_REPORTS = 0.2


class _AbandonedError(Exception):
    """The widget was closed, or Python is exiting."""


class Stepper(anywidget.AnyWidget):
    """Steps through a trace. `position` is the number of steps taken: 0 shows the model as loaded."""

    _esm = Path(__file__).with_name("stepper.js")
    _css = Path(__file__).with_name("stepper.css")

    position = traitlets.Int(0).tag(sync=True)
    _header = traitlets.Dict().tag(sync=True)
    _picture = traitlets.Dict().tag(sync=True)
    _verdict = traitlets.Dict().tag(sync=True)  # names its position, so that a late one is never shown for another
    _sweep = traitlets.Dict().tag(sync=True)
    _adapter = traitlets.Unicode("looking…").tag(sync=True)
    _error = traitlets.Unicode().tag(sync=True)

    def __init__(
        self,
        trace: Trace,
        inputs: Inputs | None,
        dims: Mapping[str, int] | None,
        rtol: float | None,
        output_rtol: float | None,
    ) -> None:
        self._trace, self._history = trace, trace._history
        # One each for the step on the screen and for the sweep over all steps: they stand at different places.
        self._checker, sweeper = (Checker(self._history, inputs, dims, Tolerances(rtol, output_rtol)) for _ in range(2))
        self._step_worker, self._sweep_worker = Worker(), Worker()
        self._report: Report | None = None
        self._judged: Judgement | None = None
        self._reported_at = 0.0
        self._sweep_lock = threading.RLock()
        self._wants_finding = False
        super().__init__(_header=screens.header(self._history, self._checker.label))
        self.on_msg(lambda _, message, buffers: self._showing_errors(partial(self._receive, message)))
        self._showing_errors(self._show_position)
        self._sweep_worker.submit(partial(self._showing_errors, partial(self._check_all, sweeper)))

    @traitlets.validate("position")
    def _within_trace(self, proposal: Any) -> int:
        return min(max(proposal["value"], 0), len(self._trace))

    @traitlets.observe("position")
    def _moved(self, _: Any) -> None:
        self._error, self._wants_finding = "", False
        self._showing_errors(self._show_position)

    def _receive(self, message: Mapping[str, Any]) -> None:
        self._error = ""
        match message:
            case {"do": "next finding"}:
                self._next_finding()
            case {"do": "show step"}:
                self._show_position()
            case {"do": "show node", "name": str(name)}:
                known = (self._history.graph_at(max(0, self.position - back)) for back in (0, 1))
                if graph := next((each for each in known if name in each.nodes), None):
                    self._draw([neighbourhood(graph, {name: SELECTED})], "Around one node.", aside=True)
            case {"do": "show refusal", "index": int(index)}:
                refusal = self._history.refusals[index]
                view = neighbourhood(self._history.graph_at(refusal.position), dict.fromkeys(refusal.nodes, KEPT), 8)
                self._draw([view], f"Refused: {refusal}", aside=True)
            case {"do": "edit", "position": int(position), "inputs": dict(texts)}:
                self._step_worker.submit(partial(self._showing_errors, partial(self._run_edited, position, texts)))

    def _show_position(self) -> None:
        if self.position == 0:
            view = opening_view(self._history.start)
            total = sum(node.constant is None for node in view.graph.nodes.values())
            part = f": {len(view.nodes)} of its {count(total, 'operator')}" if len(view.nodes) < total else ""
            self._draw(
                [view], f"The model as loaded{part}. Click a node to see why it is there; double-click to go on."
            )
        else:
            change = self._history.changes[self.position - 1]
            self._draw(list(step_views(change)), f"{change.pass_name}: {change.why}")
            self._judge_soon()

    def _draw(self, views: list[View], caption: str, aside: bool = False) -> None:
        panels = [screens.panel(view) for view in views]
        self._picture = {"position": self.position, "panels": panels, "caption": caption, "aside": aside}

    def _judge_soon(self) -> None:
        if self.position:
            self._step_worker.submit(partial(self._showing_errors, partial(self._judge, self.position)))

    def _judge(self, position: int) -> None:
        if self._report is None:
            self._judged = self._checker.check([self._history.changes[position - 1]])[0]
        else:
            self._judged = self._report[position - 1]._judgement
        self._verdict = {"position": position, **screens.verdict(self._judged)}

    def _run_edited(self, position: int, texts: Mapping[str, str]) -> None:
        judged = self._judged
        if judged is None or judged.region is None or judged.change.index + 1 != position:
            return
        result = run_region(judged.region, parsed_inputs(judged.values().inputs, texts), self._checker.tolerances)
        status, why = explain(judged.region, result)
        edited = screens.two_by_two(result, status, REFERENCE in result.kernels.values())
        self._verdict = {**self._verdict, "edited": {"status": status, "why": why, "texts": texts, **edited}}

    def _check_all(self, checker: Checker) -> None:
        self._adapter = adapter_name() or "none. To get one, run: inspector doctor --install-software-gpu"
        try:
            report = self._trace._report(checker, self._progress)
        except Exception:
            self._sweep = {"failed": True}
            raise
        with self._sweep_lock:
            self._report = report
            self._sweep = screens.summary(report._judgements, report._conclusion(), report._remarks())
            if self._wants_finding:
                self._next_finding()
        shown = self._judged
        # Only the sweep can tell accumulated rounding.
        if shown and shown.change.index + 1 == self.position and shown.why != report._judgements[self.position - 1].why:
            self._judge_soon()

    def _progress(self, done: int, total: int) -> None:
        if self.comm is None or not threading.main_thread().is_alive():
            raise _AbandonedError
        if time.monotonic() - self._reported_at > _SECONDS_BETWEEN_REPORTS:
            self._reported_at = time.monotonic()
            self._sweep = {"checked": done, "total": total, "seeking": self._wants_finding}

    def _next_finding(self) -> None:
        with self._sweep_lock:
            self._wants_finding = self._report is None
            if self._report is None:
                self._sweep = {**self._sweep, "seeking": True}
            elif positions := [verdict.step.index + 1 for verdict in self._report.findings]:
                wanted = next((position for position in positions if position > self.position), positions[0])
                if wanted == self.position:
                    self._show_position()
                self.position = wanted

    def _showing_errors(self, action: Callable[[], None]) -> None:
        """Jupyter hides what handlers and threads raise."""
        try:
            action()
        except _AbandonedError:
            pass
        except InspectorError as error:
            self._error = str(error)
        except Exception as error:
            self._error = f"The inspector itself failed: {type(error).__name__}: {error}. Please report it."

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict, dict] | None:
        """With a picture, for a saved notebook that is read without a kernel."""
        bundle = super()._repr_mimebundle_(**kwargs)
        if bundle:
            bundle[0]["image/svg+xml"] = to_svg(opening_view(self._history.start), caption=self._trace._heading()[0])
            bundle[0]["text/plain"] = repr(self)
        return bundle

    def __repr__(self) -> str:
        return repr(self._trace)
