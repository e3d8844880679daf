"""Operators on weights that are quantised in blocks."""

import math
from functools import partial
from typing import Any

import numpy as np

from inspector.graph.nodes import Node
from inspector.graph.types import Array
from inspector.operators.operator import MICROSOFT, Indices, Operands, Operator, Room, define, growth_of_sum

# By `accuracy_level`: the input in float16, bfloat16 or int8. Beside one large value, the rest of a block of 32 in int8
# moves a typical product by 1.3% on average. That it wipes them out where that value's weights are 0 is still found.
_LOSSES = {2: 4e-3, 3: 3e-2, 4: 0.1}


def _permitted_loss(node: Node) -> float:
    return _LOSSES.get(node.attrs.get("accuracy_level", 0), 0.0)


def _sizes(x: Array) -> Array:
    return np.asarray(np.abs(x.astype(np.float32, copy=False)))


def _terms(
    operands: Operands,
    a: Array,
    weights: Array,
    scales: Array,
    bias: Array | None,
    zero_points: Array | None = None,
    groups: Array | None = None,
) -> Array | float:
    """The sum of each element's terms, from how large a weight can be in each block. It reads no code.

    A sound kernel may sum the codes and the zero points apart, so even a weight of 0 has terms of that size.
    """
    if not weights.size:
        return 0.0
    depth, block_size = a.shape[-1], operands.node.attrs["block_size"]
    reach, middle = _sizes(scales).reshape(-1, -(-depth // block_size)), 1 << operands.node.attrs.get("bits", 4) - 1
    if zero_points is None or zero_points.dtype == np.uint8:
        reach *= middle
    else:
        reach *= np.maximum(middle, _sizes(zero_points).reshape(reach.shape))
    if groups is None:
        per_block = np.add.reduceat(_sizes(a), np.arange(0, depth, block_size), -1)
    else:
        per_block = _sizes(a) @ (groups[:depth, None] == np.arange(reach.shape[1]))
    return np.asarray(np.nan_to_num(per_block @ reach.T + (0 if bias is None else _sizes(bias)), posinf=0))


def _nbits_room(operands: Operands) -> Room:
    a, weights, scales, zero_points, groups, bias, *_ = *operands.inputs, None, None, None
    return Room(growth_of_sum(a.shape[-1]), _terms(operands, a, weights, scales, bias, zero_points, groups))


def _bnb4_room(operands: Operands) -> Room:
    """No weight is larger than its scale, and a row of them has a part in few blocks."""
    (a, _, scales), attrs = operands.inputs, operands.node.attrs
    if not scales.size:
        return Room()
    first_blocks = np.arange(attrs["N"]) * attrs["K"] // attrs["block_size"]
    last_blocks = (np.arange(1, attrs["N"] + 1) * attrs["K"] - 1) // attrs["block_size"]
    sizes = _sizes(scales).reshape(-1)
    reach = np.maximum(np.maximum.reduceat(sizes, first_blocks), sizes[last_blocks])
    if attrs.get("transB", 1):
        terms = _sizes(a).sum(-1, keepdims=True) * reach
    else:
        terms = (_sizes(a) @ reach)[..., None].repeat(attrs["K"], -1)
    return Room(growth_of_sum(a.shape[-1]), np.nan_to_num(terms, posinf=0))


def _projected_terms(operands: Operands, count: int, epsilon: float) -> list[Array | float]:
    """For each projection of the normalised input."""
    padded: list[Any] = [*operands.inputs, None]
    a, skip, scale, *projections = padded
    if scale is not None:
        total = a.astype(np.float64) + (0 if skip is None else skip.astype(np.float64))
        squares = np.square(total).mean(-1, keepdims=True) + operands.node.attrs.get("epsilon", epsilon)
        a = total / np.sqrt(squares) * _sizes(scale)
    return [_terms(operands, a, *projections[3 * i : 3 * i + 3]) for i in range(count)]


def _qkv_room(operands: Operands) -> Room:
    (terms,) = _projected_terms(operands, 1, 1e-6)
    return Room(2 * growth_of_sum(operands.inputs[0].shape[-1]), terms)


def _mlp_room(operands: Operands) -> Room:
    """The error of each factor is multiplied by the other, which is about its terms over the root of their number."""
    (gate, up), depth = _projected_terms(operands, 2, 1e-5), operands.inputs[0].shape[-1]
    return Room(4 * growth_of_sum(depth), np.nan_to_num(2 * gate * up / math.sqrt(depth), posinf=0))


def _bits(node: Node) -> int:
    return int(node.attrs.get("bits", 4))


_product = partial(Operator, domain=MICROSOFT, multiplies=True, packed_bits=_bits)

define(
    _product("MatMulNBits", room=_nbits_room, permitted_loss=_permitted_loss),
    _product("MatMulNBitsMlp", room=_mlp_room, permitted_loss=lambda node: 2 * _permitted_loss(node)),
    _product("MatMulNBitsQkv", room=_qkv_room, permitted_loss=_permitted_loss),
    _product("MatMulBnb4", room=_bnb4_room),
    Operator("GatherBlockQuantized", MICROSOFT, indices=Indices(1), is_exact_when_widened=True, packed_bits=_bits),
)
