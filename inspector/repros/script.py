"""Runs the model beside this file on ONNX Runtime, and compares its outputs with the expected ones.

Needs numpy and onnxruntime, and whatever `case.json` names under "tool" and "provider".
If that has "requirements", they are fetched into `packages` here, unless this Python has those very releases.
With `--installed`, whatever release this Python has is tried.
Exit status: 1 the fault shows, 0 it does not, 2 the model could not be tried.
"""

import ctypes
import faulthandler
import importlib
import json
import os
import runpy
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
CASE = json.loads((HERE / "case.json").read_text("utf-8"))


def use_pinned_releases() -> None:
    pins, folder = CASE.get("requirements", []), HERE / "packages"
    have = {f"{each.name}=={each.version}".lower().replace("_", "-") for each in metadata.distributions()}
    if have.issuperset(pins) or "--installed" in sys.argv:
        return
    if not folder.is_dir():
        draft = HERE / "packages.part"
        fetch = ["-m", "pip", "install", "--quiet", "--no-deps", "--upgrade", "--only-binary", ":all:", "--target"]
        subprocess.run([sys.executable, *fetch, str(draft), *pins], check=True, stdout=sys.stderr)
        draft.rename(folder)
    sys.path.insert(0, str(folder))


def missing_packages() -> list[str]:
    needed = ["numpy", "onnxruntime"]
    if CASE["provider"] != "cpu" and "requirements" not in CASE:
        needed.append("onnxruntime-ep-webgpu")
    if CASE["tool"]:
        needed.append("onnx")
    return [name for name in needed if find_spec(name.replace("-", "_")) is None]


def install_command(packages: list[str]) -> str:
    """For the Python that runs this. One that uv made has no pip, and a system's own may refuse to install."""
    line = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    python, install = sys.executable, ["-m", "pip", "install", *packages]
    if sys.prefix == sys.base_prefix and Path(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED").exists():
        own = "repro-env/bin/python"
        steps = [[python, "-m", "venv", "--system-site-packages", "repro-env"], [own, *install], [own, __file__]]
    elif find_spec("pip"):
        steps = [[python, *install]]
    elif uv := shutil.which("uv"):
        steps = [[uv, "pip", "install", "--python", python, *packages]]
    else:
        steps = [[python, "-m", "ensurepip"], [python, *install]]
    return " && ".join(map(line, steps))


def allow_software_adapter() -> None:
    """For a machine without a GPU. The inspector keeps such an adapter in the user's cache."""
    os.environ.setdefault("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "onnx-pass-inspector/software-gpu")
    if driver := next(folder.glob("share/vulkan/icd.d/lvp_icd*.json"), None):
        os.environ.setdefault("VK_ADD_DRIVER_FILES", str(driver))
        ctypes.CDLL(str(folder / "lib/libvulkan.so.1"), ctypes.RTLD_GLOBAL)


def prepared() -> tuple[Any, Callable[[], Any]]:
    """ONNX Runtime, and what opens the session."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    if CASE["provider"] != "cpu":
        allow_software_adapter()
    import onnxruntime as ort

    model, options = (HERE / CASE["model"]).read_bytes(), ort.SessionOptions()
    if "requirements" in CASE:
        open_session = runpy.run_path(str(HERE / "session.py"))["open_session"]
        return ort, lambda: open_session(model)
    options.log_severity_level = 4
    if not CASE["optimise"]:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    for key in CASE["config"]:
        options.add_session_config_entry(key, "1")
    if CASE["tool"]:
        module, function = CASE["tool"].split(":")
        tool = getattr(importlib.import_module(module), function)
        model = tool(importlib.import_module("onnx").load_from_string(model)).SerializeToString()
    if CASE["provider"] == "cpu":
        return ort, lambda: ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
    import onnxruntime_ep_webgpu as plugin

    ort.register_execution_provider_library("webgpu", plugin.get_library_path())
    devices = [device for device in ort.get_ep_devices() if device.ep_name == plugin.get_ep_name()]
    if not devices:
        raise RuntimeError("the WebGPU plugin found no adapter")
    options.add_provider_for_devices([devices[0]], CASE["provider_options"])
    return ort, lambda: ort.InferenceSession(model, options, enable_fallback=False)


def complaint(outputs: dict[str, Any]) -> str | None:
    import numpy as np

    if CASE["distinct"]:
        first, second = outputs.values()
        return "two random draws are equal" if np.array_equal(first, second) else None
    for name, expected in np.load(HERE / "expected.npz").items():
        actual = outputs.get(name)
        if actual is None or (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
            return f"{name!a} should be {expected.dtype}{list(expected.shape)}, and is {actual!a}"
        if expected.dtype.kind == "f":
            close = np.allclose(actual, expected, CASE["rtol"], CASE["atol"][name], equal_nan=True)
        else:
            close = np.array_equal(actual, expected)
        if not close:
            return f"{name!a} should be {expected}, and is {actual}"
    return None


def main() -> int:
    try:
        use_pinned_releases()
    except (OSError, subprocess.CalledProcessError):
        print(f"Could not fetch {' and '.join(CASE['requirements'])} with pip. To try another, add --installed.")
        return 2
    if missing := missing_packages():
        print(f"Could not try the model without {', '.join(missing)}. Run: {install_command(missing)}")
        return 2
    import numpy as np

    try:
        ort, open_session = prepared()
    except Exception as error:
        print(f"Could not try the model: {error!a}")
        return 2
    if CASE.get("seconds"):
        faulthandler.dump_traceback_later(CASE["seconds"], exit=True)
    try:
        (session := open_session()).disable_fallback()
        if not any(each.lower().startswith(CASE["provider"]) for each in session.get_providers()):
            print(f"Could not try the model: onnxruntime {ort.__version__} has not started {CASE['provider']}.")
            return 2
        for name in [*(f"earlier-{index}" for index in range(CASE.get("earlier", 0))), "inputs"]:
            inputs = np.load(HERE / f"{name}.npz")
            values = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})
    except Exception as error:
        print(f"{'FAIL' if CASE['breaks'] else 'Could not try the model'} on onnxruntime {ort.__version__}: {error!a}")
        return 1 if CASE["breaks"] else 2
    found = complaint({each.name: value for each, value in zip(session.get_outputs(), values)})
    print(f"FAIL on onnxruntime {ort.__version__}: {found}" if found else f"PASS on onnxruntime {ort.__version__}")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
