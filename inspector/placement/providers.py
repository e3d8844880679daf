"""The execution providers and their names."""

from collections.abc import Iterable

from inspector.errors import InspectorError, choices

WEBGPU, CPU = "webgpu", "cpu"
DEFAULT_PROVIDERS = (WEBGPU, CPU)
LABELS = {WEBGPU: "WebGPU", CPU: "CPU", None: "no provider"}


def provider_named(name: str) -> str:
    provider = str(name).strip().lower().removesuffix("executionprovider")
    if provider not in DEFAULT_PROVIDERS:
        raise InspectorError(f"Unknown provider {name!r}. {choices(provider, DEFAULT_PROVIDERS)}")
    return provider


def providers_named(names: Iterable[str] | str) -> tuple[str, ...]:
    """In order of preference. As in ONNX Runtime, the CPU is there even if it is not asked for."""
    listed = names.split(",") if isinstance(names, str) else names
    return tuple(dict.fromkeys([*map(provider_named, listed), CPU]))
