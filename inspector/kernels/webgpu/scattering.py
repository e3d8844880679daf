"""Operators that place elements by index tensors. The indices are checked on the host first."""

import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from inspector.graph.types import BOOL, FLOAT, ElementType
from inspector.kernels import shapes
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.indexing import element_places, rows_of
from inspector.kernels.webgpu.launch import LONGEST_LOOP, arithmetic_of, kernel, launch, same_type
from inspector.kernels.webgpu.ordering import sorting_order
from inspector.kernels.webgpu.tensors import DeviceTensor

_UINT32, _INT64 = ElementType.named("uint32"), ElementType.named("int64")

_FLOOR_OF_MEAN = """integer_div(
    integer_sub(a(i), Wide(select(0u, terms_of(i) - 1u, is_negative(a(i))), 0u)), Wide(terms_of(i), 0u))"""


@kernel("Scatter", since=9)
@kernel("ScatterElements", since=11)
def scatter_elements(
    data: DeviceTensor, indices: DeviceTensor, updates: DeviceTensor, *, axis: int = 0, reduction: str = "none"
) -> DeviceTensor:
    shapes.check_updates(updates.shape, indices.shape, reduction)
    places = element_places(data.shape, indices, axis)
    return _scatter(data.reshape((data.size, 1)), places, updates, reduction).reshape(data.shape)


@kernel("ScatterND", since=11)
def scatter_nd(
    data: DeviceTensor, indices: DeviceTensor, updates: DeviceTensor, *, reduction: str = "none"
) -> DeviceTensor:
    sizes, inner = data.shape[: indices.shape[-1]], data.shape[indices.shape[-1] :]
    shapes.check_updates(updates.shape, indices.shape[:-1] + inner, reduction)
    table = data.reshape((math.prod(sizes), math.prod(inner)))
    return _scatter(table, rows_of(indices, sizes, 0), updates, reduction).reshape(data.shape)


@kernel("TensorScatter", since=24)
def tensor_scatter(
    cache: DeviceTensor,
    update: DeviceTensor,
    write_indices: DeviceTensor | None = None,
    *,
    axis: int = -2,
    mode: str = "linear",
) -> DeviceTensor:
    same_type(cache, update)
    axis = normalize_axis_index(axis, cache.ndim)
    starts = np.array(shapes.write_starts(cache.shape, update.shape, write_indices, axis, mode), np.uint32)
    inputs = {"cache": cache, "update": update, "starts": DeviceTensor.of(starts)}
    params = {"length": cache.shape[axis], "fresh": update.shape[axis]}
    params |= {"inner": math.prod(cache.shape[axis + 1 :]), "per_item": math.prod(cache.shape[1:])}
    return launch(["cache_update"], "updated(i)", cache.element, cache.shape, inputs, params=params, raw=True)


def _scatter(table: DeviceTensor, rows: DeviceTensor, updates: DeviceTensor, reduction: str) -> DeviceTensor:
    """`rows` says at which row of the matrix `table` each row of the updates aims."""
    same_type(table, updates)
    if updates.size == 0:
        return table
    if reduction == "none":
        return _replaced(table, rows, updates)
    return converted(_reduced(table, rows, updates, reduction), table.element)


def _replaced(table: DeviceTensor, rows: DeviceTensor, updates: DeviceTensor) -> DeviceTensor:
    winners = launch(
        [],
        "",
        _UINT32,
        table.shape[:1],
        {"rows": rows},
        params={"updates": rows.size},
        entry="scatter_winners",
        invocations=rows.size,
        zeroed=True,
    )
    winner = "winners(i / params.inner).x"
    expression = f"select(b(({winner} - 1u) * params.inner + i % params.inner), a(i), {winner} == 0u)"
    inputs = {"a": table, "b": updates, "winners": winners}
    return launch([], expression, table.element, table.shape, inputs, params={"inner": table.shape[1]}, raw=True)


def _reduced(table: DeviceTensor, rows: DeviceTensor, updates: DeviceTensor, reduction: str) -> DeviceTensor:
    """In float, or in an integer type that is wide enough."""
    (shaders, family), is_float = arithmetic_of(table), table.element.is_floating
    if table.element == BOOL:
        reduction = {"add": "max", "mul": "min"}.get(reduction, reduction)
    combined = f"{family}_{'add' if reduction == 'mean' else reduction}(total, v)"
    if reduction == "mean" and is_float:
        combined = "total + float_div(v, f32(terms))"  # each term is divided first, so that no sum overflows
    elif reduction == "mean" and table.element.bits == 64:
        raise UnsupportedError("the sum for a mean of 64-bit integers may overflow")
    order = sorting_order(rows.reshape((1, rows.size, 1)), rows.size)
    partial = FLOAT if is_float else _INT64 if reduction == "mean" else table.element

    def one_pass(total: DeviceTensor, expression: str, done: int = 0, turns: int = 0) -> DeviceTensor:
        return launch(
            [*shaders, "scatter_reduce"],
            expression,
            partial,
            table.shape,
            {"a": total, "b": updates, "rows": rows, "order": order},
            params={"inner": table.shape[1], "updates": rows.size, "done": done, "chunk": LONGEST_LOOP},
            glue=f"fn combine(total: A, v: A, terms: u32) -> A {{ return {combined}; }}",
            steps=turns + 4 * rows.size.bit_length(),  # and up to four bisections
        )

    total = one_pass(table, "float_div(a(i), f32(terms_of(i)))") if reduction == "mean" and is_float else table
    most = int(np.bincount(np.asarray(rows).ravel()).max())
    for done in range(0, most, LONGEST_LOOP):
        total = one_pass(total, "reduced(i)", done, min(most - done, LONGEST_LOOP))
    return one_pass(total, _FLOOR_OF_MEAN) if reduction == "mean" and not is_float else total
