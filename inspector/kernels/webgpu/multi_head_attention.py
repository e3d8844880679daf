"""MultiHeadAttention, and ONNX Runtime's own Attention, which also projects its input."""

from itertools import pairwise

from inspector.graph.types import FLOAT, Shape
from inspector.kernels import multi_head_attention as plans
from inspector.kernels.attending import check_heads, check_shape, past_length
from inspector.kernels.multi_head_attention import DEFAULT_FILTER, Step
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.rotations import in_order
from inspector.kernels.shapes import Integers
from inspector.kernels.webgpu.attention_core import attend, cached
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.elementwise import binary
from inspector.kernels.webgpu.heads import Heads, index_table
from inspector.kernels.webgpu.launch import formula, kernel, launch, same_type
from inspector.kernels.webgpu.linear import multiply
from inspector.kernels.webgpu.movement import concat
from inspector.kernels.webgpu.rotary import rotated
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.operators.operator import MICROSOFT


@kernel("MultiHeadAttention", since=1, domain=MICROSOFT)
def multi_head_attention(
    query: DeviceTensor,
    key: DeviceTensor | None = None,
    value: DeviceTensor | None = None,
    bias: DeviceTensor | None = None,
    key_padding_mask: DeviceTensor | None = None,
    attention_bias: DeviceTensor | None = None,
    past_key: DeviceTensor | None = None,
    past_value: DeviceTensor | None = None,
    past_sequence_length: DeviceTensor | None = None,
    cache_indirection: DeviceTensor | None = None,
    *,
    num_heads: int,
    scale: float = 0.0,
    mask_filter_value: float = DEFAULT_FILTER,
    unidirectional: int = 0,
    outputs: int,
) -> tuple[DeviceTensor, ...]:
    if cache_indirection:
        raise UnsupportedError("the cache_indirection of a beam search is not covered")
    same_type(query, *filter(None, (key, value, bias, past_key, past_value)))
    q, k, v = _heads(query, key, value, num_heads)
    check_heads(q, k, v)
    if bias:
        starts = plans.bias_ends(bias, q.shape, v.shape)
        q = _biased(q, bias, starts[0])
        if key is None or key.ndim != 4:  # keys and values that come by heads have had their bias
            k, v = _biased(k, bias, starts[1]), _biased(v, bias, starts[2])
    past = past_length(past_key, past_value, k.shape, v.shape)
    step = plans.plan_step(q.shape, k.shape[2], past, past_sequence_length, unidirectional, scale, outputs > 3)
    if past_key and past_value:
        k, v = _appended(Heads.of(past_key), k, step), _appended(Heads.of(past_value), v, step)
    added = _added(attention_bias, key_padding_mask, mask_filter_value, q.shape, step)
    y, *scores = attend(q, k.part(2, 0, step.keys), v.part(2, 0, step.keys), step.scoring, added)
    present = [each.stored(query.element) for each in (k, v)[: outputs - 1]]
    return Heads.of(y).joined(query.element), *present, *(converted(each, query.element) for each in scores)


@kernel("Attention", since=1, domain=MICROSOFT)
def attention(
    x: DeviceTensor,
    weights: DeviceTensor,
    bias: DeviceTensor | None = None,
    mask_index: DeviceTensor | None = None,
    past: DeviceTensor | None = None,
    attention_bias: DeviceTensor | None = None,
    past_sequence_length: DeviceTensor | None = None,
    *,
    num_heads: int,
    scale: float = 0.0,
    mask_filter_value: float = DEFAULT_FILTER,
    unidirectional: int = 0,
    qkv_hidden_sizes: Integers = None,
    past_present_share_buffer: int = 0,
    do_rotary: int = 0,
    rotary_embedding_dim: int = 0,
    outputs: int,
) -> tuple[DeviceTensor, ...]:
    same_type(x, weights, *filter(None, (bias, past)))
    plans.check_projection(x, weights, bias)
    ends = plans.projection_ends(weights.shape[1], num_heads, qkv_hidden_sizes)
    projected = binary("add", multiply(x, weights), bias, FLOAT) if bias else multiply(x, weights)
    q, k, v = (Heads.of_columns(projected, start, stop, num_heads) for start, stop in pairwise(ends))
    check_heads(q, k, v)
    past_rows = plans.joint_past_length(past, k.shape, v.shape, outputs)
    length = plans.shared_length(past_present_share_buffer, past, past_sequence_length)
    step = plans.plan_step(q.shape, k.shape[2], past_rows, length, unidirectional, scale, shows_scores=False)
    if do_rotary:
        cos, sin = map(DeviceTensor.of, plans.rotary_tables(step, q.shape[3], rotary_embedding_dim))
        q, k = (Heads.of(rotated(each, cos, sin, in_order(q.shape, cos, sin), FLOAT)) for each in (q, k))
    if past:
        batch = x.shape[0]
        both = Heads.of(past.reshape((2 * batch, *past.shape[2:])))
        k, v = _appended(both.part(0, 0, batch), k, step), _appended(both.part(0, batch, 2 * batch), v, step)
    added = _added(attention_bias, mask_index, mask_filter_value, q.shape, step)
    (y,) = attend(q, k.part(2, 0, step.keys), v.part(2, 0, step.keys), step.scoring, added)
    y = Heads.of(y).joined(x.element)
    if outputs == 1:
        return (y,)
    return y, concat(k.stored(x.element), v.stored(x.element), axis=0).reshape((2, *k.shape))


def _heads(query: DeviceTensor, key: DeviceTensor | None, value: DeviceTensor | None, heads: int) -> tuple[Heads, ...]:
    if key is None:
        return _unpacked("packed QKV", query, heads, 3)
    if value is None:
        return Heads.split(query, heads), *_unpacked("packed KV", key, heads, 2)
    if key.ndim == 4:
        check_shape("the key", key, None, heads, None, None)
        return Heads.split(query, heads), Heads.of(key), Heads.of(value)
    return tuple(Heads.split(x, heads) for x in (query, key, value))


def _unpacked(name: str, packed: DeviceTensor, heads: int, parts: int) -> tuple[Heads, ...]:
    check_shape(name, packed, None, None, heads, parts, None)
    mixed = Heads.of(packed.reshape((*packed.shape[:2], heads * parts, packed.shape[4]))).swapped()
    return tuple(mixed.part(1, first, heads * parts, parts) for first in range(parts))


def _biased(x: Heads, bias: DeviceTensor, start: int) -> Heads:
    expression, inputs = "x(x_at(i)) + bias(params.first + bias_at(i))", {"x": x.tensor, "bias": bias}
    walk = x.walk(bias=[0, x.shape[3], 0, 1])
    return Heads.of(launch([], expression, FLOAT, x.shape, inputs, params={"first": start}, walk=walk))


def _appended(past: Heads, new: Heads, step: Step) -> Heads:
    return Heads.of(cached(past, new, step.present, new.tensor.element))


def _added(
    bias: DeviceTensor | None, mask: DeviceTensor | None, filter_value: float, query: Shape, step: Step
) -> DeviceTensor | None:
    """A masked key is not hidden: its score is only lowered."""
    plans.check_bias(bias, query, step)
    if mask and mask.ndim == 1:
        mask = index_table(plans.mask_from_bounds(mask, query, step))
    if mask is None or (window := plans.mask_window(mask, query, step)) is None:
        return bias
    shape, rows = window
    mask = Heads.of(mask.reshape(shape)).part(2, rows.start, rows.stop).part(3, 0, step.keys).stored(mask.element)
    template, inputs = "select(params.lowered, 0.0, bitcast<i32>({mask}.x) > 0)", {"mask": mask}
    if bias:
        template, inputs = template + " + {bias}", {**inputs, "bias": bias}
    return formula(template, FLOAT, inputs, params={"lowered": float(filter_value)})
