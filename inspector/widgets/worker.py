"""Runs the widget's slow jobs off the kernel's thread. They share one interpreter, so the urgent ones go first."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from contextvars import ContextVar

from inspector.evaluation.loop_limits import wary_of_endless_loops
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
        self._quiet_from = self._resumes_at = 0.0

    def pause(self, seconds: float) -> None:
        """All but pictures."""
        with self._lock:
            self._resumes_at = time.monotonic() + seconds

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
            if urgency != PICTURE and time.monotonic() < self._resumes_at:
                return True
            return any(self._busy[higher] for higher in range(urgency))


shared_scheduler = Scheduler()  # one for all widgets, as they share the interpreter
_running: ContextVar["Worker | None"] = ContextVar("running", default=None)


def is_superseded() -> bool:
    """Whether the job that asks has been cancelled. Unlike a checkpoint, this never waits."""
    worker = _running.get()
    return worker is not None and not worker.is_wanted


class Worker:
    """One job at a time. A newer job cancels the one before at its next checkpoint. An idle worker has no thread."""

    def __init__(
        self, urgency: int, report: Callable[[Exception], None], scheduler: Scheduler = shared_scheduler
    ) -> None:
        self._urgency, self._report, self._scheduler = urgency, report, scheduler
        self._lock = threading.Lock()  # of the three below
        self._waiting: deque[Callable[[], None]] = deque()
        self._is_stale = False
        self._thread: threading.Thread | None = None

    @property
    def is_idle(self) -> bool:
        with self._lock:
            return self._thread is None

    def submit(self, job: Callable[[], None] | None) -> None:
        """`None` only cancels."""
        with self._lock:
            self._waiting.clear()
            self._is_stale = True
            if job:
                self._add(job)

    def enqueue(self, job: Callable[[], None]) -> None:
        """It runs after the jobs before it, and cancels none."""
        with self._lock:
            self._add(job)

    def wait(self) -> None:
        while True:
            with self._lock:
                thread = self._thread
            if thread is None:
                return
            thread.join()

    @property
    def is_wanted(self) -> bool:
        with self._lock:
            return not self._is_stale

    def _add(self, job: Callable[[], None]) -> None:
        self._waiting.append(job)
        if self._thread is None:
            self._scheduler.enter(self._urgency)
            self._thread = threading.Thread(target=self._drain, name="inspector")
            self._thread.start()

    def _supervise(self) -> None:
        while self.is_wanted and threading.main_thread().is_alive():
            if not self._scheduler.must_wait(self._urgency):
                return
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        raise _Cancelled

    def _next_job(self) -> Callable[[], None] | None:
        with self._lock:
            job, self._is_stale = self._waiting.popleft() if self._waiting else None, False
            if job is None:
                self._scheduler.leave(self._urgency)
                self._thread = None
            return job

    def _drain(self) -> None:
        supervisor.set(self._supervise)
        _running.set(self)
        while job := self._next_job():
            try:
                self._supervise()
                with wary_of_endless_loops():
                    job()
            except _Cancelled:
                pass
            except Exception as error:
                if self.is_wanted:
                    self._report(error)
