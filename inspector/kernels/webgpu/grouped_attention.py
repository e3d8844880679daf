"""GroupQueryAttention."""

from itertools import pairwise
from typing import Any

import numpy as np

from inspector.graph.types import FLOAT
from inspector.kernels.attending import check_heads, check_pair, check_shape, past_length
from inspector.kernels.grouped_attention import Attributes, check_extras, plan_step, rotation_of
from inspector.kernels.webgpu.attention_core import attend, cached
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.heads import Heads
from inspector.kernels.webgpu.launch import formula, kernel, same_type
from inspector.kernels.webgpu.reduction import mean
from inspector.kernels.webgpu.rotary import rotated
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.operators.operator import MICROSOFT


@kernel("GroupQueryAttention", since=1, domain=MICROSOFT)
def group_query_attention(
    query: DeviceTensor,
    key: DeviceTensor | None,
    value: DeviceTensor | None,
    past_key: DeviceTensor | None,
    past_value: DeviceTensor | None,
    seqlens_k: DeviceTensor,
    total_sequence_length: DeviceTensor,
    cos_cache: DeviceTensor | None = None,
    sin_cache: DeviceTensor | None = None,
    position_ids: DeviceTensor | None = None,
    attention_bias: DeviceTensor | None = None,
    head_sink: DeviceTensor | None = None,
    k_scale: DeviceTensor | None = None,
    v_scale: DeviceTensor | None = None,
    q_norm_weight: DeviceTensor | None = None,
    k_norm_weight: DeviceTensor | None = None,
    query_seqlens: DeviceTensor | None = None,
    **given: Any,
) -> tuple[DeviceTensor, ...]:
    """The queries read the new keys before those are rounded for the cache."""
    attributes, element = Attributes.of(given), query.element
    same_type(query, *filter(None, (key, value, past_key, past_value)))
    q, k, v = _heads(query, key, value, attributes.num_heads, attributes.kv_num_heads)
    check_heads(q, k, v)
    past = past_length(past_key, past_value, k.shape, v.shape)
    step = plan_step(attributes, q.shape, k.shape[2], past, seqlens_k, total_sequence_length, query_seqlens)
    check_extras(attributes, step, q.shape, attention_bias, head_sink)

    check_pair("q_norm_weight and k_norm_weight", q_norm_weight, k_norm_weight)
    if q_norm_weight and k_norm_weight:
        q = _normalized(q, q_norm_weight, attributes.q_norm_epsilon or attributes.qk_norm_epsilon)
        k = _normalized(k, k_norm_weight, attributes.k_norm_epsilon or attributes.qk_norm_epsilon)
    if attributes.do_rotary:
        rotation = rotation_of(attributes, step, q.shape, cos_cache, sin_cache, position_ids)
        assert cos_cache and sin_cache
        q, k = (Heads.of(rotated(x, cos_cache, sin_cache, rotation, FLOAT)) for x in (q, k))

    old_keys, old_values = (Heads.of(x) if x else None for x in (past_key, past_value))
    caches = [cached(old_keys, k, step.attended, k.tensor.element), cached(old_values, v, step.attended, element)]
    keys, values = (Heads.of(cache).part(2, 0, step.keys) for cache in caches)
    if step.present is not step.attended:
        caches = [cached(old_keys, k, step.present, element), cached(old_values, v, step.present, element)]
    if head_sink is None and attributes.smooth_softmax == 1:
        head_sink = DeviceTensor.of(np.zeros(attributes.num_heads, np.float32))
    y, *scores = attend(q, keys, values, step.scoring, attention_bias, head_sink)
    return Heads.of(y).joined(element), *(converted(x, element) for x in (*caches, *scores))


def _heads(
    query: DeviceTensor, key: DeviceTensor | None, value: DeviceTensor | None, heads: int, kv_heads: int
) -> tuple[Heads, ...]:
    check_pair("key and value", key, value)
    if key and value:
        return Heads.split(query, heads), Heads.split(key, kv_heads), Heads.split(value, kv_heads)
    ends = [0, heads, heads + kv_heads, heads + 2 * kv_heads]
    packed = Heads.split(query, ends[-1])
    return tuple(packed.part(1, start, stop) for start, stop in pairwise(ends))


def _normalized(heads: Heads, weight: DeviceTensor, epsilon: float) -> Heads:
    check_shape("the weight of a norm", weight, heads.shape[3])
    x = heads.stored(FLOAT)
    inputs = {"x": x, "power": mean(formula("{x} * {x}", FLOAT, {"x": x}), (3,), FLOAT), "weight": weight}
    template = "float_div({x}, float_sqrt({power} + params.epsilon)) * {weight}"
    return Heads.of(formula(template, FLOAT, inputs, params={"epsilon": float(epsilon)}))
