"""What an input is used for, which decides what values are valid."""

from dataclasses import dataclass, field
from typing import Literal
from weakref import WeakKeyDictionary

from inspector.errors import CannotRunError
from inspector.graph.core import Graph
from inspector.graph.types import BOOL, SIGNED, UNSIGNED, ElementType
from inspector.inputs.decoders import decoder_of
from inspector.inputs.masks import Mask, mask_of, source_of
from inspector.inputs.uses import reached, tables_indexed
from inspector.operators.families.attention_inputs import slots_of
from inspector.operators.operator import operator_of
from inspector.wording import quoted

_SMALLEST_TABLE = 2  # for indices into a table of unknown size


@dataclass(frozen=True)
class Role:
    element: ElementType
    kind: Literal["index", "mask", "size", "count", "flag", "data"]  # counts and flags follow a decoder's lengths
    table: int = 0  # the rows that an index chooses from
    mask: Mask = field(default_factory=Mask)


_roles: WeakKeyDictionary[Graph, dict[str, Role]] = WeakKeyDictionary()


def role_of(graph: Graph, name: str) -> Role:
    known = _roles.setdefault(graph, {})
    if name not in known:
        known[name] = _role(graph, name)
    return known[name]


def _role(graph: Graph, name: str) -> Role:
    declared = graph.type(name)
    if (element := declared.element) is None:
        raise CannotRunError(f"Cannot generate the input {quoted(name)}, of type {declared}. Give the inputs.")
    if (decoder := decoder_of(graph)) and (name in decoder.counts or name in decoder.flags):
        return Role(element, "count" if name in decoder.counts else "flag")
    mask = mask_of(graph, name)
    if decoder and name in decoder.masks:
        return Role(element, "mask", mask=mask or Mask())
    if not element.is_floating and element != BOOL and (table := _smallest_table(graph, name, mask is not None)):
        return Role(element, "index", table)
    if mask:
        return Role(element, "mask", mask=mask)
    is_length = element in (*SIGNED, *UNSIGNED) and _is_held_against_positions(graph, name)
    return Role(element, "size" if is_length or (element != BOOL and _sets_sizes(graph, name)) else "data")


def _smallest_table(graph: Graph, tensor: str, is_mask: bool) -> int:
    """0 if the tensor is no index. One that is computed with before it indexes gets a small range."""
    if rows := tables_indexed(graph, tensor):
        return max(1, min(_SMALLEST_TABLE if size is None else size for size in rows))
    if is_mask or _sets_sizes(graph, tensor):
        return 0
    return _SMALLEST_TABLE if tables_indexed(graph, tensor, through_all=True) else 0


def _sets_sizes(graph: Graph, tensor: str) -> bool:
    return any(slot in operator_of(reader).sizes for reader, slot in reached(graph, tensor, through_all=True))


def _is_held_against_positions(graph: Graph, tensor: str) -> bool:
    """As lengths are, to make a mask of them. An attention operator may do that itself."""
    if any(slot == slots_of(node).mask for node, slot in reached(graph, tensor, through_all=False)):
        return True
    tests = (node for node, _ in reached(graph, tensor, through_all=False) if operator_of(node).takes_any_values)
    operands = (name for node in tests if graph.dtype(node.outputs[0]) == BOOL for name in node.inputs)
    return any((maker := graph.producer(source_of(graph, name))) and maker.is_op("Range") for name in operands)
