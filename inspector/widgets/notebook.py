"""A widget's life in a notebook: the still picture that is saved with it, and its end when its cell runs again."""

import base64
import html
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakSet

import anywidget
import traitlets
from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle, display

from inspector.wording import without_backticks

_VIEW = "application/vnd.jupyter.widget-view+json"
# Without its kernel, JupyterLab puts an error where the widget was, which is the output before the still.
_WITHOUT_KERNEL = (
    ".jp-OutputArea-child:has(+ .jp-OutputArea-child .oi-still):not(:has(.onnx-inspector)) { display: none }"
)

_made_in: dict[str, WeakSet[Any]] = {}  # by the id of a cell


@dataclass(frozen=True)
class Still:
    svg: str
    lines: Sequence[str]  # what it says


class WidgetWithStill(anywidget.AnyWidget):
    """The still is an output of its own, which the live widget hides. So it is updated without a new widget."""

    # After a reload, the page no longer knows what to update. The widget then writes this into the notebook.
    _still = traitlets.Dict().tag(sync=True)
    _handle: DisplayHandle | None = None

    @cached_property
    def _lock(self) -> threading.RLock:
        """Held for every change to a trait that may be made off the kernel's thread."""
        return threading.RLock()

    def _picture_for_still(self) -> Still:
        raise NotImplementedError

    def _settle(self) -> None:
        """Waits for the work in the background."""

    def _ipython_display_(self) -> None:
        if _request().get("content", {}).get("allow_stdin") is False:  # nbconvert and its kin take no later update
            self._settle()
        view = {"version_major": 2, "version_minor": 1, "model_id": self.model_id}
        with self._lock:  # or an update could come before the output that it is for
            self._handle = self._handle or DisplayHandle()
            self._still = self._still_output()
            display({_VIEW: view, "text/plain": "Run this cell for the live inspector."}, raw=True)
            self._handle.display(self._still["data"], raw=True)

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict, dict] | None:
        if bundle := super()._repr_mimebundle_(**kwargs):
            bundle[0].update({"image/svg+xml": self._picture_for_still().svg, "text/plain": repr(self)})
        return bundle

    def _update_still(self) -> None:
        with self._lock:
            if self._handle and self.comm and (still := self._still_output()) != self._still:
                self._handle.update(still["data"], raw=True)
                self._still = still

    def _set(self, trait: str, value: Any) -> None:
        with self._lock:
            setattr(self, trait, value)

    def set_state(self, sync_data: dict[str, Any]) -> None:
        with self._lock:  # traitlets holds back notifications meanwhile, and could lose a worker's
            super().set_state(sync_data)

    def _still_output(self) -> dict[str, Any]:
        still, key = self._picture_for_still(), f"oi-still-{self.model_id}"
        text = "\n".join(map(without_backticks, still.lines))
        source = f"data:image/svg+xml;base64,{base64.b64encode(still.svg.encode()).decode()}"
        image = f'<img alt="A still picture of the inspector. {html.escape(text)}" src="{source}">'
        page = f'<div class="oi-still {key}"><style>{_WITHOUT_KERNEL}</style>{image}</div>'
        return {"key": key, "data": {"text/html": page, "image/svg+xml": still.svg, "text/plain": text}}


def close_when_cell_runs_again(widget: Any) -> None:
    """Jupyter forgets a cell's old output, but never tells the widgets in it."""
    if cell := _request().get("metadata", {}).get("cellId"):
        shell: Any = get_ipython()
        if _close_those_of not in shell.events.callbacks["pre_run_cell"]:
            shell.events.register("pre_run_cell", _close_those_of)
        _made_in.setdefault(cell, WeakSet()).add(widget)


def _request() -> dict[str, Any]:
    """The message that the kernel is working on. Empty outside a kernel."""
    shell: Any = get_ipython()
    return shell.kernel.get_parent() if hasattr(shell, "kernel") else {}


def _close_those_of(info: Any) -> None:
    for widget in list(_made_in.pop(info.cell_id, ())):
        widget.close()
