"""Runs the widget's slow jobs off the kernel's thread."""

import threading
from collections.abc import Callable


class Worker:
    """One job at a time. A waiting job is replaced by a newer one, and the thread ends when there is none."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: Callable[[], None] | None = None
        self._thread: threading.Thread | None = None

    def submit(self, job: Callable[[], None]) -> None:
        """The job must catch its own errors."""
        with self._lock:
            self._waiting = job
            if self._thread is None:
                self._thread = threading.Thread(target=self._drain, name="inspector")
                self._thread.start()

    def wait(self) -> None:
        while thread := self._thread:
            thread.join()

    def _drain(self) -> None:
        while True:
            with self._lock:
                job, self._waiting = self._waiting, None
                if job is None:
                    self._thread = None
                    return
            job()
