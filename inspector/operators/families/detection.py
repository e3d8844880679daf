"""Operators of object detection, which read an image at places that another input gives."""

import math

import numpy as np

from inspector.graph.types import Array
from inspector.operators.operator import LATER_INPUTS, Indices, Operands, Operator, Room, define, growth_of_sum


def _slopes(x: Array) -> Array:
    """By image and channel. A rounded place is off in proportion to the image's size, and a sample by its slope."""
    sizes = np.nan_to_num(np.abs(x.astype(np.float64)), posinf=0)
    return np.asarray(sizes.max(tuple(range(2, x.ndim))) * max(x.shape[2:]))


def _align_room(operands: Operands) -> Room:
    (x, _, images), attrs = operands.inputs, operands.node.attrs
    bins = attrs.get("output_height", 1), attrs.get("output_width", 1)
    samples = attrs.get("sampling_ratio", 0) ** 2 or math.prod(x.shape[2:]) // math.prod(bins)
    terms = _slopes(x)[images, :, None, None]
    return Room(growth_of_sum(samples), np.broadcast_to(terms, (*terms.shape[:2], *bins)))


def _deformed_room(operands: Operands) -> Room:
    """Each tap's place is rounded on its own, so their errors add up like a root."""
    x, w, offset, *optional = operands.inputs
    norms = np.sqrt(np.square(w.astype(np.float64)).sum(tuple(range(1, w.ndim))))
    gain = np.abs(optional[1].astype(np.float64)).max(initial=0) if len(optional) > 1 else 1.0
    terms = np.nan_to_num(gain * np.outer(_slopes(x).max(1), norms), posinf=0)
    spread = np.broadcast_to(terms.reshape(*terms.shape, *[1] * (x.ndim - 2)), (*terms.shape, *offset.shape[2:]))
    return Room(growth_of_sum(math.prod(w.shape[1:])), spread)


define(
    Operator("RoiAlign", indices=Indices(2), sizes=(1,), room=_align_room, sized_by="attributes"),
    Operator("MaxRoiPool", sizes=LATER_INPUTS, sized_by="attributes"),
    Operator("NonMaxSuppression", sizes=(2,)),
    Operator("DeformConv", room=_deformed_room, sized_by="attributes"),
)
