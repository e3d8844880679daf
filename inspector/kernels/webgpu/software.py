"""Mesa's lavapipe, a WebGPU adapter that runs on the CPU, installed from conda-forge without root."""

import asyncio
import ctypes
import os
import sys
from pathlib import Path

from platformdirs import user_cache_path

from inspector.advice import install_command
from inspector.errors import InspectorError

_PACKAGES = ["mesa-lavapipe", "libvulkan-loader"]


def folder() -> Path:
    return user_cache_path("onnx-pass-inspector") / "software-gpu"


def is_installed() -> bool:
    return loader().exists() and _driver() is not None


def install() -> Path:
    if sys.platform != "linux":
        raise InspectorError("The software adapter is for Linux only. Elsewhere, update the system's graphics driver.")
    try:
        import rattler
    except ImportError as error:
        command = install_command("py-rattler")
        raise InspectorError(f"Installing the software adapter needs py-rattler. Run: {command}") from error

    async def fetch() -> None:
        records = await rattler.solve(["conda-forge"], _PACKAGES, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, folder(), show_progress=False)

    try:
        if not is_installed():
            asyncio.run(fetch())
    except Exception as error:  # rattler's errors share no base class
        raise InspectorError(
            f"Could not install the software adapter from conda-forge ({error}). "
            "Check the network, or install your system's Mesa Vulkan drivers."
        ) from error
    return folder()


def offer() -> None:
    """Lets Vulkan see the adapter beside the system's own. Must precede wgpu's first look for adapters."""
    if is_installed():
        os.environ["VK_ADD_DRIVER_FILES"] = driver_files()
        ctypes.CDLL(str(loader()), ctypes.RTLD_GLOBAL)


def loader() -> Path:
    return folder() / "lib/libvulkan.so.1"


def driver_files() -> str:
    others = os.environ.get("VK_ADD_DRIVER_FILES", "").split(os.pathsep)
    return os.pathsep.join(dict.fromkeys(filter(None, [str(_driver()), *others])))


def _driver() -> Path | None:
    return next(folder().glob("share/vulkan/icd.d/lvp_icd*.json"), None)
