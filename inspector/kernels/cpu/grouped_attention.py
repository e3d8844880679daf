"""GroupQueryAttention."""

from typing import Any

import numpy as np

from inspector.graph.types import Array
from inspector.kernels.attending import check_heads, check_pair, check_shape, past_length
from inspector.kernels.cpu.attention_core import attend, cached, joined_heads, split_heads
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.cpu.rotary import rotated
from inspector.kernels.grouped_attention import Attributes, check_extras, plan_step, rotation_of
from inspector.operators.operator import MICROSOFT


@kernel("GroupQueryAttention", since=1, domain=MICROSOFT)
def group_query_attention(
    query: Array,
    key: Array | None,
    value: Array | None,
    past_key: Array | None,
    past_value: Array | None,
    seqlens_k: Array,
    total_sequence_length: Array,
    cos_cache: Array | None = None,
    sin_cache: Array | None = None,
    position_ids: Array | None = None,
    attention_bias: Array | None = None,
    head_sink: Array | None = None,
    k_scale: Array | None = None,
    v_scale: Array | None = None,
    q_norm_weight: Array | None = None,
    k_norm_weight: Array | None = None,
    query_seqlens: Array | None = None,
    **given: Any,
) -> tuple[Array, ...]:
    """The queries read the new keys before those are rounded for the cache."""
    attributes = Attributes.of(given)
    same_type(query, *(x for x in (key, value, past_key, past_value) if x is not None))
    q, k, v = _heads(query, key, value, attributes.num_heads, attributes.kv_num_heads)
    check_heads(q, k, v)
    past = past_length(past_key, past_value, k.shape, v.shape)
    step = plan_step(attributes, q.shape, k.shape[2], past, seqlens_k, total_sequence_length, query_seqlens)
    check_extras(attributes, step, q.shape, attention_bias, head_sink)

    check_pair("q_norm_weight and k_norm_weight", q_norm_weight, k_norm_weight)
    if q_norm_weight is not None and k_norm_weight is not None:
        q = _normalized(q, q_norm_weight, attributes.q_norm_epsilon or attributes.qk_norm_epsilon)
        k = _normalized(k, k_norm_weight, attributes.k_norm_epsilon or attributes.qk_norm_epsilon)
    if attributes.do_rotary:
        rotation = rotation_of(attributes, step, q.shape, cos_cache, sin_cache, position_ids)
        assert cos_cache is not None and sin_cache is not None
        q, k = (rotated(x, cos_cache, sin_cache, rotation) if x.size else x for x in (q, k))

    caches = [cached(past_key, k, step.attended), cached(past_value, v, step.attended)]
    keys, values = (cache[:, :, : step.keys] for cache in caches)
    if step.present is not step.attended:
        caches = [cached(past_key, k, step.present), cached(past_value, v, step.present)]
    if head_sink is None and attributes.smooth_softmax == 1:
        head_sink = np.zeros(attributes.num_heads, query.dtype)
    bias = None if attention_bias is None else attention_bias[..., : step.keys]
    y, *scores = attend(q, keys, values, step.scoring, bias, head_sink)
    return tuple(x.astype(query.dtype, copy=False) for x in (joined_heads(y), *caches, *scores))


def _heads(query: Array, key: Array | None, value: Array | None, heads: int, kv_heads: int) -> tuple[Array, ...]:
    check_pair("key and value", key, value)
    if key is not None and value is not None:
        return split_heads(query, heads), split_heads(key, kv_heads), split_heads(value, kv_heads)
    packed = split_heads(query, heads + 2 * kv_heads)
    return packed[:, :heads], packed[:, heads : heads + kv_heads], packed[:, heads + kv_heads :]


def _normalized(x: Array, weight: Array, epsilon: float) -> Array:
    check_shape("the weight of a norm", weight, x.shape[3])
    x = np.ascontiguousarray(widened(x))
    return np.asarray(x / np.sqrt(np.square(x).mean(axis=-1, keepdims=True) + epsilon) * widened(weight))
