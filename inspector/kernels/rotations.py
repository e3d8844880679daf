"""The bookkeeping of rotary embeddings: which row of the tables of cosines and sines turns each pair."""

from dataclasses import dataclass

import numpy as np

from inspector.graph.types import Array, Shape
from inspector.kernels.attending import Shaped, check_shape, split_shape
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.shapes import Integers, integers


@dataclass(frozen=True, eq=False)
class Rotation:
    shape: Shape  # of the input, with one head along the last axis
    rows: Array  # of the tables; it broadcasts to `shape` with one element for each pair along the last axis
    pairs: int  # the rest of a head is not turned
    interleaved: bool  # a pair is two neighbours, and else an element of each half
    scale: float = 1.0  # of the tables


def rotation_by(rows: Array, shape: Shape, cos: Shaped, sin: Shaped, pairs: int, interleaved: int) -> Rotation:
    """For tables of two dimensions."""
    check_shape("cos_cache", cos, None, None)
    check_shape("sin_cache", sin, *cos.shape)
    if 2 * pairs > shape[3] or pairs > cos.shape[1]:
        raise ValueError(f"cannot turn {pairs} pairs in heads of {shape[3]} by tables of {list(cos.shape)}")
    if rows.size and not 0 <= rows.min() <= rows.max() < cos.shape[0]:
        raise ValueError(f"a position lies outside the {cos.shape[0]} rows of cos_cache")
    return Rotation(shape, rows, pairs, bool(interleaved))


def in_order(shape: Shape, cos: Shaped, sin: Shaped) -> Rotation:
    """For [batch, heads, tokens, size], and tables with one row for each token."""
    return rotation_by(np.arange(shape[2]).reshape(1, 1, -1, 1), shape, cos, sin, cos.shape[1], 0)


def standard(
    x: Shape, cos: Shaped, sin: Shaped, position_ids: Integers, interleaved: int, num_heads: int, turned: int
) -> Rotation:
    """Without positions the tables have three dimensions, and a row is a place in the first two."""
    shape, (batch, tokens) = x if len(x) == 4 else split_shape(x, num_heads), _batch_and_tokens(x)
    pairs = _pairs(shape, turned)
    if position_ids is not None:
        check_shape("position_ids", position_ids, (batch, 1), tokens)
        check_shape("cos_cache", cos, None, pairs)
        return rotation_by(_for_all_heads(np.asarray(position_ids)[..., None], x), shape, cos, sin, pairs, interleaved)
    check_shape("cos_cache", cos, (batch, 1), tokens, pairs)
    check_shape("sin_cache", sin, *cos.shape)
    rows = np.arange(cos.shape[0] * tokens).reshape(cos.shape[0], tokens, 1)
    return Rotation(shape, _for_all_heads(rows, x), pairs, bool(interleaved))


def positions_from(x: Shape, position_ids: Integers) -> Array:
    """For ONNX Runtime's RotaryEmbedding, as [batch, tokens, 1]. A single position is that of the first token."""
    (batch, tokens), given = _batch_and_tokens(x), np.asarray(position_ids)
    if given.shape in ((), (1,)):
        return np.asarray(given + np.arange(tokens)).reshape(1, tokens, 1)
    check_shape("position_ids", given, batch, tokens)
    return given[..., None]


def positions_by_section(x: Shape, position_ids: Integers, sections: Integers, layout: int) -> Array:
    """For MRotaryEmbedding, as [batch, tokens, pairs]. Each pair follows the position in time, height or width."""
    check_shape("position_ids", position_ids, 3, *_batch_and_tokens(x))
    counts = integers(sections)
    if len(counts) != 3 or min(counts) < 0 or sum(counts) > x[-1] or layout not in (0, 1):
        raise ValueError("mrope_section must hold three numbers of pairs, and mrope_layout be 0 or 1")
    followed = np.repeat(np.arange(3), counts)
    if layout == 1:
        turn, followed = np.divmod(np.arange(sum(counts)), 3)
        followed = np.where(turn < np.take(counts, followed), followed, 0)
    return np.moveaxis(np.asarray(position_ids), 0, -1)[..., followed]


def contrib(
    x: Shape, positions: Array, cos: Shaped, sin: Shaped, interleaved: int, num_heads: int, turned: int
) -> Rotation:
    """Without `num_heads`, a head is twice as long as a row of the tables."""
    check_shape("cos_cache", cos, None, None)
    if turned and not num_heads:
        raise ValueError("rotary_embedding_dim needs num_heads")
    shape = x if len(x) == 4 else split_shape(x, num_heads or x[-1] // max(1, 2 * cos.shape[1]))
    pairs = _pairs(shape, turned)
    check_shape("cos_cache", cos, None, (pairs, shape[3] // 2))
    if cos.shape[1] != pairs:
        raise UnsupportedError("providers disagree on tables that are wider than rotary_embedding_dim needs")
    if positions.shape[2] not in (1, pairs):
        raise ValueError(f"mrope_section must add up to {pairs} pairs")
    return rotation_by(_for_all_heads(positions, x), shape, cos, sin, pairs, interleaved)


def _batch_and_tokens(x: Shape) -> tuple[int, int]:
    if len(x) not in (3, 4):
        raise ValueError(f"the input is {list(x)}, and must have 3 or 4 dimensions")
    return x[0], x[-2]


def _for_all_heads(rows: Array, x: Shape) -> Array:
    return np.expand_dims(rows, 1 if len(x) == 4 else 2)


def _pairs(shape: Shape, turned: int) -> int:
    turned = turned or shape[3]
    if turned % 2 or not 0 <= turned <= shape[3]:
        raise ValueError(f"cannot turn {turned} elements in heads of {shape[3]}")
    return turned // 2
