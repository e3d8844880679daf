"""The answer to "why is this node on the CPU?", as text."""

from collections.abc import Iterator

from inspector.evaluation.copy_costs import Costs
from inspector.graph.core import Graph
from inspector.placement.causes import Cause
from inspector.placement.copies import copy_of
from inspector.placement.providers import WEBGPU, provider_of
from inspector.wording import count, in_bytes, listed, printable, quoted


def whose_placement(graph: Graph) -> str:
    setting = f"for the {provider_of(WEBGPU).layout} layout with optimisation off"
    if graph.model.placed_by is None:
        return f"Predicted from the kernel tables of ONNX Runtime 1.32 and its WebGPU plugin 0.4.0, {setting}."
    if any(node.reason and node.reason.is_from_saved_graph for node in graph.nodes.values()):
        return f"Observed in {graph.model.placed_by}, with the copies that it makes."
    if any(node.provider and not provider_of(node.provider).kernel_table for node in graph.nodes.values()):
        return f"Observed in {graph.model.placed_by}. That provider does not tell of its copies."
    differing = sum(bool(node.reason and node.reason.cause == "observed") for node in graph.nodes.values())
    outcome = f"Our prediction fails for {count(differing, 'node')}" if differing else "We predict the same"
    return f"Observed in {graph.model.placed_by}. {outcome}."


def size_of(cause: Cause) -> str:
    unknown = f"{count(cause.unsized, 'copy', 'copies')} of unknown size"
    if not cause.unsized:
        return in_bytes(cause.bytes)
    return f"{in_bytes(cause.bytes)} and {unknown}" if cause.bytes else "unknown"


def cause_lines(costs: Costs) -> Iterator[str]:
    if not costs.causes:
        yield "Every node is on WebGPU, and nothing is copied between nodes."
        return
    yield f"{'copies':>6}  {'bytes':>9}  {'nodes':>5}  cause"
    for cause in costs.causes:
        why = f"{cause.reason.cause}: {printable(cause.reason.text, 400)}"
        yield f"{len(cause.copies):>6,}  {size_of(cause):>9}  {len(cause.nodes):>5,}  {why}"
        yield f"{'':>26}{listed(cause.nodes, 1)}"


def node_lines(graph: Graph, name: str, costs: Costs) -> Iterator[str]:
    node = graph.nodes[name]
    if node.reason is None:
        yield f"{quoted(name)} is a Constant, which belongs to no provider."
        return
    provider = provider_of(node.provider)
    yield f"{quoted(name)} ({printable(node.op)}) is on {provider.label}: {printable(node.reason.text, 400)}."
    for tensor in dict.fromkeys(filter(None, node.inputs + node.outputs)):
        if copy := copy_of(graph, tensor):
            size = in_bytes(costs.sizes[tensor]) if tensor in costs.sizes else "size unknown"
            yield f"  {quoted(tensor)} is copied to the {copy.to} ({size})."
