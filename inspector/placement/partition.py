"""Gives each node to the first provider that takes it: ONNX Runtime's placement with optimisation off."""

import heapq
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

from inspector.errors import InspectorError, choices
from inspector.graph.core import Graph
from inspector.graph.nodes import Node, Reason
from inspector.graph.ort_order import ort_order
from inspector.placement.kernel_tables import Signature, missing_for, missing_kernel, signature_of
from inspector.placement.memory import memory_read, memory_written
from inspector.placement.providers import CPU, WEBGPU, provider_named, provider_of, providers_named

_NOWHERE = "none"
_LARGEST_SHAPE_CONSTANT = 100
_SHAPE_ARITHMETIC = Reason(
    "shape arithmetic", "WebGPU could run it, but it only computes with shapes that are already on the host"
)


def place(graph: Graph, providers: Iterable[str] | str, overrides: Mapping[str, str] | None = None) -> Graph:
    """`overrides` maps node names or operators to providers or to "none"; a name outranks an operator."""
    order, forced = providers_named(providers), _checked(graph, overrides or {})
    graph = replace(graph, model=replace(graph.model, providers=order, placed_by=None))
    graph = graph.with_nodes(
        _offered(graph, node, order, forced.get(node.name) or forced.get(node.op))
        for node in graph.walk()
        if not node.is_op("Constant")
    )
    if order[0] != WEBGPU:
        return graph
    moved = [node for scope in graph.scopes() for node in _shape_arithmetic(graph, scope)]
    return graph.with_nodes(node.but(provider=CPU, reason=_SHAPE_ARITHMETIC) for node in moved)


def placed_alone(graph: Graph, node: Node) -> Node:
    """For a node that joins a placed graph."""
    return node if node.is_op("Constant") else _offered(graph, node, graph.model.providers, None)


def _checked(graph: Graph, overrides: Mapping[str, str]) -> dict[str, str]:
    if overrides:
        nodes = [node for node in graph.walk() if not node.is_op("Constant")]
        known = dict.fromkeys([*(node.op for node in nodes), *(node.name for node in nodes)])
        for key in overrides:
            if key not in known:
                raise InspectorError(f"The override {key!r} names no node and no operator. {choices(key, known)}")
    return {key: _NOWHERE if str(to).lower() == _NOWHERE else provider_named(to) for key, to in overrides.items()}


def _offered(graph: Graph, node: Node, providers: tuple[str, ...], forced: str | None) -> Node:
    if forced == _NOWHERE:
        return node.but(provider=None, reason=Reason("override", "an override leaves it without a provider"))
    if forced:
        missing = missing_kernel(graph, node, forced)
        text = f"an override puts it on {provider_of(forced).label}" + (f", although {missing.text}" if missing else "")
        return node.but(provider=forced, reason=Reason("override", text))
    if node.flaw:
        return node.but(provider=None, reason=missing_kernel(graph, node, CPU))
    provider, reason = _first_taker(providers, signature_of(graph, node), node.inputs.count(""))
    return node.but(provider=provider, reason=reason)


@cache
def _first_taker(providers: tuple[str, ...], signature: Signature, omitted: int) -> tuple[str | None, Reason]:
    declined: list[Reason] = []
    for provider in providers:
        if missing := missing_for(provider, signature):
            declined.append(missing)
        elif declined:
            return provider, declined[0]
        else:
            types = (
                ", if its unknown input types fit" if signature.inputs.count(None) > omitted else " with these types"
            )
            return provider, Reason(
                "kernel", f"ORT has a {provider_of(provider).label} kernel for {signature.op}{types}"
            )
    return None, Reason(declined[0].cause, "; ".join(each.text for each in declined))


def _shape_arithmetic(graph: Graph, scope: str) -> list[Node]:
    """The WebGPU nodes that ORT hands to the CPU, because their inputs come from a Shape."""
    nodes = ort_order(graph, scope)
    position = {node.name: i for i, node in enumerate(nodes)}
    on_host: set[str] = set()
    queue: list[int] = []
    queued: set[int] = set()

    def leave_on_host(node: Node) -> None:
        for name in filter(None, node.outputs):
            on_host.add(name)
            for i in {position[graph.lifted(reader, scope).name] for reader in graph.readers(name)} - queued:
                queued.add(i)
                heapq.heappush(queue, i)

    for node in nodes:
        if node.provider == WEBGPU and memory_written(node) == "host":
            leave_on_host(node)
    moved = []
    while queue:
        node = nodes[heapq.heappop(queue)]
        if node.provider == WEBGPU:
            pinned = node.reason is not None and node.reason.cause == "override"
            if pinned or not all(_cheap_on_host(graph, node, slot, on_host) for slot in range(len(node.inputs))):
                continue
            moved.append(node)
        leave_on_host(node)
    return moved


def _cheap_on_host(graph: Graph, node: Node, slot: int, on_host: set[str]) -> bool:
    name = node.inputs[slot]
    element, constant = graph.dtype(name), graph.constant(name)
    if element and element.is_floating and element.bits < 32:
        return False
    if graph.is_input(name) or (constant is not None and constant.size <= _LARGEST_SHAPE_CONSTANT):
        return True
    return name in on_host and memory_read(node, slot) != "host"
