"""Attention, and the embeddings that go with it.

A score is off by its terms' size times the rounding, and the softmax turns that into a relative error of the result.
What these bounds leave out, such as a large bias on the scores, shows when the rounding is measured.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from inspector.graph.types import Array
from inspector.operators.operator import MICROSOFT, Operands, Operator, Room, define, growth_of_sum

_ANY_AVERAGE = 1 / float(np.finfo(np.float32).eps)  # so many roundings of the values span all of them


def _standard_room(operands: Operands) -> Room:
    query, key, value, _, past_key = _padded(operands.inputs, 5)
    size = query.shape[-1] // (operands.node.attrs["q_num_heads"] if query.ndim == 3 else 1)
    return Room(_growth(operands, size, query, key, past_key), _largest(value))


def _grouped_room(operands: Operands) -> Room:
    """The specification leaves the results of padded queries open."""
    query, key, value, past_key, _, last_keys, _, _, _, _, bias, *_, valid = _padded(operands.inputs, 17)
    heads, kv_heads = operands.node.attrs["num_heads"], operands.node.attrs["kv_num_heads"]
    if key is None:
        size = query.shape[2] // (heads + 2 * kv_heads)
        query, key, value = np.split(query, [heads * size, (heads + kv_heads) * size], axis=2)
    is_padding = _padded_queries(query.shape[1], last_keys.reshape(-1, 1) + 1, valid, bias)
    terms = _by_rows(np.where(is_padding, _ANY_AVERAGE, 1) * _largest(value), query.shape)
    return Room(_growth(operands, query.shape[2] // heads, query, key, past_key), terms)


def _padded_queries(queries: int, lengths: Array, valid: Array | None, bias: Array | None) -> Array:
    """For [batch, queries]: those behind the valid ones, and those whose own key the bias masks in every head."""
    counts, rows = np.minimum(lengths, queries) if valid is None else valid.reshape(-1, 1), np.arange(queries)
    if bias is None:
        return np.asarray(rows >= counts)
    own_keys = np.minimum(lengths - counts + rows, bias.shape[3] - 1)
    own_bias = np.take_along_axis(bias, own_keys[:, None, :, None], axis=3)
    return np.asarray((rows >= counts) | (own_bias <= np.finfo(np.float16).min).all(axis=(1, 3)))


def _multi_head_room(operands: Operands) -> Room:
    query, key, value, _, mask, _, past_key, _, past_length = _padded(operands.inputs, 9)
    key = query if key is None else key
    value, heads = key if value is None else value, operands.node.attrs["num_heads"]
    size = query.shape[2] // heads if query.ndim == 3 else query.shape[4]
    shape = (*query.shape[:2], value.shape[2] if value.ndim == 3 else heads * value.shape[-1])
    terms = _masked_terms(operands, mask, _past_tokens(past_key, past_length), shape) * _largest(value)
    return Room(_growth(operands, size, query, key, past_key), _by_rows(terms, shape))


def _projecting_room(operands: Operands) -> Room:
    x, weights, bias, mask, past, _, past_length = _padded(operands.inputs, 7)
    attrs, x, weights = operands.node.attrs, x.astype(np.float32), weights.astype(np.float32)
    hidden = attrs.get("qkv_hidden_sizes", [weights.shape[1] // 3])[0]
    query, key, value = np.split(x @ weights + (0 if bias is None else bias), [hidden, 2 * hidden], axis=2)
    growth = _growth(operands, hidden // attrs["num_heads"], query, key, None if past is None else past[0])
    tokens = _past_tokens(past, past_length if attrs.get("past_present_share_buffer") else None)
    terms = _masked_terms(operands, mask, tokens, value.shape) * _largest(value)
    return Room(growth + growth_of_sum(x.shape[2]), _by_rows(terms, value.shape))


def _rotary_room(operands: Operands) -> Room:
    """The two products of a turn may cancel."""
    sizes = np.nan_to_num(np.abs(operands.inputs[0].astype(np.float64)), posinf=0)
    return Room(terms=np.broadcast_to(sizes.max(axis=-1, keepdims=True), sizes.shape))


def _growth(operands: Operands, size: int, query: Array, key: Array, past_key: Array | None) -> float:
    """No score's terms add up to more than the lengths of its query and its key, multiplied. A turn keeps those."""
    keys = [key] if past_key is None else [key, past_key]
    scale = abs(operands.node.attrs.get("scale") or 1 / math.sqrt(size))
    score = scale * _longest(query, size) * max(_longest(each, size) for each in keys)
    return score + growth_of_sum(sum(each.shape[2 if each.ndim == 4 else 1] for each in keys))


def _masked_terms(operands: Operands, mask: Array | None, past: int, shape: Sequence[int]) -> Array:
    """For [batch, queries]. If all keys that a query sees are masked, its scores lose their digits to the filter."""
    (batch, queries, _), attrs = shape, operands.node.attrs
    if mask is None or not mask.size:
        return np.ones((1, 1))
    if mask.ndim == 1:
        starts = mask[batch:] if len(mask) == 2 * batch else 0
        first_open = np.where(starts < mask[:batch], starts, np.inf)[:, None]
    else:
        is_open = (mask[:, 0, past : past + queries, : past + queries] if mask.ndim == 4 else mask) > 0
        first_open = np.where(is_open.any(axis=-1), is_open.argmax(axis=-1), np.inf).reshape(len(mask), -1)
    is_masked = first_open > past + np.arange(queries) if attrs.get("unidirectional") else np.isinf(first_open)
    return np.asarray(1 + is_masked * min(abs(attrs.get("mask_filter_value", -10000.0)), _ANY_AVERAGE))


def _past_tokens(past: Array | None, given: Array | None) -> int:
    return 0 if past is None else past.shape[-2] if given is None else int(given.item())


def _by_rows(terms: Array, shape: Sequence[int]) -> Array:
    return np.broadcast_to(terms[..., None], shape)


def _longest(heads: Array, size: int) -> float:
    return _largest(np.linalg.norm(heads.astype(np.float64).reshape(-1, size), axis=1))


def _largest(x: Array) -> float:
    sizes = np.abs(x.astype(np.float64))
    return float(sizes.max(initial=0, where=np.isfinite(sizes)))


def _padded(inputs: Sequence[Any], count: int) -> list[Any]:
    return [*inputs, *[None] * count][:count]


define(
    Operator("Attention", sizes=(6,), room=_standard_room),
    Operator("Attention", MICROSOFT, sizes=(6,), room=_projecting_room),
    Operator("QAttention", MICROSOFT, multiplies=True),
    Operator("MultiHeadAttention", MICROSOFT, sizes=(8,), room=_multi_head_room),
    Operator("GroupQueryAttention", MICROSOFT, sizes=(5, 6, 16), room=_grouped_room),
    Operator("RotaryEmbedding", room=_rotary_room),
    Operator("RotaryEmbedding", MICROSOFT, room=_rotary_room),
    Operator("MRotaryEmbedding", MICROSOFT, room=_rotary_room),
    Operator("EmbedLayerNormalization", MICROSOFT),
)
