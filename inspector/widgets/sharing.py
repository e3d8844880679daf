"""Takes what is on the screen out of the widget. Files go to the kernel's folder, under unused names."""

from dataclasses import dataclass, replace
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
from inspector.repros.step_cases import step_case
from inspector.widgets.navigation import OVERVIEW, STEP
from inspector.widgets.session import Session

_MOST_FINDINGS = 3


@dataclass(frozen=True)
class Snapshot:
    """The screen at one moment."""

    heading: str
    picture: Payload
    verdict: Payload
    sweep: Payload

    @property
    def lines(self) -> list[str]:
        mode, position = self.picture.get("place", {}).get("mode"), self.picture.get("position")
        lines = [self.heading, self.sweep.get("conclusion", "The check has not finished.")]
        lines += [] if mode == OVERVIEW else [self.picture.get("caption", "")]
        if mode == STEP and self.verdict.get("position") == position:
            return [*lines, f"Step {position}: {self.verdict['status']}. {self.verdict['headline']}"]
        return lines + [finding["text"] for finding in self.sweep.get("findings", [])[:_MOST_FINDINGS]]

    @property
    def svg(self) -> str:
        return sheet([(panel["title"], panel["svg"]) for panel in self.picture.get("panels", ())], self.lines)


def export_view(session: Session, position: int, snapshot: Snapshot) -> str:
    write_new(path := _path(session, position, ".svg"), snapshot.svg)
    return f"Wrote {path.absolute()}."


def export_graph(session: Session, position: int) -> str:
    save(session.trace.graph_at(position), path := _path(session, position, ".onnx"), overwrite=False)
    return f"Wrote {path.absolute()}."


def export_repro(session: Session, position: int, judged: Verdict | None, node: str | None) -> str:
    if session.is_comparison and (comparison := session.comparison):
        is_blamed = any(node in finding.nodes for finding in comparison.findings)
        case = node_case(comparison, node if is_blamed else None)
    elif judged is None or judged.step.index + 1 != position:
        raise InspectorError("A repro is made from a finding. Go to one first.")
    else:
        case = step_case(finding_of([replace(judged, live=judged.live.afresh())]))  # another worker uses that one
    return repr(write_repro(case, _path(session, position, "-repro")))


def _path(session: Session, position: int, suffix: str) -> Path:
    stem = Path(session.trace.start.model.label).stem
    return unused_path(f"{stem}-step-{position}" if position else stem, suffix)
