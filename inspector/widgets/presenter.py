"""Keeps all that the widget shows of one session in line with where the user is looking."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from inspector.drawing.colours import ERRORS, HARM, PROVIDER, Palette
from inspector.drawing.measures import Measure
from inspector.drawing.values import Payload
from inspector.widgets import navigation, node_panel, panels
from inspector.widgets.counts import Counts
from inspector.widgets.diagnosis_panel import Spot, opening_spot, spot_of
from inspector.widgets.explorers import Explorers
from inspector.widgets.jobs import Jobs
from inspector.widgets.judging import Judging
from inspector.widgets.locating import located
from inspector.widgets.navigation import AROUND, OVERVIEW, Place
from inspector.widgets.node_errors import plot
from inspector.widgets.node_table import TableQuery, node_table
from inspector.widgets.precision_panel import harm_measure, ranking_table
from inspector.widgets.sample_view import SampleView, WhichInputs
from inspector.widgets.search import search
from inspector.widgets.session import Session

# By job, the fields of the viewpoint whose change outdates its result.
_DEPENDS_ON = {
    "sample": {"inputs"},
    "picture": {"position", "place", "sought", "colouring", "numbers", "inputs"},
    "ahead": {"position", "colouring", "numbers"},
    "counts": {"position"},
    "node": {"position", "selection", "inputs"},
    "table": {"position", "table", "numbers", "inputs"},
    "plot": {"position", "colouring", "inputs"},
}
_OF_THE_INPUTS = ("_sample", "_verdict", "_node", "_table", "_plot", "_causes")  # the traits, but for the picture

_Subject = tuple[SampleView, int]  # of a measurement: the inputs and the position


@dataclass(frozen=True)
class Viewpoint:
    position: int = 0
    selection: str | None = None
    place: Place = Place()  # noqa: RUF009 - it is frozen
    sought: str | None = None  # a node whose neighbourhood is shown instead, if the place does not have it
    colouring: str = PROVIDER
    numbers: Measure | None = None  # the user's, if that is the colouring
    table: TableQuery | None = None  # `None` while the table is closed
    picked: int | None = None  # the sample that the user has asked for at this step
    inputs: WhichInputs = WhichInputs()  # noqa: RUF009 - it follows from the others


class Presenter:
    """Each job works from one viewpoint, and its result names the position that it is for."""

    def __init__(self, session: Session, jobs: Jobs, view: Viewpoint) -> None:
        self.session, self.jobs = session, jobs
        self.view = self._with_its_inputs(view)
        self.explorers = Explorers(jobs)
        self.judging = Judging(session, jobs, self.explorers, self.go_to_step, self.change)
        self._counts, self._was_tracing = Counts(), session.is_tracing
        self._measuring: dict[str, _Subject | None] = {}  # by job
        self._opening_view: Viewpoint | None = None
        self._node_run: node_panel.NodeRun | None = None
        self._harm = harm_measure(session.rankings.values(), "not ranked" if session.rankings else "measuring…")

    @property
    def shown(self) -> SampleView:
        return self.session.on(self.view.inputs)

    def start(self, is_drawn: bool = False) -> None:
        self.judging.move_to(self.view.position, self.view.inputs)
        self._mark_samples()
        self._refresh(*(kind for kind in _DEPENDS_ON if kind != "picture" or not is_drawn))
        self._open_on_cause()
        self.jobs.submit("sweep", self._sweep)
        if self.session.against or self.session.fix:
            self.jobs.submit("ranking", self._rank)

    def change(self, **changes: Any) -> None:
        """Of fields of the viewpoint. Without any, it only follows what the check has found since."""
        with self.jobs.lock:
            if changes.get("position", self.view.position) != self.view.position:
                changes["picked"] = None
            old, self.view = self.view, self._with_its_inputs(replace(self.view, **changes))
            changed = {name for name in [*changes, "inputs"] if getattr(old, name) != getattr(self.view, name)}
            if "inputs" in changed:
                self._withdraw_values()
            self._mark_samples()
            self._refresh(*(kind for kind, fields in _DEPENDS_ON.items() if changed & fields))
            if changed & {"colouring", "numbers"}:
                self.jobs.publish("_ahead", {})
            if changed & {"position", "inputs"}:
                self.jobs.submit("causes", None)
                self.judging.move_to(self.view.position, self.view.inputs)

    def go_to_step(self, position: int, place: Place | None = None) -> None:
        with self.jobs.lock:
            self.change(position=position, place=place or Place(), sought=None)
            self.jobs.publish("position", position)

    def go_to_cause(self, index: int | None) -> None:
        """Without an index, to the graph that the session runs."""
        diagnosis, trace = self.session.diagnosis, self.session.trace
        assert diagnosis
        self._go_to(Spot(len(trace.steps)) if index is None else spot_of(diagnosis.causes[index], trace))
        if index is None and (self.session.is_tracing or trace.failure):
            why = trace.failure or "Its optimisers are still being traced."
            self.jobs.publish("_notice", f"This is not the graph that the session runs. {why}")

    def _open_on_cause(self) -> None:
        if self.session.diagnosis:
            self._go_to(opening_spot(self.session.diagnosis, self.session.trace))

    def _go_to(self, spot: Spot) -> None:
        with self.jobs.lock:
            around = Place(AROUND, node=spot.node) if spot.node else Place(OVERVIEW)
            self.go_to_step(spot.position, None if spot.is_step else around)
            self.jobs.publish("selection", spot.node)
            self._opening_view = self.view

    def reveal(self, node: str) -> None:
        with self.jobs.lock:
            if not (self.jobs.is_idle("picture") and navigation.shows(self.jobs.published("_picture"), node)):
                self.change(sought=node)

    def next_finding(self) -> None:
        comparison, selection = self.session.comparison, self.view.selection
        if self.session.diagnosis and (causes := self.session.diagnosis.causes):
            here = (self.view.position, selection)
            spots = [spot_of(cause, self.session.trace)[:2] for cause in causes]
            self.go_to_cause((spots.index(here) + 1) % len(spots) if here in spots else 0)
            return
        names = list(dict.fromkeys(name for each in comparison.findings for name in each.nodes)) if comparison else []
        if names := names or self.session.nodes_against_reference:
            node = names[(names.index(selection) + 1) % len(names) if selection in names else 0]
            self.jobs.publish("selection", node)
            self.change(picked=None)
            self.reveal(node)
        else:
            self.judging.next_finding()

    def search(self, query: str, most: int) -> None:
        self._answer("search", "_hits", partial(search, self.session, self.view.position, query, most))

    def find_causes(self) -> None:
        self._answer("causes", "_causes", partial(panels.causes, self.session, self.shown, self.view.position))

    def node_run(self) -> node_panel.NodeRun | None:
        """Of the selected node. It waits for that."""
        self.jobs.wait("node")
        return None if "node" in self.jobs.published("_failures") else self._node_run

    def picture(self, view: Viewpoint) -> Payload:
        session, position, palette_at = self.session, view.position, partial(self._palette, view)
        drawn = navigation.picture(session, position, view.place, palette_at)
        if view.sought is not None and not navigation.shows(drawn, view.sought):
            drawn = navigation.picture(session, position, Place(AROUND, node=view.sought), palette_at)
        text = panels.text_of(session.trace.steps[position - 1]) if position else None
        return drawn | {"text": text, "has_plot": view.colouring in ERRORS}

    def _with_its_inputs(self, view: Viewpoint) -> Viewpoint:
        return replace(view, inputs=self.session.inputs_for(view.position, view.selection, view.picked))

    def _withdraw_values(self) -> None:
        """Results name only their position, so those of other inputs must go before the new ones are named."""
        for trait in _OF_THE_INPUTS:
            self.jobs.publish(trait, {})
        if (has_plot := self.view.colouring in ERRORS) or self.session.comparison:
            self.jobs.publish("_picture", {"has_plot": has_plot})  # the plot keeps its place
        self.explorers.withdraw()

    def _mark_samples(self) -> None:
        showing = self.session.samples_showing(self.view.position, self.view.selection)
        self.jobs.publish("sample", self.view.inputs.sample)
        if self.session.experiment.sample_count > 1:
            self.jobs.publish("_showing", {"position": self.view.position, "samples": list(showing)})

    def _palette(self, view: Viewpoint, position: int) -> Palette:
        errors = self.session.on(view.inputs).errors.get(position)
        if view.colouring not in ERRORS:
            faults = errors.faults if errors and self.session.comparison else self.session.blamed_nodes
            return Palette(view.colouring, self._numbers(view), faults)
        if errors is None:
            return Palette(view.colouring, Measure.of_errors(view.colouring, {}, "measuring…"))
        return Palette(view.colouring, errors.measures[view.colouring], errors.faults)

    def _numbers(self, view: Viewpoint) -> Measure | None:
        return view.numbers or (self._harm if view.colouring == HARM else None)

    def _refresh(self, *kinds: str) -> None:
        with self.jobs.lock:
            view = self.view
            jobs = {
                "sample": self._name_inputs,
                "picture": self._draw,
                "ahead": self._draw_ahead if view.colouring not in ERRORS else None,
                "counts": self._count,
                "node": self._describe if view.selection is not None else None,
                "table": self._tabulate if view.table else None,
                "plot": self._plot if view.colouring in ERRORS else None,
            }
            for kind in kinds:
                job = jobs[kind]
                self.jobs.submit(kind, partial(job, view) if job else None)
            self._measure_what_is_missing()

    def _answer(self, kind: str, trait: str, compute: Callable[[], Payload]) -> None:
        self.jobs.submit(kind, lambda: self.jobs.publish(trait, compute()))

    # The jobs

    def _sweep(self) -> None:
        if self._was_tracing:
            self.session.finish_tracing()
            self.jobs.publish("_header", panels.header(self.session))
            self._refresh("node", "ahead")
            if self.view == self._opening_view:  # the user has not moved since
                self._open_on_cause()
            self._mark_steps_in_overview()
        self.judging.check_all()
        self._mark_steps_in_overview()
        if self.session.ranks and not (self.session.against or self.session.fix):
            self.jobs.submit("ranking", self._rank)

    def _rank(self) -> None:
        self.session.rank()
        rankings = self.session.rankings
        self._harm = harm_measure(rankings.values())
        self.jobs.publish("_rankings", {"tables": [ranking_table(each, at) for at, each in rankings.items()]})
        if self.view.colouring == HARM:
            self.jobs.publish("_ahead", {})
            self._refresh("picture", "ahead", "table")

    def _mark_steps_in_overview(self) -> None:
        with self.jobs.lock:
            drawn = self.jobs.published("_picture")
            if not self.jobs.is_idle("picture") or drawn.get("place", {}).get("mode") == OVERVIEW:
                self._refresh("picture")

    def _name_inputs(self, view: Viewpoint) -> None:
        label = self.session.on(view.inputs).experiment.inputs.label
        self.jobs.publish("_sample", {"index": view.inputs.sample, "label": label})

    def _draw(self, view: Viewpoint) -> None:
        self.jobs.publish("_picture", self.picture(view))
        self._measure_what_is_missing()

    def _draw_ahead(self, view: Viewpoint) -> None:
        """The steps on either side, so that the browser has the picture before the click."""
        near = (each for each in (view.position + 1, view.position - 1) if 0 < each <= len(self.session.trace.steps))
        pictures = {str(each): self.picture(replace(view, position=each, place=Place(), sought=None)) for each in near}
        self.jobs.publish("_ahead", pictures)

    def _count(self, view: Viewpoint) -> None:
        self.jobs.publish("_counts", self._counts.at(self.session.trace, view.position))

    def _describe(self, view: Viewpoint) -> None:
        found = located(self.session, view.position, view.selection or "")
        sample = self.session.on(view.inputs)
        facts, shown = node_panel.facts(self.session, sample, view.position, found), self.jobs.published("_node")
        subject = {"position": view.position, "name": view.selection}
        self.jobs.publish("_node", shown | facts if subject.items() <= shown.items() else facts)
        self._node_run = ran = node_panel.run(self.session, sample, found)
        self.jobs.publish("_node", facts | {"remarks": ran.remarks, "sources": ran.sources})
        self.explorers.offer("_node_values", subject, node_panel.pairs_of(ran))

    def _tabulate(self, view: Viewpoint) -> None:
        graph, sample = self.session.trace.graph_at(view.position), self.session.on(view.inputs)
        self.jobs.publish(
            "_table", node_table(graph, sample, view.position, view.table or TableQuery(), self._numbers(view))
        )

    def _plot(self, view: Viewpoint) -> None:
        errors = self.session.on(view.inputs).errors.get(view.position)
        self.jobs.publish("_plot", {"position": view.position, **plot(errors)} if errors else {})

    # Errors and sizes take a run of the whole model, so they are measured only for what is on the screen

    def _measure_what_is_missing(self) -> None:
        with self.jobs.lock:
            sample, view, drawn = self.shown, self.view, self.jobs.published("_picture")
            needs_errors = (
                view.colouring in ERRORS or self.session.comparison or (view.table and view.table.needs_errors)
            )
            wanted = [view.position] if needs_errors else []
            wanted += drawn["shows"] if view.colouring in ERRORS and drawn.get("position") == view.position else []
            missing = [(sample, position) for position in wanted if position not in sample.errors]
            self._measure_soon("errors", missing, SampleView.measure_errors, "picture", "node", "table", "plot")
            missing = [(sample, view.position)] if view.table and view.position not in sample.sizes else []
            self._measure_soon("sizes", missing, SampleView.measure_sizes, "table")

    def _measure_soon(
        self, kind: str, missing: list[_Subject], measure: Callable[[SampleView, int], None], *outdated: str
    ) -> None:
        """A measurement that is under way and still wanted goes on."""

        def job() -> None:
            measure(*missing[0])
            self._refresh(*outdated)

        if self._measuring.get(kind) not in missing:
            self._measuring[kind] = missing[0] if missing else None
            self.jobs.submit(kind, job if missing else None)
