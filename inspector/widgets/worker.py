"""Runs the widget's slow jobs off the kernel's thread. They share one interpreter, so the urgent ones go first."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import ClassVar

from inspector.progress import supervisor

PICTURE, VALUES, BACKGROUND = range(3)  # by urgency

_SECONDS_OF_QUIET = 0.15  # after urgent work, more is likely to come
_SECONDS_BETWEEN_LOOKS = 0.02


class _Cancelled(BaseException):
    """The job has a successor, its widget was closed, or Python is exiting."""


class Worker:
    """One job at a time. A newer job cancels the one before at its next checkpoint. An idle worker has no thread."""

    _lock = threading.Lock()
    _busy: ClassVar[Counter[int]] = Counter()
    _quiet_from = 0.0

    def __init__(self, urgency: int, report: Callable[[Exception], None]) -> None:
        self._urgency, self._report = urgency, report
        self._waiting: Callable[[], None] | None = None
        self._is_stale = False
        self._thread: threading.Thread | None = None

    @property
    def is_idle(self) -> bool:
        return self._thread is None

    def submit(self, job: Callable[[], None] | None) -> None:
        """`None` only cancels."""
        with self._lock:
            self._waiting, self._is_stale = job, True
            if job and self._thread is None:
                self._busy[self._urgency] += 1
                self._thread = threading.Thread(target=self._drain, name="inspector")
                self._thread.start()

    def _supervise(self) -> None:
        while not self._is_stale and threading.main_thread().is_alive():
            if self._urgency == PICTURE or not self._must_wait():
                return
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        raise _Cancelled

    def _must_wait(self) -> bool:
        if self._urgency == BACKGROUND and time.monotonic() < Worker._quiet_from:
            return True
        return any(self._busy[urgency] for urgency in range(self._urgency))

    def _drain(self) -> None:
        supervisor.set(self._supervise)
        while True:
            with self._lock:
                job, self._waiting, self._is_stale = self._waiting, None, False
                if self._urgency == PICTURE:
                    Worker._quiet_from = time.monotonic() + _SECONDS_OF_QUIET
                if job is None:
                    self._busy[self._urgency] -= 1
                    self._thread = None
                    return
            try:
                self._supervise()
                job()
            except _Cancelled:
                pass
            except Exception as error:
                if not self._is_stale:
                    self._report(error)
