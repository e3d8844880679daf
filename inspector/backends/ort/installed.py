"""What this environment has of ONNX Runtime, as far as that is known without loading it."""

from importlib import metadata, util

from inspector.advice import install_command
from inspector.errors import InspectorError
from inspector.kernels.webgpu import software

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
