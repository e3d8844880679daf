"""Asks the installed ONNX Runtime to run, place or optimise a model."""

import re
from functools import cache
from importlib import metadata, util
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import EncodeError

from inspector.errors import CannotRunError, InspectorError, RuntimeCrashedError
from inspector.kernels.webgpu import software
from inspector.processes import Helper, ProcessDiedError

INSTALL = "pip install 'onnx-pass-inspector[ort]'"


def environment() -> dict[str, str]:
    settings = {"ORT_DISABLE_TELEMETRY": "1", "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": "1"}
    if software.is_installed():
        settings |= {"VK_ADD_DRIVER_FILES": software.driver_files(), "INSPECTOR_VULKAN_LOADER": str(software.loader())}
    return settings


_helper = Helper(Path(__file__).with_name("worker.py"), environment)


@cache
def version(module: str = "onnxruntime") -> str | None:
    """Without importing it. Several distributions provide `onnxruntime`."""
    if util.find_spec(module) is None:
        return None
    try:
        return metadata.version(module)
    except metadata.PackageNotFoundError:
        return next((metadata.version(name) for name in metadata.packages_distributions().get(module, ())), "?")


def has_plugin() -> bool:
    return bool(version() and version("onnxruntime_ep_webgpu"))


def required_name() -> str:
    if version() is None:
        raise InspectorError(f"This needs ONNX Runtime, which is not installed. Run: {INSTALL}")
    return f"ONNX Runtime {version()}"


def ask(job: str, model: onnx.ModelProto | bytes, *arguments: Any) -> Any:
    name = required_name()
    try:
        result, failure = _helper.ask((job, model if isinstance(model, bytes) else serialised(model), *arguments))
    except ProcessDiedError as error:
        raise RuntimeCrashedError(f"{name} crashed, with {error}.") from error
    if failure is not None:
        text = re.sub(r"^\[ONNXRuntimeError\] : \d+ : ", "", " ".join(failure.split()))
        raise CannotRunError(f"{name} refused it: {text[:400].rstrip('.')}.")
    return result


def serialised(model: onnx.ModelProto) -> bytes:
    try:
        return model.SerializeToString()
    except (EncodeError, ValueError) as error:
        raise CannotRunError(
            "A model over 2 GB cannot be handed to another tool. Cut out the part in doubt."
        ) from error
