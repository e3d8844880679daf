"""Matrix products."""

import numpy as np

from inspector.graph.types import FLOATING
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.elementwise import binary, cast
from inspector.kernels.webgpu.launch import Walk, kernel, launch, same_type
from inspector.kernels.webgpu.tensors import DeviceTensor


@kernel("MatMul", since=1)
def matmul(a: DeviceTensor, b: DeviceTensor) -> DeviceTensor:
    same_type(a, b)
    if a.element.bits == 64:
        raise UnsupportedError(f"the inputs are {a.element}")
    *a_batch, rows, depth = (1, *a.shape) if a.ndim == 1 else a.shape
    *b_batch, b_depth, columns = (*b.shape, 1) if b.ndim == 1 else b.shape
    if depth != b_depth:
        raise ValueError(f"cannot multiply {list(a.shape)} by {list(b.shape)}")
    walk = Walk.broadcasting(a=tuple(a_batch), b=tuple(b_batch))
    shape = (*walk.shape, *[rows] * (a.ndim > 1), *[columns] * (b.ndim > 1))
    params = {"rows": rows, "depth": depth, "columns": columns}
    # On a `Wide` the shader works word by word, which leaves the low word right.
    expression = "matmul(i)" if a.element in FLOATING else "Wide(matmul(i).x, 0u)"
    return launch(["matmul"], expression, a.element, shape, {"a": a, "b": b}, params=params, walk=walk, loops=depth)


@kernel("MatMulInteger", since=10)
def matmul_integer(
    a: DeviceTensor, b: DeviceTensor, a_zero_point: DeviceTensor | None = None, b_zero_point: DeviceTensor | None = None
) -> DeviceTensor:
    if a_zero_point is not None and a_zero_point.ndim == 1 and a.ndim > 1:
        a_zero_point = a_zero_point.reshape((a_zero_point.size, 1))
    return matmul(_centred(a, a_zero_point), _centred(b, b_zero_point))


def _centred(x: DeviceTensor, zero_point: DeviceTensor | None) -> DeviceTensor:
    wide = cast(x, to=np.int32)
    return wide if zero_point is None else binary("sub", wide, zero_point)
