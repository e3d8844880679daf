"""Operators that change the element type, or the scale of a quantised tensor."""

import numpy as np

from inspector.casts.semantics import undefined
from inspector.graph.nodes import Node
from inspector.graph.types import NUMERIC, Array
from inspector.operators.operator import FIRST_INPUT, MICROSOFT, Operator, define


def _out_of_range(node: Node, x: Array) -> Array:
    to = node.attrs["to"]
    return undefined(x, to) if to in NUMERIC else np.zeros(x.shape, bool)


def _not_a_number(_node: Node, x: Array) -> Array:
    return np.asarray(np.isnan(x))


define(
    Operator("Cast", moves=FIRST_INPUT, takes_any_values=True, is_exact=True, undefined=_out_of_range),
    Operator("CastLike", is_exact=True),
    Operator("DynamicQuantizeLinear", quantises=True),
)

for _domain in ("", MICROSOFT):
    define(
        Operator("QuantizeLinear", _domain, quantises=True, undefined=_not_a_number),
        Operator("DequantizeLinear", _domain, dequantises=True),
    )

for _name in ("Add", "Mul", "Where", "Concat", "LeakyRelu", "Sigmoid", "Softmax", "GlobalAveragePool", "ReduceMean"):
    define(Operator(f"QLinear{_name}", MICROSOFT, quantises=True, requantises=True))
define(Operator("QLinearAveragePool", MICROSOFT, quantises=True, requantises=True, sized_by="attributes"))
