"""Finds the adapter, and opens the one device of this process."""

import logging
import os
import sys
import threading
from functools import cache

from inspector.advice import inspector_command
from inspector.errors import CannotRunError
from inspector.kernels.webgpu import software
from inspector.kernels.webgpu.device import Device

_LEAST_FILE_SIZE = 1 << 32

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


def _are_files_limited() -> bool:
    """lavapipe keeps its buffers in a file in memory, and gets SIGBUS if that cannot grow."""
    if sys.platform != "linux":
        return False
    import resource

    return 0 <= resource.getrlimit(resource.RLIMIT_FSIZE)[0] < _LEAST_FILE_SIZE


@cache
def _open() -> Device | str:
    if sys.platform == "linux":
        # Mesa prints an error for each of its drivers when this is unset, as it is on servers.
        os.environ.setdefault("XDG_RUNTIME_DIR", os.environ.get("TMPDIR", "/tmp"))
    try:
        software.offer()
        import wgpu

        logging.getLogger("wgpu").setLevel(logging.ERROR)  # it warns of every back end that it tries and lacks
        adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
        if adapter.info["adapter_type"] == "CPU" and _are_files_limited():
            return "The software WebGPU adapter dies under a limit on the size of files. Run `ulimit -f unlimited`."
        return Device(adapter)
    except (RuntimeError, OSError, ValueError):
        command = inspector_command("doctor", "--install-software-gpu")
        return f"No WebGPU adapter was found. To get one, run `{command}` and start again."
