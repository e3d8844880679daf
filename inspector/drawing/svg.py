"""Draws scenes. A name from a model is only ever the text of an element."""

import math
import textwrap
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

from inspector.drawing.colours import MARKS
from inspector.drawing.layout import Layout, Point, Rectangle, lay_out
from inspector.drawing.scenes import (
    BAR_HEIGHT,
    FONT_SIZE,
    GROUP,
    LINE_HEIGHT,
    MORE,
    TENSOR,
    Arrow,
    Box,
    Scene,
    text_width,
)
from inspector.wording import count, listed, printable, without_backticks

COPY_COLOUR = "#b04a00"
_INK, _FAINT = "#1a1a1a", "#4d4d4d"
_NAMESPACE = "http://www.w3.org/2000/svg"
_GAP, _NARROWEST_SHEET = 16, 560


def drawn(*scenes: Scene) -> list[str]:
    """One SVG each. `data-box` and `data-frame` count through a scene's boxes and frames."""
    layout = lay_out(scenes)
    return [_drawn(scene, layout) for scene in scenes]


def picture(*scenes: Scene, caption: Sequence[str] = ()) -> str:
    return sheet([(scene.title, svg) for scene, svg in zip(scenes, drawn(*scenes))], caption)


def sheet(panels: Sequence[tuple[str, str]], caption: Sequence[str]) -> str:
    """Titled drawings side by side on white, under some lines of text."""
    parts = [fromstring(svg.replace(f' xmlns="{_NAMESPACE}"', "", 1)) for _, svg in panels]
    widths = [float(part.attrib["width"]) for part in parts]
    width = max(_NARROWEST_SHEET, sum(widths) + _GAP * (len(parts) + 1))
    per_line = int((width - 2 * _GAP) / (0.56 * FONT_SIZE))
    lines = [line for text in caption for line in textwrap.wrap(printable(without_backticks(text), 1000), per_line)]
    top = _GAP + (len(lines) + 2 * (len(parts) > 1)) * LINE_HEIGHT
    root = svg_root(width, top + max((float(part.attrib["height"]) for part in parts), default=0) + _GAP)
    add_element(root, "rect", width="100%", height="100%", fill="#ffffff")
    for i, line in enumerate(lines):
        add_element(root, "text", line, x=_GAP, y=_GAP + (i + 0.5) * LINE_HEIGHT, fill=_INK)
    left = float(_GAP)
    for (title, _), part, part_width in zip(panels, parts, widths):
        if len(parts) > 1:
            add_element(root, "text", title, x=left + 8, y=top - 4, fill=_INK, font_weight="bold")
        part.attrib |= {"x": f"{left:.1f}", "y": str(top)}
        root.append(part)
        left += part_width + _GAP
    return tostring(root, encoding="unicode")


def svg_root(width: float, height: float) -> Element:
    size = {"width": f"{width:.0f}", "height": f"{height:.0f}", "viewBox": f"0 0 {width:.0f} {height:.0f}"}
    font = {"font-family": "Helvetica, Arial, 'Liberation Sans', sans-serif", "font-size": str(FONT_SIZE)}
    return Element("svg", {"xmlns": _NAMESPACE, **size, **font, "color": "#6b6b6b"})


def add_element(parent: Element, tag: str, text: str | None = None, **attributes: str | float) -> Element:
    spelt = {name.replace("_", "-"): f"{v:.1f}" if isinstance(v, float) else str(v) for name, v in attributes.items()}
    element = SubElement(parent, tag, spelt)
    element.text = text and printable(text, 1000)
    return element


def _drawn(scene: Scene, layout: Layout) -> str:
    root = svg_root(*layout.size)
    for i, (key, frame) in enumerate(scene.frames.items()):
        if key in layout.frames:
            x, y, width, height = layout.frames[key]
            group = add_element(root, "g", data_frame=i)
            outline = {"fill": "#88888814", "stroke": "currentColor", "stroke_dasharray": "4 3", "rx": "6"}
            add_element(group, "rect", None, x=x, y=y, width=width, height=height, **outline)
            add_element(group, "text", frame.label, x=x + 7, y=y + 15, fill="currentColor", font_weight="bold")
    arrows = [(arrow, *layout.arrows[ends]) for ends, arrow in scene.arrows.items() if ends in layout.arrows]
    for arrow, points, tip in arrows:
        _draw_arrow(add_element(root, "g"), arrow, points, tip)
    for ends, (x, y) in layout.labels.items():
        if ends in scene.arrows:
            add_element(root, "text", scene.arrows[ends].label, x=x, y=y + 4, fill="currentColor", text_anchor="middle")
    for i, ((kind, name), box) in enumerate(scene.boxes.items()):
        _draw_box(add_element(root, "g", data_box=i), kind, box, layout.boxes[kind, name])
    for arrow, points, _ in arrows:
        if arrow.copies:
            _draw_copy(add_element(root, "g", data_copy=len(arrow.copies)), arrow, points)
    return tostring(root, encoding="unicode")


def _draw_box(group: Element, kind: str, box: Box, place: Rectangle) -> None:
    x, y, width, height = place
    _, colour, line = MARKS[box.mark] if box.mark else ("", "#777777", "solid")
    add_element(group, "title", box.tooltip or None)
    add_element(
        group,
        "rect",
        x=x,
        y=y,
        width=width,
        height=height,
        rx={TENSOR: 0, GROUP: 3}.get(kind, 8),
        fill="transparent" if kind == MORE else box.fill,
        stroke="none" if kind == MORE else colour,
        stroke_width=2.6 if box.mark else 1.4 if kind == GROUP else 0.8,
        stroke_dasharray="6 3" if line == "dashed" else "none",
    )
    top = y + (height - BAR_HEIGHT * bool(box.bar) - len(box.lines) * LINE_HEIGHT) / 2 + FONT_SIZE - 0.5
    for i, text in enumerate(box.lines):
        ink = (
            "currentColor"
            if kind == MORE
            else colour
            if box.mark and i == len(box.lines) - 1
            else _FAINT
            if i
            else _INK
        )
        weight = "bold" if i == 0 and kind not in (MORE, TENSOR) else "normal"
        add_element(
            group,
            "text",
            text,
            x=x + width / 2,
            y=top + i * LINE_HEIGHT,
            fill=ink,
            font_weight=weight,
            text_anchor="middle",
        )
    left, total = x + 5, sum(share for _, share in box.bar)
    for fill, share in box.bar:
        part = 3 + (width - 10 - 3 * len(box.bar)) * share / total  # one node in thousands is still seen
        add_element(
            group,
            "rect",
            x=left,
            y=y + height - BAR_HEIGHT - 2,
            width=part,
            height=7,
            fill=fill,
            stroke="#777777",
            stroke_width=0.5,
        )
        left += part


def _draw_arrow(group: Element, arrow: Arrow, points: list[Point], tip: Point) -> None:
    colour = COPY_COLOUR if arrow.copies else "currentColor"
    start, *rest = (f"{x:.1f},{y:.1f}" for x, y in points)
    add_element(group, "title", without_backticks(listed(sorted(arrow.tensors))))
    width = min(3.5, 1 + 0.5 * math.log2(len(arrow.tensors)) + 0.6 * bool(arrow.copies))
    add_element(group, "path", d=f"M{start}C{' '.join(rest)}", fill="none", stroke=colour, stroke_width=width)
    (x, y), (dx, dy) = points[-1], (tip[0] - points[-1][0], tip[1] - points[-1][1])
    corners = [(tip[0] + dx / 5, tip[1] + dy / 5), (x - dy / 2, y + dx / 2), (x + dy / 2, y - dx / 2)]
    add_element(group, "polygon", points=" ".join(f"{a:.1f},{b:.1f}" for a, b in corners), fill=colour)


def _draw_copy(group: Element, arrow: Arrow, points: list[Point]) -> None:
    (only, *others) = arrow.copies.values()
    text = f"⇄ {len(arrow.copies)}" if others else f"⇄ {only}"
    a, b = points[(len(points) - 1) // 2], points[len(points) // 2]
    x, y, width = (a[0] + b[0]) / 2, (a[1] + b[1]) / 2, text_width(text) * 0.8 + 10
    tensors = without_backticks(listed(sorted(arrow.copies)))
    add_element(group, "title", f"{count(len(arrow.copies), 'copy', 'copies')}: {tensors}")
    add_element(group, "rect", x=x - width / 2, y=y - 6.5, width=width, height=13, rx=6.5, fill=COPY_COLOUR)
    add_element(group, "text", text, x=x, y=y + 3.3, fill="#ffffff", font_size=9.5, text_anchor="middle")
