"""Finds the inputs that hold the keys and values of earlier tokens, and the first attention that reads them."""

from dataclasses import dataclass

from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.inputs.reading import required_inputs
from inspector.inputs.uses import reached
from inspector.operators.families.attention_inputs import Cache, slots_of
from inspector.operators.operator import operator_of

_FEWEST_AXES = 3


@dataclass(frozen=True)
class CacheInput:
    name: str
    axis: int  # of the tokens
    is_buffer: bool = False
    writer: Node | None = None  # adds the new tokens; `None` if only the name of a dimension tells of the cache
    result: tuple[int | str | None, ...] | None = None  # the shape with them, if the axes are the input's


def caches_of(graph: Graph) -> tuple[list[CacheInput], Node | None]:
    """Other models extend tensors too, so those count only if an attention reads them."""
    names = [name for name in required_inputs(graph) if len(graph.type(name).shape or ()) >= _FEWEST_AXES]
    written = [cache for name in names if (cache := _written(graph, name))]
    attention = _first_attention(graph, {cache.writer.name for cache in written if cache.writer})
    if written and attention:
        return written, attention
    return [cache for name in names if (cache := _named(graph, name))], attention


def _written(graph: Graph, name: str) -> CacheInput | None:
    for node, slot in reached(graph, name, through_all=False):
        slots = slots_of(node)
        if (cache := slots.caches.get(slot)) is None:
            continue
        result = node.outputs[cache.result] if cache.result < len(node.outputs) else ""
        shape, operand = graph.type(name).shape or (), graph.type(node.inputs[slot]).shape or ()
        axis = _axis_of_tokens(shape, operand, node.attrs.get("axis", cache.axis))
        if axis and (slots.attends or _is_returned(graph, result)):
            after = graph.type(result).shape if _fits(shape, operand) else None
            after = after if after and len(after) == len(shape) else None
            return CacheInput(
                name, axis, _is_buffer(node, cache, shape[axis], after[axis] if after else None), node, after
            )
    return None


def _fits(shape: tuple[int | str | None, ...], operand: tuple[int | str | None, ...]) -> bool:
    return len(shape) == len(operand) and all(a is None or a == b for a, b in zip(shape, operand))


def _axis_of_tokens(shape: tuple[int | str | None, ...], operand: tuple[int | str | None, ...], axis: int) -> int:
    """The input may have been rearranged on its way to the node. 0, which is the batch, stands for none."""
    if not isinstance(axis, int):
        return 0
    if -len(operand) <= axis < len(operand):
        if _fits(shape, operand):
            return axis % len(shape)
        if shape.count(operand[axis]) == 1:
            return shape.index(operand[axis])
    return max((axis for axis, dim in enumerate(shape) if not isinstance(dim, int)), default=0)


def _is_returned(graph: Graph, tensor: str) -> bool:
    movers = (node for node, slot in reached(graph, tensor, through_all=False) if slot in operator_of(node).moves)
    return graph.is_output(tensor) or any(graph.is_output(name) for node in movers for name in node.outputs)


def _is_buffer(node: Node, cache: Cache, before: int | str | None, after: int | str | None) -> bool:
    counts = slots_of(node).counts
    if cache.is_buffer or any(name and counts.get(slot) == "past" for slot, name in enumerate(node.inputs)):
        return True
    stays = before == after or (isinstance(before, int) and not isinstance(after, int))
    return cache.is_buffer is None and before is not None and stays


def _first_attention(graph: Graph, writers: set[str]) -> Node | None:
    """Behind these nodes. Without any, it is one that is told the length of its sequence."""
    behind: set[str] = set()
    for node in graph.walk():
        slots = slots_of(node)
        if node.name in writers or (not behind.isdisjoint(node.inputs) and not operator_of(node).reads_only_shapes):
            if slots.attends:
                return node
            behind.update(filter(None, node.outputs))
        elif (
            not writers and slots.attends and any(node.inputs[slot] for slot in slots.counts if slot < len(node.inputs))
        ):
            return node
    return None


def _named(graph: Graph, name: str) -> CacheInput | None:
    """For a cache that goes into a function, or into an operator that we do not know."""
    declared = graph.type(name)
    axes = [axis for axis, dim in enumerate(declared.shape or ()) if axis and str(dim).startswith("past_")]
    return CacheInput(name, axes[0]) if axes and declared.element and declared.element.is_floating else None
