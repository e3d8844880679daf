"""Placement as a real session makes it."""

from dataclasses import replace

from inspector.backends.ort.client import INSTALL, ask, has_plugin, required_name
from inspector.errors import InspectorError
from inspector.graph.core import Graph
from inspector.graph.nodes import Reason
from inspector.graph.writing import nested_nodes, to_proto
from inspector.placement.providers import LABELS, WEBGPU

DIFFERS_FROM_PREDICTION = "observed"  # a cause of placement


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
