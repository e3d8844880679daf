"""Weights that are quantised in blocks. They stay packed: only a piece at a time is dequantised."""

import math
from collections.abc import Iterator

import numpy as np

from inspector.graph.types import Array
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.packing import PackedMatrix, packed_table, product_shape
from inspector.kernels.registry import UnsupportedError
from inspector.operators.operator import MICROSOFT

_PIECE = 1 << 16  # weights, which then stay in the cache


@kernel("MatMulNBits", since=1, domain=MICROSOFT)
def matmul_nbits(
    a: Array,
    b: Array,
    scales: Array,
    zero_points: Array | None = None,
    g_idx: Array | None = None,
    bias: Array | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
    weight_prepacked: int = 0,
) -> Array:
    """`accuracy_level` permits a runtime to round `a`. We do not."""
    if weight_prepacked:
        raise UnsupportedError("its weights are in a layout of CUDA's")
    same_type(a, scales, *([] if bias is None else [bias]))
    y = packed_product(widened(a), PackedMatrix(K, N, bits, block_size), b, scales, zero_points, g_idx, bias)
    return y.astype(a.dtype, copy=False)


@kernel("GatherBlockQuantized", since=1, domain=MICROSOFT)
def gather_block_quantized(
    data: Array,
    indices: Array,
    scales: Array,
    zero_points: Array | None = None,
    *,
    bits: int = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> Array:
    """An index that is out of range gives zeros."""
    table = packed_table(
        data,
        scales,
        zero_points,
        bits=bits,
        block_size=block_size,
        gather_axis=gather_axis,
        quantize_axis=quantize_axis,
    )
    before, length = (slice(None),) * table.gather_axis, table.shape[table.gather_axis]
    is_inside = ((indices >= -length) & (indices < length)).reshape(-1)
    rows = indices.reshape(-1)[is_inside].astype(np.int64) % max(1, length)

    def per_code(per_block: Array, bits: int = 0) -> Array:
        if table.gather_axis == table.quantize_axis:
            return per_block[*before, rows // table.block_size]
        blocks = np.arange(table.shape[table.quantize_axis]) // table.block_size
        return _unpacked(per_block[*before, rows], bits).take(blocks, table.quantize_axis)

    values = _unpacked(data[*before, rows], table.bits).astype(np.float32)
    values -= table.zero_point if zero_points is None else per_code(zero_points, table.bits).astype(np.float32)
    y = np.zeros(table.gathered((indices.size,)), scales.dtype)
    y[*before, is_inside] = values * widened(per_code(np.broadcast_to(scales, table.blocked)))
    return y.reshape(table.gathered(indices.shape))


def packed_product(
    a: Array,
    matrix: PackedMatrix,
    weights: Array,
    scales: Array,
    zero_points: Array | None = None,
    groups: Array | None = None,
    bias: Array | None = None,
) -> Array:
    """As MatMulNBits, in the type of `a`, which is widened."""
    shape = product_shape(a, matrix.depth, matrix.columns, bias)
    left = np.ascontiguousarray(a).reshape(math.prod(shape[:-1]), matrix.depth)
    y = np.zeros((len(left), matrix.columns), a.dtype)
    if not matrix.is_omitted(weights):
        matrix.check(weights, scales, zero_points, groups)
        weights, scales = (x.reshape(matrix.columns, x.size // max(1, matrix.columns)) for x in (weights, scales))
        blocks = np.arange(matrix.depth) // matrix.block_size if groups is None else groups[: matrix.depth]
        for piece in pieces(matrix.columns, matrix.depth):
            right = _unpacked(weights[piece], matrix.bits)[:, : matrix.depth].astype(a.dtype)
            if zero_points is None:
                right -= 1 << matrix.bits - 1
            else:
                bits = matrix.bits if zero_points.dtype == np.uint8 else 0
                right -= _unpacked(zero_points.reshape(matrix.columns, -1)[piece], bits).astype(a.dtype).take(blocks, 1)
            right *= scales[piece].astype(a.dtype).take(blocks, 1)
            np.matmul(left, right.T, out=y[:, piece])
    if bias is not None:
        y += widened(bias)
    return y.reshape(shape)


def pieces(count: int, length: int) -> Iterator[slice]:
    """Of `count` rows of weights, each of that length."""
    step = max(1, _PIECE // max(1, length))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def _unpacked(x: Array, bits: int) -> Array:
    """Along the last axis, low bits first."""
    if bits in (0, 8):
        return x
    codes = np.stack([(x >> shift) & ((1 << bits) - 1) for shift in range(0, 8, bits)], -1)
    return codes.reshape(*x.shape[:-1], x.shape[-1] * 8 // bits)
