"""A worker for each kind of job, and the one way in which their results reach the widget."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from inspector.errors import InspectorError
from inspector.widgets.worker import BACKGROUND, PICTURE, VALUES, Worker, is_superseded

Job = Callable[[], None]

_URGENCIES = {
    **dict.fromkeys(["sample", "picture", "search", "_step_values", "_edited_values", "_node_values"], PICTURE),
    **dict.fromkeys(["counts", "ahead", "verdict", "edit", "node", "table", "plot"], VALUES),
    **dict.fromkeys(["sweep", "errors", "sizes", "causes", "ranking", "still"], BACKGROUND),
}


class Jobs:
    """Once it is closed, nothing more of its work reaches the widget."""

    def __init__(self, widget: Any, lock: threading.RLock) -> None:
        """`lock` is held for every change to the widget's traits. No job may wait while it holds it."""
        self._widget, self.lock, self._is_closed = widget, lock, False
        self._workers = {kind: Worker(urgency, partial(self.fail, kind)) for kind, urgency in _URGENCIES.items()}

    def submit(self, kind: str, job: Job | None) -> None:
        """It cancels the job of that kind before it, and withdraws that one's failure."""
        with self.lock:
            if not self._is_closed:
                self._workers[kind].submit(job)
                self.withdraw_failure(kind)

    def publish(self, trait: str, value: Any) -> None:
        with self.lock:
            if not self._is_closed and not is_superseded():
                setattr(self._widget, trait, value)

    def published(self, trait: str) -> Any:
        return getattr(self._widget, trait)

    def fail(self, kind: str, error: Exception) -> None:
        with self.lock:
            self.publish("_failures", self.published("_failures") | {kind: failure_text(error)})

    def withdraw_failure(self, kind: str) -> None:
        with self.lock:
            if kind in (failures := self.published("_failures")):
                self.publish("_failures", {other: text for other, text in failures.items() if other != kind})

    def is_idle(self, kind: str) -> bool:
        return self._workers[kind].is_idle

    def wait(self, *kinds: str) -> None:
        """For those kinds, or else for all. A job may start another."""
        workers = [self._workers[kind] for kind in kinds or self._workers]
        while busy := [worker for worker in workers if not worker.is_idle]:
            busy[0].wait()

    def close(self) -> None:
        with self.lock:
            self._is_closed = True
            for worker in self._workers.values():
                worker.submit(None)


def failure_text(error: Exception) -> str:
    if isinstance(error, InspectorError):
        return str(error)
    return f"The inspector itself failed: {type(error).__name__}: {error}. Please report it."
