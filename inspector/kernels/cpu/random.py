"""Random operators. The interpreter ties their generator to `seed` or, lacking one, to the node."""

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike

from inspector.graph.types import Array, Shape
from inspector.kernels.cpu.common import kernel, widened


@kernel("RandomUniform", since=1)
def uniform(
    *, shape: Shape, dtype: DTypeLike = np.float32, low: float = 0, high: float = 1, seed: float = 0, random: Generator
) -> Array:
    return np.asarray(random.uniform(low, high, shape)).astype(dtype)


@kernel("RandomUniformLike", since=1)
def uniform_like(
    x: Array, *, dtype: DTypeLike | None = None, low: float = 0, high: float = 1, seed: float = 0, random: Generator
) -> Array:
    return uniform(shape=x.shape, dtype=dtype or x.dtype, low=low, high=high, random=random)


@kernel("RandomNormal", since=1)
def normal(
    *,
    shape: Shape,
    dtype: DTypeLike = np.float32,
    mean: float = 0,
    scale: float = 1,
    seed: float = 0,
    random: Generator,
) -> Array:
    return np.asarray(mean + scale * random.standard_normal(shape)).astype(dtype)


@kernel("RandomNormalLike", since=1)
def normal_like(
    x: Array, *, dtype: DTypeLike | None = None, mean: float = 0, scale: float = 1, seed: float = 0, random: Generator
) -> Array:
    return normal(shape=x.shape, dtype=dtype or x.dtype, mean=mean, scale=scale, random=random)


@kernel("Bernoulli", since=15)
def bernoulli(p: Array, *, dtype: DTypeLike | None = None, seed: float = 0, random: Generator) -> Array:
    return np.asarray(random.random(p.shape) < widened(p)).astype(dtype or p.dtype)


@kernel("Multinomial", since=7)
def multinomial(
    logits: Array, *, dtype: DTypeLike = np.int32, sample_size: int = 1, seed: float = 0, random: Generator
) -> Array:
    """The largest logit after Gumbel noise is a draw from their softmax."""
    batch, classes = logits.shape
    return (widened(logits)[:, None] + random.gumbel(size=(batch, sample_size, classes))).argmax(-1).astype(dtype)


@kernel("Dropout", since=12)
def dropout(
    data: Array, ratio: Array | None = None, training_mode: Array | None = None, *, seed: int = 0, random: Generator
) -> tuple[Array, Array]:
    if training_mode is None or not training_mode:
        return data, np.ones(data.shape, bool)
    dropped = 0.5 if ratio is None else float(ratio.item())
    mask = np.asarray(random.random(data.shape) >= dropped)
    return np.asarray(widened(data) * mask / (1 - dropped)).astype(data.dtype), mask


@kernel("Dropout", since=10)
def dropout_at_inference(data: Array, *, ratio: float = 0.5) -> tuple[Array, Array]:
    return data, np.ones(data.shape, bool)


@kernel("Dropout", since=7)
def dropout_with_numeric_mask(data: Array, *, ratio: float = 0.5) -> tuple[Array, Array]:
    return data, np.ones_like(data)
