"""Normalisations."""

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from inspector.graph.types import Array
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.cpu.reduction import l1_norm, l2_norm, mean
from inspector.kernels.operand_shapes import check_channel_window, per_channel
from inspector.kernels.registry import UnsupportedError
from inspector.operators.operator import MICROSOFT


@kernel("LayerNormalization", since=17)
def layer_normalization(
    x: Array, scale: Array, bias: Array | None = None, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> tuple[Array, Array, Array]:
    if stash_type != 1:
        raise UnsupportedError("its statistics are not float")
    axes = tuple(range(normalize_axis_index(axis, x.ndim), x.ndim))
    centre = mean(widened(x), axes, True)
    centred = widened(x) - centre
    inverse = 1 / np.sqrt(mean(centred * centred, axes, True) + epsilon)
    y = centred * inverse * widened(scale)
    y = y if bias is None else y + widened(bias)
    return y.astype(x.dtype, copy=False), centre.astype(np.float32), inverse.astype(np.float32)


@kernel("SkipLayerNormalization", since=1, domain=MICROSOFT)
def skip_layer_normalization(
    x: Array, skip: Array, gamma: Array, beta: Array | None = None, bias: Array | None = None, *, epsilon: float = 1e-12
) -> tuple[Array, Array, Array, Array]:
    total = widened(x) + widened(skip)
    total = total if bias is None else total + widened(bias)
    y, centre, inverse = layer_normalization(total, gamma, beta, epsilon=epsilon)
    return y.astype(x.dtype, copy=False), centre, inverse, total.astype(x.dtype, copy=False)


@kernel("BatchNormalization", since=7)
def batch_normalization(
    x: Array,
    scale: Array,
    bias: Array,
    known_mean: Array,
    known_variance: Array,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: int = 0,
    outputs: int,
) -> tuple[Array, ...]:
    """With `spatial` off, the parameters have the shape of one item, and line up with it as they are."""
    if outputs > 1 and not training_mode:
        raise UnsupportedError("the training outputs before opset 14")

    def aligned(values: Array) -> Array:
        return widened(values).reshape(values.shape + (1,) * (x.ndim - 1 - values.ndim))

    wide, centre, variance = widened(x), known_mean, known_variance
    running = []
    if training_mode:
        axes = (0, *range(2, x.ndim))
        centre = mean(wide, axes, False)
        variance = mean(np.square(wide - aligned(centre)), axes, False)
        pairs = [(known_mean, centre), (known_variance, variance)]
        running = [(widened(old) * momentum + new * (1 - momentum)).astype(old.dtype) for old, new in pairs]
    y = (wide - aligned(centre)) / np.sqrt(aligned(variance) + epsilon) * aligned(scale) + aligned(bias)
    return y.astype(x.dtype, copy=False), *running


@kernel("InstanceNormalization", since=6)
def instance_normalization(x: Array, scale: Array, bias: Array, *, epsilon: float = 1e-5) -> Array:
    same_type(x, scale, bias)
    aligned = per_channel(x.shape, scale=scale, B=bias)
    return layer_normalization(x, scale.reshape(aligned), bias.reshape(aligned), axis=2, epsilon=epsilon)[0]


@kernel("LpNormalization", since=1)
def lp_normalization(x: Array, *, axis: int = -1, p: int = 2) -> Array:
    if p not in (1, 2):
        raise ValueError(f"p is {p}, and must be 1 or 2")
    wide = widened(x)
    norm = (l1_norm if p == 1 else l2_norm)(wide, (normalize_axis_index(axis, x.ndim),), True)
    return np.where(norm == 0, 0, wide / norm).astype(x.dtype, copy=False)


@kernel("LRN", since=1)
def local_response_normalization(
    x: Array, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Array:
    """A window of even size reaches one channel further ahead than back."""
    check_channel_window(x.shape, size)
    wide = widened(x)
    squares, totals = wide * wide, np.empty_like(wide)
    for channel in range(x.shape[1]):
        window = squares[:, max(0, channel - (size - 1) // 2) : channel + size // 2 + 1]
        totals[:, channel] = l1_norm(window, (1,), False)
    return (wide / (bias + alpha / size * totals) ** beta).astype(x.dtype, copy=False)
