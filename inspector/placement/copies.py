"""The copies between host and device that a placement needs. ORT makes them Memcpy nodes."""

from collections.abc import Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.placement.memory import memory_read, memory_written
from inspector.placement.providers import Memory


@dataclass(frozen=True)
class Copy:
    tensor: str
    to: Memory


_found: WeakKeyDictionary[Graph, tuple[Copy, ...]] = WeakKeyDictionary()


def copies(graph: Graph) -> tuple[Copy, ...]:
    if graph not in _found:
        tensors = [*graph.inputs, *(name for node in graph.walk() for name in node.outputs if name)]
        _found[graph] = tuple(filter(None, (copy_of(graph, name) for name in tensors)))
    return _found[graph]


def copy_to(graph: Graph, tensor: str, reader: Node) -> Memory | None:
    """Where the tensor is copied to on its way to this reader, if anywhere."""
    producer, wanted = graph.producer(tensor), _memories_read([reader], tensor)
    if producer and producer.constant is None:
        return _destination(producer, wanted)
    return "device" if "device" in wanted and copy_of(graph, tensor) else None


def copy_of(graph: Graph, tensor: str) -> Copy | None:
    """Constants are duplicated when the session starts, and the session itself moves inputs and outputs."""
    if tensor in graph.initializers or graph.constant(tensor) is not None:
        return None
    producer, wanted = graph.producer(tensor), _memories_read(graph.readers(tensor), tensor)
    if producer is None:
        return Copy(tensor, "device") if len(wanted) == 2 else None
    to = _destination(producer, wanted)
    return Copy(tensor, to) if to else None


def _memories_read(readers: Iterable[Node], tensor: str) -> set[Memory]:
    slots = ((reader, slot) for reader in readers for slot, name in enumerate(reader.inputs) if name == tensor)
    return {memory for reader, slot in slots if (memory := memory_read(reader, slot))}


def _destination(producer: Node, wanted: set[Memory]) -> Memory | None:
    source = memory_written(producer)
    return next(iter(wanted - {source}), None) if source else None
