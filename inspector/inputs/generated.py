"""Valid inputs for a model whose owner gave none."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from inspector import limits
from inspector.casts.edges import edge_values
from inspector.casts.semantics import convert
from inspector.errors import CannotRunError, InspectorError, choices
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import BOOL, NUMERIC, UNSIGNED, Array, ElementType, Shape
from inspector.inputs.reading import required_inputs
from inspector.operators.operator import operator_of
from inspector.wording import in_bytes, quoted

DEFAULT_LENGTH = 16
_SMALLEST_TABLE = 2  # for indices into a table of unknown size


@dataclass(frozen=True)
class _Plan:
    shape: Shape
    element: ElementType
    role: Literal["index", "mask", "size", "data"]
    table: int = 0  # the rows that an index chooses from


class InputGenerator:
    """`dims` sets symbolic dimensions. Otherwise a batch is 1, and any other is `DEFAULT_LENGTH`."""

    def __init__(self, graph: Graph, dims: Mapping[str, int] | None = None) -> None:
        self.dims = _sizes(graph, dims or {})
        self._plans = {name: _plan(graph, name, self.dims) for name in required_inputs(graph)}
        # They are drawn as doubles.
        if (size := sum(8 * math.prod(plan.shape) for plan in self._plans.values())) > limits.BYTES.value:
            raise CannotRunError(f"Generating the inputs would take {in_bytes(size)}. {limits.BYTES.cure}")

    def __str__(self) -> str:
        sizes = ", ".join(f"{name}={size}" for name, size in self.dims.items())
        return f"generated inputs ({sizes})" if sizes else "generated inputs"

    def is_free(self, name: str) -> bool:
        """Is any value of its type valid for this input, as far as we can tell?"""
        return name in self._plans and self._plans[name].role in ("data", "size")

    def ordinary(self) -> dict[str, Array]:
        random = np.random.default_rng(0)
        return {name: _ordinary(plan, random) for name, plan in self._plans.items()}

    def edges(self, most_rounds: int) -> Iterator[dict[str, Array]]:
        """As many sets as it takes for the smallest input to hold each edge value once."""
        free = [plan for plan in self._plans.values() if plan.role == "data" and plan.element in NUMERIC]
        rounds = (math.ceil(len(edge_values(plan.element)) / max(1, math.prod(plan.shape))) for plan in free)
        ordinary = self.ordinary()
        for turn in range(min(max(rounds, default=1), most_rounds)):
            yield {
                name: _edges(plan, ordinary[name], turn, position)
                for position, (name, plan) in enumerate(self._plans.items())
            }


def tiled_edges(element: ElementType, shape: Shape, turn: int, position: int) -> Array:
    """Each turn goes on where the last one stopped. Inputs at different positions pair different values."""
    values, size = edge_values(element), math.prod(shape)
    index = np.arange(turn * size, (turn + 1) * size)
    return values[(index + position * (1 + index // len(values))) % len(values)].reshape(shape)


def _sizes(graph: Graph, dims: Mapping[str, int]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for name in required_inputs(graph):
        shape = graph.type(name).shape or ()
        for axis, dim in enumerate(shape):
            if isinstance(dim, str):
                sizes.setdefault(dim, 1 if "batch" in dim.lower() else _default_size(axis, len(shape)))
    for name, size in dims.items():
        if name not in sizes:
            cure = choices(name, sizes) if sizes else "It has none: leave it out."
            raise InspectorError(f"The model's inputs have no symbolic dimension {name!r}. {cure}")
        if not isinstance(size, int | np.integer) or size < 0:
            raise InspectorError(f"The dimension {name!r} cannot be {size!r}. Give a whole number, 0 or more.")
    return sizes | dict(dims)


def _default_size(axis: int, rank: int) -> int:
    return 1 if axis == 0 and rank > 1 else DEFAULT_LENGTH


def _plan(graph: Graph, name: str, sizes: Mapping[str, int]) -> _Plan:
    declared = graph.type(name)
    if declared.element is None:
        raise CannotRunError(f"Cannot generate the input {quoted(name)}, of type {declared}. Give the inputs.")
    dims = (None,) if declared.shape is None else declared.shape
    shape = tuple(
        _default_size(axis, len(dims)) if dim is None else sizes[dim] if isinstance(dim, str) else dim
        for axis, dim in enumerate(dims)
    )
    if not declared.element.is_floating and declared.element != BOOL and (table := _smallest_table(graph, name)):
        return _Plan(shape, declared.element, "index", table)
    if "mask" in name.lower():
        return _Plan(shape, declared.element, "mask")
    return _Plan(shape, declared.element, "size" if declared.element != BOOL and _sets_sizes(graph, name) else "data")


def _reached(graph: Graph, tensor: str, through_all: bool) -> Iterator[tuple[Node, int]]:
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


def _smallest_table(graph: Graph, tensor: str) -> int:
    """0 if the tensor is no index. One that is computed with before it indexes gets a small range."""
    for through_all in (False, True):
        rows = []
        for reader, slot in _reached(graph, tensor, through_all):
            if (indices := operator_of(reader).indices) and slot == indices.slot:
                shape, axis = graph.type(reader.inputs[0]).shape or (), reader.attrs.get("axis", 0)
                size = shape[axis] if -len(shape) <= axis < len(shape) and indices.along_axis else None
                rows.append(size if isinstance(size, int) and not through_all else _SMALLEST_TABLE)
        if rows:
            return max(1, min(rows))
        if "mask" in tensor.lower() or _sets_sizes(graph, tensor):
            break
    return 0


def _sets_sizes(graph: Graph, tensor: str) -> bool:
    return any(slot in operator_of(reader).sizes for reader, slot in _reached(graph, tensor, through_all=True))


def _ordinary(plan: _Plan, random: np.random.Generator) -> Array:
    values: Array
    if plan.role == "index":
        values = random.integers(0, plan.table, plan.shape)
    elif plan.role == "mask":
        values = np.ones(plan.shape)
    elif plan.role == "size":
        values = np.full(plan.shape, 1 if plan.element.is_floating else 2)
    elif plan.element.is_floating:
        values = random.standard_normal(plan.shape)
    elif plan.element == BOOL:
        values = np.arange(math.prod(plan.shape)).reshape(plan.shape) % 2 == 0
    else:
        values = random.integers(0 if plan.element in UNSIGNED or plan.element not in NUMERIC else -4, 5, plan.shape)
    values = np.asarray(values)
    if plan.element.dtype == object:
        return values.astype(str).astype(object)
    return convert(values, plan.element) if plan.element in NUMERIC else values.astype(plan.element.dtype)


def _edges(plan: _Plan, ordinary: Array, turn: int, position: int) -> Array:
    if plan.role == "index":
        ends = np.array([0, plan.table - 1])
        return convert(ends[(np.arange(ordinary.size) + turn) % 2].reshape(plan.shape), plan.element)
    if plan.role == "mask" and plan.shape:
        padded = ordinary.copy()
        padded[..., max(1, plan.shape[-1] // 2) :] = 0
        return padded
    if plan.role == "data" and plan.element in NUMERIC:
        return tiled_edges(plan.element, plan.shape, turn, position)
    return ordinary
