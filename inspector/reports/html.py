"""A report as one static HTML file. It has no script, and loads nothing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

from inspector.drawing.values import summary
from inspector.wording import printable

_STYLE = """
body { margin: 2em auto; padding: 0 1em; max-width: 72em; font: 14px/1.5 system-ui, sans-serif; color: #1a1a1a; }
body, td, pre { overflow-wrap: anywhere; }
h1 { font-size: 20px; }
h3 { font-size: 14px; margin-bottom: 0; }
h2 { padding: 6px 10px; border-left: 4px solid #d6293e; background: #fbe4e7; font-size: 15px; }
pre { white-space: pre-wrap; background: #f4f4f4; padding: 8px; }
svg { max-width: 100%; height: auto; }
figure { margin: 0; }
table { border-collapse: collapse; margin: 6px 0; }
td, th { border: 1px solid #ddd; padding: 2px 8px; text-align: left; }
td { font-family: monospace; }
.differs { background: #fbe4e7; font-weight: bold; }
"""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


@dataclass(frozen=True)
class Section:
    title: str
    sentences: Sequence[str]
    svg: str
    text: Sequence[str] = ()
    values: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by heading, pairs of arrays by label


def page(title: str, text: str, sections: Iterable[Section]) -> str:
    head = f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    body = [_tag("h1", title), _lines(text.splitlines()), *map(_section, sections)]
    return f'<!doctype html>\n<html lang="en">{head}{_tag("title", title)}<style>{_STYLE}</style>\n' + "\n".join(body)


def _tag(name: str, text: str, attributes: str = "") -> str:
    return f"<{name}{attributes}>{escape(printable(text, 4000))}</{name}>"


def _lines(lines: Iterable[str]) -> str:
    return "<pre>" + "\n".join(escape(printable(line, 4000)) for line in lines) + "</pre>"


def _section(section: Section) -> str:
    parts = [_tag("h2", section.title), _tag("p", " ".join(section.sentences)), f"<figure>{section.svg}</figure>"]
    parts += [_lines(section.text)] if section.text else []
    for heading, arrays in section.values.items():
        parts += [_tag("h3", heading), *_values(summary(arrays))]
    return f"<section>{''.join(parts)}</section>"


def _row(heading: str, cells: Iterable[tuple[str, bool]]) -> str:
    data = (_tag("td", text, ' class="differs"' * differs) for text, differs in cells)
    return f"<tr>{_tag('th', heading)}{''.join(data)}</tr>"


def _table(headings: Iterable[str], rows: Iterable[str]) -> str:
    return f"<table><tr>{''.join(_tag('th', each) for each in headings)}</tr>{''.join(rows)}</table>"


def _values(screen: Mapping[str, Any]) -> Iterable[str]:
    labels, differing = screen["labels"], screen.get("differing")
    yield _tag(
        "p", "; ".join(screen["types"]) + ("." if differing is None else f". {differing:,} differ in their bits.")
    )
    for label, table in zip(labels, screen.get("tables", ())):
        rows = (_row(row["index"], ((c["text"], c["differs"]) for c in row["cells"])) for row in table["rows"])
        yield _table([label], rows)
    if statistics := screen.get("statistics"):
        rows = (_row(label, ((text, False) for text in each.values())) for label, each in zip(labels, statistics))
        yield _table(["", *statistics[0]], rows)
    if worst := screen.get("worst"):
        rows = (
            _row(w["index"], [(w["values"][0]["text"], False), (w["values"][1]["text"], True), (w["by"], False)])
            for w in worst
        )
        yield _table(["worst", *labels, "apart"], rows)
