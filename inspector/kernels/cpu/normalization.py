"""Normalisations."""

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from inspector.graph.types import Array
from inspector.kernels.cpu.common import kernel, widened
from inspector.kernels.cpu.reduction import mean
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
