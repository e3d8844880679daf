"""Keeps a decoder's lengths in agreement: in the sizes of its inputs, and in the values of those that count tokens."""

from collections.abc import Container, Mapping
from enum import StrEnum

import numpy as np

from inspector.graph.core import Graph
from inspector.graph.types import Array, Shape, Value
from inspector.inputs.decoders import Decoder
from inspector.inputs.masks import Mask, mask_of
from inspector.inputs.shapes import Dimension, Extent, Sizes, size_of

_SPARE = 3  # places that stay empty in a buffer whose length is open


class Stage(StrEnum):
    PROMPT = "a prompt"
    LATER = "a later token"


def stage_at(decoder: Decoder, sizes: Sizes) -> str:
    """In words."""
    if not size_of(decoder.past, sizes):
        return Stage.PROMPT
    return Stage.LATER if size_of(decoder.new, sizes) == 1 else "later tokens"


def total_of(decoder: Decoder, sizes: Sizes) -> int:
    return size_of(decoder.past, sizes) + size_of(decoder.new, sizes)


def told_by(graph: Graph, decoder: Decoder, given: Mapping[str, Value]) -> tuple[int | None, int | None]:
    """The past and the total, where the values of the user's inputs tell them."""
    arrays = {name: value for name, value in given.items() if isinstance(value, np.ndarray) and value.size}
    past = total = None
    for name in filter(arrays.__contains__, decoder.counts):
        largest, count = max(0, int(arrays[name].max())), decoder.counts[name]
        past, total = (largest, total) if count == "past" else (past, largest + (count != "total"))
    for name in filter(arrays.__contains__, decoder.masks if decoder.buffer else ()):
        is_kept = arrays[name] == (mask_of(graph, name) or Mask()).kept
        total = int(np.nonzero(is_kept)[-1].max(initial=0)) + 1
    return past, total


def agreed(decoder: Decoder, sizes: Sizes, free: Container[Dimension], told_total: int | None) -> Sizes:
    """Changes only what is `free`. A prompt stays one if it can."""
    result = dict(sizes)

    def settled(extent: Extent | None) -> int | None:
        return None if extent is None or extent in free else size_of(extent, sizes)

    def set_if_free(extent: Extent | None, size: int) -> None:
        if extent is not None and not isinstance(extent, int) and extent in free:
            result[extent] = size

    total = told_total if decoder.buffer or settled(decoder.total) is None else settled(decoder.total)
    limits = [decoder.most_positions, settled(decoder.buffer), settled(decoder.total)]
    most = total or min(filter(None, limits), default=None)
    if most is not None:
        past, new = size_of(decoder.past, sizes), size_of(decoder.new, sizes)
        fills = total is not None and (not past or decoder.past not in free)
        room = most - (min(past, 1) if decoder.past in free else past)
        set_if_free(decoder.new, max(1, room if fills else min(new, room)))
        room = max(0, most - size_of(decoder.new, result))
        set_if_free(decoder.past, min(past, room) if total is None else room)
    total = total_of(decoder, result)
    set_if_free(decoder.total, total)
    set_if_free(decoder.buffer, max(total + _SPARE, settled(decoder.total) or 0))
    length = total if decoder.total is None else size_of(decoder.total, result)
    if 1 < size_of(decoder.new, result) < length:
        set_if_free(decoder.single_row, 1)
    return result


def counted(decoder: Decoder, name: str, shape: Shape, sizes: Sizes, is_kept: Array | None) -> Array:
    """The values of an input that counts tokens. `is_kept` is the mask, if that has a row for each sequence."""
    past, total, count = size_of(decoder.past, sizes), total_of(decoder, sizes), decoder.counts[name]
    if count == "positions":
        places = np.arange(total)
        if is_kept is not None and shape[-2:-1] == (len(is_kept),) and is_kept.shape[1] >= total:
            places = np.maximum(np.cumsum(is_kept, axis=1) - 1, 0)  # padding takes no position
        return np.resize(places[..., past:total], shape)
    return np.full(shape, {"past": past, "total": total, "last": total - 1}[count])
