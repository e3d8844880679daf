"""MultiHeadAttention, and ONNX Runtime's own Attention, which also projects its input."""

from itertools import pairwise
from typing import Any

import numpy as np

from inspector.graph.types import Array, Shape
from inspector.kernels import multi_head_attention as plans
from inspector.kernels.attending import check_heads, check_shape, past_length, refuse_attributes
from inspector.kernels.cpu.attention_core import attend, cached, joined_heads, split_heads
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.cpu.linear import matmul
from inspector.kernels.cpu.quantized_products import matmul_integer_to_float
from inspector.kernels.cpu.rotary import rotated
from inspector.kernels.multi_head_attention import DEFAULT_FILTER, Step
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.rotations import in_order
from inspector.kernels.shapes import Integers
from inspector.operators.operator import MICROSOFT


@kernel("MultiHeadAttention", since=1, domain=MICROSOFT)
def multi_head_attention(
    query: Array,
    key: Array | None = None,
    value: Array | None = None,
    bias: Array | None = None,
    key_padding_mask: Array | None = None,
    attention_bias: Array | None = None,
    past_key: Array | None = None,
    past_value: Array | None = None,
    past_sequence_length: Array | None = None,
    cache_indirection: Array | None = None,
    *,
    num_heads: int,
    scale: float = 0.0,
    mask_filter_value: float = DEFAULT_FILTER,
    unidirectional: int = 0,
    outputs: int,
) -> tuple[Array, ...]:
    if cache_indirection is not None:
        raise UnsupportedError("the cache_indirection of a beam search is not covered")
    same_type(query, *(x for x in (key, value, bias, past_key, past_value) if x is not None))
    q, k, v = _heads(query, key, value, num_heads)
    check_heads(q, k, v)
    if bias is not None:
        ends = plans.bias_ends(bias, q.shape, v.shape)
        for_q, for_k, for_v = (widened(bias[a:b]).reshape(num_heads, 1, -1) for a, b in pairwise(ends))
        q = widened(q) + for_q
        if key is None or key.ndim != 4:  # keys and values that come by heads have had their bias
            k, v = widened(k) + for_k, widened(v) + for_v
    past = past_length(past_key, past_value, k.shape, v.shape)
    step = plans.plan_step(q.shape, k.shape[2], past, past_sequence_length, unidirectional, scale, outputs > 3)
    added = _added(attention_bias, key_padding_mask, mask_filter_value, q.shape, step)
    return tuple(x.astype(query.dtype, copy=False) for x in _attended(q, k, v, past_key, past_value, step, added))


@kernel("Attention", since=1, domain=MICROSOFT)
def attention(
    x: Array,
    weights: Array,
    bias: Array | None = None,
    mask_index: Array | None = None,
    past: Array | None = None,
    attention_bias: Array | None = None,
    past_sequence_length: Array | None = None,
    *,
    outputs: int,
    **attributes: Any,
) -> tuple[Array, ...]:
    same_type(x, weights, *(each for each in (bias, past) if each is not None))
    plans.check_projection(x, weights, bias)
    projected = matmul(widened(x), widened(weights))
    if bias is not None:
        projected += widened(bias)
    results = _self_attention(projected, mask_index, past, attention_bias, past_sequence_length, outputs, **attributes)
    return tuple(each.astype(x.dtype, copy=False) for each in results)


@kernel("QAttention", since=1, domain=MICROSOFT)
def quantized_attention(
    x: Array,
    weights: Array,
    bias: Array,
    input_scale: Array,
    weight_scale: Array,
    mask_index: Array | None = None,
    input_zero_point: Array | None = None,
    weight_zero_point: Array | None = None,
    past: Array | None = None,
    *,
    outputs: int,
    **attributes: Any,
) -> tuple[Array, ...]:
    """Only the projection is quantised."""
    plans.check_projection(x, weights, bias)
    scales = widened(input_scale), widened(weight_scale)
    projected = matmul_integer_to_float(x, weights, *scales, input_zero_point, weight_zero_point, bias)
    results = _self_attention(projected, mask_index, past, None, None, outputs, **attributes)
    return tuple(each.astype(bias.dtype, copy=False) for each in results)


def _self_attention(
    projected: Array,
    mask: Array | None,
    past: Array | None,
    attention_bias: Array | None,
    past_sequence_length: Array | None,
    outputs: int,
    *,
    num_heads: int,
    scale: float = 0.0,
    mask_filter_value: float = DEFAULT_FILTER,
    unidirectional: int = 0,
    qkv_hidden_sizes: Integers = None,
    past_present_share_buffer: int = 0,
    do_rotary: int = 0,
    rotary_embedding_dim: int = 0,
    **others: Any,
) -> tuple[Array, ...]:
    refuse_attributes(others)
    ends = plans.projection_ends(projected.shape[2], num_heads, qkv_hidden_sizes)
    q, k, v = (split_heads(projected[..., start:stop], num_heads) for start, stop in pairwise(ends))
    check_heads(q, k, v)
    past_rows = plans.joint_past_length(past, k.shape, v.shape, outputs)
    length = plans.shared_length(past_present_share_buffer, past, past_sequence_length)
    step = plans.plan_step(q.shape, k.shape[2], past_rows, length, unidirectional, scale, shows_scores=False)
    if do_rotary:
        cos, sin = plans.rotary_tables(step, q.shape[3], rotary_embedding_dim)
        q, k = (rotated(each, cos, sin, in_order(q.shape, cos, sin)) for each in (q, k))
    added = _added(attention_bias, mask, mask_filter_value, q.shape, step)
    past_key, past_value = (None, None) if past is None else past
    y, *present = _attended(q, k, v, past_key, past_value, step, added)
    return (y, np.stack(present)) if outputs > 1 else (y,)


def _heads(query: Array, key: Array | None, value: Array | None, heads: int) -> tuple[Array, ...]:
    if key is None:
        return _unpacked("packed QKV", query, heads, 3)
    if value is None:
        return split_heads(query, heads), *_unpacked("packed KV", key, heads, 2)
    if key.ndim == 4:
        check_shape("the key", key, None, heads, None, None)
        return split_heads(query, heads), key, value
    return tuple(split_heads(x, heads) for x in (query, key, value))


def _unpacked(name: str, packed: Array, heads: int, parts: int) -> tuple[Array, ...]:
    check_shape(name, packed, None, None, heads, parts, None)
    return tuple(packed.transpose(3, 0, 2, 1, 4))


def _added(bias: Array | None, mask: Array | None, filter_value: float, query: Shape, step: Step) -> Array | None:
    """A masked key is not hidden: its score is only lowered."""
    plans.check_bias(bias, query, step)
    if mask is not None and mask.ndim == 1:
        mask = plans.mask_from_bounds(mask, query, step)
    if mask is None or (window := plans.mask_window(mask, query, step)) is None:
        return bias
    shape, rows = window
    lowered = np.where(mask.reshape(shape)[:, :, rows, : step.keys] > 0, np.float32(0), np.float32(filter_value))
    return lowered if bias is None else lowered + widened(bias)


def _attended(
    q: Array, k: Array, v: Array, past_key: Array | None, past_value: Array | None, step: Step, added: Array | None
) -> tuple[Array, ...]:
    if past_key is not None:
        k, v = cached(past_key, k, step.present), cached(past_value, v, step.present)
    y, *scores = attend(q, k[:, :, : step.keys], v[:, :, : step.keys], step.scoring, added)
    return joined_heads(y), k, v, *scores
