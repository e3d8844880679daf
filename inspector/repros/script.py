"""Runs the model beside this file on ONNX Runtime, and compares its outputs with the expected ones.

Needs numpy and onnxruntime, and whatever `case.json` names under "tool" and "provider".
Exit status: 1 the fault shows, 0 it does not, 2 the model could not be tried.
"""

import ctypes
import importlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
CASE = json.loads((HERE / "case.json").read_text("utf-8"))


def missing_packages() -> list[str]:
    needed = ["numpy", "onnxruntime"]
    if CASE["provider"] != "cpu":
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


def prepared() -> tuple[Any, bytes, Any, Any]:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    if CASE["provider"] != "cpu":
        allow_software_adapter()
    import onnxruntime as ort

    model, options = (HERE / CASE["model"]).read_bytes(), ort.SessionOptions()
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
        return ort, model, options, ["CPUExecutionProvider"]
    import onnxruntime_ep_webgpu as plugin

    ort.register_execution_provider_library("webgpu", plugin.get_library_path())
    devices = [device for device in ort.get_ep_devices() if device.ep_name == plugin.get_ep_name()]
    if not devices:
        raise RuntimeError("the WebGPU plugin found no adapter")
    options.add_provider_for_devices([devices[0]], CASE["provider_options"])
    return ort, model, options, None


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
    if missing := missing_packages():
        print(f"Could not try the model without {', '.join(missing)}. Run: {install_command(missing)}")
        return 2
    import numpy as np

    try:
        ort, model, options, providers = prepared()
    except Exception as error:
        print(f"Could not try the model: {error!a}")
        return 2
    try:
        session = ort.InferenceSession(model, options, providers, enable_fallback=False)
        inputs = np.load(HERE / "inputs.npz")
        values = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})
    except Exception as error:
        print(f"{'FAIL' if CASE['breaks'] else 'Could not try the model'} on onnxruntime {ort.__version__}: {error!a}")
        return 1 if CASE["breaks"] else 2
    found = complaint({each.name: value for each, value in zip(session.get_outputs(), values)})
    print(f"FAIL on onnxruntime {ort.__version__}: {found}" if found else f"PASS on onnxruntime {ort.__version__}")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
