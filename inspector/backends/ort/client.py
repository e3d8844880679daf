"""Asks the installed ONNX Runtime to run, place or optimise a model."""

import re
from collections.abc import Collection, Mapping
from importlib import metadata, util
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import EncodeError

from inspector.advice import install_command
from inspector.errors import CannotRunError, InspectorError, NoKernelError, RuntimeCrashedError
from inspector.graph.types import Value
from inspector.kernels.webgpu import software
from inspector.processes import Helper, ProcessDiedError, RequestFailedError
from inspector.wire import UnsendableError

_LACKS_KERNEL = re.compile("Could not find an implementation|is not a registered function/op|No Op registered")

_versions: dict[str, str] = {}


def how_to_install() -> str:
    """By the packages' own names, since no index has this project to resolve its extra."""
    missing = [name for name in ("onnxruntime", "onnxruntime-ep-webgpu") if not version(name.replace("-", "_"))]
    return f"In a terminal, run: {install_command(*missing)}"


def environment() -> dict[str, str]:
    settings = {"ORT_DISABLE_TELEMETRY": "1", "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": "1"}
    if software.is_installed():
        settings |= {"VK_ADD_DRIVER_FILES": software.driver_files(), "INSPECTOR_VULKAN_LOADER": str(software.loader())}
    return settings


_helper = Helper(Path(__file__).with_name("worker.py"), environment)


def version(module: str = "onnxruntime") -> str | None:
    """Without importing it. That it is missing is not remembered, as it may be installed while a notebook runs."""
    if module not in _versions and util.find_spec(module):
        _versions[module] = _installed_version(module)
    return _versions.get(module)


def _installed_version(module: str) -> str:
    """Several distributions provide `onnxruntime`."""
    try:
        return metadata.version(module)
    except metadata.PackageNotFoundError:
        return next((metadata.version(name) for name in metadata.packages_distributions().get(module, ())), "?")


def has_plugin() -> bool:
    return bool(version() and version("onnxruntime_ep_webgpu"))


def required_name() -> str:
    if version() is None:
        raise InspectorError(f"This needs ONNX Runtime, which is not installed. {how_to_install()}")
    return f"ONNX Runtime {version()}"


def run(
    model: onnx.ModelProto | bytes, inputs: Mapping[str, Value], provider: str, options: Mapping[str, str]
) -> tuple[list[Value], dict[str, str]]:
    """The outputs, and what `place` gives. The inputs are on the host."""
    try:
        outputs, assignment = _ask("run", model, inputs=dict(inputs), provider=provider, options=dict(options))
    except UnsendableError as error:
        place(model, provider, options)  # a refusal of the model, or a crash on it, says more
        raise _refusal(f"its Python interface takes no {error}") from error
    return outputs, assignment


def place(model: onnx.ModelProto | bytes, provider: str, options: Mapping[str, str]) -> dict[str, str]:
    """Each node's provider in a session on `provider`. Providers have ORT's names, as in CPUExecutionProvider."""
    return _ask("place", model, provider=provider, options=dict(options))


def optimise(model: onnx.ModelProto | bytes, disabled: Collection[str]) -> tuple[bytes, list[tuple[str, bool]]]:
    """The model as a CPU session saves it, and each optimiser that ran, with whether it changed anything."""
    saved, log = _ask("optimise", model, disabled=list(disabled))
    return saved, [(name, modified) for name, modified in log]


def _ask(job: str, model: onnx.ModelProto | bytes, **arguments: Any) -> Any:
    name = required_name()
    try:
        return _helper.ask({"job": job, "model": model if isinstance(model, bytes) else serialised(model), **arguments})
    except ProcessDiedError as error:
        raise RuntimeCrashedError(f"{name} crashed, with {error}.") from error
    except RequestFailedError as error:
        raise _refusal(str(error)) from error


def _refusal(reason: str) -> CannotRunError:
    text = re.sub(r"^\[ONNXRuntimeError\] : \d+ : ", "", " ".join(reason.split()))
    kind = NoKernelError if _LACKS_KERNEL.search(text) else CannotRunError
    return kind(f"{required_name()} refused it: {text[:400].rstrip('.')}.")


def serialised(model: onnx.ModelProto) -> bytes:
    try:
        return model.SerializeToString()
    except (EncodeError, ValueError) as error:
        raise CannotRunError(
            "A model over 2 GB cannot be handed to another tool. Cut out the part in doubt."
        ) from error
