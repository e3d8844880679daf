"""The user's Chrome, Chromium or Edge, without a window."""

import atexit
import json
import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from inspector import limits
from inspector.advice import command_line, install_command
from inspector.backends.web.browser import SECONDS_BETWEEN_LOOKS, Browser, Contents, PageLostError
from inspector.backends.web.server import Server
from inspector.errors import CannotRunError, InspectorError, choices
from inspector.files import user_path
from inspector.processes import Helper, ProcessDiedError, RequestFailedError, TimeLimitError

_DRIVER = Path(__file__).with_name("driver.py")
# By name: its label, its programs on the PATH, and the channel by which Playwright finds it elsewhere.
_BROWSERS = {
    "chrome": ("Chrome", ("google-chrome", "google-chrome-stable"), "chrome"),
    "chromium": ("Chromium", ("chromium", "chromium-browser"), "chromium"),
    "edge": ("Edge", ("microsoft-edge", "microsoft-edge-stable"), "msedge"),
}
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# This one gives an adapter where there would be none, and also experimental features that a visitor does not have.
_UNSAFE = "--enable-unsafe-webgpu"
_VULKAN = ["--enable-features=Vulkan", "--use-angle=vulkan", "--disable-vulkan-surface"]
_GPU_DEVICES = ("/dev/dri", "/dev/nvidiactl", "/dev/dxg")
_SECONDS_TO_START, _SECONDS_TO_LOOK, _SECONDS_TO_END = 120, 30, 3


class Headless(Browser):
    """It starts on first use and after a crash, and ends with us."""

    def __init__(self, wanted: str | Path | None) -> None:
        super().__init__()
        self.wanted, self._name = wanted, ""
        self._driver = Helper(_DRIVER)
        self._server: Server | None = None
        self._process: Any = None  # the driver's, as psutil knows it
        atexit.register(self._close)

    def name_for(self, agent: str) -> str:
        return self._name

    def why_no_webgpu(self) -> str:
        return f"{self.facts.name} has no WebGPU adapter here. Update it, name another `browser`, or use web-wasm."

    def exchange(self, request: Mapping[str, Any], files: Mapping[str, Contents]) -> bytes:
        address, replies = secrets.token_hex(8), SimpleQueue[bytes]()
        with self._page() as server:
            server.files, server.awaited = files, {address: replies}
            deadline = time.monotonic() + request.get("seconds", 0) + limits.SECONDS.value
            self._driver.ask({"job": "ask", "text": json.dumps(request), "address": address}, _SECONDS_TO_LOOK)
            while time.monotonic() < deadline:
                with suppress(Empty):
                    return replies.get(timeout=5 * SECONDS_BETWEEN_LOOKS)
                if failure := self._look("window.failure"):
                    raise CannotRunError(f"The browser could not hand its result over ({failure}). Free some memory.")
            raise TimeLimitError(f"The browser did not answer in time. {limits.SECONDS.cure}")

    def verdict_of(self, page: Path, seconds: float) -> dict[str, str] | None:
        """What a page puts into its body's data, once that has a verdict. `None` if it has none in time."""
        try:
            with self._turn, self._page():
                self._driver.ask({"job": "visit", "address": page.absolute().as_uri()}, _SECONDS_TO_LOOK)
                deadline = time.monotonic() + seconds
                while (left := deadline - time.monotonic()) > 0:
                    if (data := self._look("({ ...document.body?.dataset })", left)).get("verdict"):
                        return dict(data)
                    time.sleep(SECONDS_BETWEEN_LOOKS)
                return None
        except TimeLimitError:
            return None
        finally:
            self.rest()

    def rest(self) -> None:
        with self._turn:
            self._close()

    def _close(self) -> None:
        server, process, self._server, self._process = self._server, self._process, None, None
        started = _descendants(process) if process else []
        self._driver.stop()  # Playwright then closes the browser, and deletes its profile
        if server:
            server.close()
        _end(started)

    @contextmanager
    def _page(self) -> Iterator[Server]:
        """Whatever interrupts a request ends the browser, which may be busy with it for ever."""
        try:
            if self._server and not self._is_there():
                self._close()
            yield (server := self._server or self._start())
            server.files, server.awaited = {}, {}
        except (ProcessDiedError, RequestFailedError) as error:
            self._close()
            raise CannotRunError(f"Playwright failed ({_first_line(error)}). Try again, or update it.") from error
        except BaseException:
            self._close()
            raise

    def _is_there(self) -> bool:
        with suppress(RequestFailedError, ProcessDiedError, PageLostError):
            return bool(self._look("'ask' in window"))
        return False

    def _look(self, expression: str, seconds: float = _SECONDS_TO_LOOK) -> Any:
        seen = self._driver.ask({"job": "look", "expression": expression}, seconds)
        if "lost" in seen:
            raise PageLostError(seen["lost"])
        return seen["value"]

    def _start(self) -> Server:
        if not is_installed():
            cure = f"In a terminal, run: {install_command('playwright', 'psutil')}"
            raise CannotRunError(f"To drive a browser takes Playwright, which is not installed. {cure}")
        import psutil

        self._process = psutil.Process(self._driver.ask({"job": "begin"}, _SECONDS_TO_START))
        self._server = server = Server()
        errors = []
        for label, choice in _candidates(self.wanted):
            try:
                for flags in _flags():
                    job = {"job": "open", "choice": choice, "flags": [*_QUIET, *flags], "address": server.address}
                    if (opened := self._driver.ask(job, _SECONDS_TO_START))["has_adapter"]:
                        break
            except RequestFailedError as error:
                errors.append(_first_line(error))
            else:
                self._name = f"{label} {opened['version']}"
                return server
        cure = f"Install one, or run: {command_line(sys.executable, '-m', 'playwright', 'install', 'chromium')}"
        raise CannotRunError(f"Could not start {self.wanted or 'Chrome, Chromium or Edge'} ({errors[0]}). {cure}")


def is_installed() -> bool:
    return bool(find_spec("playwright") and find_spec("psutil"))


def headless(browser: str | os.PathLike[str] | None = None) -> Headless:
    """By its name, or the path of its program. Without either, the first that is there."""
    if browser is None:
        return _headless(None)
    name = os.fspath(browser).strip().lower().removeprefix("ms")
    if name in _BROWSERS:
        return _headless(name)
    if program := shutil.which(user_path(browser)):
        return _headless(Path(program).absolute())
    raise InspectorError(f"Unknown browser {os.fspath(browser)!r}. {choices(name, _BROWSERS)} Or give its path.")


_headless = cache(Headless)


def _candidates(wanted: str | Path | None) -> list[tuple[str, dict[str, str]]]:
    if isinstance(wanted, Path):
        return [(wanted.name, {"executable_path": str(wanted)})]
    known = [each for name, each in _BROWSERS.items() if wanted in (None, name)]
    on_path = [(label, path) for label, programs, _ in known for path in map(shutil.which, programs) if path]
    elsewhere = [(label, {"channel": channel}) for label, _, channel in known]
    return [*((label, {"executable_path": path}) for label, path in on_path), *elsewhere]


def _flags() -> list[list[str]]:
    """To be tried until there is an adapter: first those that lead to the hardware."""
    if sys.platform != "linux":
        return [["--enable-gpu"], ["--enable-gpu", _UNSAFE]]
    has_gpu = any(map(os.path.exists, _GPU_DEVICES))
    return [["--enable-gpu", *_VULKAN], ["--enable-gpu", *_VULKAN, _UNSAFE], [_UNSAFE]] if has_gpu else [[_UNSAFE]]


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].removeprefix("BrowserType.launch: ").rstrip(". ")


def _descendants(process: Any) -> list[Any]:
    import psutil

    with suppress(psutil.Error):
        return list(process.children(recursive=True))
    return []


def _end(processes: list[Any]) -> None:
    """A browser whose GPU is stuck does not close when it is asked to."""
    deadline = time.monotonic() + _SECONDS_TO_END
    for process in processes:
        import psutil

        with suppress(psutil.Error):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.01)
            process.kill()
