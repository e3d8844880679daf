"""A widget's life in a notebook: the still picture that is saved with it, and its end when its cell runs again."""

import base64
import uuid
from typing import Any
from weakref import WeakSet

from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle

from inspector.widgets.sharing import Snapshot

_made_in: dict[str, WeakSet[Any]] = {}  # by the id of a cell


def close_when_cell_runs_again(widget: Any) -> None:
    """Jupyter forgets a cell's old output, but never tells the widgets in it."""
    shell: Any = get_ipython()
    parent = shell.kernel.get_parent() if hasattr(shell, "kernel") else {}
    if cell := parent.get("metadata", {}).get("cellId"):
        if _close_those_of not in shell.events.callbacks["pre_run_cell"]:
            shell.events.register("pre_run_cell", _close_those_of)
        _made_in.setdefault(cell, WeakSet()).add(widget)


def _close_those_of(info: Any) -> None:
    for widget in list(_made_in.pop(info.cell_id, ())):
        widget.close()


class Still:
    """An output of its own, which the live widget hides. So it can be updated without drawing the widget anew."""

    def __init__(self) -> None:
        self.css_class = f"oi-still-{uuid.uuid4().hex}"
        self._handle: DisplayHandle | None = None

    def show(self, snapshot: Snapshot) -> None:
        self._handle = self._handle or DisplayHandle()
        self._handle.display(self._bundle(snapshot), raw=True)

    def update(self, snapshot: Snapshot) -> None:
        if self._handle:
            self._handle.update(self._bundle(snapshot), raw=True)

    def _bundle(self, snapshot: Snapshot) -> dict[str, str]:
        svg, text = snapshot.svg, "\n".join(snapshot.lines)
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
        html = f'<div class="{self.css_class}"><img alt="A still picture of the inspector" src="{source}"></div>'
        return {"text/html": html, "image/svg+xml": svg, "text/plain": text}
