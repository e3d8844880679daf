"""Operators that fold axes. Floats accumulate in f32 and are rounded once."""

import math
from collections.abc import Callable

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from inspector.graph.types import DOUBLE, FLOAT, FLOATING, ElementType
from inspector.kernels import shapes
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.shapes import Integers
from inspector.kernels.webgpu.elementwise import binary
from inspector.kernels.webgpu.launch import arithmetic_of, kernel, launch
from inspector.kernels.webgpu.movement import transpose
from inspector.kernels.webgpu.tensors import DeviceTensor

_CHUNK = 512  # short loops are safe on every adapter, and lose less to rounding


def fold(name: str, x: DeviceTensor, axes: tuple[int, ...], output: ElementType) -> DeviceTensor:
    """Folds with the arithmetic function `name`, keeping the axes as ones."""
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
    length = math.prod(x.shape[axis] for axis in axes)
    if length == 0 and 0 not in shape:
        raise UnsupportedError("it reduces an empty axis")
    order = (*(axis for axis in range(x.ndim) if axis not in axes), *axes)
    rows = x if order == tuple(range(x.ndim)) else transpose(x, perm=order)
    shaders, family = arithmetic_of(x)
    while True:
        chunks = max(1, -(-length // _CHUNK))
        partial = FLOAT if x.element in FLOATING else x.element
        rows = launch(
            [*shaders, "fold"],
            "fold(i)",
            output if chunks == 1 else partial,
            (math.prod(shape), chunks),
            {"a": rows},
            params={"length": length, "chunk": _CHUNK, "chunks": chunks},
            loops=_CHUNK,
            glue=f"fn combine(left: A, right: A) -> A {{ return {family}_{name}(left, right); }}",
        )
        if chunks == 1:
            return rows.reshape(shape)
        length = chunks


@kernel("Softmax", since=13)
def softmax(x: DeviceTensor, *, axis: int = -1) -> DeviceTensor:
    if x.size == 0:
        return x
    axes = (normalize_axis_index(axis, x.ndim),)
    powers = binary("exp_of_difference", x, fold("max", x, axes, FLOAT), FLOAT)
    return binary("div", powers, fold("add", powers, axes, FLOAT), x.element)


@kernel("Softmax", since=1)
def softmax_over_flattened(x: DeviceTensor, *, axis: int = 1) -> DeviceTensor:
    return softmax(x.reshape(shapes.flattened(x.shape, axis))).reshape(x.shape)


def _mean(x: DeviceTensor, axes: tuple[int, ...]) -> DeviceTensor:
    summed_as = FLOAT if x.element in FLOATING and x.element != DOUBLE else x.element
    length = np.array(math.prod(x.shape[axis] for axis in axes), summed_as.dtype)
    return binary("div", fold("add", x, axes, summed_as), DeviceTensor.of(length), x.element)


def _reduction(name: str) -> Callable[..., DeviceTensor]:
    def reduce(
        data: DeviceTensor, axes: Integers = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
    ) -> DeviceTensor:
        chosen = shapes.reduced_axes(data.ndim, axes, noop_with_empty_axes)
        kept = _mean(data, chosen) if name == "mean" else fold(name, data, chosen, data.element)
        return kept if keepdims else kept.reshape(shapes.squeezed(kept.shape, chosen))

    return reduce


for _op, _name in {"ReduceSum": "add", "ReduceMean": "mean", "ReduceMax": "max", "ReduceMin": "min"}.items():
    kernel(_op, since=1)(_reduction(_name))
