"""TopK."""

import math

from numpy.lib.array_utils import normalize_axis_index

from inspector.graph.types import ElementType
from inspector.kernels import shapes
from inspector.kernels.shapes import Integers
from inspector.kernels.webgpu.launch import arithmetic_of, kernel, launch
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.kernels.webgpu.walks import Walk

_UINT32, _INT64 = ElementType.named("uint32"), ElementType.named("int64")


@kernel("TopK", since=1)
def top_k(
    x: DeviceTensor, k: Integers, *, axis: int = -1, largest: int = 1, sorted: int = 1
) -> tuple[DeviceTensor, DeviceTensor]:
    """It always sorts, which is one of the orders that `sorted=0` allows."""
    count, axis = shapes.top_count(x.shape, axis, k), normalize_axis_index(axis, x.ndim)
    outer, length, inner = math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])
    shape = (*x.shape[:axis], count, *x.shape[axis + 1 :])
    order = sorting_order(x.reshape((outer, length, inner)), count, descending=bool(largest))
    walk = Walk((outer, count, inner), {"order": [inner * count, 1, count], "x": [length * inner, 0, 1]})
    indices = launch([], "order(order_at(i))", _INT64, shape, {"order": order}, walk=walk)
    inputs, expression = {"x": x, "indices": indices}, "x(x_at(i) + indices(i).x * params.inner)"
    return launch([], expression, x.element, shape, inputs, params={"inner": inner}, walk=walk, raw=True), indices


def sorting_order(x: DeviceTensor, count: int, descending: bool = False) -> DeviceTensor:
    """A stable merge sort along the middle of three axes. It gives the first `count` positions of each line.

    Each pass merges pairs of runs and drops what lies beyond `count`. NaN is larger than every number.
    """
    outer, length, inner = x.shape
    lines, runs, kept = outer * inner, length, min(1, count)
    order = launch([], "Wide(i % params.length, 0u)", _UINT32, (lines, runs, kept), {}, params={"length": length})
    glue = f"fn is_unordered(v: A) -> bool {{ return {'is_nan(v)' if x.element.is_floating else 'false'}; }}"
    shaders = [*arithmetic_of(x)[0], "merge"]
    while runs > 1:
        pairs, merged = -(-runs // 2), min(2 * kept, count)
        params = {"length": length, "inner": inner, "descending": int(descending)}
        params |= {"runs": runs, "kept": kept, "pairs": pairs, "merged": merged}
        inputs = {"a": x, "order": order}
        shape, steps = (lines, pairs, merged), 2 * kept.bit_length()  # a bisection, with four loads a turn
        order = launch(shaders, "merge(i)", _UINT32, shape, inputs, params=params, glue=glue, steps=steps)
        runs, kept = pairs, merged
    return order.reshape((lines, count))
