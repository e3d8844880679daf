"""Operators of language models that look back along a sequence without attention."""

import math

import numpy as np

from inspector.graph.types import Array
from inspector.operators.operator import MICROSOFT, Operands, Operator, Room, define, growth_of_sum

_ROUNDING = float(np.finfo(np.float32).eps)


def _convolution_room(operands: Operands) -> Room:
    """No term is larger than its weight times the largest input of its channel, or than the bias."""
    sizes = [np.zeros(()) if x is None else np.abs(x.astype(np.float64)) for x in [*operands.inputs, None, None]]
    x, weight, bias, past = (np.nan_to_num(each, posinf=0) for each in sizes[:4])
    time = 1 if operands.node.attrs.get("channels_last") else 2
    largest = np.maximum(x.max(time, keepdims=True), past.max(initial=0))
    terms = largest.reshape(len(x), -1) * weight.sum((1, 2)) + bias
    return Room(growth_of_sum(weight.shape[-1] + 1), np.broadcast_to(terms.reshape(largest.shape), x.shape))


def _gate_room(operands: Operands) -> Room:
    """The gate takes the root of a sum that may cancel. Near 0 that magnifies the sum's rounding, and it jumps at 0."""
    key, query, value, key_scale, query_scale = (x.astype(np.float64) for x in operands.inputs[:5])
    epsilon, hidden = operands.node.attrs.get("epsilon", 1e-5), key.shape[-1]
    squares = [(x * x).mean(-1, keepdims=True) + epsilon for x in (key, query)]
    products = key * key_scale * query * query_scale / np.sqrt(squares[0] * squares[1] * hidden)
    dot, off = products.sum(-1, keepdims=True), _ROUNDING * np.abs(products).sum(-1, keepdims=True)
    moved = (_gate(dot + off) - _gate(dot - off)) * np.abs(value[:, :, None])
    return Room(math.sqrt(hidden), np.nan_to_num(moved / _ROUNDING, posinf=0))


def _gate(dot: Array) -> Array:
    return 1 / (1 + np.exp(-np.sign(dot) * np.sqrt(np.maximum(np.abs(dot), 1e-6))))


define(
    Operator("CausalConvWithState", room=_convolution_room),
    Operator("CausalConvWithState", MICROSOFT, room=_convolution_room),
    Operator("EngramGate", MICROSOFT, room=_gate_room),
    Operator("NGramHashMapping", MICROSOFT),
)
