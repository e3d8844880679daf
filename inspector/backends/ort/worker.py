"""A build of ONNX Runtime, in a helper process: its crash must be a verdict and not a dead notebook.

It needs only onnxruntime and numpy. If a request or a result changes its form, so must `wire.VERSION`.
"""

from __future__ import annotations

import ctypes
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module, metadata, util
from pathlib import Path
from typing import Any

_VERBOSE = 0
_WEBGPU, _PLUGIN = "WebGpuExecutionProvider", "onnxruntime_ep_webgpu"
_LEVELS = {"disabled": "ORT_DISABLE_ALL"}
_last_on_webgpu: list[Any] = []  # with the last session would go the device, and every compiled shader


def answer(request: dict[str, Any]) -> Any:
    """The request names a job, and holds that job's arguments by name. What it raises is no fault of a model."""
    jobs: dict[str, Callable[..., Any]] = {"describe": _describe, "session": _session}
    return jobs[request.pop("job")](**request)


@cache
def _ort() -> Any:
    if loader := os.environ.get("INSPECTOR_VULKAN_LOADER"):
        ctypes.CDLL(loader, ctypes.RTLD_GLOBAL)
    return import_module("onnxruntime")


@cache
def _built_in() -> list[str]:
    """Asked before the plugin is registered."""
    return list(_ort().get_available_providers())


def _describe() -> dict[str, Any]:
    ort = _ort()
    takes_plugin = _WEBGPU not in _built_in() and hasattr(ort, "get_ep_devices") and util.find_spec(_PLUGIN)
    beside = metadata.distributions(path=[str(Path(ort.__file__).parent.parent)])
    return {
        "version": ort.__version__,
        "providers": [*_built_in(), *([_WEBGPU] if takes_plugin else [])],
        "plugin": metadata.version(_PLUGIN) if takes_plugin else None,
        "distributions": {each.metadata["Name"]: each.version for each in beside},
        "attributes": [name for name, each in vars(ort.SessionOptions).items() if isinstance(each, property)],
    }


@cache
def _plugin_devices() -> list[Any]:
    plugin = import_module(_PLUGIN)
    _ort().register_execution_provider_library("webgpu", plugin.get_library_path())
    return [device for device in _ort().get_ep_devices() if device.ep_name == plugin.get_ep_name()][:1]


def _settings(level: str | None, options: dict[str, Any]) -> Any:
    settings = _ort().SessionOptions()
    settings.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    if level:
        name = _LEVELS.get(level, f"ORT_ENABLE_{level.upper()}")
        if not hasattr(_ort().GraphOptimizationLevel, name):
            raise ValueError(f"it has no level {level}. Choose another")
        settings.graph_optimization_level = getattr(_ort().GraphOptimizationLevel, name)
    for key, value in options.items():
        if "." in key:
            settings.add_session_config_entry(key, value)
        else:
            kind = type(getattr(settings, key))
            try:
                setattr(settings, key, getattr(kind, value) if hasattr(kind, "__members__") else value)
            except (AttributeError, TypeError) as error:
                raise ValueError(f"its option {key} cannot be {value!r}. Give a valid {kind.__name__}") from error
    settings.log_severity_level = _VERBOSE
    return settings


def _providers(settings: Any, provider: str, options: dict[str, str]) -> list[Any] | None:
    if provider in _built_in():
        return [(provider, options)]
    if not _plugin_devices():
        raise RuntimeError("its WebGPU plugin found no adapter")
    settings.add_provider_for_devices(_plugin_devices(), options)
    return None


def _session(
    model: bytes | str,
    samples: list[dict[str, Any]],
    provider: str,
    level: str | None,
    options: dict[str, Any],
    provider_options: dict[str, str],
    disabled: list[str],
    saves: bool,
) -> dict[str, Any]:
    settings = _settings(level, options)
    providers = _providers(settings, provider, provider_options)
    seen: dict[str, Any] = {"loaded": False, "outputs": [], "error": None, "assigned": {}}
    with tempfile.TemporaryDirectory() as folder:
        saved, log = Path(folder, "model.onnx"), Path(folder, "log")
        if saves:
            settings.optimized_model_filepath = str(saved)
        with _logging_to(log):
            try:
                session = _ort().InferenceSession(
                    model, settings, providers, disabled_optimizers=set(disabled) or None, enable_fallback=False
                )
                _run(session, samples, seen)
            except Exception as error:
                seen["error"] = str(error) or repr(error)
        if seen["loaded"] and provider not in session.get_providers():  # ORT only warns, and uses its CPU
            raise RuntimeError(f"it could not start {provider}")
        if seen["loaded"] and provider == _WEBGPU:
            _last_on_webgpu[:] = [session]
        # On Windows the log is UTF-16.
        seen["log"] = log.read_bytes().replace(b"\0", b"")
        return {**seen, "saved": saved.read_bytes() if saves and seen["loaded"] else None}


def _run(session: Any, samples: list[dict[str, Any]], seen: dict[str, Any]) -> None:
    session.disable_fallback()  # old releases ignore the keyword
    seen.update(loaded=True, declared=[(each.name, each.type) for each in session.get_outputs()])
    if hasattr(session, "get_provider_graph_assignment_info"):
        parts = session.get_provider_graph_assignment_info()
        seen["assigned"] = {node.name: part.ep_name for part in parts for node in part.get_nodes()}
    for sample in samples:
        seen["outputs"].append(session.run(None, sample))


@contextmanager
def _logging_to(log: Path) -> Iterator[None]:
    stderr = os.dup(2)
    try:
        with log.open("wb") as file:
            os.dup2(file.fileno(), 2)
            yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
