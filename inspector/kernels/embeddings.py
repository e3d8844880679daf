"""The bookkeeping of EmbedLayerNormalization."""

from typing import TypeVar

import numpy as np

from inspector.kernels.attending import Shaped, check_pair, check_shape

Tensor = TypeVar("Tensor", bound=Shaped)


def lookups(
    words: tuple[Tensor, Tensor], positions: tuple[Tensor, Tensor], segments: tuple[Tensor | None, Tensor | None]
) -> list[tuple[Tensor, Tensor]]:
    """The tables with their indices, checked, in the order in which their rows are added."""
    (word_embedding, input_ids), (segment_embedding, segment_ids) = words, segments
    check_shape("input_ids", input_ids, None, None)
    check_shape("word_embedding", word_embedding, None, None)
    check_shape("position_ids", positions[1], (input_ids.shape[0], 1), input_ids.shape[1])
    check_shape("segment_ids", segment_ids, *input_ids.shape)
    check_pair("segment_ids and segment_embedding", segment_ids, segment_embedding)
    found = {"word": words, "position": positions}
    if segment_embedding is not None and segment_ids is not None:
        found["segment"] = segment_embedding, segment_ids
    for name, (table, ids) in found.items():
        check_shape(f"{name}_embedding", table, None, word_embedding.shape[1])
        if ((np.asarray(ids) < 0) | (np.asarray(ids) >= table.shape[0])).any():
            raise IndexError(f"an index lies outside the {table.shape[0]} rows of {name}_embedding")
    return list(found.values())
