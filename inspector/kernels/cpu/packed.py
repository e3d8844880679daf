"""Weights that are quantised in blocks. They stay packed: only a piece at a time is dequantised."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from inspector.graph.types import Array
from inspector.kernels.cpu.common import at_axis, kernel, same_type, widened
from inspector.kernels.packing import PackedMatrix, packed_table, product_shape
from inspector.kernels.registry import UnsupportedError
from inspector.operators.operator import MICROSOFT

_PIECE = 1 << 17  # weights, which then stay in the cache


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
    axis, length = table.gather_axis, table.shape[table.gather_axis]
    is_inside = ((indices >= -length) & (indices < length)).reshape(-1)
    rows = indices.reshape(-1)[is_inside].astype(np.int64) % max(1, length)

    def per_code(per_block: Array, bits: int = 0) -> Array:
        if axis == table.quantize_axis:
            return per_block[at_axis(axis, rows // table.block_size)]
        blocks = np.arange(table.shape[table.quantize_axis]) // table.block_size
        return _unpacked(per_block[at_axis(axis, rows)], bits).take(blocks, table.quantize_axis)

    values = _unpacked(data[at_axis(axis, rows)], table.bits).astype(np.float32)
    values -= table.zero_point if zero_points is None else per_code(zero_points, table.bits).astype(np.float32)
    y = np.zeros(table.gathered((indices.size,)), scales.dtype)
    y[at_axis(axis, is_inside)] = values * widened(per_code(np.broadcast_to(scales, table.blocked)))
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
        for piece in pieces(matrix.columns, matrix.depth):
            right = dequantized(matrix, piece, weights, scales, zero_points, groups, a.dtype)
            np.matmul(left, right.T, out=y[:, piece])
    if bias is not None:
        y += widened(bias)
    return y.reshape(shape)


def pieces(count: int, length: int) -> Iterator[slice]:
    """Of `count` rows of weights, each of that length."""
    step = max(1, _PIECE // max(1, length))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def dequantized(
    matrix: PackedMatrix,
    columns: slice,
    weights: Array,
    scales: Array,
    zero_points: Array | None,
    groups: Array | None,
    dtype: np.dtype[Any],
) -> Array:
    """As [column, depth]."""

    def per_code(stored: Array) -> Array:
        bits = matrix.bits if stored.dtype == np.uint8 else 0
        per_block = _unpacked(stored.reshape(matrix.columns, -1)[columns], bits).astype(dtype)
        if groups is None:
            return per_block[:, : matrix.blocks].repeat(matrix.block_size, 1)[:, : matrix.depth]
        return per_block.take(groups[: matrix.depth], 1)

    stored = weights[columns] if weights.ndim > 1 else weights.reshape(matrix.columns, -1)[columns]
    codes = _unpacked(stored.reshape(len(stored), -1), matrix.bits)[:, : matrix.depth]
    if zero_points is None:  # in bytes, which is four times as quick
        values = (codes - (1 << matrix.bits - 1)).view(np.int8).astype(dtype, order="C")
    else:
        values = codes.astype(dtype, order="C")
        values -= per_code(zero_points)
    values *= per_code(scales)
    return values


def _unpacked(x: Array, bits: int) -> Array:
    """Along the last axis, low bits first. Each byte is widened, and its codes are shifted into bytes of their own."""
    if bits in (0, 8):
        return x
    wide = x.astype(f"<u{8 // bits}", order="C")
    if bits == 2:
        wide |= wide << 12
    wide |= wide << 8 - bits
    wide &= 0x03030303 if bits == 2 else 0x0F0F
    return wide.view(np.uint8)
