"""Recognises a decoder, and which of its dimensions must agree about the tokens in its cache."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from inspector.graph.core import Graph
from inspector.inputs.decoder_parts import Parts, parts_of
from inspector.inputs.shapes import Dimension, Extent, declared_shape
from inspector.inputs.uses import tables_indexed
from inspector.operators.families.attention_inputs import Count, slots_of

PAST_IN_BUFFER = "past_length"  # stands for a dimension, though no input has it


@dataclass(frozen=True)
class Decoder:
    past: Extent
    new: Extent
    total: Extent | None  # the length of its masks
    buffer: Extent | None  # the length of a cache that is written in place
    most_positions: int | None
    single_row: Extent | None  # the batch, if that must be 1 for several tokens after a past
    masks: Sequence[str]
    counts: Mapping[str, Count]
    flags: Mapping[str, bool]
    same: Mapping[Dimension, Extent]  # dimensions that can only be as large as another, or have only one size
    apart: frozenset[Dimension]  # axes of masks that bear the name of a dimension which is shorter

    def shape(self, graph: Graph, name: str) -> tuple[Extent, ...]:
        dims = [(name, axis) if (name, axis) in self.apart else d for axis, d in enumerate(declared_shape(graph, name))]
        return tuple(dim if isinstance(dim, int) else self.same.get(dim, dim) for dim in dims)


class _Same:
    """Dimensions that have one size. A static size stands for them all, or else the first."""

    def __init__(self) -> None:
        self._next: dict[Dimension, Extent] = {}

    def of(self, dim: Extent) -> Extent:
        while not isinstance(dim, int) and dim in self._next:
            dim = self._next[dim]
        return dim

    def join(self, first: Extent, second: Extent) -> None:
        first, second = self.of(first), self.of(second)
        if first != second and not isinstance(second, int):
            self._next[second] = first
        elif first != second and not isinstance(first, int):
            self._next[first] = second

    def table(self) -> dict[Dimension, Extent]:
        return {dim: self.of(dim) for dim in self._next}


_decoders: WeakKeyDictionary[Graph, Decoder | None] = WeakKeyDictionary()


def decoder_of(graph: Graph) -> Decoder | None:
    if graph not in _decoders:
        _decoders[graph] = _decoder(graph, parts) if (parts := parts_of(graph)) else None
    return _decoders[graph]


def _decoder(graph: Graph, parts: Parts) -> Decoder:
    same, (batch, new, *_) = _Same(), declared_shape(graph, parts.tokens)
    length, is_buffer = _length_of_caches(graph, parts, same), any(cache.is_buffer for cache in parts.caches)
    _join_rows(graph, parts, same)
    totals, apart = [], set[Dimension]()
    for name in parts.masks:
        *leading, total = declared_shape(graph, name)
        if isinstance(total, str) and same.of(total) in [same.of(new), None if is_buffer else same.of(length)]:
            apart.add(total := (name, len(leading)))
        totals.append(total)
        same.join(totals[0], total)
    positions = (name for name, count in parts.counts.items() if count == "positions")
    return Decoder(
        past=PAST_IN_BUFFER if is_buffer else same.of(length),
        new=same.of(new),
        total=same.of(totals[0]) if totals else None,
        buffer=same.of(length) if is_buffer else None,
        most_positions=min((rows for name in positions for rows in tables_indexed(graph, name) if rows), default=None),
        single_row=same.of(batch) if parts.attention and slots_of(parts.attention).continues_one_row else None,
        masks=parts.masks,
        counts=parts.counts,
        flags=parts.flags,
        same=same.table(),
        apart=frozenset(apart),
    )


def _length_of_caches(graph: Graph, parts: Parts, same: _Same) -> Extent:
    """It joins their other dimensions too: a head's size may be declared as open, though the weights set it."""
    lengths: list[Extent] = []
    for cache in parts.caches:
        shape = declared_shape(graph, cache.name)
        lengths.append(shape[cache.axis])
        if not isinstance(lengths[0], int) and not isinstance(lengths[-1], int):  # layers may have windows of their own
            same.join(lengths[0], lengths[-1])
        if len(shape) > 3:  # with fewer axes, the heads may be folded into the batch
            same.join(declared_shape(graph, parts.tokens)[0], shape[-4])
        for axis, (dim, size) in enumerate(zip(shape, cache.result or ())):
            if axis != cache.axis and isinstance(size, int):
                same.join(size, dim)
    return lengths[0] if lengths else 0


def _join_rows(graph: Graph, parts: Parts, same: _Same) -> None:
    """Masks and counts have a row for each sequence, and some a place for each new token. A static 1 is broadcast."""
    batch, new, *_ = declared_shape(graph, parts.tokens)
    for name in [*parts.masks, *parts.counts]:
        shape, are_positions = declared_shape(graph, name), parts.counts.get(name) == "positions"
        if are_positions:
            same.join(new, shape[-1])
        if len(shape) > are_positions and not isinstance(shape[0], int):
            same.join(batch, shape[0])
        if name in parts.masks and len(shape) > 2 and not isinstance(shape[-2], int):
            same.join(new, shape[-2])
