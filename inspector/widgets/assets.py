"""The JavaScript and CSS of the widgets. anywidget takes one module, so the files are joined."""

from pathlib import Path

_FRONTEND = Path(__file__).with_name("frontend")
_SCRIPTS = {
    "stepper": ["elements.js", "pictures.js", "values.js", "panels.js", "timeline.js", "stepper.js"],
    "matrix": ["elements.js", "matrix.js"],
}


def script_of(widget: str) -> str:
    return "\n".join(map(_read, _SCRIPTS[widget]))


def styles_of(widget: str) -> str:
    return "\n".join(map(_read, ["common.css", f"{widget}.css"]))


def _read(name: str) -> str:
    return (_FRONTEND / name).read_text("utf-8")
