"""The standard operator Attention."""

from functools import partial
from typing import Any

from inspector.graph.types import BOOL, FLOAT, Shape
from inspector.kernels.attending import cache_rows, check_heads, past_length
from inspector.kernels.standard_attention import check_precision, check_ranks, mask_shape, plan_scoring
from inspector.kernels.webgpu.attention_core import attend, cached
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.heads import Heads
from inspector.kernels.webgpu.launch import formula, kernel, same_type
from inspector.kernels.webgpu.movement import gathered
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.kernels.webgpu.walks import Walk


@kernel("Attention", since=24)
def attention(
    query: DeviceTensor,
    key: DeviceTensor,
    value: DeviceTensor,
    attn_mask: DeviceTensor | None = None,
    past_key: DeviceTensor | None = None,
    past_value: DeviceTensor | None = None,
    nonpad_kv_seqlen: DeviceTensor | None = None,
    *,
    q_num_heads: int = 0,
    kv_num_heads: int = 0,
    softmax_precision: int | None = None,
    outputs: int,
    pads_one_column: bool = True,
    **scoring_attributes: Any,
) -> tuple[DeviceTensor, ...]:
    same_type(query, key)
    check_ranks(query, key, value)
    check_precision(softmax_precision, query.dtype)
    if query.ndim == 3:
        q, k, v = Heads.split(query, q_num_heads), Heads.split(key, kv_num_heads), Heads.split(value, kv_num_heads)
    else:
        q, k, v = map(Heads.of, (query, key, value))
    check_heads(q, k, v)
    past = past_length(past_key, past_value, k.shape, v.shape)
    keys = past + k.shape[2]
    scoring = plan_scoring(
        q.shape, past if past_key else None, keys, nonpad_kv_seqlen, outputs > 3, **scoring_attributes
    )
    if past_key or outputs > 1:
        rows = cache_rows(keys, past, past, k.shape[2])
        k = Heads.of(cached(Heads.of(past_key) if past_key else None, k, rows, key.element))
        v = Heads.of(cached(Heads.of(past_value) if past_value else None, v, rows, value.element))
    y, *scores = attend(q, k, v, scoring, attn_mask and _bias(attn_mask, q.shape, keys, pads_one_column))
    y = Heads.of(y).joined(query.element) if query.ndim == 3 else converted(y, query.element)
    return (y, k.tensor, v.tensor, *(converted(x, query.element) for x in scores))[:outputs]


kernel("Attention", since=23)(partial(attention, pads_one_column=False))


def _bias(mask: DeviceTensor, query: Shape, keys: int, pads_one_column: bool) -> DeviceTensor:
    mask = mask.reshape(mask_shape(mask.shape, query, keys))
    if mask.element == BOOL:
        mask = formula("select(0.0, with_bits(SIGN | INFINITY), wide_is_zero({mask}))", FLOAT, {"mask": mask})
    if mask.shape[3] == 1 and not pads_one_column:
        mask = gathered(mask, Walk((mask.size, keys), {"x": [1, 0]})).reshape((*mask.shape[:3], keys))
    return mask if mask.element.is_floating else converted(mask, FLOAT)
