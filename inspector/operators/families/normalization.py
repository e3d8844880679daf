"""Normalisations."""

import math

import numpy as np

from inspector.graph.types import Array
from inspector.operators.operator import MICROSOFT, Operands, Operator, Room, define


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


define(
    Operator("Softmax", room=_longest_axis_room),
    Operator("LogSoftmax", room=_longest_axis_room),
    Operator("BatchNormalization", room=_longest_axis_room),
    Operator("LayerNormalization", room=_layer_room),
    Operator("SkipLayerNormalization", MICROSOFT, room=_skip_layer_room),
)
