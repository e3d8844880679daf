"""Matrix products."""

import numpy as np

from inspector.graph.types import Array
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.operators.operator import MICROSOFT


@kernel("MatMul", since=1)
def matmul(a: Array, b: Array) -> Array:
    same_type(a, b)
    # BLAS sums in an order that follows the memory layout, which must not change a result.
    product = np.ascontiguousarray(widened(a)) @ np.ascontiguousarray(widened(b))
    return np.asarray(product).astype(a.dtype, copy=False)


@kernel("MatMulInteger", since=10)
def matmul_integer(a: Array, b: Array, a_zero_point: Array | None = None, b_zero_point: Array | None = None) -> Array:
    """Through double, which holds every sum exactly and has BLAS."""
    left, right = a.astype(np.float64), b.astype(np.float64)
    if a_zero_point is not None:
        per_row = a_zero_point.ndim == 1 and a.ndim > 1
        left -= a_zero_point[:, None] if per_row else a_zero_point
    if b_zero_point is not None:
        right -= b_zero_point
    return np.asarray(left @ right).astype(np.int64).astype(np.int32)


@kernel("Gemm", since=7)
def gemm(
    a: Array, b: Array, c: Array | None = None, *, alpha: float = 1, beta: float = 1, transA: int = 0, transB: int = 0
) -> Array:
    same_type(a, b)
    if b.ndim != 2:
        raise ValueError(f"{list(b.shape)} is no matrix")
    left, right = np.ascontiguousarray(widened(a)), np.ascontiguousarray(widened(b))
    y = _scaled((left.mT if transA and a.ndim > 1 else left) @ (right.T if transB else right), alpha)
    if c is not None and beta != 0:
        y = y + np.broadcast_to(_scaled(widened(c), beta), y.shape)
    return y.astype(a.dtype, copy=False)


@kernel("FusedMatMul", since=1, domain=MICROSOFT)
def fused_matmul(
    a: Array,
    b: Array,
    *,
    alpha: float = 1,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> Array:
    def turned(x: Array, matrix: int, batch: int) -> Array:
        x = np.moveaxis(x, 0, -2) if batch else x
        return widened(x.swapaxes(-1, -2) if matrix and x.ndim > 1 else x)

    product = matmul(turned(a, transA, transBatchA), turned(b, transB, transBatchB))
    return np.asarray(_scaled(product, alpha)).astype(a.dtype, copy=False)


def _scaled(x: Array, factor: float) -> Array:
    """A factor of 1 must not take integers through a float."""
    return x if factor == 1 else x * factor
