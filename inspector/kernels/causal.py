"""The shapes of ONNX Runtime's operators that look back along a sequence."""

import math
from dataclasses import dataclass
from typing import Any

from inspector.graph.types import Shape
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.shapes import check_shape, integers

_LONGEST_WINDOW = 8
_ONLY_FOR_CUDA = {
    "state_update_capacity": 0,
    "state_channels_last": -1,
    "state_length": 0,
    "input_channel_offset": 0,
    "input_channels": 0,
}


@dataclass(frozen=True)
class CausalConvolution:
    batch: int
    channels: int
    steps: int
    taps: int
    dilation: int
    slots: int  # how many of the latest states it returns
    state_shape: Shape
    is_channels_last: bool
    has_silu: bool

    @property
    def remembered(self) -> int:
        return (self.taps - 1) * self.dilation


def causal_convolution_of(
    x: Shape,
    weight: Shape,
    bias: Any,
    past: Any,
    *,
    activation: str = "none",
    channels_last: int = 0,
    dilation: int = 1,
    ndim: int = 1,
    state_window: int = 0,
    **extended: int,
) -> CausalConvolution:
    if ndim != 1:
        raise UnsupportedError("it convolves along several axes, which ONNX Runtime does not define by a kernel")
    if changed := [name for name, value in extended.items() if value != _ONLY_FOR_CUDA.get(name)]:
        raise UnsupportedError(f"the attribute `{changed[0]}` is only for CUDA")
    if activation not in ("none", "silu", "swish"):
        raise ValueError(f"{activation!r} is no activation")
    if dilation < 1 or not 0 <= state_window <= _LONGEST_WINDOW:
        raise ValueError(f"it needs a positive dilation, and a state_window from 0 to {_LONGEST_WINDOW}")
    if len(x) < 3 or (len(x) > 3 and not channels_last):
        raise ValueError(f"the input {list(x)} has the wrong rank")
    channels, steps = (math.prod(x[2:]), x[1]) if channels_last else x[1:]
    if len(weight) != 3 or weight[:2] != (channels, 1) or weight[2] < 1:
        raise ValueError(f"the weights {list(weight)} do not fit {channels} channels")
    remembered = (weight[2] - 1) * dilation
    state = (x[0], remembered, *x[2:]) if channels_last else (x[0], channels, remembered)
    state = (state_window, *state) if state_window else state
    check_shape("bias", bias, (channels,))
    check_shape("past state", past, state)
    slots, has_silu = max(1, state_window), activation != "none"
    return CausalConvolution(x[0], channels, steps, weight[2], dilation, slots, state, bool(channels_last), has_silu)


def check_engram_gate(key: Shape, query: Any, value: Any, scales: list[Any], outputs: int) -> None:
    """`scales` are those of the key, the query and the result."""
    if len(key) != 4:
        raise ValueError(f"the key {list(key)} must have 4 axes")
    check_shape("query", query, key)
    check_shape("value", value, (*key[:2], key[3]))
    for scale in scales:
        check_shape("scale", scale, key[2:])
    if outputs > 1 and scales[2] is None:
        raise ValueError("its second output needs `conv_norm_scale`")


def check_ngram_hashes(
    ids: Shape, multipliers: Shape, vocab_sizes: Any, past: Any, offsets: Any, segments: Any, longest: int, heads: int
) -> None:
    if longest < 2 or heads < 1:
        raise ValueError("it needs a max_ngram_size of 2 or more, and at least one head")
    if len(ids) != 2 or len(multipliers) != 1 or multipliers[0] < longest:
        raise ValueError(f"it needs a matrix of ids and {longest} multipliers")
    check_shape("vocabulary sizes", vocab_sizes, ((longest - 1) * heads,))
    check_shape("head offsets", offsets, vocab_sizes.shape)
    check_shape("past ids", past, (ids[0], longest - 1))
    check_shape("segment ids", segments, ids)
    if min(integers(vocab_sizes)) < 1:
        raise ValueError("its vocabulary sizes must be positive")
