"""Tells a decoder's inputs apart by where their values go. Their names are only hints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import BOOL, SIGNED, UNSIGNED
from inspector.inputs.caches import CacheInput, caches_of
from inspector.inputs.masks import mask_of, source_of
from inspector.inputs.reading import required_inputs
from inspector.inputs.shapes import declared_shape
from inspector.inputs.uses import inputs_behind, reached, tables_indexed
from inspector.operators.families.attention_inputs import Count, slots_of

_INTEGERS = (*SIGNED, *UNSIGNED)
_MOST_SEGMENTS = 15  # a larger table that tokens do not index is one of positions
_HINTS_OF_POSITIONS = ("pos", "past", "offset")


@dataclass(frozen=True)
class Parts:
    tokens: str  # their ids, or their embeddings
    caches: Sequence[CacheInput]
    masks: Sequence[str]
    counts: Mapping[str, Count]
    flags: Mapping[str, bool]  # the value of each that chooses the branch with the cache
    attention: Node | None


def parts_of(graph: Graph) -> Parts | None:
    caches, attention = caches_of(graph)
    if not caches and not attention:
        return None
    # The first attention is a self-attention, so an encoder's inputs do not reach it.
    reaching = inputs_behind(graph, graph.reads(attention)) if attention else graph.inputs
    others = set(required_inputs(graph)) - {cache.name for cache in caches}
    names = [name for name in reaching if name in others and graph.type(name).shape is not None]
    counts = {name: count for name in names if (count := _count_by_use(graph, name))}
    in_keys = _reaching_keys(graph, caches, attention)
    masks = [name for name in names if name not in counts and _is_mask(graph, name, name in in_keys)]
    rest = [name for name in names if name not in masks and name not in counts]
    if (tokens := next((name for name in rest if _holds_tokens(graph, name)), None)) is None:
        return None
    counts |= {name: "positions" for name in rest if name != tokens and _holds_positions(graph, name)}
    if not attention:  # an encoder's mask is as long as what it masks
        data = {dim for name in rest if name != tokens and name not in counts for dim in declared_shape(graph, name)}
        masks = [name for name in masks if declared_shape(graph, name)[-1] not in data]
    for name, count in counts.items():
        last = declared_shape(graph, name)[-1:]
        if count == "positions" and (not last or last[0] == 1 != declared_shape(graph, tokens)[1]):
            counts[name] = "past"  # a single position is that of the first new token
    return Parts(tokens, caches, masks, counts, _flags(graph, caches), attention)


def _count_by_use(graph: Graph, name: str) -> Count | None:
    counts = (slots_of(node).counts.get(slot) for node, slot in reached(graph, name, through_all=False))
    return next(filter(None, counts), None) if graph.dtype(name) in _INTEGERS else None


def _reaching_keys(graph: Graph, caches: Sequence[CacheInput], attention: Node | None) -> Sequence[str]:
    """The inputs that the first layer's keys and values are made of. All, if that cannot be told."""
    writers = [cache.writer for cache in caches if attention and cache.writer and cache.writer.index < attention.index]
    return inputs_behind(graph, [name for node in writers for name in graph.reads(node)]) if writers else graph.inputs


def _is_mask(graph: Graph, name: str, reaches_keys: bool) -> bool:
    if len(declared_shape(graph, name)) < 2:
        return False
    acts_on_scores = not reaches_keys and not _is_hinted(name) and not tables_indexed(graph, name)
    return mask_of(graph, name) is not None or (acts_on_scores and graph.dtype(name) in (BOOL, *_INTEGERS))


def _holds_tokens(graph: Graph, name: str) -> bool:
    rank = len(declared_shape(graph, name))
    return rank == 2 and not _is_hinted(name) if graph.dtype(name) in _INTEGERS else rank == 3


def _holds_positions(graph: Graph, name: str) -> bool:
    """Only for an input that reaches the first attention, and is neither its tokens nor its mask."""
    if graph.dtype(name) not in _INTEGERS:
        return False
    is_segment = "type" in name.lower() or any(rows and rows <= _MOST_SEGMENTS for rows in tables_indexed(graph, name))
    return _is_hinted(name) or (len(declared_shape(graph, name)) > 1 and not is_segment)


def _is_hinted(name: str) -> bool:
    return any(hint in name.lower() for hint in _HINTS_OF_POSITIONS)


def _flags(graph: Graph, caches: Sequence[CacheInput]) -> dict[str, bool]:
    """Of each If that reads the cache in one branch alone."""
    if not caches or (writer := caches[0].writer) is None:
        return {}
    bodies, flags = graph.model.bodies, {}
    reading = {scope for node in graph.readers(caches[0].name) for scope in bodies[node.scope].path}
    for scope in bodies[writer.scope].path:
        owner = graph.nodes.get(bodies[scope].owner or "")
        if owner and owner.is_op("If") and not reading.issuperset(owner.subgraphs):
            flag = source_of(graph, owner.inputs[0])
            if flag in required_inputs(graph) and graph.dtype(flag) in (BOOL, *_INTEGERS):
                flags[flag] = scope == owner.attrs["then_branch"].scope
    return flags
