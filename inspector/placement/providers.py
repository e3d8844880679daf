"""The execution providers."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final

from inspector.errors import InspectorError, choices
from inspector.graph.nodes import Memory, Node
from inspector.wording import printable

WEBGPU: Final = "webgpu"
CPU: Final = "cpu"
DEFAULT_PROVIDERS = (WEBGPU, CPU)


@dataclass(frozen=True)
class Provider:
    """Without a kernel table it is observed only: its nodes are drawn, and nothing is predicted of them."""

    name: str
    label: str
    colour: str
    memory: Memory | None = None  # where its kernels keep tensors, if we know
    kernel_table: str | None = None  # a file in `tables`
    host_memory_table: str | None = None  # likewise: the inputs and outputs that its kernels keep on the host
    declined_table: str | None = None  # likewise: the forms of a node that it declines although it has the kernel
    layout: str | None = None  # for which its table holds, if it has several

    @property
    def ort_options(self) -> dict[str, str]:
        return {"preferredLayout": self.layout} if self.layout else {}


# Tints of Okabe and Ito's colours, which colour-blind readers can tell apart.
_PREDICTED: dict[str | None, Provider] = {
    WEBGPU: Provider(
        WEBGPU,
        "WebGPU",
        "#a9d8f4",
        "device",
        "webgpu_kernels.csv",
        "webgpu_host_inputs.json",
        "webgpu_declined.json",
        "NCHW",
    ),
    CPU: Provider(CPU, "CPU", "#fad48b", "host", "cpu_kernels.csv"),
    None: Provider("none", "no provider", "#e0e0e0", "host"),
}
_OBSERVED_COLOURS = ("#a3e0cc", "#ecc3da", "#f7f1a0")
_LABELS = {label.lower(): label for label in ("OpenVINO", "CUDA", "TensorRT", "CoreML", "QNN", "DML", "XNNPACK")}
_observed: dict[str | None, Provider] = {}


def provider_of(name: str | None) -> Provider:
    """For `Node.provider`, or for a provider's name as ONNX Runtime reports it."""
    if known := _PREDICTED.get(name):
        return known
    key, colour = _bare(name), _OBSERVED_COLOURS[len(_observed) % len(_OBSERVED_COLOURS)]
    label = _LABELS.get(key) or printable(str(name).removesuffix("ExecutionProvider"))
    return _PREDICTED.get(key) or _observed.setdefault(key, Provider(key, label, colour))


def rank_of(provider: Provider) -> int:
    """Where it stands in a legend."""
    return [*_observed.values(), *_PREDICTED.values()].index(provider)


def nodes_by_provider(nodes: Iterable[Node]) -> dict[Provider, int]:
    """In the order of a legend. Constants belong to no provider."""
    tally = Counter(node.provider for node in nodes if not node.is_op("Constant"))
    return dict(sorted(((provider_of(name), size) for name, size in tally.items()), key=lambda each: rank_of(each[0])))


def provider_named(name: str) -> str:
    """Of those that a user may ask for."""
    provider = _bare(name)
    if provider not in DEFAULT_PROVIDERS:
        raise InspectorError(f"Unknown provider {name!r}. {choices(provider, DEFAULT_PROVIDERS)}")
    return provider


def providers_named(names: Iterable[str] | str) -> tuple[str, ...]:
    """In order of preference. As in ONNX Runtime, the CPU is there even if it is not asked for."""
    listed = names.split(",") if isinstance(names, str) else names
    return tuple(dict.fromkeys([*map(provider_named, listed), CPU]))


def _bare(name: object) -> str:
    return str(name).strip().lower().removesuffix("executionprovider")
