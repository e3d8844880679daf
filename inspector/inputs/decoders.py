"""Recognises a decoder: which of its inputs and dimensions must agree about the tokens in its cache."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import BOOL, SIGNED, UNSIGNED
from inspector.inputs.caches import CacheInput, caches_of
from inspector.inputs.masks import mask_of, source_of
from inspector.inputs.reading import required_inputs
from inspector.inputs.shapes import Dimension, Extent, declared_shape
from inspector.inputs.uses import inputs_behind, reached, tables_indexed
from inspector.operators.families.attention_inputs import Count, slots_of

PAST_IN_BUFFER = "past_length"  # stands for a dimension, though no input has it
_MOST_SEGMENTS = 15  # a larger table that tokens do not index is one of positions
_HINTS_OF_POSITIONS = ("pos", "past", "offset")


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
    flags: Mapping[str, bool]  # the value of each that chooses the branch with the cache
    same: Mapping[Dimension, Extent]  # dimensions that can only be as large as another, or have only one size
    apart: frozenset[Dimension]  # axes of masks that bear the name of a dimension which is shorter

    def shape(self, graph: Graph, name: str) -> tuple[Extent, ...]:
        dims = [(name, axis) if (name, axis) in self.apart else d for axis, d in enumerate(declared_shape(graph, name))]
        return tuple(dim if isinstance(dim, int) else self.same.get(dim, dim) for dim in dims)


_decoders: WeakKeyDictionary[Graph, Decoder | None] = WeakKeyDictionary()


def decoder_of(graph: Graph) -> Decoder | None:
    if graph not in _decoders:
        _decoders[graph] = _decoder(graph)
    return _decoders[graph]


def _decoder(graph: Graph) -> Decoder | None:
    caches, attention = caches_of(graph)
    if not caches and not attention:
        return None
    # The first attention is a self-attention, so an encoder's inputs do not reach it.
    reaching = inputs_behind(graph, list(graph.reads(attention))) if attention else graph.inputs
    others = set(required_inputs(graph)) - {cache.name for cache in caches}
    names = [name for name in reaching if name in others and graph.type(name).shape is not None]
    masks = [name for name in names if len(declared_shape(graph, name)) > 1 and mask_of(graph, name)]
    told = {name: count for name in names if name not in masks and (count := _count_by_use(graph, name))}
    rest = [name for name in names if name not in masks and name not in told]
    if (tokens := next((name for name in rest if _holds_tokens(graph, name)), None)) is None:
        return None
    batch, new, *_ = declared_shape(graph, tokens)
    told |= {name: "positions" for name in rest if name != tokens and _holds_positions(graph, name)}
    counts: dict[str, Count] = {name: _per_row(graph, name, count, new) for name, count in told.items()}
    if not attention:  # an encoder's mask is as long as what it masks
        data = {dim for name in rest if name != tokens and name not in told for dim in declared_shape(graph, name)}
        masks = [name for name in masks if declared_shape(graph, name)[-1] not in data]

    same = _Same()
    length = _length_of_caches(graph, caches, batch, same)
    is_buffer = any(cache.is_buffer for cache in caches)
    shorter = {new} if is_buffer else {new, length}
    ends = {name: (name, len(declared_shape(graph, name)) - 1) for name in masks}
    apart = {
        end for name, end in ends.items() if isinstance(dim := declared_shape(graph, name)[-1], str) and dim in shorter
    }
    totals = [end if end in apart else declared_shape(graph, name)[-1] for name, end in ends.items()]
    for total in totals:
        same.join(totals[0], total)
    for name, count in counts.items():
        if count == "positions":
            same.join(new, declared_shape(graph, name)[-1])
    for name in [*masks, *counts]:
        shape = declared_shape(graph, name)
        if len(shape) > (counts.get(name) == "positions") and not isinstance(shape[0], int):
            same.join(batch, shape[0])
        if name in masks and len(shape) > 2 and not isinstance(shape[-2], int):
            same.join(new, shape[-2])
    tables = [rows for name, count in told.items() if count == "positions" for rows in tables_indexed(graph, name)]
    return Decoder(
        past=PAST_IN_BUFFER if is_buffer else same.of(length),
        new=same.of(new),
        total=same.of(totals[0]) if totals else None,
        buffer=same.of(length) if is_buffer else None,
        most_positions=min(filter(None, tables), default=None),
        single_row=same.of(batch) if attention and slots_of(attention).continues_one_row else None,
        masks=masks,
        counts=counts,
        flags=_flags(graph, caches),
        same=same.table(),
        apart=frozenset(apart),
    )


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


def _length_of_caches(graph: Graph, caches: Sequence[CacheInput], batch: Extent, same: _Same) -> Extent:
    lengths: list[Extent] = []
    for cache in caches:
        shape = declared_shape(graph, cache.name)
        lengths.append(shape[cache.axis])
        if not isinstance(lengths[0], int) and not isinstance(lengths[-1], int):  # layers may have windows of their own
            same.join(lengths[0], lengths[-1])
        if len(shape) > 3:  # with fewer axes, the heads are folded into the batch
            same.join(batch, shape[len(shape) - 4])
        for axis, (dim, size) in enumerate(zip(shape, cache.result or ())):
            if axis != cache.axis and isinstance(size, int):
                same.join(size, dim)
    return lengths[0] if lengths else 0


def _count_by_use(graph: Graph, name: str) -> Count | None:
    counts = (slots_of(node).counts.get(slot) for node, slot in reached(graph, name, through_all=False))
    return next(filter(None, counts), None) if _is_integer(graph, name) else None


def _holds_tokens(graph: Graph, name: str) -> bool:
    """Their ids, or their embeddings."""
    rank = len(declared_shape(graph, name))
    return rank == 2 and not _is_hinted(name) if _is_integer(graph, name) else rank == 3


def _holds_positions(graph: Graph, name: str) -> bool:
    """Only for an input that reaches the first attention, and is neither its tokens nor its mask."""
    if not _is_integer(graph, name):
        return False
    is_segment = "type" in name.lower() or any(rows and rows <= _MOST_SEGMENTS for rows in tables_indexed(graph, name))
    return _is_hinted(name) or (len(declared_shape(graph, name)) > 1 and not is_segment)


def _per_row(graph: Graph, name: str, count: Count, new: Extent) -> Count:
    """A single position stands for that of the first new token."""
    last = declared_shape(graph, name)[-1:]
    return "past" if count == "positions" and (not last or last[0] == 1 != new) else count


def _is_integer(graph: Graph, name: str) -> bool:
    return graph.dtype(name) in (*SIGNED, *UNSIGNED)


def _is_hinted(name: str) -> bool:
    return any(hint in name.lower() for hint in _HINTS_OF_POSITIONS)


def _flags(graph: Graph, caches: Sequence[CacheInput]) -> dict[str, bool]:
    """Of each If that reads the cache in one branch alone."""
    if not caches or (writer := caches[0].writer) is None:
        return {}
    flags, reading = {}, {s for node in graph.readers(caches[0].name) for s in graph.model.bodies[node.scope].path}
    for scope in graph.model.bodies[writer.scope].path:
        owner: Node | None = graph.nodes.get(graph.model.bodies[scope].owner or "")
        if owner and owner.is_op("If") and not reading.issuperset(owner.subgraphs):
            flag = source_of(graph, owner.inputs[0])
            if flag in required_inputs(graph) and graph.dtype(flag) in (BOOL, *SIGNED, *UNSIGNED):
                flags[flag] = scope == owner.attrs["then_branch"].scope
    return flags
