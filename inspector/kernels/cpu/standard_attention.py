"""The standard operator Attention."""

from functools import partial
from typing import Any

import numpy as np

from inspector.graph.types import Array, Shape
from inspector.kernels.attending import check_heads, past_length
from inspector.kernels.cpu.attention_core import appended, attend, joined_heads, split_heads
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.standard_attention import check_precision, check_ranks, mask_shape, plan_scoring


@kernel("Attention", since=24)
def attention(
    query: Array,
    key: Array,
    value: Array,
    attn_mask: Array | None = None,
    past_key: Array | None = None,
    past_value: Array | None = None,
    nonpad_kv_seqlen: Array | None = None,
    *,
    q_num_heads: int = 0,
    kv_num_heads: int = 0,
    softmax_precision: int | None = None,
    outputs: int,
    pads_one_column: bool = True,
    **scoring_attributes: Any,
) -> tuple[Array, ...]:
    same_type(query, key)
    check_ranks(query, key, value)
    check_precision(softmax_precision, query.dtype)
    q, k, v = query, key, value
    if query.ndim == 3:
        q, k, v = split_heads(q, q_num_heads), split_heads(k, kv_num_heads), split_heads(v, kv_num_heads)
    check_heads(q, k, v)
    past = past_length(past_key, past_value, k.shape, v.shape)
    k, v = appended(past_key, k), appended(past_value, v)
    given_past = None if past_key is None else past
    scoring = plan_scoring(q.shape, given_past, k.shape[2], nonpad_kv_seqlen, outputs > 3, **scoring_attributes)
    bias = None if attn_mask is None else _bias(attn_mask, q.shape, k.shape[2], pads_one_column)
    y, *scores = (x.astype(query.dtype, copy=False) for x in attend(q, k, v, scoring, bias))
    return joined_heads(y) if query.ndim == 3 else y, k, v, *scores


kernel("Attention", since=23)(partial(attention, pads_one_column=False))


def _bias(mask: Array, query: Shape, keys: int, pads_one_column: bool) -> Array:
    mask = mask.reshape(mask_shape(mask.shape, query, keys))
    if mask.dtype == bool:
        mask = np.where(mask, np.float32(0), np.float32(-np.inf))
    if mask.shape[3] == keys or (mask.shape[3] == 1 and not pads_one_column):
        return mask
    hidden = np.full((*mask.shape[:3], keys - mask.shape[3]), -np.inf, np.float32)
    return np.concatenate([widened(mask), hidden], axis=3)
