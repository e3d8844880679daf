"""Scripts of ours that run in a process of their own and answer one request at a time."""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

from inspector import limits, wire
from inspector.advice import inspector_command
from inspector.errors import CannotRunError

_SERVER = Path(__file__).with_name("serving.py")
_STOPPED = "A worker was stopped before it answered."
_SENT_FROM_OUTSIDE = (-1, -9, -15)  # SIGHUP, SIGKILL and SIGTERM: no fault of a program raises these

_Process: TypeAlias = "subprocess.Popen[bytes]"


class ProcessDiedError(Exception):
    """Its text says how."""

    def __init__(self, status: int) -> None:
        super().__init__(f"signal {-status}" if status < 0 else f"exit status {status}")
        self.was_killed = status in _SENT_FROM_OUTSIDE


class TimeLimitError(CannotRunError):
    """The script did not answer in time, and was ended."""


class RequestFailedError(Exception):
    """The script's `answer` raised an error with this text."""


class Helper:
    """The script defines `answer(request)`. Its process starts on first use and after a crash, and ends with ours.

    Any thread may call any method. Only `ask` waits for another thread's request.
    """

    def __init__(
        self, script: Path, environment: Callable[[], Mapping[str, str]] = dict, python: str = sys.executable
    ) -> None:
        self._command, self._environment = [python, str(_SERVER), str(script)], environment
        self._turn = threading.Lock()  # held for the whole of a request
        self._lock = threading.Lock()  # guards the fields below, and is never held while the script works
        self._process: _Process | None = None
        self._busy = False  # a request has the pipes of `_process`, and only it may close them
        self._closed = False
        atexit.register(self.close)

    def start(self) -> None:
        """Returns at once, so that the script's imports overlap with the caller's work."""
        with self._lock:
            if self._process is None and not self._closed:
                self._process = self._spawn()

    def ask(self, request: Any, seconds: float | None = None) -> Any:
        """The request and the result are values that `wire` can carry."""
        message, seconds = wire.encode(request), seconds or limits.SECONDS.value
        with self._turn, self._borrowed() as process:
            reply = _exchange(process, message, seconds)
        if "failure" in reply:
            raise RequestFailedError(reply["failure"])
        return reply["result"]

    def stop(self) -> None:
        """Ends the process, and with it the request in hand. The next request starts another."""
        with self._lock:
            process, busy = self._process, self._busy
            self._process, self._busy = None, False
        if process and busy:
            process.kill()
        elif process:
            _dispose(process)

    def close(self) -> None:
        """Stops for good, so that a thread which waits for its turn at exit leaves no process behind."""
        with self._lock:
            self._closed = True
        self.stop()

    @contextmanager
    def _borrowed(self) -> Iterator[_Process]:
        process = self._lend()
        try:
            yield process
        except BaseException as error:
            # Also after an interrupt, as its late answer would be taken for the next one.
            was_ours = self._take_back(process, keep=False)
            if isinstance(error, ProcessDiedError) and not was_ours:
                raise CannotRunError(_STOPPED) from error
            raise
        self._take_back(process, keep=True)

    def _lend(self) -> _Process:
        with self._lock:
            if self._closed:
                raise CannotRunError(_STOPPED)
            if self._process and self._process.poll() is not None:
                _dispose(self._process)
                self._process = None
            if self._process is None:
                self._process = self._spawn()
            self._busy = True
            return self._process

    def _take_back(self, process: _Process, keep: bool) -> bool:
        """Whether the process was still ours. It is not if `stop` was called meanwhile."""
        with self._lock:
            was_ours, self._busy = self._process is process, False
            if was_ours and not keep:
                self._process = None
        if not (was_ours and keep):
            _dispose(process)
        return was_ours

    def _spawn(self) -> _Process:
        return subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **self._environment()},
        )


def _exchange(process: _Process, message: list[memoryview], seconds: float) -> dict[str, Any]:
    assert process.stdin and process.stdout
    with _time_limit(process, seconds):
        with suppress(OSError):  # a worker that stops reading may still have said why
            wire.write(process.stdin, message)
        try:
            reply = wire.read(process.stdout)
        except (EOFError, OSError) as error:
            raise ProcessDiedError(process.wait()) from error
        except wire.ProtocolError as error:
            raise CannotRunError(f"A worker's reply {error}. Run `{inspector_command('doctor')}`.") from error
    if not isinstance(reply, dict) or list(reply) not in (["result"], ["failure"]):
        raise CannotRunError(
            f"A worker's reply is garbled, as it is no result and no failure. Run `{inspector_command('doctor')}`."
        )
    return reply


@contextmanager
def _time_limit(process: _Process, seconds: float) -> Iterator[None]:
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        process.kill()

    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), expire)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()  # or it might yet kill the process under the next request
        if expired.is_set():
            raise TimeLimitError(f"A worker did not answer in time. {limits.SECONDS.cure}")


def _dispose(process: _Process) -> None:
    process.kill()
    with suppress(OSError), process:  # leaving it closes the pipes, which fails if a request is half written
        pass
    process.wait()
