"""Asks the installed ONNX Runtime to run, place or optimise a model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import metadata, util
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import EncodeError

from inspector.errors import CannotRunError, InspectorError
from inspector.evaluation.backends import Value, on_host
from inspector.graph.core import Graph
from inspector.graph.extraction import submodel
from inspector.graph.nodes import Node, Reason
from inspector.graph.writing import nested_nodes, to_proto
from inspector.kernels.webgpu import software
from inspector.placement.providers import LABELS, WEBGPU
from inspector.processes import Helper, ProcessDiedError
from inspector.verdicts.runtimes import RuntimeCrashedError
from inspector.wording import listed

INSTALL = "pip install 'onnx-pass-inspector[ort]'"
DIFFERS_FROM_PREDICTION = "observed"  # a cause of placement


def environment() -> dict[str, str]:
    settings = {"ORT_DISABLE_TELEMETRY": "1", "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": "1"}
    if software.is_installed():
        settings |= {"VK_ADD_DRIVER_FILES": software.driver_files(), "INSPECTOR_VULKAN_LOADER": str(software.loader())}
    return settings


_helper = Helper(Path(__file__).with_name("ort_process.py"), environment)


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


@dataclass(frozen=True)
class Ort:
    """One of its providers, with optimisation off. It can be a column, and lends kernels for its own operators."""

    provider: str

    @property
    def key(self) -> str:
        return f"ort-{self.provider}"

    def __str__(self) -> str:
        plugin = f" (plugin {version('onnxruntime_ep_webgpu')})" if self.provider == WEBGPU else ""
        return f"ONNX Runtime {version()} on {LABELS[self.provider]}{plugin}"

    def run(
        self, graph: Graph, nodes: Sequence[Node], values: Mapping[str, Value], tensors: Sequence[str]
    ) -> dict[str, Value]:
        """Only the region is in the session, and only what leaves it is an output, so ORT's Cast passes still fire."""
        on_webgpu, wanted = self.provider == WEBGPU, list(dict.fromkeys(tensors))
        if on_webgpu and not has_plugin():
            raise CannotRunError(f"ONNX Runtime's WebGPU plugin is not installed. Run: {INSTALL}")
        made = {name for node in nodes for name in node.outputs}
        inputs = {name: on_host(value) for name, value in values.items() if graph.constant(name) is None}
        outputs = [(name if name in made else graph.unused_name(f"{name}_out"), name) for name in wanted]
        model = submodel(graph, nodes, inputs, outputs)
        results, placed = ask("run", model, {each.name: inputs[each.name] for each in model.graph.input}, on_webgpu)
        if on_webgpu:
            computing = [node.name for node in nodes if node.constant is None]
            if elsewhere := [name for name in computing if placed.get(name) != WEBGPU]:
                raise CannotRunError(f"ONNX Runtime does not put {listed(elsewhere)} on WebGPU.")
            if not computing:
                raise CannotRunError("There is no node for WebGPU to compute.")
        return dict(zip(wanted, results))

    def __call__(self, graph: Graph, node: Node, inputs: Mapping[str, Value]) -> list[Value]:
        results = self.run(graph, [node], inputs, list(filter(None, node.outputs)))
        return [results.get(name) for name in node.outputs]


def columns(wanted: bool) -> tuple[Ort, ...]:
    if wanted:
        required_name()
    return (Ort("cpu"), Ort(WEBGPU)) if wanted else ()


def as_observed(predicted: Graph) -> Graph:
    """With each node where a real session puts it."""
    name, on_webgpu = required_name(), predicted.model.providers[0] == WEBGPU
    if on_webgpu and not has_plugin():
        raise InspectorError(f"Placement on WebGPU needs ONNX Runtime's plugin. Run: {INSTALL}")
    model = to_proto(predicted)
    for proto, node in zip(nested_nodes(model.graph), predicted.walk()):
        proto.name = node.name
    placed, moved = ask("place", model, on_webgpu), []
    for node in predicted.walk():
        # ORT expands a function that it has no kernel for, and names the parts anew.
        if node.reason and node.name in placed and placed[node.name] != node.provider:
            text = f"{name} puts it on {LABELS[placed[node.name]]}; we predicted {LABELS[node.provider]}"
            moved.append(replace(node, provider=placed[node.name], reason=Reason(DIFFERS_FROM_PREDICTION, text)))
        elif node.reason and node.provider and node.name not in placed:
            text = f"{name} does not list it, so it keeps the provider that we predicted"
            moved.append(replace(node, reason=Reason(DIFFERS_FROM_PREDICTION, text)))
    return replace(predicted, model=replace(predicted.model, placed_by=name)).with_nodes(moved)
