"""Takes what is on the screen out of the widget. Files go to the kernel's folder, under unused names."""

from dataclasses import dataclass, replace
from pathlib import Path

from inspector.api.verdicts import Verdict
from inspector.checking.verdict import Judgement
from inspector.drawing.svg import sheet
from inspector.errors import InspectorError
from inspector.files import unused_path, write_new
from inspector.graph.saving import save
from inspector.widgets.places import OVERVIEW, STEP, Screen
from inspector.widgets.session import Session

_MOST_FINDINGS = 3


@dataclass(frozen=True)
class Snapshot:
    """The screen at one moment."""

    heading: str
    picture: Screen
    verdict: Screen
    sweep: Screen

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
    save(session.history.graph_at(position), path := _path(session, position, ".onnx"), overwrite=False)
    return f"Wrote {path.absolute()}."


def export_repro(session: Session, position: int, judged: Judgement | None, node: str | None) -> str:
    folder = _path(session, position, "-repro")
    if session.is_comparison and (comparison := session.comparison):
        is_blamed = any(node in finding.nodes for finding in comparison._findings)
        return repr(comparison.repro(folder, node if is_blamed else None))
    if judged is None or judged.change.index + 1 != position:
        raise InspectorError("A repro is made from a finding. Go to one first.")
    own = replace(judged, live=judged.live and judged.live.afresh())  # another worker uses that one
    return repr(Verdict(session.trace[position - 1], own).repro(folder))


def _path(session: Session, position: int, suffix: str) -> Path:
    return unused_path(Path(session.history.start.model.label).stem + f"-step-{position}" * bool(position), suffix)
