"""The JavaScript and CSS of the widgets. anywidget takes one module, so the files are joined."""

from pathlib import Path


def joined(*names: str) -> str:
    return "\n".join((Path(__file__).with_name("frontend") / name).read_text("utf-8") for name in names)
