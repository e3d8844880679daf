"""The installed ONNX Runtime, in a helper process: its crash must be a verdict and not a dead notebook."""

import ctypes
import os
import re
import tempfile
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any

if loader := os.environ.get("INSPECTOR_VULKAN_LOADER"):
    ctypes.CDLL(loader, ctypes.RTLD_GLOBAL)

import onnxruntime as ort

_INFO, _FATAL = 1, 4
_PROVIDERS = {"CPUExecutionProvider": "cpu", "WebGpuExecutionProvider": "webgpu"}
_last_on_webgpu: list[Any] = []  # with the last session would go the device, and every compiled shader


def answer(request: tuple[Any, ...]) -> tuple[Any, str | None]:
    """The result, or what ORT raised."""
    job, *arguments = request
    jobs: dict[str, Any] = {"optimise": _optimise, "place": _place, "run": _run}
    try:
        return jobs[job](*arguments), None
    except Exception as error:
        return None, str(error) or repr(error)


@cache
def _webgpu_devices() -> list[Any]:
    import onnxruntime_ep_webgpu as plugin

    ort.register_execution_provider_library("webgpu", plugin.get_library_path())
    return [device for device in ort.get_ep_devices() if device.ep_name == plugin.get_ep_name()][:1]


def _options() -> Any:
    options = ort.SessionOptions()
    options.graph_optimization_level, options.log_severity_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL, _FATAL
    return options


def _session(model: bytes, on_webgpu: bool) -> Any:
    options = _options()
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    options.intra_op_num_threads = 1  # a pool takes longer to start than a region to run
    if not on_webgpu:
        return ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
    if not _webgpu_devices():
        raise RuntimeError("its WebGPU plugin found no adapter")
    options.add_provider_for_devices(_webgpu_devices(), {"preferredLayout": "NCHW"})
    _last_on_webgpu[:] = [ort.InferenceSession(model, options, enable_fallback=False)]
    return _last_on_webgpu[0]


def _assignment(session: Any) -> dict[str, str]:
    parts = session.get_provider_graph_assignment_info()
    return {node.name: _PROVIDERS[part.ep_name] for part in parts for node in part.get_nodes()}


def _place(model: bytes, on_webgpu: bool) -> dict[str, str]:
    return _assignment(_session(model, on_webgpu))


def _run(model: bytes, inputs: Mapping[str, Any], on_webgpu: bool) -> tuple[list[Any], dict[str, str]]:
    session = _session(model, on_webgpu)
    return session.run(None, dict(inputs)), _assignment(session) if on_webgpu else {}


def _optimise(model: bytes, disabled: Collection[str]) -> tuple[bytes, list[tuple[str, bool]]]:
    """The saved model, and each optimiser that ran, with whether it changed anything."""
    with tempfile.TemporaryDirectory() as folder:
        saved, log = Path(folder, "model.onnx"), Path(folder, "log")
        options = _options()
        options.graph_optimization_level, options.log_severity_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL, _INFO
        options.optimized_model_filepath = str(saved)
        stderr = os.dup(2)
        try:
            with log.open("wb") as file:
                os.dup2(file.fileno(), 2)
                ort.InferenceSession(
                    model, options, ["CPUExecutionProvider"], disabled_optimizers=set(disabled), enable_fallback=False
                )
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        # On Windows the log is UTF-16.
        ran = re.findall(rb"GraphTransformer (\S+) modified: (\d)", log.read_bytes().replace(b"\0", b""))
        return saved.read_bytes(), [(name.decode(), modified == b"1") for name, modified in ran]
