"""The installed ONNX Runtime, in a helper process: its crash must be a verdict and not a dead notebook.

It needs only onnxruntime and numpy. If a request or a result changes its form, so must `wire.VERSION`.
"""

from __future__ import annotations

import ctypes
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

if loader := os.environ.get("INSPECTOR_VULKAN_LOADER"):
    ctypes.CDLL(loader, ctypes.RTLD_GLOBAL)

import onnxruntime as ort

_INFO, _FATAL = 1, 4
_CPU, _WEBGPU = "CPUExecutionProvider", "WebGpuExecutionProvider"
_last_on_webgpu: list[Any] = []  # with the last session would go the device, and every compiled shader


def answer(request: dict[str, Any]) -> Any:
    """The request names a job, and holds that job's arguments by name."""
    jobs: dict[str, Callable[..., Any]] = {"optimise": _optimise, "place": _place, "run": _run}
    return jobs[request.pop("job")](**request)


@cache
def _webgpu_devices() -> list[Any]:
    import onnxruntime_ep_webgpu as plugin

    ort.register_execution_provider_library("webgpu", plugin.get_library_path())
    return [device for device in ort.get_ep_devices() if device.ep_name == plugin.get_ep_name()][:1]


def _settings() -> Any:
    settings = ort.SessionOptions()
    settings.graph_optimization_level, settings.log_severity_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL, _FATAL
    return settings


def _session(model: bytes, provider: str, options: dict[str, str]) -> Any:
    settings = _settings()
    settings.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    settings.intra_op_num_threads = 1  # a pool takes longer to start than a region to run
    if provider == _WEBGPU:
        return _webgpu_session(model, settings, options)
    if provider not in ort.get_available_providers():  # ORT would only warn, and use its CPU
        raise RuntimeError(f"it has no {provider}")
    return ort.InferenceSession(model, settings, [provider], [options], enable_fallback=False)


def _webgpu_session(model: bytes, settings: Any, options: dict[str, str]) -> Any:
    if not _webgpu_devices():
        raise RuntimeError("its WebGPU plugin found no adapter")
    settings.add_provider_for_devices(_webgpu_devices(), options)
    _last_on_webgpu[:] = [ort.InferenceSession(model, settings, enable_fallback=False)]
    return _last_on_webgpu[0]


def _assignment(session: Any) -> dict[str, str]:
    parts = session.get_provider_graph_assignment_info()
    return {node.name: part.ep_name for part in parts for node in part.get_nodes()}


def _place(model: bytes, provider: str, options: dict[str, str]) -> dict[str, str]:
    return _assignment(_session(model, provider, options))


def _run(
    model: bytes, inputs: dict[str, Any], provider: str, options: dict[str, str]
) -> tuple[list[Any], dict[str, str]]:
    session = _session(model, provider, options)
    tells_assignment = hasattr(session, "get_provider_graph_assignment_info")  # old releases do not
    return session.run(None, inputs), _assignment(session) if tells_assignment else {}


def _optimise(model: bytes, disabled: list[str]) -> tuple[bytes, list[tuple[str, bool]]]:
    """The saved model, and each optimiser that ran, with whether it changed anything."""
    with tempfile.TemporaryDirectory() as folder:
        saved, log = Path(folder, "model.onnx"), Path(folder, "log")
        settings = _settings()
        settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
        settings.log_severity_level, settings.optimized_model_filepath = _INFO, str(saved)
        stderr = os.dup(2)
        try:
            with log.open("wb") as file:
                os.dup2(file.fileno(), 2)
                ort.InferenceSession(model, settings, [_CPU], disabled_optimizers=set(disabled), enable_fallback=False)
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        # On Windows the log is UTF-16.
        ran = re.findall(rb"GraphTransformer (\S+) modified: (\d)", log.read_bytes().replace(b"\0", b""))
        return saved.read_bytes(), [(name.decode(), modified == b"1") for name, modified in ran]
