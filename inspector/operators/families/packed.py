"""Operators on weights that are quantised in blocks."""

import numpy as np

from inspector.graph.types import Array
from inspector.operators.operator import MICROSOFT, Indices, Operands, Operator, Room, define, growth_of_sum


def _terms(a: Array, reach: Array, groups: Array) -> Array:
    """A bound on the sum of each element's terms, from how large a weight can be in each block. It reads no code.

    A sound kernel may sum the codes and the zero points apart, so even a weight of 0 has terms of that size.
    """
    sizes = np.abs(a.astype(np.float32)).reshape(-1, a.shape[-1])
    sums = np.zeros((reach.shape[1], len(sizes)), np.float32)
    np.add.at(sums, groups, sizes.T)
    return np.nan_to_num(sums.T @ reach.T, posinf=0).reshape(*a.shape[:-1], len(reach))


def _nbits_room(operands: Operands) -> Room:
    a, weights, scales, zero_points, groups, bias = [*operands.inputs, None, None, None][:6]
    attrs, depth = operands.node.attrs, a.shape[-1]
    if not weights.size:
        return Room()
    reach = np.abs(scales.astype(np.float32)).reshape(attrs["N"], -1)
    middle = 1 << attrs.get("bits", 4) - 1
    if zero_points is None or zero_points.dtype == np.uint8:
        reach *= middle
    else:
        reach *= np.maximum(middle, np.abs(zero_points.astype(np.float32)).reshape(reach.shape))
    terms = _terms(a, reach, np.arange(depth) // attrs["block_size"] if groups is None else groups[:depth])
    return Room(growth_of_sum(depth), terms if bias is None else terms + np.abs(bias.astype(np.float32)))


define(
    Operator("MatMulNBits", MICROSOFT, room=_nbits_room),
    Operator("GatherBlockQuantized", MICROSOFT, indices=Indices(1), is_exact_when_widened=True),
)
