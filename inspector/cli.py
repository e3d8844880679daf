"""The `inspector` command. It imports next to nothing until Ctrl-C is taken care of."""

import gc
import os
import signal
import sys
from collections.abc import Sequence

_INTERRUPTED = 130
_SAID_IF_INTERRUPTED = "inspector: Interrupted.\n"
_OBJECTS_PER_COLLECTION = 100_000


class _CtrlC:
    """An extension module that is interrupted as it loads raises another error, or aborts."""

    def __init__(self) -> None:
        self.was_pressed = self.has_work_to_undo = False
        self._is_ours = False

    def __enter__(self) -> "_CtrlC":
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            try:
                signal.signal(signal.SIGINT, self._pressed)
            except ValueError:  # not the main thread
                return self
            self._is_ours = True
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def _pressed(self, *_: object) -> None:
        if not self.has_work_to_undo:
            os.write(2, _SAID_IF_INTERRUPTED.encode())
            os._exit(_INTERRUPTED)
        self.was_pressed = True
        raise KeyboardInterrupt


def main(argv: Sequence[str] | None = None) -> int:
    with _CtrlC() as ctrl_c:
        _spare_the_processor()
        from pkgutil import resolve_name

        from inspector.commands.ending import guarded_streams, status_after
        from inspector.commands.parser import command_parser

        with guarded_streams() as output:
            try:
                arguments = command_parser().parse_args(argv)
                command = resolve_name(f"inspector.commands.{arguments.run}")  # so --help imports no command
                output.outlives_its_reader = arguments.run != "scan:run"  # which prints as it goes, and may take long
                ctrl_c.has_work_to_undo = True
                return output.status_with(command(arguments))
            except (Exception, KeyboardInterrupt) as error:
                if not (ctrl_c.was_pressed or isinstance(error, KeyboardInterrupt)):
                    return status_after(error)
                sys.stderr.write(_SAID_IF_INTERRUPTED)
                return _INTERRUPTED


def _spare_the_processor() -> None:
    """Settings of the whole process, which a library must leave to its caller. Neither changes a result."""
    # After each product, OpenBLAS's threads would spin all through the Python that leads to the next.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # 2^16 cycles; numpy reads it when it is imported
    # A trace is millions of objects without a cycle, which the collector would walk again and again.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
