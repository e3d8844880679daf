"""Placement as a real session makes it."""

from dataclasses import replace

from inspector.backends.ort import client
from inspector.errors import InspectorError
from inspector.graph.core import Graph
from inspector.graph.nodes import Reason
from inspector.graph.writing import nested_nodes, to_proto
from inspector.placement.providers import WEBGPU, provider_of


def as_observed(predicted: Graph) -> Graph:
    """With each node where a session of the installed ONNX Runtime puts it."""
    runtime, first = client.required_name(), provider_of(predicted.model.providers[0])
    if first.name == WEBGPU and not client.has_plugin():
        raise InspectorError(f"Placement on WebGPU needs ONNX Runtime's plugin. {client.how_to_install()}")
    model = to_proto(predicted)
    for proto, node in zip(nested_nodes(model.graph), predicted.walk()):
        proto.name = node.name
    assigned, moved = client.place(model, first.ort_name, first.ort_options), []
    for node in predicted.walk():
        if node.reason is None:
            continue
        if node.name in assigned and (found := provider_of(assigned[node.name])).name != node.provider:
            text = f"{runtime} puts it on {found.label}; we predicted {provider_of(node.provider).label}"
            moved.append(replace(node, provider=found.name, reason=Reason("observed", text)))
        elif node.name not in assigned and node.parts:
            text = f"{node.reason.text}, as we predict: {runtime} lists them under other names"
            moved.append(replace(node, reason=replace(node.reason, text=text)))
        elif node.name not in assigned and node.provider:
            text = f"{runtime} does not list it, so it keeps the provider that we predicted"
            moved.append(replace(node, reason=Reason("observed", text)))
    return replace(predicted, model=replace(predicted.model, placed_by=runtime)).with_nodes(moved)
