"""Weights of 4 bits that each name one of 16 values, as bitsandbytes stores them."""

import math

import numpy as np

from inspector.graph.types import Array
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.cpu.packed import pieces
from inspector.kernels.packing import check_codebook_matrix, product_shape
from inspector.operators.operator import MICROSOFT

_FP4 = np.array([0, 0.0625, 8, 12, 4, 6, 2, 3]) / 12
_NF4_BELOW = [-1, -0.69619280, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.091050036, 0]
_NF4_ABOVE = [0.079580300, 0.16093020, 0.24611230, 0.33791524, 0.44070983, 0.56261700, 0.72295684, 1]
_CODEBOOKS = np.array([[*_FP4, *-_FP4], [*_NF4_BELOW, *_NF4_ABOVE]], np.float32)


@kernel("MatMulBnb4", since=1, domain=MICROSOFT)
def matmul_bnb4(
    a: Array,
    b: Array,
    absmax: Array,
    *,
    K: int,
    N: int,
    block_size: int,
    quant_type: int,
    transB: int = 1,
    training_mode: int = 0,
) -> Array:
    """The weights are [N, K], and the first of each byte is in its high bits."""
    same_type(a, absmax)
    check_codebook_matrix(b, absmax, (N, K), block_size, quant_type)
    shape = product_shape(a, *((K, N) if transB else (N, K)))
    left = np.ascontiguousarray(widened(a)).reshape(math.prod(shape[:-1]), a.shape[-1])
    y, pairs, scales = np.zeros((len(left), shape[-1]), left.dtype), b.reshape(-1), widened(absmax).reshape(-1)
    for piece in pieces(N, K):
        places = np.arange(piece.start, piece.stop)[:, None] * K + np.arange(K)
        codes = np.where(places & 1, pairs[places >> 1] & 15, pairs[places >> 1] >> 4)
        weights = _CODEBOOKS[quant_type, codes] * scales[places // block_size]
        if transB:
            y[:, piece] = left @ weights.T
        else:
            y += left[:, piece] @ weights
    return y.reshape(shape).astype(a.dtype, copy=False)
