"""Takes what is on the screen out of the widget. Files go to the kernel's folder, under unused names."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from inspector.checking.report import finding_of
from inspector.checking.verdict import Verdict
from inspector.drawing.svg import sheet
from inspector.drawing.values import Payload
from inspector.errors import InspectorError
from inspector.files import unused_path, write_new
from inspector.graph.saving import save
from inspector.repros.column_cases import node_case
from inspector.repros.folder import write_repro
from inspector.repros.session_cases import session_case
from inspector.repros.step_cases import step_case
from inspector.widgets.jobs import failure_text
from inspector.widgets.navigation import OVERVIEW
from inspector.widgets.sample_view import SampleView
from inspector.widgets.session import Session
from inspector.widgets.worker import BACKGROUND, Worker
from inspector.wording import quoted

_MOST_FINDINGS = 3


@dataclass(frozen=True)
class Snapshot:
    """The screen at one moment."""

    position: int
    selection: str | None
    side: str
    header: Payload
    counts: Payload
    picture: Payload
    verdict: Payload
    sweep: Payload
    sample: Payload

    @property
    def lines(self) -> list[str]:
        """They speak of the step that the picture shows, which may lag behind `position`."""
        mode, position = self.picture.get("place", {}).get("mode"), self.picture.get("position")
        counts = self.counts if self.counts.get("position") == position else {}
        facts = [*(each["label"] for each in counts.get("providers", ())), *counts.get("facts", ())]
        lines = [" · ".join(filter(None, [self.side, self.header["title"], *facts])), self.header["failure"]]
        if diagnosis := self.header["diagnosis"]:
            lines.append(f"{diagnosis['conclusion']} {diagnosis['runtime']}.")
            lines += [f"{each['title']}. {each['advice']}" for each in diagnosis["causes"][:_MOST_FINDINGS]]
        lines.append(self.sweep.get("conclusion", "The check has not finished."))
        lines += [f"Left out: {sentence}" for sentence in self.sweep.get("left_out", [])[:_MOST_FINDINGS]]
        lines += [] if mode == OVERVIEW and not position else [self.picture.get("caption", "")]
        if not position:
            lines += [finding["text"] for finding in self.sweep.get("findings", [])[:_MOST_FINDINGS]]
        elif self.verdict.get("position") == position:
            lines.append(f"Step {position}: {self.verdict['title']}. {self.verdict['headline']}")
            lines += [f"{each['title'].capitalize()}: {each['text']}" for each in self.verdict["remarks"]]
        if self.sample and self.sample["label"] != self.header["inputs"]:
            lines.append(f"Shown on {self.sample['label']}.")
        return list(filter(None, lines))

    @property
    def svg(self) -> str:
        return sheet([(panel["title"], panel["svg"]) for panel in self.picture.get("panels", ())], self.lines)


class Exporter:
    """Exports run one after another, each of what was on the screen when it was asked for. Each gets its line."""

    def __init__(self, publish: Callable[[list[Payload]], None]) -> None:
        """`publish` is given the list itself, to copy at the moment that it sends it."""
        self._publish = publish
        self._lines: list[Payload] = []
        self._worker = Worker(BACKGROUND, report=lambda _: None)  # `_write` reports

    def export(
        self, what: str, session: Session, sample: SampleView, snapshot: Snapshot, judged: Verdict | None
    ) -> None:
        name, write = {
            "svg": ("picture", partial(_export_view, session, snapshot)),
            "onnx": ("model", partial(_export_graph, session, snapshot.position)),
            "repro": ("repro", partial(_export_repro, session, sample, snapshot, judged)),
        }[what]
        self._enqueue(name, write)

    def export_cause(self, session: Session, index: int) -> None:
        self._enqueue("repro", partial(_export_cause, session, index))

    def _enqueue(self, name: str, write: Callable[[], str]) -> None:
        self._lines.append({"text": f"Writing the {name}…", "state": "pending"})
        self._publish(self._lines)
        self._worker.enqueue(partial(self._write, len(self._lines) - 1, name, write))

    def _write(self, line: int, name: str, write: Callable[[], str]) -> None:
        try:
            self._lines[line] = {"text": write(), "state": "written"}
        except Exception as error:
            why = f"{error}." if isinstance(error, OSError) else failure_text(error)
            self._lines[line] = {"text": f"The {name} was not written. {why}", "state": "failed"}
        self._publish(self._lines)


def _export_view(session: Session, snapshot: Snapshot) -> str:
    write_new(path := _path(session, snapshot.picture.get("position", 0), ".svg"), snapshot.svg)
    return f"Wrote {quoted(str(path.absolute()))}."


def _export_graph(session: Session, position: int) -> str:
    save(session.trace.graph_at(position), path := _path(session, position, ".onnx"), overwrite=False)
    return f"Wrote {quoted(str(path.absolute()))}."


def _export_repro(session: Session, sample: SampleView, snapshot: Snapshot, judged: Verdict | None) -> str:
    if comparison := session.comparison:
        blamed = [name for finding in comparison.findings for name in finding.nodes]
        node = snapshot.selection if snapshot.selection in blamed else next(iter(blamed), None)
        errors = sample.errors.get(0)  # the sample shown goes first, if it shows that
        shown = errors.comparison if errors and node in errors.faults else None
        case = node_case(shown or comparison, node)
    elif judged is None:
        raise InspectorError("A repro is made from a finding. Go to one first.")
    else:
        case = step_case(finding_of([replace(judged, live=judged.live.afresh())]))  # another worker uses that one
    return repr(write_repro(case, _path(session, snapshot.position, "-repro")))


def _export_cause(session: Session, index: int) -> str:
    assert session.diagnosis
    return repr(write_repro(session_case(session.diagnosis, index), _path(session, 0, f"-cause-{index + 1}")))


def _path(session: Session, position: int, suffix: str) -> Path:
    stem = Path(session.trace.start.model.label).stem
    return unused_path(f"{stem}-step-{position}" if position else stem, suffix)
