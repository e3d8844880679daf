"""Lays views out, in one worker process that ends with ours."""

import atexit
import json
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from inspector.drawing.dot import to_dot
from inspector.drawing.views import View
from inspector.errors import CannotRunError


class _Layouts:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None

    def render(self, dot: str) -> str:
        with self._lock:
            for _ in range(2):  # the worker may have died since its last job
                reply = ""
                try:
                    reply = self._ask(dot)
                finally:
                    if not reply:  # after an interrupt, its late answer would be taken for the next picture
                        self.stop()
                if reply:
                    return json.loads(reply)
        raise CannotRunError("Graphviz stopped while laying the picture out. Try again, or run `inspector doctor`.")

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError):
                process.communicate()

    def _ask(self, dot: str) -> str:
        if self._process is None:
            self._process = subprocess.Popen(
                # -P, as the script's folder holds modules that must not shadow others.
                [sys.executable, "-P", str(Path(__file__).with_name("layout_process.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )
        assert self._process.stdin and self._process.stdout
        try:
            print(json.dumps(dot), file=self._process.stdin, flush=True)
        except OSError:
            return ""
        return self._process.stdout.readline()


_layouts = _Layouts()
atexit.register(_layouts.stop)


def to_svg(*views: View, caption: str = "") -> str:
    svg = _layouts.render(to_dot(views, caption))
    return svg[svg.index("<svg") :]
