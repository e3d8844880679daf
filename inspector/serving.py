"""The other end of `processes.Helper`. It is run as a script, by a Python that need not have the package.

Each reply is `{"result": ...}`, or `{"failure": text}` if the worker's `answer` raised.
"""

from __future__ import annotations

import sys

# This folder's modules must not shadow others. Python has `-P` for that only from 3.11 on.
if __name__ == "__main__" and not getattr(sys.flags, "safe_path", False):
    del sys.path[0]

import os
import signal
from collections.abc import Callable
from importlib import util
from typing import IO, Any


def serve(script: str) -> None:
    # The parent decides what an interrupt ends. Otherwise one would look like a crash.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # libraries print
        wire = _load("inspector_wire", os.path.join(os.path.dirname(__file__), "wire.py"))
        answer = _load("inspector_worker", script).answer
        try:
            while True:
                _reply(wire, replies, answer, wire.read(sys.stdin.buffer))
        except EOFError:
            return
        except wire.ProtocolError as error:
            wire.write(replies, wire.encode({"failure": f"the request {error}"}))


def _reply(wire: Any, replies: IO[bytes], answer: Callable[[Any], Any], request: Any) -> None:
    try:
        message = wire.encode({"result": answer(request)})
    except wire.UnsendableError as error:
        message = wire.encode({"failure": f"its result is a {error}, which cannot be handed over"})
    except Exception as error:
        message = wire.encode({"failure": str(error) or repr(error)})
    wire.write(replies, message)


def _load(name: str, path: str) -> Any:
    spec = util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if __name__ == "__main__":
    serve(sys.argv[1])
