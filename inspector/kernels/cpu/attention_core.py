"""What all the attention operators share. Heads are laid out as [batch, heads, tokens, size]."""

import numpy as np

from inspector.graph.types import Array
from inspector.kernels.attending import Scoring, Stage, query_blocks, split_shape
from inspector.kernels.cpu.common import widened


def split_heads(x: Array, heads: int) -> Array:
    return x.reshape(split_shape(x.shape, heads)).swapaxes(1, 2)


def joined_heads(x: Array) -> Array:
    batch, heads, tokens, size = x.shape
    return x.swapaxes(1, 2).reshape(batch, tokens, heads * size)


def appended(past: Array | None, new: Array) -> Array:
    return new if past is None else np.concatenate([past, new], axis=2, dtype=new.dtype)


def cached(past: Array | None, new: Array, rows: Array) -> Array:
    """See `cache_rows`. Its -1 finds a row of zeros at the end."""
    batch, heads, _, size = new.shape
    source = np.concatenate([appended(past, new), np.zeros((batch, heads, 1, size), new.dtype)], axis=2)
    return source[np.arange(batch)[:, None], :, rows].swapaxes(1, 2)


def attend(
    query: Array, key: Array, value: Array, scoring: Scoring, bias: Array | None = None, sinks: Array | None = None
) -> tuple[Array, ...]:
    """The result and, if `scoring` shows them, the scores. Neither is rounded to a narrow float yet.

    `bias` has four dimensions. A sink is one more score in each row of a head, for a value of zero.
    """
    # BLAS sums in an order that follows the memory layout, which must not change a result.
    query, key, value = (np.ascontiguousarray(widened(x)) for x in (query, key, value))
    blocks = []
    for rows in query_blocks(query.shape, key.shape[2]):
        own_bias = bias if bias is None or bias.shape[2] == 1 else bias[:, :, rows]
        stages = _stages(query[:, :, rows], key, scoring, scoring.spans[:, rows], own_bias, sinks)
        y = _by_groups(stages[Stage.WEIGHTS], value)
        blocks.append((y,) if scoring.shown is None else (y, stages[scoring.shown]))
    return tuple(np.concatenate(parts, axis=2) for parts in zip(*blocks))


def _stages(
    query: Array, key: Array, scoring: Scoring, spans: Array, bias: Array | None, sinks: Array | None
) -> tuple[Array, Array, Array, Array]:
    scaled = _by_groups(query, key.mT) * scoring.scale
    capped = np.tanh(scaled / scoring.softcap) * scoring.softcap if scoring.softcap else scaled
    places = np.arange(key.shape[2])
    is_hidden = (places < spans[:, None, :, :1]) | (places >= spans[:, None, :, 1:])
    added = np.where(is_hidden, -np.inf, 0 if bias is None else widened(bias)).astype(scaled.dtype, copy=False)
    biased = capped + added
    if scoring.skips_hidden:
        np.copyto(biased, -np.inf, where=is_hidden)
    weights = _softmax(biased, -np.inf if sinks is None else widened(sinks)[:, None, None])
    if scoring.zeroes_blind_rows and (is_blind := (added == -np.inf).all(axis=-1, keepdims=True)).any():
        np.copyto(weights, 0, where=is_blind)
    if scoring.skips_hidden and scoring.shown == Stage.BIASED:
        np.copyto(biased, 0, where=is_hidden)
    return scaled, capped, biased, weights


def _softmax(scores: Array, sink: Array | float) -> Array:
    largest = np.maximum(scores.max(axis=-1, keepdims=True, initial=-np.inf), sink)
    powers = np.exp(scores - largest)
    powers /= powers.sum(axis=-1, keepdims=True) + np.exp(sink - largest)
    return np.asarray(powers)


def _by_groups(left: Array, right: Array) -> Array:
    """A matrix product in which neighbouring heads on the left share one head on the right."""
    batch, heads, rows, depth = left.shape
    groups = right.shape[1]
    product = left.reshape(batch, groups, heads // groups * rows, depth) @ right
    return np.asarray(product.reshape(batch, heads, rows, right.shape[3]))
