"""Ends a user's pass that never returns."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class DeadlinePassed(BaseException):
    """Not an `Exception`, which the pass might catch."""


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Interrupts Python code only: a call into C ends first. Unlike a signal, it works on any thread and system."""
    thread = ctypes.c_ulong(threading.get_ident())
    raise_in_thread = ctypes.pythonapi.PyThreadState_SetAsyncExc
    timer = threading.Timer(
        min(seconds, threading.TIMEOUT_MAX), raise_in_thread, [thread, ctypes.py_object(DeadlinePassed)]
    )
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
