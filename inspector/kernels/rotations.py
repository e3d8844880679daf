"""The bookkeeping of rotary embeddings: which row of the tables of cosines and sines turns each pair."""

from dataclasses import dataclass

import numpy as np

from inspector.graph.types import Array, Shape
from inspector.kernels.attending import Shaped, check_shape


@dataclass(frozen=True, eq=False)
class Rotation:
    shape: Shape  # of the input, with one head along the last axis
    rows: Array  # of the tables; it broadcasts to `shape` with one element for each pair along the last axis
    pairs: int  # the rest of a head is not turned
    interleaved: bool  # a pair is two neighbours, and else an element of each half


def rotation_by(rows: Array, shape: Shape, cos: Shaped, sin: Shaped, pairs: int, interleaved: int) -> Rotation:
    """For tables of two dimensions."""
    check_shape("cos_cache", cos, None, None)
    check_shape("sin_cache", sin, *cos.shape)
    if 2 * pairs > shape[3] or pairs > cos.shape[1]:
        raise ValueError(f"cannot turn {pairs} pairs in heads of {shape[3]} by tables of {list(cos.shape)}")
    if rows.size and not 0 <= rows.min() <= rows.max() < cos.shape[0]:
        raise ValueError(f"a position lies outside the {cos.shape[0]} rows of cos_cache")
    return Rotation(shape, rows.astype(np.int32), pairs, bool(interleaved))
