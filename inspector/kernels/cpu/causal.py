"""CausalConvWithState, and the gate and the hashes of an Engram layer."""

from typing import Any

import numpy as np

from inspector.graph.types import Array
from inspector.kernels.causal import causal_convolution_of, check_engram_gate, check_ngram_hashes
from inspector.kernels.cpu.common import kernel, widened
from inspector.kernels.cpu.elementwise import sigmoid
from inspector.operators.operator import MICROSOFT


@kernel("CausalConvWithState", since=27)
@kernel("CausalConvWithState", since=1, domain=MICROSOFT)
def causal_conv_with_state(
    x: Array, weight: Array, bias: Array | None = None, past: Array | None = None, **attributes: Any
) -> tuple[Array, Array]:
    plan = causal_convolution_of(x.shape, weight.shape, bias, past, **attributes)
    batch, channels, steps, remembered = plan.batch, plan.channels, plan.steps, plan.remembered

    def by_channel(tensor: Array, length: int) -> Array:
        return tensor.reshape(batch, length, channels).mT if plan.is_channels_last else tensor

    states = np.zeros((plan.slots, batch, channels, remembered), x.dtype)
    before = states[-1] if past is None else by_channel(past[-1] if past.ndim > x.ndim else past, remembered)
    history = np.concatenate([before, by_channel(x, steps)], -1)
    wide, taps = widened(history), widened(weight)
    y = np.zeros((batch, channels, steps), wide.dtype)
    for tap in range(plan.taps):
        y += taps[..., tap] * wide[..., tap * plan.dilation :][..., :steps]
    if bias is not None:
        y += widened(bias)[:, None]
    y = y * sigmoid(y) if plan.has_silu else y
    for back in range(min(plan.slots, max(1, steps))):
        states[-1 - back] = history[..., steps - back :][..., :remembered]
    y, states = (y.mT, states.mT) if plan.is_channels_last else (y, states)
    return y.reshape(x.shape).astype(x.dtype, copy=False), states.reshape(plan.state_shape)


@kernel("EngramGate", since=1, domain=MICROSOFT)
def engram_gate(
    key: Array,
    query: Array,
    value: Array,
    key_scale: Array,
    query_scale: Array,
    result_scale: Array | None = None,
    *,
    epsilon: float = 1e-5,
    outputs: int,
) -> tuple[Array, ...]:
    def normalised(x: Array, scale: Array) -> Array:
        wide = np.ascontiguousarray(widened(x))
        return wide / np.sqrt((wide * wide).sum(-1, keepdims=True) / hidden + epsilon) * widened(scale)

    check_engram_gate(key.shape, query, value, [key_scale, query_scale, result_scale], outputs)
    hidden = key.shape[-1]
    dot = (normalised(key, key_scale) * normalised(query, query_scale)).sum(-1, keepdims=True) / hidden**0.5
    gated = sigmoid(np.sign(dot) * np.sqrt(np.maximum(np.abs(dot), 1e-6))) * widened(value)[:, :, None]
    results = [gated] if result_scale is None else [gated, normalised(gated, result_scale)]
    return tuple(result.astype(key.dtype, copy=False) for result in results)


@kernel("NGramHashMapping", since=1, domain=MICROSOFT)
def ngram_hash_mapping(
    ids: Array,
    multipliers: Array,
    vocab_sizes: Array,
    past: Array | None = None,
    offsets: Array | None = None,
    eos: Array | None = None,
    segments: Array | None = None,
    *,
    max_ngram_size: int,
    n_head_per_ngram: int,
    pad_id: int,
    reset_on_eos: int = 0,
) -> tuple[Array, Array]:
    check_ngram_hashes(
        ids.shape, multipliers.shape, vocab_sizes, past, offsets, segments, max_ngram_size, n_head_per_ngram
    )
    (batch, steps), remembered = ids.shape, max_ngram_size - 1
    filler = np.array(pad_id, ids.dtype) if eos is None else eos.reshape(())
    history = np.concatenate([np.full((batch, remembered), filler) if past is None else past, ids], 1)
    is_last = (history == filler) & bool(reset_on_eos and eos is not None)  # later tokens do not see it or beyond
    if segments is not None:
        is_last[:, remembered:-1] |= segments[:, :-1] != segments[:, 1:]
    mixes, is_cut = [ids * multipliers[0]], np.zeros(ids.shape, bool)
    for back in range(1, max_ngram_size):
        window = slice(remembered - back, remembered - back + steps)
        is_cut |= is_last[:, window]
        mixes.append(mixes[-1] ^ (np.where(is_cut, filler, history[:, window]) * multipliers[back]))
    hashes = np.stack(mixes[1:], -1).repeat(n_head_per_ngram, -1) % vocab_sizes
    return hashes if offsets is None else hashes + offsets, history[:, steps:]
