"""Boxes and arrows, before they have a place."""

import unicodedata
from dataclasses import dataclass, field

NODE, GROUP, TENSOR, MORE = "node", "group", "tensor", "more"
FONT_SIZE, LINE_HEIGHT, BAR_HEIGHT = 12, 15, 9

Key = tuple[str, str]  # one of the kinds above, and a name

# Helvetica's, roughly, in ems.
_WIDTHS = dict.fromkeys("ijl'|", 0.23) | dict.fromkeys(" .,:;/\\![]()-·Iftr", 0.31) | dict.fromkeys("mwMW%@…→✕⇄↪", 0.95)


@dataclass(frozen=True)
class Box:
    lines: tuple[str, ...]
    fill: str = "#ffffff"
    mark: str | None = None
    bar: tuple[tuple[str, int], ...] = ()  # colours and their shares
    frame: str | None = None
    tooltip: str = ""

    @property
    def size(self) -> tuple[int, int]:
        """Rounded up, so that similar scenes share a layout."""
        width = max(1.08 * text_width(self.lines[0]), *map(text_width, self.lines)) + (44 if self.bar else 18)
        return -(-int(width) // 12) * 12, len(self.lines) * LINE_HEIGHT + 8 + BAR_HEIGHT * bool(self.bar)


@dataclass
class Arrow:
    tensors: set[str] = field(default_factory=set)
    copies: dict[str, str] = field(default_factory=dict)  # of those tensors, and where they go
    label: str = ""


@dataclass(frozen=True)
class Frame:
    label: str
    parent: str | None = None
    is_group: bool = False  # an expanded one, which can be collapsed


@dataclass
class Scene:
    title: str = ""
    boxes: dict[Key, Box] = field(default_factory=dict)
    arrows: dict[tuple[Key, Key], Arrow] = field(default_factory=dict)
    frames: dict[str, Frame] = field(default_factory=dict)
    rows: list[list[Key]] = field(default_factory=list)  # boxes to set side by side, each within one frame

    def connect(self, tail: Key, head: Key, tensor: str, copy: str | None = None) -> None:
        arrow = self.arrows.setdefault((tail, head), Arrow())
        arrow.tensors.add(tensor)
        if copy:
            arrow.copies[tensor] = copy


def text_width(text: str) -> float:
    def ems(letter: str) -> float:
        return _WIDTHS.get(letter) or (
            1 if unicodedata.east_asian_width(letter) in "WF" else 0.57 + 0.13 * letter.isupper()
        )

    return FONT_SIZE * sum(map(ems, text))
