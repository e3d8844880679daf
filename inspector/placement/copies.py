"""The copies between host and device that a placement needs. ORT makes them Memcpy nodes."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from inspector.graph.core import Graph
from inspector.graph.nodes import Memory, Node
from inspector.placement.memory import memories_read, memory_written


@dataclass(frozen=True)
class Copy:
    tensor: str
    to: Memory


_found: WeakKeyDictionary[Graph, tuple[Copy, ...]] = WeakKeyDictionary()


def copies(graph: Graph) -> tuple[Copy, ...]:
    if graph not in _found:
        tensors = [*graph.inputs, *(name for node in graph.walk() for name in node.outputs if name)]
        inside = [copy for node in graph.walk() for copy in copies_inside(node)]
        _found[graph] = (*filter(None, (copy_of(graph, name) for name in tensors)), *inside)
    return _found[graph]


def copies_inside(node: Node) -> list[Copy]:
    """Between the parts of an inlined function."""
    return [Copy(f"{node.name}/{tensor}", to) for tensor, to in node.parts.copies] if node.parts else []


def copy_to(graph: Graph, tensor: str, reader: Node) -> Memory | None:
    """Where the tensor is copied to on its way to this reader, if anywhere."""
    producer, wanted = graph.producer(tensor), memories_read(reader, tensor)
    if producer and producer.constant is None:
        return _destination(producer, tensor, wanted)
    return "device" if "device" in wanted and copy_of(graph, tensor) else None


def copy_of(graph: Graph, tensor: str) -> Copy | None:
    """Constants are duplicated when the session starts, and the session itself moves inputs and outputs."""
    if tensor in graph.initializers or graph.constant(tensor) is not None:
        return None
    producer, wanted = graph.producer(tensor), wanted_in(graph, tensor)
    if producer is None:
        return Copy(tensor, "device") if len(wanted) == 2 else None
    to = _destination(producer, tensor, wanted)
    return Copy(tensor, to) if to else None


def wanted_in(graph: Graph, tensor: str) -> set[Memory]:
    """The parts of an inlined function may read its own result."""
    if not tensor:
        return set()
    producer = graph.producer(tensor)
    readers = [*graph.readers(tensor), *([producer] if producer and producer.parts else [])]
    return {memory for reader in readers for memory in memories_read(reader, tensor)}


def _destination(producer: Node, tensor: str, wanted: set[Memory]) -> Memory | None:
    source = memory_written(producer, tensor)
    return next(iter(wanted - {source}), None) if source else None
