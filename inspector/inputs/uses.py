"""Where the values of an input go."""

from collections.abc import Iterator, Sequence

from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.operators.families.attention_inputs import slots_of
from inspector.operators.operator import operator_of


def reached(graph: Graph, tensor: str, through_all: bool) -> Iterator[tuple[Node, int]]:
    """The input slots that the tensor's values flow to: unchanged, or `through_all` arithmetic too."""
    pending, seen = [tensor], {tensor}
    while pending:
        name = pending.pop()
        for reader in graph.readers(name):
            for slot in (slot for slot, read in enumerate(reader.inputs) if read == name):
                yield reader, slot
                operator = operator_of(reader)
                if slot in operator.moves or (through_all and not operator.reads_only_shapes):
                    fresh = set(filter(None, reader.outputs)) - seen
                    seen |= fresh
                    pending += fresh


def inputs_behind(graph: Graph, tensors: Sequence[str]) -> list[str]:
    """The model's inputs whose values reach the tensors, in the model's order."""
    pending, seen = list(tensors), set(tensors)
    while pending:
        if (node := graph.producer(pending.pop())) and not operator_of(node).reads_only_shapes:
            fresh = set(graph.reads(node)) - seen
            seen |= fresh
            pending += fresh
    return [name for name in graph.inputs if name in seen]


def tables_indexed(graph: Graph, tensor: str, through_all: bool = False) -> list[int | None]:
    """The rows of each table that the tensor's values choose from. `None` is unknown."""
    rows = []
    for reader, slot in reached(graph, tensor, through_all):
        indices, tables = operator_of(reader).indices, slots_of(reader).tables
        if slot in tables:
            rows.append(_size(graph, reader, tables[slot][0], reader.attrs.get("gather_axis", 0)))
        elif indices and slot == indices.slot:
            rows.append(_size(graph, reader, 0, reader.attrs.get("axis", 0)) if indices.along_axis else None)
    return rows


def _size(graph: Graph, node: Node, slot: int, axis: int) -> int | None:
    shape = (graph.type(node.inputs[slot]).shape or ()) if slot < len(node.inputs) else ()
    return size if -len(shape) <= axis < len(shape) and isinstance(size := shape[axis], int) else None
