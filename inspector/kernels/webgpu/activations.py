"""Activations that are put together from the elementwise functions."""

from inspector.kernels.operand_shapes import check_broadcasts
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.elementwise import LOGARITHMIC, binary
from inspector.kernels.webgpu.launch import formula, kernel, same_type
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.operators.operator import MICROSOFT


@kernel("Elu", since=6)
def elu(x: DeviceTensor, *, alpha: float = 1.0) -> DeviceTensor:
    return selu(x, alpha=alpha, gamma=1.0)


@kernel("Selu", since=6)
def selu(x: DeviceTensor, *, alpha: float = 1.6732631921768188, gamma: float = 1.0507010221481323) -> DeviceTensor:
    template = "params.gamma * select({x}, params.alpha * float_expm1({x}), is_below({x}, 0.0))"
    return _activated(template, x, alpha=alpha, gamma=gamma)


@kernel("Celu", since=12)
def celu(x: DeviceTensor, *, alpha: float = 1.0) -> DeviceTensor:
    template = "select({x}, params.alpha * float_expm1(float_div({x}, params.alpha)), is_below({x}, 0.0))"
    return _activated(template, x, alpha=alpha)


@kernel("PRelu", since=7)
def parametric_relu(x: DeviceTensor, slope: DeviceTensor) -> DeviceTensor:
    same_type(x, slope)
    check_broadcasts(x.shape, slope=slope)
    return binary("leaky_relu", x, slope)


@kernel("ThresholdedRelu", since=10)
def thresholded_relu(x: DeviceTensor, *, alpha: float = 1.0) -> DeviceTensor:
    return _activated("select(0.0, {x}, is_below(params.alpha, {x}))", x, alpha=alpha)


@kernel("Shrink", since=9)
def shrink(x: DeviceTensor, *, bias: float = 0.0, lambd: float = 0.5) -> DeviceTensor:
    otherwise = "select(0.0, {x} - params.bias, is_below(params.lambd, {x}))"
    template = "select(" + otherwise + ", {x} + params.bias, is_below({x}, -params.lambd))"
    return _activated(template, x, bias=bias, lambd=lambd)


@kernel("HardSwish", since=14)
def hard_swish(x: DeviceTensor) -> DeviceTensor:
    return _activated("{x} * float_clip({x} / 6.0 + 0.5, 0.0, 1.0)", x)


@kernel("Softsign", since=1)
def softsign(x: DeviceTensor) -> DeviceTensor:
    return _activated("float_div({x}, 1.0 + float_abs({x}))", x)


@kernel("Mish", since=18)
def mish(x: DeviceTensor) -> DeviceTensor:
    return _activated("{x} * float_tanh(float_softplus({x}))", x)


@kernel("QuickGelu", since=1, domain=MICROSOFT)
def quick_gelu(x: DeviceTensor, *, alpha: float = 1.702) -> DeviceTensor:
    return _activated("{x} * float_sigmoid(params.alpha * {x})", x, alpha=alpha)


def _activated(template: str, x: DeviceTensor, **attributes: float) -> DeviceTensor:
    if not x.element.is_floating:
        raise UnsupportedError(f"the input is {x.element}")
    params = {name: float(value) for name, value in attributes.items()}
    return formula(template, x.element, {"x": x}, params=params, shaders=LOGARITHMIC)
