"""The widget: what Python and the browser may set and ask. A `Presenter` fills in the rest."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import traitlets

from inspector.api.diagnoses import Diagnosis
from inspector.api.steps import Step
from inspector.drawing.colours import COLOURINGS, ERRORS, HARM, OWN_ERROR, PROVIDER
from inspector.drawing.measures import Measure
from inspector.drawing.values import Payload
from inspector.errors import InspectorError, choices
from inspector.evaluation.functions import every_node, name_in_file
from inspector.evaluation.values import on_host
from inspector.widgets import panels, sharing
from inspector.widgets.assets import script_of, styles_of
from inspector.widgets.in_tab import InTab
from inspector.widgets.jobs import Jobs
from inspector.widgets.locating import locate
from inspector.widgets.navigation import REFUSAL, Place
from inspector.widgets.node_table import TableQuery
from inspector.widgets.notebook import Still, WidgetWithStill, close_when_cell_runs_again
from inspector.widgets.own_numbers import measure_of
from inspector.widgets.presenter import Presenter, Viewpoint
from inspector.widgets.session import Session
from inspector.widgets.worker import shared_scheduler
from inspector.wording import count, listed

_SECONDS_FOR_FIRST_PAINT = 0.3  # the work on a large model would slow the messages that bring it to the screen
_RESULTS = (
    *("_picture", "_counts", "_sweep", "_verdict", "_edited", "_node", "_table", "_plot", "_hits", "_causes"),
    *("_step_values", "_edited_values", "_node_values", "_ahead", "_failures", "_sample", "_showing", "_rankings"),
)


class Stepper(WidgetWithStill):
    """`position` is the number of steps taken, 0 for the model as loaded. `selection` is a node's name, or `None`.

    `sample` is the index of the sample shown. Each step opens on that of its verdict.
    """

    _esm = script_of("stepper")
    _css = styles_of("stepper", "table_and_plot", "precision")

    position = traitlets.Int(0).tag(sync=True)
    selection = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    sample = traitlets.Int(0).tag(sync=True)
    # frontend/protocol.d.ts says what these hold.
    _table_query = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)
    _sides = traitlets.Dict().tag(sync=True)
    _colourings = traitlets.List(list(COLOURINGS)).tag(sync=True)
    _header = traitlets.Dict().tag(sync=True)
    _picture = traitlets.Dict().tag(sync=True)
    _ahead = traitlets.Dict().tag(sync=True)
    _sample = traitlets.Dict().tag(sync=True)
    _showing = traitlets.Dict().tag(sync=True)
    _counts = traitlets.Dict().tag(sync=True)
    _sweep = traitlets.Dict().tag(sync=True)
    _verdict = traitlets.Dict().tag(sync=True)
    _edited = traitlets.Dict().tag(sync=True)
    _node = traitlets.Dict().tag(sync=True)
    _table = traitlets.Dict().tag(sync=True)
    _plot = traitlets.Dict().tag(sync=True)
    _rankings = traitlets.Dict().tag(sync=True)
    _hits = traitlets.Dict().tag(sync=True)
    _causes = traitlets.Dict().tag(sync=True)
    _step_values = traitlets.Dict().tag(sync=True)
    _edited_values = traitlets.Dict().tag(sync=True)
    _node_values = traitlets.Dict().tag(sync=True)
    _failures = traitlets.Dict().tag(sync=True)
    _exports: traitlets.List[Payload] = traitlets.List().tag(sync=True)
    _adapter = traitlets.Unicode().tag(sync=True)
    _notice = traitlets.Unicode().tag(sync=True)
    _tab = traitlets.Dict().tag(sync=True)

    def __init__(self, sessions: Mapping[str, Session]) -> None:
        """With several sessions there is a switch."""
        self._sessions = dict(sessions)
        self._in_tab = InTab(self, self._lock, self._add_side)
        self._numbers_by_side: dict[str, dict[str, Measure]] = {side: {} for side in sessions}
        self._exporter = sharing.Exporter(self._show_exports)
        side, session = next(iter(sessions.items()))
        view = Viewpoint(colouring=_first_colouring(session))
        self._presenter: Presenter | None = None
        presenter = Presenter(session, Jobs(self, self._lock), view)
        sides = {"all": list(sessions), "shown": side}
        super().__init__(
            _sides=sides,
            _header=panels.header(session),
            _picture=presenter.picture(presenter.view),
            _colourings=_colourings_of(session),
        )
        self._presenter = presenter
        self.on_msg(self._receive)
        close_when_cell_runs_again(self)
        if session.is_tracing:
            shared_scheduler.pause(_SECONDS_FOR_FIRST_PAINT)
        presenter.start(is_drawn=True)

    @property
    def step(self) -> Step | None:
        """The step that is shown, or `None` for the model as loaded."""
        return self._open.session.traced[self.position - 1] if self.position else None

    @property
    def diagnosis(self) -> Diagnosis | None:
        """The one that is shown, such as that of a run in this browser."""
        return self._presenter.session.diagnosed if self._presenter else None

    @property
    def tensors(self) -> dict[str, dict[str, Any]]:
        """Copies of the selected node's values by name: under "inputs", and under each back end that computed them."""
        if self.selection is None:
            raise InspectorError("No node is selected. Click one, or set `selection`.")
        ran = self._open.node_run()
        if ran is None or ran.inputs is None:
            why = ran.remarks[0] if ran else self._failures["node"]
            raise InspectorError(f"There are no values of {self.selection!r}. {why}")
        sides = {"inputs": ran.inputs, **ran.results}
        return {side: {n: copy.deepcopy(on_host(v)) for n, v in values.items()} for side, values in sides.items()}

    def colour_by(self, numbers: Mapping[str, float], label: str = "value") -> None:
        """Colours nodes by numbers of your own, by name. Larger is worse, and a group takes its worst member."""
        self._await_steps()
        measure, remark = measure_of(self._open.session.trace, numbers, label)
        with self._lock:
            self._numbers[measure.label] = measure
            self._colourings, self._notice = _colourings_of(self._open.session, self._numbers), remark
            self._colour(measure.label)

    def close(self) -> None:
        """Ends its workers, and lets go of the model and its values. Exports that were asked for are finished."""
        if presenter := getattr(self, "_presenter", None):
            presenter.jobs.close()
            self._in_tab.close()
        self._sessions, self._presenter = {}, None
        super().close()

    def __repr__(self) -> str:
        presenter = getattr(self, "_presenter", None)
        return presenter.session.description if presenter else "A closed inspector."

    @property
    def _open(self) -> Presenter:
        if self._presenter is None:
            raise InspectorError("This widget is closed. Run its cell again.")
        return self._presenter

    @property
    def _numbers(self) -> dict[str, Measure]:
        """The user's, by label. Another side may be another model, with the same names."""
        return self._numbers_by_side[self._sides["shown"]]

    def _await_steps(self) -> None:
        session = self._open.session
        if self._header["is_tracing"]:
            session.finish_tracing()
            self._set("_header", panels.header(session))

    def _show_exports(self, lines: list[Payload]) -> None:
        with self._lock:
            self._exports = list(lines)

    # What Python and the browser can set

    @traitlets.validate("position")
    def _within_trace(self, proposal: Any) -> int:
        if proposal["value"] > 0 and self._presenter:
            self._await_steps()
        return min(max(proposal["value"], 0), self._header["steps"])

    @traitlets.validate("sample")
    def _among_samples(self, proposal: Any) -> int:
        return min(max(proposal["value"], 0), self._header["samples"] - 1)

    @traitlets.validate("selection")
    def _names_a_node(self, proposal: Any) -> str | None:
        name = proposal["value"]
        if name is None or not self._presenter or locate(self._open.session, self.position, name):
            return name
        self._await_steps()
        if locate(self._open.session, self.position, name):
            return name
        nodes = list(every_node(self._open.session.trace.graph_at(self.position)))
        namesakes = [node.name for graph, node in nodes if name and name_in_file(graph, node) == name]
        if len(namesakes) == 1:
            return namesakes[0]
        if namesakes:
            named = f"{count(len(namesakes), 'node')} are named {name!r} in the file"
            raise InspectorError(f"{named}. Choose one by our name for it: {listed(namesakes, 8)}.")
        raise InspectorError(f"The model has no node {name!r}. {choices(name, (node.name for _, node in nodes), 4)}")

    @traitlets.observe("position")
    def _moved(self, _: Any) -> None:
        if self._presenter and self._presenter.view.position != self.position:
            self._set("_notice", "")
            self._presenter.go_to_step(self.position)

    @traitlets.observe("sample")
    def _picked(self, _: Any) -> None:
        if self._presenter and self._presenter.view.inputs.sample != self.sample:
            self._presenter.change(picked=self.sample)

    @traitlets.observe("selection")
    def _selected(self, _: Any) -> None:
        if presenter := self._presenter:
            presenter.change(selection=self.selection)
            if self.selection is not None:
                presenter.reveal(self.selection)

    @traitlets.observe("_table_query")
    def _table_asked_for(self, _: Any) -> None:
        if self._presenter:
            self._presenter.change(table=None if self._table_query is None else TableQuery(**self._table_query))

    def _receive(self, _: Any, message: Mapping[str, Any], buffers: Any) -> None:
        with self._lock:
            if message.get("do") == "tab":
                self._in_tab.receive(message, buffers)
            elif presenter := self._presenter:
                self._notice = ""
                presenter.jobs.withdraw_failure("request")
                try:
                    for trait, value in message.get("after", {}).items():  # their own message may come later
                        self.set_trait(trait, value)
                    self._obey(presenter, message)
                except Exception as error:  # Jupyter would hide it
                    presenter.jobs.fail("request", error)

    def _obey(self, presenter: Presenter, message: Mapping[str, Any]) -> None:
        match message:
            case {"do": "go", "place": dict(fields)}:
                self._go(Place.of(fields))
            case {"do": "reveal", "node": str(node)}:
                presenter.reveal(node)
            case {"do": "next finding"}:
                presenter.next_finding()
            case {"do": "cause", "index": int() | None as index}:
                presenter.go_to_cause(index)
            case {"do": "export cause", "index": int(index)}:
                self._exporter.export_cause(presenter.session, index)
            case {"do": "sample of the finding"}:
                presenter.change(picked=None)
            case {"do": "colour", "by": str(colouring)}:
                self._colour(colouring)
            case {"do": "switch", "side": str(side)}:
                self._switch(side)
            case {"do": "search", "query": str(query), "most": int(most)}:
                presenter.search(query, most)
            case {"do": "causes"}:
                presenter.find_causes()
            case {"do": "explore", "of": str(trait), "pair": str(pair), **rest}:
                presenter.explorers.choose(trait, pair, rest.get("slice"))
            case {"do": "edit", "position": int(position), "inputs": dict(texts)}:
                presenter.judging.edit(position, texts)
            case {"do": "reset"}:
                presenter.judging.drop_edit()
            case {"do": "run in tab"}:
                self._in_tab.start(self._sides["shown"], presenter.session, message)
            case {"do": "cancel in tab"}:
                self._in_tab.cancel("It was cancelled.")
            case {"do": "export", "what": str(what)}:
                self._exporter.export(
                    what, presenter.session, presenter.shown, self._snapshot(), presenter.judging.verdict
                )
            case _:
                raise ValueError(f"unknown request {message!r:.200}")

    def _go(self, place: Place) -> None:
        """A refusal belongs to the step after which it was made."""
        refusals = self._open.session.trace.refusals
        self._open.go_to_step(refusals[place.refusal].position if place.mode == REFUSAL else self.position, place)

    def _colour(self, colouring: str) -> None:
        """With colours for numbers, the table leads to the worst node."""
        self._open.change(colouring=colouring, numbers=self._numbers.get(colouring))
        query = self._open.view.table
        if colouring in (*ERRORS, *self._numbers):
            self._table_query = vars(replace(query or TableQuery(), sort=colouring, descending=True))
        elif query and query.sort in (HARM, *self._numbers):
            self._table_query = vars(replace(query, sort=TableQuery.sort, descending=False))

    def _add_side(self, side: str, result: Diagnosis) -> None:
        self._sessions[side] = Session(result.trace, result.record.experiment, diagnosed=result)
        self._numbers_by_side[side] = {}
        self._sides = self._sides | {"all": list(self._sessions)}
        self._switch(side)

    def _switch(self, side: str) -> None:
        """It opens on the other side's conclusion: a step of that side with the same number is another step."""
        old, session = self._open, self._sessions[side]
        if old.view.numbers or (old.view.colouring == HARM) != session.ranks:
            self._colour(_first_colouring(session))
        old.jobs.close()
        view = replace(old.view, position=0, selection=None, place=Place(), sought=None, picked=None)
        self._presenter = Presenter(session, Jobs(self, self._lock), view)
        with self.hold_sync():
            for trait in _RESULTS:
                setattr(self, trait, {})
            self._sides, self._header = self._sides | {"shown": side}, panels.header(session)
            self.selection, self.position, self._colourings = None, 0, _colourings_of(session, self._numbers)
        self._presenter.start()

    # The still picture

    def _snapshot(self) -> sharing.Snapshot:
        with self._lock:
            names = "header", "counts", "picture", "verdict", "sweep", "sample"
            state = {name: getattr(self, f"_{name}") for name in names}
            return sharing.Snapshot(self.position, self.selection, self._sides["shown"], **state)

    def _picture_for_still(self) -> Still:
        snapshot = self._snapshot()
        return Still(snapshot.svg, snapshot.lines)

    def _settle(self) -> None:
        self._open.jobs.wait()

    @traitlets.observe("_picture", "_counts", "_verdict", "_sweep", "_sample")
    def _still_is_outdated(self, change: Any) -> None:
        if self._presenter and self._handle and "checked" not in change["new"]:
            self._presenter.jobs.submit("still", self._update_still)


def _first_colouring(session: Session) -> str:
    return OWN_ERROR if session.comparison else HARM if session.ranks else PROVIDER


def _colourings_of(session: Session, users: Iterable[str] = ()) -> list[str]:
    return list(dict.fromkeys([*COLOURINGS, *([HARM] if session.ranks else []), *users]))
