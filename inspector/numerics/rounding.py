"""How much room for rounding a node needs beyond one rounding of its result."""

from collections.abc import Mapping
from typing import Any

import ml_dtypes
import numpy as np

from inspector.errors import InspectorError
from inspector.evaluation.interpreter import Interpreter
from inspector.evaluation.runs import Fallback, Run
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import FLOATING, Array, ElementType
from inspector.kernels.registry import NUMPY
from inspector.operators.operator import Operands, Room, operator_of
from inspector.operators.schemas import given_inputs

_SHAKEN_RUNS = 3


def room_for(graph: Graph, node: Node, values: Mapping[str, Any]) -> Room:
    if (room := operator_of(node).room) is None:
        return Room()
    inputs: list[Any] = [on_host(values[name]) if name else None for name in given_inputs(node)]
    first = inputs[0]
    if first is None or not ElementType.of(first.dtype).is_floating or not first.size:
        return Room()
    with np.errstate(all="ignore"):
        return room(Operands(node, inputs, lambda: _on_magnitudes(graph, node, inputs)))


def sensitivity(run: Run, tensor: str, fallback: Fallback | None) -> Array | float:
    """How far each element moves when every node on the way is off by one rounding, up or down.

    Several nodes can cancel what one could not: in GELU, 1 + erf(x) loses all its digits for a very negative x.
    """
    graph, nodes, made, values = run.fragment.graph, run.fragment.nodes, run.fragment.producers, run.values
    draw = np.random.default_rng(0)
    exact, largest = on_host(values[tensor]).astype(np.float64), np.float64(0)
    for _ in range(_SHAKEN_RUNS):
        interpreter = Interpreter(graph, fallback=fallback)
        shaken = {name: value for name, value in values.items() if name not in made}
        try:
            for node in nodes:
                results = interpreter.results(node, shaken)
                shaken |= (
                    results
                    if operator_of(node).is_exact
                    else {n: _shaken(on_host(v), draw) for n, v in results.items()}
                )
        except InspectorError:
            return 0.0
        if np.shape(moved := on_host(shaken[tensor])) == exact.shape:
            with np.errstate(all="ignore"):
                largest = np.maximum(largest, np.nan_to_num(np.abs(moved.astype(np.float64) - exact), posinf=0))
    return largest


def _shaken(value: Any, draw: np.random.Generator) -> Any:
    if not isinstance(value, np.ndarray) or ElementType.of(value.dtype) not in FLOATING:
        return value
    steps = float(ml_dtypes.finfo(value.dtype).eps) * draw.choice([-1, 1], value.shape)
    with np.errstate(all="ignore"):
        return np.asarray(value.astype(np.float64) * (1 + steps)).astype(value.dtype)


def _on_magnitudes(graph: Graph, node: Node, inputs: list[Any]) -> Array:
    """Our numpy kernel on the absolute values: for each element, the sum of its terms' sizes."""
    kernel = NUMPY.find(node.domain, node.op, graph.model.opsets.get(node.domain, 0))
    if kernel is None:
        return np.zeros((1, 1))
    sizes = [np.abs(_at_least_float(x)) if x is not None and x.dtype.kind not in "iu" else x for x in inputs]
    attrs = {name: abs(value) if name in ("alpha", "beta") else value for name, value in node.attrs.items()}
    return np.nan_to_num(kernel.function(*sizes, **attrs), posinf=0)


def _at_least_float(x: Array) -> Array:
    return x if x.dtype == np.float64 else x.astype(np.float32, copy=False)
