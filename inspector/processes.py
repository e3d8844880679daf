"""Scripts of ours that run in a process of their own and answer one request at a time."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from inspector import limits
from inspector.errors import CannotRunError

_SERVER = Path(__file__).with_name("serving.py")


class ProcessDiedError(Exception):
    """Its text says how."""


class Helper:
    """The script defines `answer(request)`. Its process starts on first use and after a crash, and ends with ours."""

    def __init__(self, script: Path, environment: Callable[[], Mapping[str, str]] = dict) -> None:
        self._script, self._environment = script, environment
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self.stop)

    def start(self) -> None:
        """Returns at once, so that the script's imports overlap with the caller's work."""
        if self._process is None and self._lock.acquire(blocking=False):
            try:
                self._running()
            finally:
                self._lock.release()

    def ask(self, request: Any) -> Any:
        with self._lock:
            process, expired = self._running(), threading.Event()
            assert process.stdin and process.stdout

            def expire() -> None:
                expired.set()
                process.kill()

            timer = threading.Timer(min(limits.SECONDS.value, threading.TIMEOUT_MAX), expire)
            timer.daemon = True
            timer.start()
            try:
                pickle.dump(request, process.stdin, pickle.HIGHEST_PROTOCOL)
                process.stdin.flush()
                return pickle.load(process.stdout)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
                self.stop()
                if expired.is_set():
                    raise CannotRunError(f"A worker did not answer in time. {limits.SECONDS.cure}") from error
                status = process.returncode
                raise ProcessDiedError(f"signal {-status}" if status < 0 else f"exit status {status}") from error
            except BaseException:
                self.stop()  # after an interrupt, its late answer would be taken for the next one
                raise
            finally:
                timer.cancel()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError, ValueError):
                process.communicate()
            process.wait()

    def _running(self) -> "subprocess.Popen[bytes]":
        if self._process is None or self._process.poll() is not None:
            self.stop()
            self._process = subprocess.Popen(
                # -P, as the script's folder holds modules that must not shadow others.
                [sys.executable, "-P", str(_SERVER), str(self._script)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**os.environ, **self._environment()},
            )
        return self._process
