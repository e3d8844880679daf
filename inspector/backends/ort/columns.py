"""ONNX Runtime's providers as back ends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from inspector.backends.ort.client import INSTALL, ask, has_plugin, required_name, version
from inspector.errors import CannotRunError
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.extraction import submodel
from inspector.graph.nodes import Node
from inspector.graph.types import Value
from inspector.placement.providers import LABELS, WEBGPU
from inspector.wording import listed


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
