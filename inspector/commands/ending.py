"""How a command ends when the machine lets it down: with one line, and without losing a finding."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

from inspector.errors import NO_ROOM, InspectorError
from inspector.statuses import BAD_INPUT, FOUND
from inspector.wording import printable

_OUR_FAULT, _PIPE_CLOSED = 70, 141


class GuardedStream:
    """Once it cannot be written it takes all in silence, so that the command still writes its files."""

    def __init__(self, stream: TextIO | None) -> None:
        self.outlives_its_reader = True
        self._stream = stream or io.StringIO()  # there is none if the descriptor was closed
        self._error: OSError | None = None
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a console may lack the letters of a model's names

    def write(self, text: str) -> int:
        self._guarded(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._guarded(self._stream.flush)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def status_with(self, status: int) -> int:
        """Of a command that has run to its end. No all-clear is given for a report that nobody got."""
        self.outlives_its_reader = True
        self.flush()
        if self._error is None:
            return status
        _say(f"The output is cut short: {self._error.strerror}. Send it elsewhere.")
        if status == FOUND:
            return FOUND
        return _PIPE_CLOSED if isinstance(self._error, BrokenPipeError) else BAD_INPUT

    def _guarded(self, call: Callable[..., object], *arguments: str) -> None:
        try:
            call(*arguments)
        except OSError as error:
            self._error = error
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            if isinstance(error, BrokenPipeError) and not self.outlives_its_reader:
                raise


@contextmanager
def guarded_streams() -> Iterator[GuardedStream]:
    with redirect_stdout(GuardedStream(sys.stdout)) as output, redirect_stderr(GuardedStream(sys.stderr)):
        try:
            yield output
        finally:
            output.outlives_its_reader = True
            output.flush()


def status_after(error: BaseException) -> int:
    if isinstance(error, BrokenPipeError):
        _say(f"The output is cut short: {error.strerror}.")
        return _PIPE_CLOSED
    if isinstance(error, InspectorError):
        _say(str(error))
    elif isinstance(error, MemoryError):
        _say("The machine ran out of memory. Use smaller inputs, or lower INSPECTOR_MAX_BYTES to be refused sooner.")
    elif isinstance(error, OSError) and error.errno in NO_ROOM:
        _say(f"A temporary file cannot be written: {error.strerror}. Make room, or set TMPDIR to another folder.")
    elif isinstance(error, FileNotFoundError) and "No usable temporary directory" in str(error):
        _say("No temporary folder can be written. Make room, or set TMPDIR to another folder.")
    else:  # Python's own status, 1, would read as a finding
        sys.excepthook(type(error), error, error.__traceback__)
        return _OUR_FAULT
    return BAD_INPUT


def _say(text: str) -> None:
    print(f"inspector: {printable(text, 2000)}", file=sys.stderr)
