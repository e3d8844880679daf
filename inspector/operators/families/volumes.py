"""Determinants, and the norm of a whole image."""

import math

import numpy as np

from inspector.operators.operator import Operands, Operator, Room, define, growth_of_sum

_LEAST_SINGULAR_VALUE = 2.0**-23  # after rounding, no matrix is more singular than this


def _determinant_room(operands: Operands) -> Room:
    """Elimination errs in each element by a rounding of its column's largest, and a cofactor carries that on."""
    x = np.nan_to_num(operands.inputs[0].astype(np.float64), posinf=0, neginf=0)
    columns, size = np.abs(x).max(-2, keepdims=True), x.shape[-1]
    singular = np.linalg.svd(x / np.where(columns, columns, 1), compute_uv=False).clip(_LEAST_SINGULAR_VALUE)
    cofactors = singular[..., :-1].prod(-1) * columns.prod((-2, -1))
    return Room(size, np.nan_to_num(size * cofactors, posinf=0))


def _norm_room(operands: Operands) -> Room:
    return Room(growth_of_sum(math.prod(operands.inputs[0].shape[2:])))


define(Operator("Det", room=_determinant_room), Operator("GlobalLpPool", room=_norm_room))
