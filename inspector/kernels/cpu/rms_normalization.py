"""Normalisations by the root mean square, which take off no mean."""

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from inspector.graph.types import DOUBLE, FLOAT, Array, ElementType
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.cpu.elementwise import sigmoid
from inspector.kernels.cpu.reduction import mean
from inspector.kernels.operand_shapes import check_broadcasts, check_shapes, grouped_by_scale
from inspector.kernels.registry import UnsupportedError
from inspector.operators.operator import MICROSOFT


@kernel("RMSNormalization", since=23)
@kernel("SimplifiedLayerNormalization", since=1)
def rms_normalization(
    x: Array, scale: Array, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> tuple[Array, Array]:
    """The result has the type of the scale. Only ONNX Runtime's form lists the second one."""
    if stash_type not in (FLOAT, DOUBLE):
        raise UnsupportedError("its statistics are neither float nor double")
    check_broadcasts(x.shape, scale=scale)
    wide = x.astype(np.float64) if stash_type == DOUBLE else widened(x)
    y, inverse = _normalized(wide, scale, normalize_axis_index(axis, x.ndim), epsilon)
    return y.astype(scale.dtype, copy=False), inverse.astype(ElementType(stash_type).dtype, copy=False)


@kernel("SkipSimplifiedLayerNormalization", since=1, domain=MICROSOFT)
def skip_rms_normalization(
    x: Array, skip: Array, gamma: Array, bias: Array | None = None, *, epsilon: float = 1e-12
) -> tuple[Array, Array, Array, Array]:
    """Its output `mean` is what it takes off: zero."""
    same_type(x, skip, gamma)
    check_broadcasts(x.shape, skip=skip)
    check_shapes(x.shape[-1:], gamma=gamma, bias=bias)
    total = widened(x) + widened(skip)
    total = total if bias is None else total + widened(bias)
    y, inverse = _normalized(total, gamma, x.ndim - 1, epsilon)
    return y.astype(x.dtype, copy=False), np.zeros_like(inverse), inverse, total.astype(x.dtype, copy=False)


@kernel("GatedRMSNorm", since=1, domain=MICROSOFT)
def gated_rms_normalization(
    x: Array, scale: Array, gate: Array, *, activation: str = "silu", epsilon: float = 1e-5
) -> Array:
    if activation not in ("silu", "swish", "sigmoid"):
        raise ValueError("its activation is none of silu, swish and sigmoid")
    same_type(x, scale, gate)
    check_shapes(x.shape, gate=gate)
    y, _ = _normalized(widened(x).reshape(grouped_by_scale(x.shape, scale.shape)), scale, x.ndim, epsilon)
    z = widened(gate)
    return (y.reshape(x.shape) * (sigmoid(z) if activation == "sigmoid" else z * sigmoid(z))).astype(
        x.dtype, copy=False
    )


def _normalized(x: Array, scale: Array, first_axis: int, epsilon: float) -> tuple[Array, Array]:
    inverse = 1 / np.sqrt(mean(x * x, tuple(range(first_axis, x.ndim)), True) + epsilon)
    return x * inverse * widened(scale), inverse
