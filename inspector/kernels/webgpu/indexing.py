"""Operators that pick or place elements by index tensors.

WebGPU would clamp a bad index and return a plausible number, so indices are checked on the host first.
"""

import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from inspector.graph.types import ElementType, Shape
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.shapes import check_indices
from inspector.kernels.webgpu.launch import arithmetic_of, kernel, launch, same_type
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.kernels.webgpu.walks import Walk, strides_of

_UINT32 = ElementType.named("uint32")


@kernel("Gather", since=1)
def gather(data: DeviceTensor, indices: DeviceTensor, *, axis: int = 0) -> DeviceTensor:
    axis = normalize_axis_index(axis, data.ndim)
    check_indices(indices, data.shape[axis])
    return take(data, indices, axis)


def take(data: DeviceTensor, indices: DeviceTensor, axis: int) -> DeviceTensor:
    """For indices that are known to be in range."""
    shape = (*data.shape[:axis], *indices.shape, *data.shape[axis + 1 :])
    params = {"length": data.shape[axis], "picks": indices.size, "inner": math.prod(data.shape[axis + 1 :])}
    inputs = {"data": data, "indices": indices}
    return launch(["gather"], "gather(i)", data.element, shape, inputs, params=params, raw=True)


@kernel("GatherElements", since=11)
def gather_elements(data: DeviceTensor, indices: DeviceTensor, *, axis: int = 0) -> DeviceTensor:
    axis, strides = normalize_axis_index(axis, data.ndim), strides_of(data.shape)
    if any(i != axis and a > b for i, (a, b) in enumerate(zip(indices.shape, data.shape, strict=True))):
        raise IndexError(f"indices {list(indices.shape)} reach beyond the data {list(data.shape)}")
    check_indices(indices, data.shape[axis])
    return launch(
        [],
        "data(data_at(i) + from_the_start(indices(i), params.length) * params.stride)",
        data.element,
        indices.shape,
        {"data": data, "indices": indices},
        params={"length": data.shape[axis], "stride": strides[axis]},
        walk=Walk(indices.shape, {"data": [0 if i == axis else stride for i, stride in enumerate(strides)]}),
        raw=True,
    )


@kernel("GatherND", since=11)
def gather_nd(data: DeviceTensor, indices: DeviceTensor, *, batch_dims: int = 0) -> DeviceTensor:
    if data.shape[:batch_dims] != indices.shape[:batch_dims]:
        raise ValueError(f"the batch axes of {list(data.shape)} and {list(indices.shape)} differ")
    end = batch_dims + indices.shape[-1]
    rows = _rows(indices, data.shape[batch_dims:end], batch_dims)
    return take(data.reshape((math.prod(data.shape[:end]), *data.shape[end:])), rows, 0)


@kernel("ScatterND", since=11)
def scatter_nd(
    data: DeviceTensor, indices: DeviceTensor, updates: DeviceTensor, *, reduction: str = "none"
) -> DeviceTensor:
    """Each round applies one update to each row: the last one that is still waiting."""
    same_type(data, updates)
    sizes, inner = data.shape[: indices.shape[-1]], data.shape[indices.shape[-1] :]
    if updates.shape != indices.shape[:-1] + inner:
        raise ValueError(f"updates {list(updates.shape)} do not fit indices {list(indices.shape)}")
    rows = _rows(indices, sizes, 0)
    if rows.size == 0:
        return data
    if reduction not in ("none", "add", "mul", "max", "min"):
        raise UnsupportedError(f"the reduction {reduction!r} is not covered")
    (shaders, family), replaces = arithmetic_of(data), reduction == "none"
    new = "b((winners(i / params.inner).x - 1u) * params.inner + i % params.inner)"
    merged = new if replaces else f"{family}_{reduction}(a(i), {new})"
    winners = rows  # not read in the first round
    for turn in range(1 if replaces else int(np.bincount(np.asarray(rows).ravel()).max())):
        winners = launch(
            [],
            "",
            _UINT32,
            sizes,
            {"rows": rows, "earlier": winners},
            params={"updates": rows.size, "turn": turn},
            entry="scatter_winners",
            invocations=rows.size,
            zeroed=True,
        )
        data = launch(
            () if replaces else shaders,
            f"select({merged}, a(i), winners(i / params.inner).x == 0u)",
            data.element,
            data.shape,
            {"a": data, "b": updates, "winners": winners},
            params={"inner": math.prod(inner)},
            raw=replaces,
        )
    return data


def _rows(indices: DeviceTensor, sizes: Shape, batch_dims: int) -> DeviceTensor:
    """Each tuple of indices as one number."""
    if len(sizes) != indices.shape[-1]:
        raise IndexError(f"tuples of {indices.shape[-1]} indices are too long for the data")
    check_indices(indices, sizes)
    params = {"depth": len(sizes), "per_batch": math.prod(indices.shape[batch_dims:-1])}
    inputs = {"indices": indices, "sizes": DeviceTensor.of(np.array(sizes, np.uint32))}
    return launch(["flat_index"], "flat_index(i)", _UINT32, indices.shape[:-1], inputs, params=params)
