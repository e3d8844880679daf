"""The widget's state. All that is slow runs on workers, and each result names the position that it is for."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import anywidget
import traitlets
from IPython.display import display

from inspector.checking.sentences import explain, webgpu_sentence
from inspector.checking.two_by_two import run_region, worst_by_column
from inspector.checking.verdict import Verdict
from inspector.drawing.colours import ACCUMULATED_ERROR, OWN_ERROR, PROVIDER
from inspector.drawing.tables import parsed_inputs, value_pairs
from inspector.drawing.values import Payload, summary
from inspector.errors import InspectorError, choices
from inspector.kernels.webgpu.adapter import adapter_name
from inspector.progress import checkpoint
from inspector.reports.comparisons import comparison_conclusion
from inspector.widgets import navigation, node_panel, panels, sharing
from inspector.widgets.assets import script_of, styles_of
from inspector.widgets.navigation import AROUND, OVERVIEW, Place
from inspector.widgets.notebook import Still, close_when_cell_runs_again
from inspector.widgets.session import Session
from inspector.widgets.worker import BACKGROUND, PICTURE, VALUES, Worker

_SECONDS_BETWEEN_REPORTS = 0.3
_URGENCIES = dict.fromkeys(["picture", "search", "explorer"], PICTURE) | dict.fromkeys(["verdict", "node"], VALUES)
_URGENCIES |= dict.fromkeys(["sweep", "compare", "causes", "export", "still"], BACKGROUND)


class Stepper(anywidget.AnyWidget):
    """`position` is the number of steps taken, 0 for the model as loaded. `selection` is a node's name, or `None`."""

    _esm = script_of("stepper")
    _css = styles_of("stepper")

    position = traitlets.Int(0).tag(sync=True)
    selection = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    _header = traitlets.Dict().tag(sync=True)
    _picture = traitlets.Dict().tag(sync=True)
    _verdict = traitlets.Dict().tag(sync=True)
    _sweep = traitlets.Dict().tag(sync=True)
    _node = traitlets.Dict().tag(sync=True)
    _step_values = traitlets.Dict().tag(sync=True)
    _node_values = traitlets.Dict().tag(sync=True)
    _hits = traitlets.Dict().tag(sync=True)
    _causes = traitlets.Dict().tag(sync=True)
    _adapter = traitlets.Unicode("looking…").tag(sync=True)
    _notice = traitlets.Unicode().tag(sync=True)
    _error = traitlets.Unicode().tag(sync=True)

    def __init__(self, sessions: Mapping[str, Session]) -> None:
        """With several sessions there is a switch."""
        self._sessions, self._still = dict(sessions), Still()
        self._workers = {name: Worker(urgency, self._show_error) for name, urgency in _URGENCIES.items()}
        self._session: Session = next(iter(sessions.values()))
        self._place, self._colouring = Place(), OWN_ERROR if self._session.is_comparison else PROVIDER
        self._judged: Verdict | None = None
        self._pairs: dict[str, tuple[Payload, node_panel.Pairs]] = {}  # what each explorer can show, and what for
        self._wants_finding, self._reported_at = False, 0.0
        self._description = self._session.description
        super().__init__(_header=self._header_of(next(iter(sessions))), _picture=self._drawn(0, self._place))
        self.on_msg(self._receive)
        close_when_cell_runs_again(self)
        self._submit("sweep", self._check_all, self._session)

    def close(self) -> None:
        """Ends its workers, and lets go of the model and its values."""
        for worker in getattr(self, "_workers", {}).values():
            worker.submit(None)
        self._sessions, self._pairs, self._judged = {}, {}, None
        self.__dict__.pop("_session", None)
        super().close()

    # What Python and the browser can set

    @traitlets.validate("position")
    def _within_trace(self, proposal: Any) -> int:
        return min(max(proposal["value"], 0), self._header["steps"])

    @traitlets.validate("selection")
    def _names_a_node(self, proposal: Any) -> str | None:
        name = proposal["value"]
        if name is not None and self._sessions and navigation.calls_to(self._session, self.position, name) is None:
            known = [node.name for node in self._session.trace.graph_at(self.position).walk()]
            raise InspectorError(f"The model has no node {name!r}. {choices(name, known, 4)}")
        return name

    @traitlets.observe("position")
    def _moved(self, _: Any = None) -> None:
        if self._sessions:
            self._error, self._wants_finding = "", False
            self._go(Place())
            self._judge_soon()
            self._describe_soon()

    @traitlets.observe("selection")
    def _selected(self, _: Any = None) -> None:
        if self._sessions:
            if self.selection is not None and not navigation.shows(self._picture, self.selection):
                calls = navigation.calls_to(self._session, self.position, self.selection)
                self._go(Place(AROUND, calls or (), node=self.selection))
            self._describe_soon()

    def _receive(self, _: Any, message: Mapping[str, Any], buffers: Any) -> None:
        self._error = self._notice = ""
        try:
            self._obey(message)
        except Exception as error:  # Jupyter would hide it
            self._show_error(error)

    def _obey(self, message: Mapping[str, Any]) -> None:
        session, position = self._session, self.position
        match message:
            case {"do": "go", "place": dict(fields)}:
                self._go(Place.of(fields))
            case {"do": "next finding"}:
                self._next_finding()
            case {"do": "colour", "by": str(colouring)}:
                self._colour(colouring)
            case {"do": "switch", "side": str(side)}:
                self._switch(side)
            case {"do": "search", "query": str(query)}:
                self._submit("search", lambda: self._publish("_hits", panels.search(session, position, query)))
            case {"do": "causes"}:
                self._submit("causes", lambda: self._publish("_causes", panels.causes(session, position)))
            case {"do": "explore", "of": "_step_values" | "_node_values" as trait, "pair": str(pair), **rest}:
                self._submit("explorer", self._explore, trait, pair, rest.get("slice"))
            case {"do": "edit", "position": int(at), "inputs": dict(texts)} if at == position:
                self._submit("verdict", self._run_edited, position, texts)
            case {"do": "reset"}:
                self._judge_soon()
            case {"do": "export", "what": str(what)}:
                self._export(what)

    # Pictures

    def _go(self, place: Place) -> None:
        self._place, position = place, self.position
        self._submit("picture", lambda: self._publish("_picture", self._drawn(position, place)))

    def _drawn(self, position: int, place: Place) -> Payload:
        session = self._session
        text = panels.text_of(session.trace.steps[position - 1]) if position else None
        return navigation.picture(session, position, place, self._colouring) | {"text": text}

    def _colour(self, colouring: str) -> None:
        session = self._session

        def compare() -> None:
            self._notice = "Comparing numpy with WebGPU, node by node…"
            session.compare()
            self._publish("_notice", comparison_conclusion(session.comparison) if session.comparison else "")
            self._go(self._place)
            self._describe_soon()

        self._colouring = colouring
        if colouring in (OWN_ERROR, ACCUMULATED_ERROR) and not session.comparison and self._workers["compare"].is_idle:
            self._submit("compare", compare)
        self._go(self._place)

    def _switch(self, side: str) -> None:
        for worker in self._workers.values():
            worker.submit(None)
        self._session, self._judged, self._pairs = self._sessions[side], None, {}
        with self.hold_sync():
            self._header = self._header_of(side)
            self._verdict = self._sweep = self._node = self._causes = self._step_values = self._node_values = {}
            self._picture = {}
            self.selection, self.position = None, self.position
            self._moved()
        self._submit("sweep", self._check_all, self._session)

    def _header_of(self, side: str) -> Payload:
        return panels.header(self._session, list(self._sessions), side) | {"still": self._still.css_class}

    # Verdicts

    def _judge_soon(self) -> None:
        self._workers["verdict"].submit(partial(self._judge, self.position) if self.position else None)
        if not self.position:
            self._submit("still", self._update_still)

    def _judge(self, position: int) -> None:
        session = self._session
        was_swept, judged = session.report is not None, session.judge(position)
        result = judged.values()
        self._judged = replace(judged, values=lambda: result)
        self._publish("_verdict", {"position": position, **panels.verdict_of(judged, result)})
        self._offer("_step_values", {"position": position}, value_pairs(result))
        if session.report is not None and not was_swept:
            self._judge(position)  # only the sweep can tell accumulated rounding
        self._submit("still", self._update_still)

    def _run_edited(self, position: int, texts: Mapping[str, str]) -> None:
        session, judged = self._session, self._judged
        if judged and judged.region and judged.step.index + 1 == position:
            inputs = parsed_inputs(judged.values().inputs, texts)
            result = run_region(judged.region, inputs, session.experiment)
            status, why = explain(judged.region, result)
            edited = {"status": status, "why": f"{why} {webgpu_sentence(worst_by_column([result]))}", "texts": texts}
            self._publish("_verdict", {**self._verdict, "edited": edited | panels.two_by_two(result, status)})
            self._offer("_step_values", {"position": position}, value_pairs(result))

    def _check_all(self, session: Session) -> None:
        self._adapter = adapter_name() or "none. To get one, run: inspector doctor --install-software-gpu"
        try:
            if session.report is None:
                session.check_all(self._report_progress)
        except Exception:
            self._publish("_sweep", {"failed": True, "badges": "".join(session.badges)})
            raise
        self._publish("_sweep", panels.summary(session) | {"badges": "".join(session.badges)})
        if self._wants_finding:
            self._next_finding()
        elif session.finding_positions and self._picture.get("place", {}).get("mode") == OVERVIEW:
            self._go(self._place)
        shown = self._judged
        if shown and self._workers["verdict"].is_idle and shown.why != session.judge(shown.step.index + 1).why:
            self._judge_soon()
        self._submit("still", self._update_still)

    def _report_progress(self, checked: int) -> None:
        if time.monotonic() - self._reported_at > _SECONDS_BETWEEN_REPORTS:
            self._reported_at, badges = time.monotonic(), "".join(self._session.badges)
            self._publish("_sweep", {"checked": checked, "seeking": self._wants_finding, "badges": badges})
            if self._wants_finding:
                self._next_finding()

    def _next_finding(self) -> None:
        session = self._session
        if session.is_comparison and session.comparison:
            names = list(dict.fromkeys(name for each in session.comparison.findings for name in each.nodes))
            if names:
                self.selection = names[(names.index(self.selection) + 1) % len(names) if self.selection in names else 0]
            return
        self._wants_finding = True  # first, so that a sweep that ends meanwhile sees it
        is_done, positions = session.report is not None, session.finding_positions
        later = [position for position in positions if position > self.position]
        if later or (is_done and positions):
            self._wants_finding, self.position = False, (later or positions)[0]
            self._go(Place())
        elif is_done:
            self._wants_finding, self._notice = False, "There is no finding."

    # The selected node, and the explorers of values

    def _describe_soon(self) -> None:
        session, position, name = self._session, self.position, self.selection

        def describe() -> None:
            calls = navigation.calls_to(session, position, name or "") or ()
            subject = {"position": position, "name": name}
            facts = node_panel.facts(session, position, calls, name or "") | subject
            self._publish("_node", facts)
            ran, pairs = node_panel.run(session, position, calls, name or "")
            self._publish("_node", facts | ran)
            self._offer("_node_values", subject, pairs)

        self._workers["node"].submit(None if name is None else describe)

    def _offer(self, trait: str, subject: Payload, pairs: node_panel.Pairs) -> None:
        self._pairs[trait] = subject, pairs
        self._explore(trait, next(iter(pairs), ""), None)

    def _explore(self, trait: str, pair: str, leading: list[int] | None) -> None:
        subject, pairs = self._pairs[trait]
        shown = summary(pairs[pair], leading) if pair in pairs else None
        if self._pairs.get(trait, (None,))[0] is subject:
            self._publish(trait, {**subject, "pairs": list(pairs), "pair": pair, "summary": shown})

    # Sharing

    def _export(self, what: str) -> None:
        write = {
            "svg": partial(sharing.export_view, self._session, self.position, self._snapshot()),
            "onnx": partial(sharing.export_graph, self._session, self.position),
            "repro": partial(sharing.export_repro, self._session, self.position, self._judged, self.selection),
        }[what]
        self._notice = "Writing…"
        self._submit("export", lambda: self._publish("_notice", write()))

    def _snapshot(self) -> sharing.Snapshot:
        return sharing.Snapshot(self._description.partition("\n")[0], self._picture, self._verdict, self._sweep)

    def _update_still(self) -> None:
        self._still.update(self._snapshot())

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict, dict] | None:
        if bundle := super()._repr_mimebundle_(**kwargs):
            bundle[0].update({"image/svg+xml": self._snapshot().svg, "text/plain": repr(self)})
        return bundle

    def _ipython_display_(self) -> None:
        if bundle := super()._repr_mimebundle_():
            display(bundle[0] | {"text/plain": repr(self)}, raw=True)
        self._still.show(self._snapshot())

    def __repr__(self) -> str:
        return getattr(self, "_description", "")

    # Workers

    def _submit(self, worker: str, job: Callable[..., None], *arguments: Any) -> None:
        if self._sessions:
            self._workers[worker].submit(partial(job, *arguments))

    def _publish(self, trait: str, value: Any) -> None:
        """Unless the job is stale by now."""
        checkpoint()
        setattr(self, trait, value)

    def _show_error(self, error: Exception) -> None:
        ours = f"The inspector itself failed: {type(error).__name__}: {error}. Please report it."
        self._notice, self._error = "", str(error) if isinstance(error, InspectorError) else ours
