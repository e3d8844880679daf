"""Normalisations."""

from numpy.lib.array_utils import normalize_axis_index

from inspector.graph.types import FLOAT, ElementType
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.elementwise import binary
from inspector.kernels.webgpu.launch import formula, kernel, scalar
from inspector.kernels.webgpu.reduction import mean
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.operators.operator import MICROSOFT


@kernel("LayerNormalization", since=17)
def layer_normalization(
    x: DeviceTensor,
    scale: DeviceTensor,
    bias: DeviceTensor | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> tuple[DeviceTensor, ...]:
    if stash_type != 1:
        raise UnsupportedError("its statistics are not float")
    centre, variance = _moments(x, tuple(range(normalize_axis_index(axis, x.ndim), x.ndim)))
    inverse = _inverse_deviation(variance, epsilon)
    return _normalized(x, centre, inverse, scale, bias, x.element), centre, inverse


@kernel("SkipLayerNormalization", since=1, domain=MICROSOFT)
def skip_layer_normalization(
    x: DeviceTensor,
    skip: DeviceTensor,
    gamma: DeviceTensor,
    beta: DeviceTensor | None = None,
    bias: DeviceTensor | None = None,
    *,
    epsilon: float = 1e-12,
) -> tuple[DeviceTensor, ...]:
    total = binary("add", x, skip, FLOAT)
    total = total if bias is None else binary("add", total, bias)
    y, centre, inverse = layer_normalization(total, gamma, beta, epsilon=epsilon)
    return converted(y, x.element), centre, inverse, converted(total, x.element)


@kernel("BatchNormalization", since=7)
def batch_normalization(
    x: DeviceTensor,
    *parameters: DeviceTensor,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: int = 0,
    outputs: int,
) -> tuple[DeviceTensor, ...]:
    if outputs > 1 and not training_mode:
        raise UnsupportedError("the training outputs before opset 14 are not covered")
    scale, bias, centre, variance = (each.reshape(each.shape + (1,) * (x.ndim - 1 - each.ndim)) for each in parameters)
    running = []
    if training_mode:
        centre, variance = _moments(x, (0, *range(2, x.ndim)))
        for old, seen in zip(parameters[2:], (centre, variance)):
            template, inputs = "mix({seen}, {old}, params.kept)", {"old": old, "seen": seen.reshape(old.shape)}
            running.append(formula(template, old.element, inputs, params={"kept": float(momentum)}))
    return _normalized(x, centre, _inverse_deviation(variance, epsilon), scale, bias, x.element), *running


def _moments(x: DeviceTensor, axes: tuple[int, ...]) -> tuple[DeviceTensor, DeviceTensor]:
    centre = mean(x, axes, FLOAT)
    return centre, mean(formula("({x} - {centre}) * ({x} - {centre})", FLOAT, {"x": x, "centre": centre}), axes, FLOAT)


def _inverse_deviation(variance: DeviceTensor, epsilon: float) -> DeviceTensor:
    template = "float_reciprocal(float_sqrt({variance} + params.epsilon))"
    return formula(template, FLOAT, {"variance": variance}, params={"epsilon": float(epsilon)})


def _normalized(
    x: DeviceTensor,
    centre: DeviceTensor,
    inverse: DeviceTensor,
    scale: DeviceTensor,
    bias: DeviceTensor | None,
    output: ElementType,
) -> DeviceTensor:
    inputs = {"x": x, "centre": centre, "inverse": inverse, "scale": scale, "bias": bias or scalar(0, FLOAT)}
    return formula("({x} - {centre}) * {inverse} * {scale} + {bias}", output, inputs)
