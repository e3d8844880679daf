"""Why nodes are off the device, ranked by the copies that this costs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from inspector.graph.core import Graph
from inspector.graph.nodes import Node, Reason
from inspector.placement.copies import Copy, copies, copies_inside
from inspector.placement.memory import memories_read, memory_written
from inspector.placement.providers import provider_of


@dataclass
class Cause:
    """A copy is laid to the nodes on its host side. One that serves several causes counts for each."""

    reason: Reason
    nodes: list[str] = field(default_factory=list)
    copies: list[Copy] = field(default_factory=list)
    bytes: int = 0
    unsized: int = 0  # copies whose size is unknown


def ranked_causes(graph: Graph, sizes: Mapping[str, int]) -> list[Cause]:
    """`sizes` gives the bytes of the copied tensors, as far as they are known."""
    causes: dict[Reason, Cause] = {}
    for node in graph.walk():
        if node.reason and (not _is_on_device(node) or node.reason.cause == "observed"):
            causes.setdefault(node.reason, Cause(node.reason)).nodes.append(node.name)
    owners = {copy: node for node in graph.walk() for copy in copies_inside(node)}
    for copy in copies(graph):
        blamed: dict[Reason, Cause] = {}
        for node in [owners[copy]] if copy in owners else _host_side(graph, copy):
            reason = node.reason if node.reason and (node.parts or not _is_on_device(node)) else _host_memory(node)
            blamed[reason] = causes.setdefault(reason, Cause(reason))
            if _is_on_device(node) and node.name not in blamed[reason].nodes:
                blamed[reason].nodes.append(node.name)
        for cause in blamed.values():
            cause.copies.append(copy)
            cause.bytes += sizes.get(copy.tensor, 0)
            cause.unsized += copy.tensor not in sizes
    return sorted(causes.values(), key=lambda cause: (len(cause.copies), cause.bytes, len(cause.nodes)), reverse=True)


def _is_on_device(node: Node) -> bool:
    return provider_of(node.provider).memory == "device"


def _host_side(graph: Graph, copy: Copy) -> Iterator[Node]:
    producer = graph.producer(copy.tensor)
    if producer and memory_written(producer, copy.tensor) == "host":
        yield producer
        return
    for reader in graph.readers(copy.tensor):
        if "host" in memories_read(reader, copy.tensor):
            yield reader


def _host_memory(node: Node) -> Reason:
    return Reason("host memory", f"ORT's {provider_of(node.provider).label} {node.op} keeps this tensor in host memory")
