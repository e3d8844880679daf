"""Where along an axis the largest or the smallest element lies."""

import math
from collections.abc import Callable

from numpy.lib.array_utils import normalize_axis_index

from inspector.graph.types import ElementType, Shape
from inspector.kernels import shapes
from inspector.kernels.webgpu.launch import Params, arithmetic_of, formula, kernel, launch
from inspector.kernels.webgpu.reduction import fold
from inspector.kernels.webgpu.tensors import DeviceTensor

_INT32, _INT64 = ElementType.named("int32"), ElementType.named("int64")
_POSITION = "i / params.inner % params.length"
_ROW = "i / params.inner / params.length * params.inner + i % params.inner"


@kernel("Hardmax", since=13)
def hardmax(x: DeviceTensor, *, axis: int = -1) -> DeviceTensor:
    along = normalize_axis_index(axis, x.ndim)
    inputs = {"first": _position_of("max", x, along, is_last=False)}
    return launch([], f"f32(first({_ROW}).x == {_POSITION})", x.element, x.shape, inputs, params=_axis(x.shape, along))


@kernel("Hardmax", since=1)
def hardmax_over_flattened(x: DeviceTensor, *, axis: int = 1) -> DeviceTensor:
    return hardmax(x.reshape(shapes.flattened(x.shape, axis))).reshape(x.shape)


def _position_of(name: str, x: DeviceTensor, along: int, is_last: bool) -> DeviceTensor:
    """Each element that equals the extreme offers its position. ONNX leaves NaN open; here it is the extreme."""
    shaders, family = arithmetic_of(x)
    wins = f"{family}_equal({{a}}, {{extreme}}).x == 1u" + (" || is_nan({a})" if x.element.is_floating else "")
    inputs = {"a": x, "extreme": fold(name, x, (along,), x.element)}
    params = {**_axis(x.shape, along), "never": -1 if is_last else x.shape[along]}
    offers = formula(
        f"Wide(select(params.never, {_POSITION}, {wins}), 0u)", _INT32, inputs, params=params, shaders=shaders
    )
    return fold("max" if is_last else "min", offers, (along,), _INT64)


def _axis(shape: Shape, along: int) -> Params:
    return {"length": shape[along], "inner": math.prod(shape[along + 1 :])}


def _arg(name: str) -> Callable[..., DeviceTensor]:
    def find(data: DeviceTensor, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> DeviceTensor:
        along = normalize_axis_index(axis, data.ndim)
        if data.shape[along] == 0:
            raise ValueError(f"axis {axis} is empty")
        kept = _position_of(name, data, along, bool(select_last_index))
        return kept if keepdims else kept.reshape(shapes.squeezed(kept.shape, [along]))

    return find


kernel("ArgMax", since=1)(_arg("max"))
kernel("ArgMin", since=1)(_arg("min"))
