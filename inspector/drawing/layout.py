"""Places scenes with Graphviz. It is given generated identifiers and sizes, and never a name from a model."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import graphviz

from inspector.advice import inspector_command
from inspector.drawing.scenes import TENSOR, Frame, Key, Scene, text_width
from inspector.errors import CannotRunError
from inspector.processes import Helper, ProcessDiedError, RequestFailedError

Point = tuple[float, float]
Rectangle = tuple[float, float, float, float]  # left, top, width, height

_MARGIN = 8
_POINTS_PER_INCH = 72
_BESIDE_A_COPY = 30  # from an arrow to its label
_HURRIED = {"nslimit": "2", "nslimit1": "2", "mclimit": "0.3"}
_MOST_UNHURRIED_ARROWS = 80

helper = Helper(Path(__file__).with_name("layout_process.py"))


@dataclass(frozen=True)
class Layout:
    size: Point
    boxes: dict[Key, Rectangle]
    frames: dict[str, Rectangle]
    arrows: dict[tuple[Key, Key], tuple[list[Point], Point]]  # the points of a Bézier curve, and the tip
    labels: dict[tuple[Key, Key], Point]  # of the arrows that have one


def lay_out(scenes: Sequence[Scene]) -> Layout:
    """One layout for all, so that what they share has one place."""
    sizes: dict[Key, tuple[int, int]] = {}
    members: dict[str | None, list[Key]] = {}
    for key, box in (entry for scene in scenes for entry in scene.boxes.items()):
        if key not in sizes:
            members.setdefault(box.frame, []).append(key)
        own, known = box.size, sizes.get(key, (0, 0))
        sizes[key] = max(own[0], known[0]), max(own[1], known[1])
    frames = {key: frame for scene in scenes for key, frame in scene.frames.items()}
    arrows = {ends: arrow.label for scene in scenes for ends, arrow in scene.arrows.items()}
    rows = [row for scene in scenes for row in scene.rows]
    ids = {key: f"b{i}" for i, key in enumerate(sizes)}
    clusters = {key: f"cluster{i}" for i, key in enumerate(frames)}

    def fill(dot: graphviz.Digraph, frame: str | None) -> None:
        for key in members.get(frame, ()):
            dot.node(ids[key], width=_inches(sizes[key][0]), height=_inches(sizes[key][1]))
        for row in (row for row in rows if row[0] in members.get(frame, ())):
            dot.subgraph(graphviz.Digraph(graph_attr={"rank": "same"}, body=[f"{ids[key]}\n" for key in row]))
        for inner in (key for key, each in frames.items() if each.parent == frame):
            with dot.subgraph(name=clusters[inner], graph_attr=_room_for_label(frames[inner])) as cluster:
                fill(cluster, inner)

    settings = {"nodesep": "0.22", "ranksep": "0.3"} | (_HURRIED if len(arrows) > _MOST_UNHURRIED_ARROWS else {})
    shapes = {"shape": "box", "fixedsize": "true", "label": ""}
    dot = graphviz.Digraph(graph_attr=settings, node_attr=shapes, edge_attr={"arrowsize": "0.6"})
    fill(dot, None)
    side_by_side = {pair for row in rows for pair in pairwise(row)}
    for i, ((tail, head), label) in enumerate(arrows.items()):
        wishes = _room_for_arrow_label(label, TENSOR in (tail[0], head[0])) if label else {}
        dot.edge(ids[tail], ids[head], id=str(i), weight="20" if (tail, head) in side_by_side else None, **wishes)
    for above, below in pairwise(rows):
        if (above[-1], below[0]) in arrows:  # the rows begin below each other
            dot.edge(ids[above[0]], ids[below[0]], style="invis", weight="100")
    placed = _placed(dot.source)
    _, _, width, height = _numbers(placed["bb"])
    objects = {each["name"]: each for each in placed.get("objects", ())}

    def point(text: str) -> Point:
        x, y = _numbers(text)
        return x + _MARGIN, height - y + _MARGIN

    def box_at(key: Key) -> Rectangle:
        (x, y), (w, h) = point(objects[ids[key]]["pos"]), sizes[key]
        return x - w / 2, y - h / 2, w, h

    def frame_at(key: str) -> Rectangle:
        left, bottom, right, top = _numbers(objects[clusters[key]]["bb"])
        return left + _MARGIN, height - top + _MARGIN, right - left, top - bottom

    curves, labels, numbered = {}, {}, list(arrows)
    for edge in (edge for edge in placed.get("edges", ()) if "id" in edge):
        ends = numbered[int(edge["id"])]
        tip, *points = edge["pos"].split(";")[0].split() if "pos" in edge else [""]
        if tip.startswith("e,"):
            curves[ends] = [point(text) for text in points], point(tip[2:])
        if "lp" in edge:
            labels[ends] = point(edge["lp"])
    return Layout(
        (width + 2 * _MARGIN, height + 2 * _MARGIN),
        {key: box_at(key) for key in sizes},
        {key: frame_at(key) for key in frames if "bb" in objects.get(clusters[key], {})},
        curves,
        labels,
    )


def _room_for_label(frame: Frame) -> dict[str, str]:
    return {"label": _blank(text_width(frame.label) + 24), "labeljust": "l"}


def _room_for_arrow_label(label: str, is_at_a_port: bool) -> dict[str, str]:
    """A port gets a rank of its own, or it would lie beside the frame, far from the arrow's other end."""
    return {"label": _blank(text_width(label) + 2 * _BESIDE_A_COPY), "minlen": "2" if is_at_a_port else "1"}


def _blank(width: float) -> str:
    cell = f'<td fixedsize="true" width="{int(width)}" height="10"></td>'
    return f'<<table border="0" cellspacing="0" cellpadding="0"><tr>{cell}</tr></table>>'


@lru_cache(256)
def _placed(dot: str) -> dict[str, Any]:
    for _ in range(2):
        try:
            return json.loads(helper.ask(dot))
        except ProcessDiedError as error:
            death = error
        except RequestFailedError as error:
            raise CannotRunError(
                f"Graphviz could not lay the picture out ({error}). Run `{inspector_command('doctor')}`."
            ) from error
    raise CannotRunError(
        f"Graphviz stopped with {death} while laying the picture out. Run `{inspector_command('doctor')}`."
    )


def _numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def _inches(points: int) -> str:
    return f"{points / _POINTS_PER_INCH:.4f}"
