"""Keeps all that the widget shows of one session in line with where the user is looking."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from inspector.drawing.colours import ERRORS, PROVIDER, Palette
from inspector.drawing.measures import Measure
from inspector.drawing.values import Payload
from inspector.widgets import navigation, node_panel, panels
from inspector.widgets.counts import Counts
from inspector.widgets.explorers import Explorers
from inspector.widgets.jobs import Jobs
from inspector.widgets.judging import Judging
from inspector.widgets.locating import located
from inspector.widgets.navigation import AROUND, OVERVIEW, Place
from inspector.widgets.node_errors import plot
from inspector.widgets.node_table import TableQuery, node_table
from inspector.widgets.search import search
from inspector.widgets.session import Session

# By job, the fields of the viewpoint whose change outdates its result.
_DEPENDS_ON = {
    "picture": {"position", "place", "sought", "colouring", "numbers"},
    "ahead": {"position", "colouring", "numbers"},
    "counts": {"position"},
    "node": {"position", "selection"},
    "table": {"position", "table", "numbers"},
    "plot": {"position", "colouring"},
}


@dataclass(frozen=True)
class Viewpoint:
    position: int = 0
    selection: str | None = None
    place: Place = Place()  # noqa: RUF009 - it is frozen
    sought: str | None = None  # a node whose neighbourhood is shown instead, if the place does not have it
    colouring: str = PROVIDER
    numbers: Measure | None = None  # the user's, if that is the colouring
    table: TableQuery | None = None  # `None` while the table is closed


class Presenter:
    """Each job works from one viewpoint, and its result names the position that it is for."""

    def __init__(self, session: Session, jobs: Jobs, view: Viewpoint) -> None:
        self.session, self.jobs, self.view = session, jobs, view
        self.explorers = Explorers(jobs)
        self.judging = Judging(session, jobs, self.explorers, self.go_to_step)
        self._counts, self._was_tracing = Counts(), session.is_tracing
        self._measuring: dict[str, int | None] = {}  # by job, the position that it works on
        self._node_run: node_panel.NodeRun | None = None

    def start(self, is_drawn: bool = False) -> None:
        self.judging.move_to(self.view.position)
        self._refresh(*(kind for kind in _DEPENDS_ON if kind != "picture" or not is_drawn))
        self.jobs.submit("sweep", self._sweep)

    def change(self, **changes: Any) -> None:
        """Of fields of the viewpoint."""
        with self.jobs.lock:
            old, self.view = self.view, replace(self.view, **changes)
            changed = {name for name in changes if getattr(old, name) != changes[name]}
            self._refresh(*(kind for kind, fields in _DEPENDS_ON.items() if changed & fields))
            if changed & {"colouring", "numbers"}:
                self.jobs.publish("_ahead", {})
            if "position" in changed:
                self.jobs.submit("causes", None)
                self.judging.move_to(self.view.position)

    def go_to_step(self, position: int, place: Place | None = None) -> None:
        with self.jobs.lock:
            self.change(position=position, place=place or Place(), sought=None)
            self.jobs.publish("position", position)

    def reveal(self, node: str) -> None:
        with self.jobs.lock:
            if not (self.jobs.is_idle("picture") and navigation.shows(self.jobs.published("_picture"), node)):
                self.change(sought=node)

    def next_finding(self) -> None:
        comparison, selection = self.session.comparison, self.view.selection
        names = list(dict.fromkeys(name for each in comparison.findings for name in each.nodes)) if comparison else []
        if names:
            node = names[(names.index(selection) + 1) % len(names) if selection in names else 0]
            self.jobs.publish("selection", node)
            self.reveal(node)
        else:
            self.judging.next_finding()

    def search(self, query: str, most: int) -> None:
        self._answer("search", "_hits", partial(search, self.session, self.view.position, query, most))

    def find_causes(self) -> None:
        self._answer("causes", "_causes", partial(panels.causes, self.session, self.view.position))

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

    def _palette(self, view: Viewpoint, position: int) -> Palette:
        errors = self.session.errors.get(position)
        if view.colouring not in ERRORS:
            return Palette(view.colouring, view.numbers, errors.faults if errors and self.session.comparison else ())
        if errors is None:
            return Palette(view.colouring, Measure.of_errors(view.colouring, {}, "measuring…"))
        return Palette(view.colouring, errors.measures[view.colouring], errors.faults)

    def _refresh(self, *kinds: str) -> None:
        with self.jobs.lock:
            view = self.view
            jobs = {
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
            self._mark_steps_in_overview()
        self.judging.check_all()
        self._mark_steps_in_overview()

    def _mark_steps_in_overview(self) -> None:
        with self.jobs.lock:
            drawn = self.jobs.published("_picture")
            if not self.jobs.is_idle("picture") or drawn.get("place", {}).get("mode") == OVERVIEW:
                self._refresh("picture")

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
        facts, shown = node_panel.facts(self.session, view.position, found), self.jobs.published("_node")
        subject = {"position": view.position, "name": view.selection}
        self.jobs.publish("_node", shown | facts if subject.items() <= shown.items() else facts)
        self._node_run = ran = node_panel.run(self.session, found)
        self.jobs.publish("_node", facts | {"remarks": ran.remarks, "sources": ran.sources})
        self.explorers.offer("_node_values", subject, node_panel.pairs_of(ran))

    def _tabulate(self, view: Viewpoint) -> None:
        self.jobs.publish("_table", node_table(self.session, view.position, view.table or TableQuery(), view.numbers))

    def _plot(self, view: Viewpoint) -> None:
        errors = self.session.errors.get(view.position)
        self.jobs.publish("_plot", {"position": view.position, **plot(errors)} if errors else {})

    # Errors and sizes take a run of the whole model, so they are measured only for what is on the screen

    def _measure_what_is_missing(self) -> None:
        with self.jobs.lock:
            session, view, drawn = self.session, self.view, self.jobs.published("_picture")
            wanted = [view.position] if view.colouring in ERRORS or (view.table and view.table.needs_errors) else []
            wanted += drawn["shows"] if view.colouring in ERRORS and drawn.get("position") == view.position else []
            missing = [position for position in wanted if position not in session.errors]
            self._measure_soon("errors", missing, session.measure_errors, "picture", "node", "table", "plot")
            missing = [view.position] if view.table and view.position not in session.sizes else []
            self._measure_soon("sizes", missing, session.measure_sizes, "table")

    def _measure_soon(self, kind: str, missing: list[int], measure: Callable[[int], None], *outdated: str) -> None:
        """A measurement that is under way and still wanted goes on."""

        def job() -> None:
            measure(missing[0])
            self._refresh(*outdated)

        if self._measuring.get(kind) not in missing:
            self._measuring[kind] = missing[0] if missing else None
            self.jobs.submit(kind, job if missing else None)
