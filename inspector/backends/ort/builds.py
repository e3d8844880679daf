"""One copy of ONNX Runtime, and the workers that load it."""

import os
import sys
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from inspector.backends.ort import installed
from inspector.errors import CannotRunError, InspectorError
from inspector.files import user_path
from inspector.processes import Helper, ProcessDiedError, RequestFailedError

_WORKER = Path(__file__).with_name("worker.py")


@dataclass(frozen=True)
class Facts:
    """As the loaded module tells them."""

    version: str
    providers: list[str]
    plugin: str | None  # its version, if WebGPU comes from one
    distributions: dict[str, str]  # the versions of all that is installed beside it
    attributes: list[str]  # of its SessionOptions


class Build:
    def __init__(self, python: str, folder: Path | None) -> None:
        """`folder` has packages that go before the Python's own."""
        self.python, self.folder = python, folder
        self.known: Facts | None = None
        self._shared, self._single = (Helper(_WORKER, self.environment, python) for _ in range(2))
        self._turn_alone = threading.Lock()

    def environment(self) -> dict[str, str]:
        paths = [str(self.folder), *filter(None, [os.environ.get("PYTHONPATH")])]
        return installed.environment() | ({"PYTHONPATH": os.pathsep.join(paths)} if self.folder else {})

    @property
    def facts(self) -> Facts:
        if self.known is None:
            try:
                self.known = Facts(**self.ask({"job": "describe"}))
            except (RequestFailedError, ProcessDiedError, OSError) as error:
                raise CannotRunError(
                    f"{self.python} could not load ONNX Runtime ({error}). Install onnxruntime for that Python."
                ) from error
        return self.known

    def ask(self, request: dict[str, Any], seconds: float | None = None, is_alone: bool = False) -> Any:
        """With `is_alone`, in a process that has done nothing else. A worker killed from outside gets a second try."""
        for _ in range(2):
            try:
                return self._ask_alone(request, seconds) if is_alone else self._shared.ask(request, seconds)
            except ProcessDiedError as error:
                if not error.was_killed:
                    raise
                how = str(error)
        raise CannotRunError(f"The worker for ONNX Runtime was twice killed from outside, by {how}. Free some memory.")

    def _ask_alone(self, request: dict[str, Any], seconds: float | None) -> Any:
        with self._turn_alone:
            try:
                return self._single.ask(request, seconds)
            finally:
                self._single.stop()

    def rest(self) -> None:
        self._shared.stop()

    def forget(self) -> None:
        self.known = None
        self.rest()


@cache
def build_of(python: str, folder: Path | None) -> Build:
    return Build(python, folder)


def users_build(python: str | os.PathLike[str]) -> Build:
    """`python` may also be the folder of an environment. Its links are not followed, as that would leave it."""
    path = user_path(python).absolute()
    inside = (path / each for each in ("bin/python", "Scripts/python.exe", "python.exe"))
    if found := next((each for each in (path, *inside) if each.is_file() and os.access(each, os.X_OK)), None):
        return build_of(str(found), None)
    raise InspectorError(f"{path} is no Python. Give the path of an interpreter, or of an environment's folder.")


INSTALLED = build_of(sys.executable, None)
