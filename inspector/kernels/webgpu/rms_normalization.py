"""Normalisations by the root mean square. A language model has dozens, so each takes only a few dispatches."""

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from inspector.graph.types import FLOAT
from inspector.kernels.operand_shapes import check_broadcasts, check_shapes, grouped_by_scale
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.launch import formula, kernel, same_type
from inspector.kernels.webgpu.reduction import fold
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.operators.operator import MICROSOFT


@kernel("RMSNormalization", since=23)
@kernel("SimplifiedLayerNormalization", since=1)
def rms_normalization(
    x: DeviceTensor, scale: DeviceTensor, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> tuple[DeviceTensor, DeviceTensor]:
    """The result has the type of the scale. Only ONNX Runtime's form lists the second one."""
    if stash_type != FLOAT:
        raise UnsupportedError("its statistics are not float")
    check_broadcasts(x.shape, scale=scale)
    inverse = _inverse_root_mean_square(x, normalize_axis_index(axis, x.ndim), epsilon)
    return formula("{x} * {inverse} * {scale}", scale.element, {"x": x, "inverse": inverse, "scale": scale}), inverse


@kernel("SkipSimplifiedLayerNormalization", since=1, domain=MICROSOFT)
def skip_rms_normalization(
    x: DeviceTensor,
    skip: DeviceTensor,
    gamma: DeviceTensor,
    bias: DeviceTensor | None = None,
    *,
    epsilon: float = 1e-12,
) -> tuple[DeviceTensor, ...]:
    """Its output `mean` is what it takes off: zero."""
    same_type(x, skip, gamma)
    check_broadcasts(x.shape, skip=skip)
    check_shapes(x.shape[-1:], gamma=gamma, bias=bias)
    if bias is None:
        total = formula("{x} + {skip}", FLOAT, {"x": x, "skip": skip})
    else:
        total = formula("{x} + {skip} + {bias}", FLOAT, {"x": x, "skip": skip, "bias": bias})
    y, inverse = rms_normalization(total, gamma, epsilon=epsilon)
    return y, DeviceTensor.of(np.zeros(inverse.shape, np.float32)), inverse, converted(total, x.element)


@kernel("GatedRMSNorm", since=1, domain=MICROSOFT)
def gated_rms_normalization(
    x: DeviceTensor, scale: DeviceTensor, gate: DeviceTensor, *, activation: str = "silu", epsilon: float = 1e-5
) -> DeviceTensor:
    if activation not in ("silu", "swish", "sigmoid"):
        raise ValueError("its activation is none of silu, swish and sigmoid")
    same_type(x, scale, gate)
    check_shapes(x.shape, gate=gate)
    groups = x.reshape(grouped_by_scale(x.shape, scale.shape))
    inverse = _inverse_root_mean_square(groups, x.ndim, epsilon)
    opened = "float_sigmoid({gate})" if activation == "sigmoid" else "({gate} * float_sigmoid({gate}))"
    inputs = {"x": groups, "inverse": inverse, "scale": scale, "gate": gate.reshape(groups.shape)}
    return formula("{x} * {inverse} * {scale} * " + opened, x.element, inputs).reshape(x.shape)


def _inverse_root_mean_square(x: DeviceTensor, first_axis: int, epsilon: float) -> DeviceTensor:
    return fold(
        "add",
        x,
        tuple(range(first_axis, x.ndim)),
        FLOAT,
        term="v * v",
        finish="float_reciprocal(float_sqrt(float_div(total, f32(params.terms)) + params.epsilon))",
        params={"epsilon": float(epsilon)},
    )
