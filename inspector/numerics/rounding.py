"""How much room for rounding a node needs beyond one rounding of its result."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import Array, ElementType
from inspector.kernels.registry import NUMPY
from inspector.operators.operator import Operands, Room, operator_of
from inspector.operators.schemas import given_inputs


def room_for(graph: Graph, node: Node, values: Mapping[str, Any]) -> Room:
    if (room := operator_of(node).room) is None:
        return Room()
    inputs: list[Any] = [on_host(values[name]) if name else None for name in given_inputs(node)]
    first = inputs[0]
    if first is None or not ElementType.of(first.dtype).is_floating or not first.size:
        return Room()
    with np.errstate(all="ignore"):
        return room(Operands(node, inputs, lambda: _on_magnitudes(graph, node, inputs)))


def _on_magnitudes(graph: Graph, node: Node, inputs: list[Any]) -> Array:
    """Our numpy kernel on the absolute values: for each element, the sum of its terms' sizes."""
    kernel = NUMPY.find(node.domain, node.op, graph.model.opsets.get(node.domain, 0))
    if kernel is None:
        return np.zeros((1, 1))
    sizes = [np.abs(_at_least_float(x)) if x is not None and x.dtype.kind not in "iu" else x for x in inputs]
    attrs = {name: abs(value) if name in ("alpha", "beta") else value for name, value in node.attrs.items()}
    attrs.pop("activation", None)  # it would hide how large the terms are
    return np.nan_to_num(kernel.function(*sizes, **attrs), posinf=0)


def _at_least_float(x: Array) -> Array:
    return x if x.dtype == np.float64 else x.astype(np.float32, copy=False)
