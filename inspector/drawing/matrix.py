"""The grid of the Cast chains from one type, as a still picture."""

from collections.abc import Sequence
from xml.etree.ElementTree import tostring

from inspector.drawing.svg import add_element, sheet, svg_root

# By what a release does to a chain: its sign, its colour and its meaning.
KINDS = {
    "unsafe": ("✕", "#d55e00", "fused, but has a witness"),
    "fused": ("✓", "#56b4e9", "fused, and proved"),
    "missed": ("○", "#f0e442", "kept, although proved"),
    "kept": ("", "#88888822", "kept, and has a witness"),
}
_WIDTH, _HEIGHT = 58, 20  # of a cell


def matrix_picture(types: Sequence[str], kinds: Sequence[Sequence[str]], caption: Sequence[str]) -> str:
    """`kinds` has a row for each middle type, and in it a key of `KINDS` for each target."""
    root = svg_root(_WIDTH * (len(types) + 1), _HEIGHT * (len(types) + 1))

    def write(text: str, column: int, row: int) -> None:
        add_element(root, "text", text, x=(column + 0.5) * _WIDTH, y=(row + 0.7) * _HEIGHT, text_anchor="middle")

    for i, name in enumerate(types, 1):
        write(name, i, 0)
        write(name, 0, i)
    for row, cells in enumerate(kinds, 1):
        for column, (sign, fill, _) in enumerate(map(KINDS.__getitem__, cells), 1):
            place = {"x": column * _WIDTH, "y": row * _HEIGHT, "width": _WIDTH - 1, "height": _HEIGHT - 1}
            add_element(root, "rect", None, **place, fill=fill)
            write(sign, column, row)
    legend = " · ".join(f"{sign or 'blank'} {meaning}" for sign, _, meaning in KINDS.values())
    return sheet([("", tostring(root, encoding="unicode"))], [*caption, legend])
