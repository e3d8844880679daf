"""Activations that are put together from the elementwise functions."""

import numpy as np

from inspector.graph.types import Array
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.cpu.elementwise import hard_sigmoid, sigmoid
from inspector.kernels.operand_shapes import check_broadcasts
from inspector.kernels.registry import UnsupportedError
from inspector.operators.operator import MICROSOFT


@kernel("Elu", since=6)
def elu(x: Array, *, alpha: float = 1.0) -> Array:
    return selu(x, alpha=alpha, gamma=1.0)


@kernel("Selu", since=6)
def selu(x: Array, *, alpha: float = 1.6732631921768188, gamma: float = 1.0507010221481323) -> Array:
    v = widened(x)
    return _rounded_like(x, gamma * np.where(v < 0, alpha * np.expm1(v), v))


@kernel("Celu", since=12)
def celu(x: Array, *, alpha: float = 1.0) -> Array:
    v = widened(x)
    return _rounded_like(x, np.where(v < 0, alpha * np.expm1(v / alpha), v))


@kernel("PRelu", since=7)
def parametric_relu(x: Array, slope: Array) -> Array:
    same_type(x, slope)
    check_broadcasts(x.shape, slope=slope)
    v = widened(x)
    return _rounded_like(x, np.where(v < 0, v * widened(slope), v))


@kernel("ThresholdedRelu", since=10)
def thresholded_relu(x: Array, *, alpha: float = 1.0) -> Array:
    v = widened(x)
    return _rounded_like(x, np.where(v > alpha, v, 0))


@kernel("Shrink", since=9)
def shrink(x: Array, *, bias: float = 0.0, lambd: float = 0.5) -> Array:
    v, is_whole = widened(x), x.dtype.kind in "iu"
    if is_whole and bias % 1:
        raise UnsupportedError("its text and its function body disagree on integers with a fractional bias")
    step = np.asarray(int(bias) if is_whole else bias).astype(v.dtype)
    return _rounded_like(x, np.where(v < -lambd, v + step, np.where(v > lambd, v - step, 0)))


@kernel("HardSwish", since=14)
def hard_swish(x: Array) -> Array:
    v = widened(x)
    return _rounded_like(x, v * hard_sigmoid(v, alpha=1 / 6, beta=0.5))


@kernel("Softsign", since=1)
def softsign(x: Array) -> Array:
    v = widened(x)
    return _rounded_like(x, v / (1 + np.abs(v)))


@kernel("Mish", since=18)
def mish(x: Array) -> Array:
    v = widened(x)
    return _rounded_like(x, v * np.tanh(np.logaddexp(v, 0)))


@kernel("QuickGelu", since=1, domain=MICROSOFT)
def quick_gelu(x: Array, *, alpha: float = 1.702) -> Array:
    v = widened(x)
    return _rounded_like(x, v * sigmoid(alpha * v))


def _rounded_like(x: Array, y: Array) -> Array:
    return np.asarray(y).astype(x.dtype, copy=False)
