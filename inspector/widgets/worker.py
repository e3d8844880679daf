"""Runs the widget's slow jobs off the kernel's thread. They share one interpreter, so the urgent ones go first."""

import threading
import time
from collections import Counter
from collections.abc import Callable

from inspector.progress import supervisor

PICTURE, VALUES, BACKGROUND = range(3)  # by urgency

_SECONDS_OF_QUIET = 0.15  # after urgent work, more is likely to come
_SECONDS_BETWEEN_LOOKS = 0.02


class _Cancelled(BaseException):
    """The job has a successor, its widget was closed, or Python is exiting."""


class Scheduler:
    """Knows which workers are busy, and so whose turn it is."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._busy: Counter[int] = Counter()
        self._quiet_from = 0.0

    def enter(self, urgency: int) -> None:
        with self._lock:
            self._busy[urgency] += 1

    def leave(self, urgency: int) -> None:
        with self._lock:
            self._busy[urgency] -= 1
            if urgency == PICTURE:
                self._quiet_from = time.monotonic() + _SECONDS_OF_QUIET

    def must_wait(self, urgency: int) -> bool:
        with self._lock:
            if urgency == BACKGROUND and time.monotonic() < self._quiet_from:
                return True
            return any(self._busy[higher] for higher in range(urgency))


_scheduler = Scheduler()  # one for all widgets, as they share the interpreter


class Worker:
    """One job at a time. A newer job cancels the one before at its next checkpoint. An idle worker has no thread."""

    def __init__(self, urgency: int, report: Callable[[Exception], None], scheduler: Scheduler = _scheduler) -> None:
        self._urgency, self._report, self._scheduler = urgency, report, scheduler
        self._lock = threading.Lock()  # of the three below
        self._waiting: Callable[[], None] | None = None
        self._is_stale = False
        self._thread: threading.Thread | None = None

    @property
    def is_idle(self) -> bool:
        with self._lock:
            return self._thread is None

    def submit(self, job: Callable[[], None] | None) -> None:
        """`None` only cancels."""
        with self._lock:
            self._waiting, self._is_stale = job, True
            if job and self._thread is None:
                self._scheduler.enter(self._urgency)
                self._thread = threading.Thread(target=self._drain, name="inspector")
                self._thread.start()

    def _is_wanted(self) -> bool:
        with self._lock:
            return not self._is_stale

    def _supervise(self) -> None:
        while self._is_wanted() and threading.main_thread().is_alive():
            if not self._scheduler.must_wait(self._urgency):
                return
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        raise _Cancelled

    def _next_job(self) -> Callable[[], None] | None:
        with self._lock:
            job, self._waiting, self._is_stale = self._waiting, None, False
            if job is None:
                self._scheduler.leave(self._urgency)
                self._thread = None
            return job

    def _drain(self) -> None:
        supervisor.set(self._supervise)
        while job := self._next_job():
            try:
                self._supervise()
                job()
            except _Cancelled:
                pass
            except Exception as error:
                if self._is_wanted():
                    self._report(error)
