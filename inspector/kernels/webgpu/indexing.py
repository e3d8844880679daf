"""Operators that pick elements by index tensors.

WebGPU would clamp a bad index and return a plausible number, so indices are checked on the host first.
"""

import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from inspector.graph.types import ElementType, Shape
from inspector.kernels.shapes import check_indices, element_axis
from inspector.kernels.webgpu.launch import kernel, launch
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
    return take(data.reshape((data.size,)), element_places(data.shape, indices, axis), 0)


def element_places(data: Shape, indices: DeviceTensor, axis: int) -> DeviceTensor:
    """Where in the flat data each index along `axis` points."""
    axis, strides = element_axis(data, indices.shape, axis), strides_of(data)
    check_indices(indices, data[axis])
    return launch(
        [],
        "Wide(data_at(i) + from_the_start(indices(i), params.length) * params.stride, 0u)",
        _UINT32,
        indices.shape,
        {"indices": indices},
        params={"length": data[axis], "stride": strides[axis]},
        walk=Walk(indices.shape, {"data": [0 if i == axis else stride for i, stride in enumerate(strides)]}),
    )


@kernel("GatherND", since=11)
def gather_nd(data: DeviceTensor, indices: DeviceTensor, *, batch_dims: int = 0) -> DeviceTensor:
    if data.shape[:batch_dims] != indices.shape[:batch_dims]:
        raise ValueError(f"the batch axes of {list(data.shape)} and {list(indices.shape)} differ")
    end = batch_dims + indices.shape[-1]
    rows = rows_of(indices, data.shape[batch_dims:end], batch_dims)
    return take(data.reshape((math.prod(data.shape[:end]), *data.shape[end:])), rows, 0)


def rows_of(indices: DeviceTensor, sizes: Shape, batch_dims: int) -> DeviceTensor:
    """Each tuple of indices as one number."""
    if len(sizes) != indices.shape[-1]:
        raise IndexError(f"tuples of {indices.shape[-1]} indices are too long for the data")
    check_indices(indices, sizes)
    params = {"depth": len(sizes), "per_batch": math.prod(indices.shape[batch_dims:-1])}
    inputs = {"indices": indices, "sizes": DeviceTensor.of(np.array(sizes, np.uint32))}
    return launch(["flat_index"], "flat_index(i)", _UINT32, indices.shape[:-1], inputs, params=params, steps=len(sizes))
