"""Finds the adapter, and opens the one device of this process."""

import logging
import os
import sys
import tempfile
import threading
from functools import cache

from inspector.advice import inspector_command
from inspector.errors import CannotRunError
from inspector.kernels.webgpu import software
from inspector.kernels.webgpu.device import Device

_opening = threading.Lock()


class NoAdapterError(CannotRunError):
    pass


def device() -> Device:
    with _opening:
        opened = _open()
        if not isinstance(opened, str) and opened.is_lost:
            _open.cache_clear()
            opened = _open()
    if isinstance(opened, str):
        raise NoAdapterError(opened)
    return opened


def adapter_name() -> str | None:
    try:
        return str(device().adapter)
    except NoAdapterError:
        return None


@cache
def _open() -> Device | str:
    if sys.platform == "linux":
        # Mesa prints an error for each of its drivers when this is unset, as it is on servers.
        os.environ.setdefault("XDG_RUNTIME_DIR", tempfile.gettempdir())
    try:
        software.offer()
        import wgpu

        logging.getLogger("wgpu").setLevel(logging.ERROR)  # it warns of every back end that it tries and lacks
        return Device(wgpu.gpu.request_adapter_sync(power_preference="high-performance"))
    except (RuntimeError, OSError, ValueError):
        command = inspector_command("doctor", "--install-software-gpu")
        return f"No WebGPU adapter was found. To get one, run `{command}` and start again."
