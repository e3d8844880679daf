"""Operators that fold axes. Floats accumulate in f32 and are rounded once."""

import functools
import math
from collections.abc import Callable

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from inspector.casts.semantics import integer_range
from inspector.graph.types import FLOAT, ElementType
from inspector.kernels import shapes
from inspector.kernels.shapes import Integers
from inspector.kernels.webgpu.elementwise import binary
from inspector.kernels.webgpu.launch import Params, arithmetic_of, kernel, launch, scalar
from inspector.kernels.webgpu.movement import expand, transpose
from inspector.kernels.webgpu.tensors import DeviceTensor

Fold = Callable[[DeviceTensor, tuple[int, ...], ElementType], DeviceTensor]

_CHUNK = 2048  # one invocation may fold four, for the four bytes of its word


def fold(
    name: str,
    x: DeviceTensor,
    axes: tuple[int, ...],
    output: ElementType,
    *,
    term: str = "v",
    finish: str = "total",
    params: Params | None = None,
) -> DeviceTensor:
    """Folds with the arithmetic function `name`, keeping the axes as ones.

    `term` is WGSL for what an element `v` contributes, and `finish` for what becomes of the `total` of `params.terms`.
    """
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
    length = math.prod(x.shape[axis] for axis in axes)
    shaders, family = arithmetic_of(x)
    partial = FLOAT if x.element.is_floating else x.element
    uniforms = {"terms": length, "chunk": _CHUNK, **(params or {})}
    if length == 0:
        rows, length, term = expand(identity_of(name, partial), DeviceTensor.of(np.array(shape, np.int64))), 1, "v"
    else:
        order = (*(axis for axis in range(x.ndim) if axis not in axes), *axes)
        rows = x if order == tuple(range(x.ndim)) else transpose(x, perm=order)
    while True:
        chunks = -(-length // _CHUNK)
        glue = (
            f"fn term_of(v: A) -> A {{ return {term}; }}",
            f"fn combine(left: A, right: A) -> A {{ return {family}_{name}(left, right); }}",
            f"fn finish(total: A) -> A {{ return {finish if chunks == 1 else 'total'}; }}",
        )
        rows = launch(
            [*shaders, "fold"],
            "fold(i)",
            output if chunks == 1 else partial,
            (math.prod(shape), chunks),
            {"a": rows},
            params=uniforms | {"length": length, "chunks": chunks},
            glue="\n".join(glue),
            steps=min(length, _CHUNK),
        )
        if chunks == 1:
            return rows.reshape(shape)
        length, term = chunks, "v"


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


def identity_of(name: str, element: ElementType) -> DeviceTensor:
    """The value that leaves the fold `name` unchanged."""
    least, most = (-math.inf, math.inf) if element.is_floating else integer_range(element)
    return scalar({"add": 0, "mul": 1, "max": least, "min": most}[name], element)


def mean(x: DeviceTensor, axes: tuple[int, ...], output: ElementType) -> DeviceTensor:
    summed_as = FLOAT if x.element.is_floating else x.element
    length = scalar(math.prod(x.shape[axis] for axis in axes), summed_as)
    return binary("div", fold("add", x, axes, summed_as), length, output)


@kernel("GlobalAveragePool", since=1)
def global_average_pool(x: DeviceTensor) -> DeviceTensor:
    return mean(x, tuple(range(2, x.ndim)), x.element)


@kernel("GlobalMaxPool", since=1)
def global_max_pool(x: DeviceTensor) -> DeviceTensor:
    return fold("max", x, tuple(range(2, x.ndim)), x.element)


def reduction(folded: Fold) -> Callable[..., DeviceTensor]:
    """The kernel of a Reduce operator."""

    def reduce(
        data: DeviceTensor, axes: Integers = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
    ) -> DeviceTensor:
        chosen = shapes.reduced_axes(data.ndim, axes, noop_with_empty_axes)
        kept = folded(data, chosen, data.element)
        return kept if keepdims else kept.reshape(shapes.squeezed(kept.shape, chosen))

    return reduce


kernel("ReduceMean", since=1)(reduction(mean))
for _op, _name in {"ReduceSum": "add", "ReduceProd": "mul", "ReduceMax": "max", "ReduceMin": "min"}.items():
    kernel(_op, since=1)(reduction(functools.partial(fold, _name)))
