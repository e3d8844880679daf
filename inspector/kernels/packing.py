"""The shapes of weights that are quantised in blocks, checked against the attributes that describe them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from inspector.graph.types import ElementType, Shape
from inspector.kernels.registry import UnsupportedError

_SMALLEST_BLOCK = 16


@dataclass(frozen=True)
class PackedMatrix:
    """The right factor of MatMulNBits. Each column is stored whole, padded to whole blocks, low bits first."""

    depth: int
    columns: int
    bits: int
    block_size: int

    def __post_init__(self) -> None:
        check_block_size(self.block_size)
        if self.bits not in (2, 4, 8):
            error = UnsupportedError if 2 < self.bits < 8 else ValueError
            raise error(f"its weights have {self.bits} bits, and not 2, 4 or 8")

    @property
    def blocks(self) -> int:
        """In one column."""
        return -(-self.depth // self.block_size)

    @property
    def zero_point_bytes(self) -> int:
        """In one column, if they are packed."""
        return -(-self.blocks * self.bits // 8)

    def is_omitted(self, weights: Any) -> bool:
        """Weights with a dimension of 0 stand for a matrix of zeros."""
        return not weights.size and weights.ndim == 3 and all(n in (0, m) for n, m in zip(weights.shape, self._shape))

    def check(self, weights: Any, scales: Any, zero_points: Any, groups: Any) -> None:
        """Older exporters write flat tensors."""
        _check_weights(weights, self._shape)
        _check_shape("scales", scales, (self.columns, self.blocks))
        if zero_points is not None:
            across = self.zero_point_bytes if zero_points.dtype == np.uint8 else self.blocks
            _check_shape("zero points", zero_points, (self.columns, across))
        if groups is not None:
            if groups.shape not in ((self.depth,), (self.blocks * self.block_size,)):
                raise ValueError(f"its g_idx has the shape {list(groups.shape)}, and needs [{self.depth}]")
            if not all(0 <= group < self.blocks for group in np.unique(np.asarray(groups)[: self.depth])):
                raise ValueError(f"its g_idx names a block that is not among the {self.blocks}")

    @property
    def _shape(self) -> Shape:
        return self.columns, self.blocks, self.block_size * self.bits // 8


@dataclass(frozen=True)
class PackedTable:
    """The data of GatherBlockQuantized."""

    shape: Shape  # in codes, of which one uint8 may hold several
    blocked: Shape  # in blocks
    gather_axis: int
    quantize_axis: int
    block_size: int
    bits: int  # of a code in a uint8; 0 if the data has a type of its own
    zero_point: int  # if none is given

    def gathered(self, indices: Shape) -> Shape:
        return (*self.shape[: self.gather_axis], *indices, *self.shape[self.gather_axis + 1 :])


def packed_table(
    data: Any,
    scales: Any,
    zero_points: Any,
    *,
    bits: int = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> PackedTable:
    gather_axis, quantize_axis = (normalize_axis_index(axis, data.ndim) for axis in (gather_axis, quantize_axis))
    is_float, is_bytes = ElementType.of(data.dtype).is_floating, data.dtype == np.uint8
    if not is_float and bits not in ((2, 4, 8) if is_bytes else (4,)):
        raise ValueError(f"its data is {data.dtype}, which cannot hold codes of {bits} bits")
    per_element = 8 // bits if is_bytes else 1
    if is_bytes and (gather_axis != 0 or (per_element > 1 and quantize_axis == 0)):
        raise ValueError("uint8 data must be gathered along axis 0, and be packed along another")
    if per_element > 1 and quantize_axis != data.ndim - 1:
        raise UnsupportedError("it is packed along one axis and quantised along another")
    shape = (*data.shape[:-1], data.shape[-1] * per_element)
    if is_float and block_size == 0:
        block_size = max(1, shape[quantize_axis])
    else:
        check_block_size(block_size)
    blocked = tuple(-(-size // block_size) if axis == quantize_axis else size for axis, size in enumerate(shape))
    broadcasts = [is_float and axis != quantize_axis and size == 1 for axis, size in enumerate(scales.shape)]
    if scales.ndim != data.ndim or not all(n == m or free for n, m, free in zip(scales.shape, blocked, broadcasts)):
        raise ValueError(f"its scales have the shape {list(scales.shape)}, and need {list(blocked)}")
    if zero_points is not None:
        if is_float or zero_points.dtype != data.dtype:
            raise TypeError(f"data of {data.dtype} takes no zero points of {zero_points.dtype}")
        if zero_points.shape != (needed := (*blocked[:-1], -(-blocked[-1] // per_element))):
            raise ValueError(f"its zero points have the shape {list(zero_points.shape)}, and need {list(needed)}")
    bits, zero_point = (bits, 1 << bits - 1) if is_bytes else (0, 0)
    return PackedTable(shape, blocked, gather_axis, quantize_axis, block_size, bits, zero_point)


def check_codebook_matrix(weights: Any, scales: Any, shape: Shape, block_size: int, quant_type: int) -> None:
    """The right factor of MatMulBnb4. It is flat, so a block may span rows."""
    check_block_size(block_size)
    if quant_type not in (0, 1):
        raise ValueError(f"its quant_type is {quant_type}, and must be 0 (FP4) or 1 (NF4)")
    _check_weights(weights, (-(-math.prod(shape) // 2),))
    _check_shape("scales", scales, (-(-math.prod(shape) // block_size),))


def product_shape(a: Any, depth: int, columns: int, bias: Any = None) -> Shape:
    if a.shape[-1:] != (depth,):
        raise ValueError(f"cannot multiply {list(a.shape)} by [{depth}, {columns}]")
    if bias is not None and bias.shape != (columns,):
        raise ValueError(f"its bias has the shape {list(bias.shape)}, and needs [{columns}]")
    return (*a.shape[:-1], columns)


def check_block_size(size: int) -> None:
    if size < _SMALLEST_BLOCK or size.bit_count() != 1:
        raise ValueError(f"its block size is {size}, and must be a power of 2 from {_SMALLEST_BLOCK} on")


def _check_weights(weights: Any, shape: Shape) -> None:
    if weights.dtype != np.uint8:
        raise TypeError(f"its weights are {weights.dtype}, and not uint8")
    _check_shape("weights", weights, shape)


def _check_shape(name: str, tensor: Any, shape: Shape) -> None:
    if tensor.size != math.prod(shape) or (min(tensor.ndim, len(shape)) > 1 and tensor.shape[0] != shape[0]):
        raise ValueError(f"its {name} have the shape {list(tensor.shape)}, and need {list(shape)}")
