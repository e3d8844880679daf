"""Playwright, in a helper process: it works neither beside a notebook's event loop nor from several threads.

No job waits for a session, so this process is soon back at its input, and ends with its parent. So does the browser.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from playwright.sync_api import Error, Page, sync_playwright

_ASK = "([request, address]) => { ask(request, address).catch((error) => { window.failure = String(error) }) }"
_state: dict[str, Any] = {}


def answer(request: dict[str, Any]) -> Any:
    jobs: dict[str, Callable[..., Any]] = {
        "begin": _begin,
        "open": _open,
        "ask": lambda text, address: _state["page"].evaluate(_ASK, [text, address]),
        "look": _look,
        "visit": _visit,
    }
    return jobs[request.pop("job")](**request)


def _begin() -> int:
    _state["playwright"] = sync_playwright().start()
    return os.getpid()


def _open(choice: dict[str, str], flags: list[str], address: str) -> dict[str, Any]:
    if earlier := _state.pop("browser", None):
        earlier.close()
    browser = _state["browser"] = _state["playwright"].chromium.launch(**choice, args=flags, handle_sigint=False)
    page = _state["page"] = browser.new_page()
    page.on("crash", _close_crashed)
    page.goto(address)
    has_adapter = page.evaluate("async () => Boolean(await navigator.gpu?.requestAdapter())")
    return {"version": browser.version, "has_adapter": has_adapter}


def _close_crashed(page: Page) -> None:
    """Otherwise Playwright 1.60 and earlier wait for ever on an evaluation that the crash interrupted."""
    _state["crashed"] = page
    page.close()


def _look(expression: str) -> dict[str, Any]:
    try:
        return {"value": _state["page"].evaluate(expression)}
    except Error as error:
        has_crashed = _state.get("crashed") is _state["page"] or "crash" in error.message.lower()
        return {"lost": "its tab crashed" if has_crashed else "the browser ended"}


def _visit(address: str) -> None:
    _state["page"].goto(address, wait_until="commit")
