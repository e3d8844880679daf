"""Matrix products."""

import numpy as np

from inspector.graph.types import Array
from inspector.kernels.cpu.common import kernel, same_type, widened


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
