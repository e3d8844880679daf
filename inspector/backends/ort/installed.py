"""What this environment has of ONNX Runtime, as far as that is known without loading it."""

from importlib import metadata, util

from inspector.advice import install_command
from inspector.errors import InspectorError
from inspector.kernels.webgpu import software
from inspector.versions import version_of

CORE, PLUGIN = "onnxruntime", "onnxruntime-ep-webgpu"
FIRST_WITH_PLUGIN = "1.24.4"

_UNKNOWN = "?"
_versions: dict[str, str] = {}


def how_to_install() -> str:
    """By the packages' own names, since no index has this project to resolve its extra."""
    if (core := version()) and is_too_old_for_plugin(core):
        return how_to_upgrade()
    missing = [name for name in (CORE, PLUGIN) if not version(name.replace("-", "_"))]
    return f"In a terminal, run: {install_command(*missing)}"


def how_to_upgrade() -> str:
    return f"In a terminal, run: {install_command('--upgrade', _distribution_of(CORE) or CORE, PLUGIN)}"


def is_too_old_for_plugin(core: str) -> bool:
    return core != _UNKNOWN and version_of(core) < version_of(FIRST_WITH_PLUGIN)


def environment() -> dict[str, str]:
    settings = {"ORT_DISABLE_TELEMETRY": "1", "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": "1"}
    if software.is_installed():
        settings |= {"VK_ADD_DRIVER_FILES": software.driver_files(), "INSPECTOR_VULKAN_LOADER": str(software.loader())}
    return settings


def version(module: str = "onnxruntime") -> str | None:
    """Without importing it. That it is missing is not remembered, as it may be installed while a notebook runs."""
    if module not in _versions and util.find_spec(module):
        name = _distribution_of(module)
        _versions[module] = metadata.version(name) if name else _UNKNOWN
    return _versions.get(module)


def _distribution_of(module: str) -> str | None:
    """Several distributions provide `onnxruntime`."""
    try:
        return metadata.distribution(module).name
    except metadata.PackageNotFoundError:
        return next(iter(metadata.packages_distributions().get(module, ())), None)


def has_plugin() -> bool:
    """And an ONNX Runtime that is new enough to load it."""
    core = version()
    return bool(core and version("onnxruntime_ep_webgpu") and not is_too_old_for_plugin(core))


def required_name() -> str:
    if version() is None:
        raise InspectorError(f"This needs ONNX Runtime, which is not installed. {how_to_install()}")
    return f"ONNX Runtime {version()}"
