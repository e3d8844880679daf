"""Normalisations."""

import math

from numpy.lib.array_utils import normalize_axis_index

from inspector.graph.types import FLOAT, ElementType
from inspector.kernels.operand_shapes import check_channel_window, per_channel
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.composite_reductions import l1_norm, l2_norm
from inspector.kernels.webgpu.elementwise import binary
from inspector.kernels.webgpu.launch import FLOAT_MATH, LONGEST_LOOP, formula, kernel, launch, same_type, scalar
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


@kernel("InstanceNormalization", since=6)
def instance_normalization(
    x: DeviceTensor, scale: DeviceTensor, bias: DeviceTensor, *, epsilon: float = 1e-5
) -> DeviceTensor:
    same_type(x, scale, bias)
    aligned = per_channel(x.shape, scale=scale, B=bias)
    return layer_normalization(x, scale.reshape(aligned), bias.reshape(aligned), axis=2, epsilon=epsilon)[0]


@kernel("LpNormalization", since=1)
def lp_normalization(x: DeviceTensor, *, axis: int = -1, p: int = 2) -> DeviceTensor:
    if p not in (1, 2):
        raise ValueError(f"p is {p}, and must be 1 or 2")
    norm = (l1_norm if p == 1 else l2_norm)(x, (normalize_axis_index(axis, x.ndim),), FLOAT)
    return formula("select(float_div({x}, {norm}), 0.0, rank_of({norm}) == 0)", x.element, {"x": x, "norm": norm})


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


@kernel("LRN", since=1)
def local_response_normalization(
    x: DeviceTensor, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> DeviceTensor:
    check_channel_window(x.shape, size)
    if size > LONGEST_LOOP:
        raise UnsupportedError(f"its window is longer than {LONGEST_LOOP:,}")
    window = {"channels": x.shape[1], "inner": math.prod(x.shape[2:]), "back": (size - 1) // 2, "ahead": size // 2}
    params = window | {"share": alpha / size, "beta": float(beta), "bias": float(bias)}
    shaders = [*FLOAT_MATH, "local_response"]
    return launch(shaders, "local_response(i)", x.element, x.shape, {"x": x}, params=params, steps=size)
