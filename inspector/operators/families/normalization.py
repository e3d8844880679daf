"""Normalisations."""

import math

import numpy as np

from inspector.graph.types import Array
from inspector.operators.families.reductions import FLUSHED_SQUARE
from inspector.operators.operator import MICROSOFT, ROOM_UNIT, Operands, Operator, Room, define, growth_of_sum


def _longest_axis_room(operands: Operands) -> Room:
    return Room(math.sqrt(max(operands.inputs[0].shape, default=1)))


def _layer_room(operands: Operands) -> Room:
    (x, scale, *_), attrs = operands.inputs, operands.node.attrs
    return _centring_room(x.astype(np.float64), scale, attrs.get("axis", -1), attrs.get("epsilon", 1e-5))


def _skip_layer_room(operands: Operands) -> Room:
    x, skip, scale, *_ = operands.inputs
    total = x.astype(np.float64) + skip.astype(np.float64)
    return _centring_room(total, scale, -1, operands.node.attrs.get("epsilon", 1e-12))


def _centring_room(x: Array, scale: Array, axis: int, epsilon: float) -> Room:
    """Taking off the mean loses as many digits as it is larger than the deviation."""
    axes = tuple(range(axis % x.ndim, x.ndim))
    deviation = np.sqrt(x.var(axes, keepdims=True) + epsilon)
    terms = np.abs(x).mean(axes, keepdims=True) / deviation * np.abs(scale.astype(np.float64))
    return Room(math.sqrt(math.prod(x.shape[axes[0] :])), np.broadcast_to(np.nan_to_num(terms, posinf=0), x.shape))


def _instance_room(operands: Operands) -> Room:
    x, scale, _ = operands.inputs
    aligned = scale.reshape(-1, *[1] * (x.ndim - 2))
    return _centring_room(x.astype(np.float64), aligned, 2, operands.node.attrs.get("epsilon", 1e-5))


def _lp_room(operands: Operands) -> Room:
    x, axis = operands.inputs[0].astype(np.float64), operands.node.attrs.get("axis", -1)
    growth = growth_of_sum(x.shape[axis])
    if operands.node.attrs.get("p", 2) != 2:
        return Room(growth)
    share_flushed = np.minimum(1, x.shape[axis] * FLUSHED_SQUARE / np.square(x).sum(axis, keepdims=True))
    return Room(growth, np.where(x == 0, 0, np.nan_to_num(share_flushed)) / ROOM_UNIT)


def _gated_rms_room(operands: Operands) -> Room:
    """A sigmoid may be 1/2 + tanh/2, and the two cancel where the gate is negative."""
    return Room(growth_of_sum(operands.inputs[1].size), operands.on_magnitudes())


def _rms_room(operands: Operands) -> Room:
    """Squares do not cancel."""
    return Room(growth_of_sum(math.prod(operands.inputs[0].shape[operands.node.attrs.get("axis", -1) :])))


def _skip_rms_room(operands: Operands) -> Room:
    """The input, the skip and the bias may be added in any order, and may cancel."""
    x, skip, scale, *bias = (each.astype(np.float64) for each in operands.inputs if each is not None)
    squares = np.square(sum(bias, x + skip)).mean(-1, keepdims=True) + operands.node.attrs.get("epsilon", 1e-12)
    terms = sum(map(np.abs, [x, skip, *bias])) / np.sqrt(squares) * np.abs(scale)
    return Room(growth_of_sum(x.shape[-1]), np.nan_to_num(terms, posinf=0))


define(
    Operator("Softmax", room=_longest_axis_room),
    Operator("LogSoftmax", room=_longest_axis_room),
    Operator("BatchNormalization", room=_longest_axis_room),
    Operator("LayerNormalization", room=_layer_room),
    Operator("SkipLayerNormalization", MICROSOFT, room=_skip_layer_room),
    Operator("InstanceNormalization", room=_instance_room),
    Operator("LpNormalization", room=_lp_room),
    Operator("LRN", room=_longest_axis_room),
    Operator("GatedRMSNorm", MICROSOFT, room=_gated_rms_room),
    Operator("RMSNormalization", room=_rms_room),
    Operator("SimplifiedLayerNormalization", room=_rms_room),
    Operator("SkipSimplifiedLayerNormalization", MICROSOFT, room=_skip_rms_room),
)
