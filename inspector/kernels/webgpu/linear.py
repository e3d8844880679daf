"""Matrix products."""

import numpy as np

from inspector.graph.types import ElementType
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.elementwise import binary
from inspector.kernels.webgpu.launch import formula, kernel, same_type
from inspector.kernels.webgpu.movement import transpose
from inspector.kernels.webgpu.products import product
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.kernels.webgpu.walks import Walk
from inspector.operators.operator import MICROSOFT

_INT32 = ElementType.named("int32")


def multiply(a: DeviceTensor, b: DeviceTensor, turn_a: int = 0, turn_b: int = 0) -> DeviceTensor:
    """As MatMul, but floats come out as float. A turned factor is read as its transpose."""
    *a_batch, rows, depth = (1, *a.shape) if a.ndim == 1 else a.shape
    *b_batch, b_depth, columns = (*b.shape, 1) if b.ndim == 1 else b.shape
    row_stride, a_step, b_step, column_stride = depth, 1, columns, 1
    if turn_a and a.ndim > 1:
        rows, depth, row_stride, a_step = depth, rows, a_step, row_stride
    if turn_b and b.ndim > 1:
        b_depth, columns, b_step, column_stride = columns, b_depth, column_stride, b_step
    if depth != b_depth:
        raise ValueError(f"cannot multiply {list(a.shape)} by {list(b.shape)}")
    batches = Walk.broadcasting(a=tuple(a_batch), b=tuple(b_batch))
    params = {"row_stride": row_stride, "a_step": a_step, "b_step": b_step, "column_stride": column_stride}
    y = product("matmul", {"a": a, "b": b}, params, batches, (rows, depth, columns))
    kept = [size for size, factor in [(rows, a), (columns, b)] if factor.ndim > 1]  # a vector adds no axis
    return y.reshape((*batches.shape, *kept))


def centred(x: DeviceTensor, zero_point: DeviceTensor | None) -> DeviceTensor:
    return converted(x, _INT32) if zero_point is None else binary("sub", x, zero_point, _INT32)


@kernel("MatMul", since=1)
def matmul(a: DeviceTensor, b: DeviceTensor) -> DeviceTensor:
    same_type(a, b)
    return converted(multiply(a, b), a.element)


@kernel("MatMulInteger", since=10)
def matmul_integer(
    a: DeviceTensor, b: DeviceTensor, a_zero_point: DeviceTensor | None = None, b_zero_point: DeviceTensor | None = None
) -> DeviceTensor:
    if a_zero_point is not None and a_zero_point.ndim == 1 and a.ndim > 1:
        a_zero_point = a_zero_point.reshape((a_zero_point.size, 1))
    return multiply(centred(a, a_zero_point), centred(b, b_zero_point))


@kernel("Gemm", since=7)
def gemm(
    a: DeviceTensor,
    b: DeviceTensor,
    c: DeviceTensor | None = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> DeviceTensor:
    same_type(a, b)
    if b.ndim != 2:
        raise ValueError(f"{list(b.shape)} is no matrix")
    y, c = multiply(a, b, transA, transB), c if beta != 0 else None
    if c is not None and np.broadcast_shapes(c.shape, y.shape) != y.shape:
        raise ValueError(f"{list(c.shape)} does not broadcast to {list(y.shape)}")
    if not a.element.is_floating:
        if alpha != 1 or beta not in (0, 1):
            raise UnsupportedError("it scales integers by a float")
        return y if c is None else binary("add", y, c)
    template, inputs = ("params.alpha * {y}", {}) if c is None else ("params.alpha * {y} + params.beta * {c}", {"c": c})
    return formula(template, a.element, {"y": y, **inputs}, params={"alpha": float(alpha), "beta": float(beta)})


@kernel("FusedMatMul", since=1, domain=MICROSOFT)
def fused_matmul(
    a: DeviceTensor,
    b: DeviceTensor,
    *,
    alpha: float = 1,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> DeviceTensor:
    a, b = (
        transpose(x, perm=(*range(1, x.ndim - 1), 0, x.ndim - 1)) if moved else x
        for x, moved in [(a, transBatchA), (b, transBatchB)]
    )
    return formula(
        "params.alpha * {y}", a.element, {"y": multiply(a, b, transA, transB)}, params={"alpha": float(alpha)}
    )
