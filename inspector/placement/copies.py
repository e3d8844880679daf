"""The copies between host and device that a placement needs. ORT makes them Memcpy nodes."""

from dataclasses import dataclass

from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.placement.kernel_tables import reads_on_host, writes_on_host


@dataclass(frozen=True)
class Copy:
    tensor: str
    to: str  # "device" or "host"


def copies(graph: Graph) -> tuple[Copy, ...]:
    tensors = [*graph.inputs, *(name for node in graph.walk() for name in node.outputs if name)]
    return tuple(filter(None, (copy_of(graph, name) for name in tensors)))


def copy_to(graph: Graph, tensor: str, reader: Node) -> str | None:
    """Where the tensor is copied to on its way to this reader, if anywhere."""
    producer = graph.producer(tensor)
    wanted = {
        "host" if reads_on_host(reader, slot) else "device" for slot, n in enumerate(reader.inputs) if n == tensor
    }
    if producer and producer.constant is None:
        return next(iter(wanted - {"host" if writes_on_host(producer) else "device"}), None)
    return "device" if "device" in wanted and copy_of(graph, tensor) else None


def copy_of(graph: Graph, tensor: str) -> Copy | None:
    """Constants are duplicated when the session starts, and the session itself moves inputs and outputs."""
    if tensor in graph.initializers or graph.constant(tensor) is not None:
        return None
    read_on_host = {
        reads_on_host(reader, slot)
        for reader in graph.readers(tensor)
        for slot, name in enumerate(reader.inputs)
        if name == tensor
    }
    producer = graph.producer(tensor)
    if producer is None:
        return Copy(tensor, "device") if len(read_on_host) == 2 else None
    if writes_on_host(producer):
        return Copy(tensor, "device") if False in read_on_host else None
    return Copy(tensor, "host") if True in read_on_host else None
