"""What ONNX Runtime's optimisers write in floats: fused operators, channels that come last, and copies."""

from collections.abc import Sequence
from typing import Any

from inspector.graph.types import Array
from inspector.kernels import fusions
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.cpu.convolution import conv
from inspector.kernels.cpu.linear import gemm
from inspector.kernels.cpu.movement import identity
from inspector.kernels.cpu.normalization import layer_normalization
from inspector.kernels.registry import NUMPY, UnsupportedError
from inspector.operators.operator import MICROSOFT

_BEHIND_GEMM = frozenset(
    {"Elu", "HardSigmoid", "LeakyRelu", "Relu", "Selu", "Sigmoid", "Softplus", "Softsign", "Tanh", "ThresholdedRelu"}
)


@kernel("FusedConv", since=1, domain=MICROSOFT)
def fused_conv(
    x: Array,
    w: Array,
    b: Array | None = None,
    z: Array | None = None,
    *,
    activation: str = "",
    activation_params: Sequence[float] = (),
    **geometry: Any,
) -> Array:
    """y = activation(Conv(x, w, b) + z)"""
    same_type(x, w)
    y = conv(widened(x), widened(w), b, **geometry)
    if z is not None:
        if z.shape != y.shape:
            raise ValueError(f"it adds {list(z.shape)} to a result of {list(y.shape)}")
        y = y + widened(z)
    return fusions.activated(NUMPY, y, activation, activation_params).astype(x.dtype, copy=False)


@kernel("NhwcFusedConv", since=1, domain=MICROSOFT)
def nhwc_fused_conv(x: Array, w: Array, b: Array | None = None, z: Array | None = None, **attributes: Any) -> Array:
    z = None if z is None else fusions.channels_first(NUMPY, z)
    return fusions.channels_last(NUMPY, fused_conv(fusions.channels_first(NUMPY, x), w, b, z, **attributes))


@kernel("NhwcMaxPool", since=1, domain=MICROSOFT)
def nhwc_max_pool(x: Array, **geometry: Any) -> Array:
    return fusions.channels_last(NUMPY, fusions.call(NUMPY, "MaxPool", [fusions.channels_first(NUMPY, x)], **geometry))


@kernel("FusedGemm", since=1, domain=MICROSOFT)
def fused_gemm(
    a: Array,
    b: Array,
    c: Array | None = None,
    *,
    activation: str = "",
    activation_alpha: float | None = None,
    activation_beta: float | None = None,
    activation_gamma: float | None = None,
    **attributes: Any,
) -> Array:
    same_type(a, b)
    y = gemm(widened(a), widened(b), c, **attributes)
    if activation:
        if activation not in _BEHIND_GEMM:
            raise UnsupportedError(f"the activation {activation} is not covered")
        given = {"alpha": activation_alpha, "beta": activation_beta, "gamma": activation_gamma}
        y = fusions.call(NUMPY, activation, [y], **{name: value for name, value in given.items() if value is not None})
    return y.astype(a.dtype, copy=False)


@kernel("LayerNormalization", since=1)
def orts_layer_normalization(x: Array, scale: Array, bias: Array | None = None, **attributes: Any) -> tuple[Array, ...]:
    """Before ONNX had the operator, ONNX Runtime's gives the type of the scale."""
    y, *statistics = layer_normalization(widened(x), scale, bias, **attributes)
    return y.astype(scale.dtype, copy=False), *statistics


for _op in ("MemcpyFromHost", "MemcpyToHost"):
    kernel(_op, since=1)(identity)
fusions.add_channels_last_kernels(NUMPY)
