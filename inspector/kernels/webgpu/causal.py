"""CausalConvWithState, and the gate and the hashes of an Engram layer."""

import math
from typing import Any

import numpy as np

from inspector.graph.types import FLOAT, Shape
from inspector.kernels.causal import causal_convolution_of, check_engram_gate, check_ngram_hashes
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.elementwise import binary
from inspector.kernels.webgpu.launch import FLOAT_MATH, LONGEST_LOOP, formula, kernel, launch, scalar
from inspector.kernels.webgpu.movement import concat, expand, slice_
from inspector.kernels.webgpu.reduction import fold, mean
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.operators.operator import MICROSOFT


@kernel("CausalConvWithState", since=27)
@kernel("CausalConvWithState", since=1, domain=MICROSOFT)
def causal_conv_with_state(
    x: DeviceTensor,
    weight: DeviceTensor,
    bias: DeviceTensor | None = None,
    past: DeviceTensor | None = None,
    **attributes: Any,
) -> tuple[DeviceTensor, DeviceTensor]:
    plan = causal_convolution_of(x.shape, weight.shape, bias, past, **attributes)
    if plan.taps > LONGEST_LOOP:
        raise UnsupportedError(f"its filter is longer than {LONGEST_LOOP:,}")
    inputs = {"x": x, "past": past or _zeros(plan.state_shape, x), "weight": weight}
    inputs["bias"] = bias or _zeros((plan.channels,), x)
    inner = plan.channels if plan.is_channels_last else 1
    params = {"steps": plan.steps, "remembered": plan.remembered, "inner": inner, "slots": plan.slots}
    params |= {"channels": plan.channels, "taps": plan.taps, "dilation": plan.dilation}
    params["lines"] = plan.batch * plan.channels
    shaders, convolved = [*FLOAT_MATH, "causal_convolution"], "silu(convolved(i))" if plan.has_silu else "convolved(i)"
    y = launch(shaders, convolved, x.element, x.shape, inputs, params=params, steps=plan.taps)
    return y, launch(shaders, "carried(i)", x.element, plan.state_shape, inputs, params=params, steps=0)


@kernel("EngramGate", since=1, domain=MICROSOFT)
def engram_gate(
    key: DeviceTensor,
    query: DeviceTensor,
    value: DeviceTensor,
    key_scale: DeviceTensor,
    query_scale: DeviceTensor,
    result_scale: DeviceTensor | None = None,
    *,
    epsilon: float = 1e-5,
    outputs: int,
) -> tuple[DeviceTensor, ...]:
    def normalised(x: DeviceTensor, scale: DeviceTensor) -> DeviceTensor:
        inputs = {"x": x, "scale": scale, "square": mean(binary("mul", x, x, FLOAT), (3,), FLOAT)}
        template = "float_div({x}, float_sqrt({square} + params.epsilon)) * {scale}"
        return formula(template, FLOAT, inputs, params={"epsilon": float(epsilon)})

    check_engram_gate(key.shape, query, value, [key_scale, query_scale, result_scale], outputs)
    products = binary("mul", normalised(key, key_scale), normalised(query, query_scale))
    dot = binary("div", fold("add", products, (3,), FLOAT), scalar(math.sqrt(key.shape[3]), FLOAT))
    root = "with_sign_of(float_sqrt(float_max(float_abs({dot}), 1e-6)), {dot})"
    gate = formula(f"float_sigmoid(select({root}, 0.0, magnitude_bits({{dot}}) == 0u))", FLOAT, {"dot": dot})
    gated = binary("mul", gate, value.reshape((*key.shape[:2], 1, key.shape[3])))
    results = [gated] if result_scale is None else [gated, normalised(gated, result_scale)]
    return tuple(converted(result, key.element) for result in results)


@kernel("NGramHashMapping", since=1, domain=MICROSOFT)
def ngram_hash_mapping(
    ids: DeviceTensor,
    multipliers: DeviceTensor,
    vocab_sizes: DeviceTensor,
    past: DeviceTensor | None = None,
    offsets: DeviceTensor | None = None,
    eos: DeviceTensor | None = None,
    segments: DeviceTensor | None = None,
    *,
    max_ngram_size: int,
    n_head_per_ngram: int,
    pad_id: int,
    reset_on_eos: int = 0,
) -> tuple[DeviceTensor, DeviceTensor]:
    check_ngram_hashes(
        ids.shape, multipliers.shape, vocab_sizes, past, offsets, segments, max_ngram_size, n_head_per_ngram
    )
    if max_ngram_size > LONGEST_LOOP:
        raise UnsupportedError(f"its n-grams are longer than {LONGEST_LOOP:,}")
    (batch, steps), remembered, filler = ids.shape, max_ngram_size - 1, scalar(eos or pad_id, ids.element)
    history = concat(past or expand(filler, DeviceTensor.of(np.array([batch, remembered]))), ids, axis=1)
    inputs = {
        "a": history,
        "multipliers": multipliers,
        "filler": filler,
        "segments": segments or _zeros(ids.shape, ids),
    }
    params = {"steps": steps, "remembered": remembered, "resets": int(bool(reset_on_eos and eos))}
    shape = (batch, steps, remembered, 1)
    mixes = launch(["ngram_mix"], "mix_of(i)", ids.element, shape, inputs, params=params, steps=remembered)
    hashes = binary("mod", mixes, vocab_sizes.reshape((remembered, n_head_per_ngram)))
    hashes = hashes.reshape((batch, steps, vocab_sizes.size))
    return binary("add", hashes, offsets) if offsets else hashes, slice_(history, [steps], [steps + remembered], [1])


def _zeros(shape: Shape, like: DeviceTensor) -> DeviceTensor:
    return DeviceTensor.of(np.zeros(shape, like.dtype))
