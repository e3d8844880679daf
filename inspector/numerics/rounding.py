"""How much room for rounding a node needs beyond one rounding of its result."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from inspector.errors import InspectorError
from inspector.evaluation.interpreter import Interpreter
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.schemas import given_inputs
from inspector.graph.types import FLOATING, Array, ElementType
from inspector.kernels.registry import NUMPY

_PRODUCTS = frozenset({"MatMul", "FusedMatMul", "Gemm", "Conv", "ConvTranspose"})
_SUMS = frozenset({"ReduceSum", "ReduceMean", "CumSum", "AveragePool", "GlobalAveragePool"})
_LAYER_NORMS = frozenset({"LayerNormalization", "SkipLayerNormalization"})
EXACT_OPS = frozenset({"Cast", "CastLike", "Constant", "Identity"})
_SHAKEN_RUNS = 3
_POW_GROWTH = 64  # exp(y·log x) is off by as many epsilons as its argument is large


@dataclass(frozen=True, eq=False)
class Room:
    """In units of the accumulator's rounding."""

    growth: float = 0.0  # relative to the result: the root of the number of terms
    terms: Array | float = 0.0  # absolute, for each element: a sum may cancel to far less than its terms


def room_for(graph: Graph, node: Node, values: Mapping[str, Any]) -> Room:
    if node.op == "Pow":
        return Room(_POW_GROWTH)
    if node.op not in _PRODUCTS | _SUMS | _LAYER_NORMS | {"Softmax", "LSTM", "BatchNormalization"}:
        return Room()
    inputs: list[Any] = [on_host(values[name]) if name else None for name in given_inputs(node)]
    first = inputs[0]
    if first is None or not ElementType.of(first.dtype).is_floating or not first.size:
        return Room()
    if node.op in _PRODUCTS | _SUMS:
        terms = _on_magnitudes(graph, node, inputs)
        return Room(math.sqrt(_length(node, inputs, terms)), terms)
    if node.op in _LAYER_NORMS:
        return _layer_norm(node, inputs)
    if node.op == "LSTM":
        return Room(math.sqrt(max(first.shape[:2]) * (first.shape[2] + np.shape(inputs[2])[2])))
    return Room(math.sqrt(max(first.shape, default=1)))


def sensitivity(graph: Graph, nodes: Sequence[Node], values: Mapping[str, Any], tensor: str) -> Array | float:
    """How far each element moves when every node on the way is off by one rounding, up or down.

    Several nodes can cancel what one could not: in GELU, 1 + erf(x) loses all its digits for a very negative x.
    """
    made, draw = {name for node in nodes for name in node.outputs}, np.random.default_rng(0)
    exact, largest = on_host(values[tensor]).astype(np.float64), np.float64(0)
    for _ in range(_SHAKEN_RUNS):
        interpreter, shaken = Interpreter(graph), {name: value for name, value in values.items() if name not in made}
        try:
            for node in nodes:
                results = interpreter.results(node, shaken)
                shaken |= (
                    results if node.op in EXACT_OPS else {n: _shaken(on_host(v), draw) for n, v in results.items()}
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


def _length(node: Node, inputs: list[Any], result: Array) -> int:
    first = inputs[0]
    if node.op in ("Conv", "ConvTranspose"):
        return inputs[1].size // max(1, result.shape[1])
    if node.op in _PRODUCTS:
        return first.shape[-2] if node.attrs.get("transA") and first.ndim > 1 else first.shape[-1]
    if node.op == "CumSum":
        return first.shape[inputs[1].item()]
    return math.prod(node.attrs.get("kernel_shape", [first.size // max(1, result.size)]))


def _on_magnitudes(graph: Graph, node: Node, inputs: list[Any]) -> Array:
    """Our numpy kernel on the absolute values: for each element, the sum of its terms' sizes."""
    kernel = NUMPY.find(node.domain, node.op, graph.model.opsets.get(node.domain, 0))
    if kernel is None:
        return np.zeros((1, 1))
    sizes = [np.abs(_at_least_float(x)) if x is not None and x.dtype.kind not in "iu" else x for x in inputs]
    attrs = {name: abs(value) if name in ("alpha", "beta") else value for name, value in node.attrs.items()}
    with np.errstate(all="ignore"):
        return np.nan_to_num(kernel.function(*sizes, **attrs), posinf=0)


def _layer_norm(node: Node, inputs: list[Any]) -> Room:
    """Taking off the mean loses as many digits as it is larger than the deviation."""
    skips = node.op.startswith("Skip")
    with np.errstate(all="ignore"):
        x = inputs[0].astype(np.float64) + (inputs[1].astype(np.float64) if skips else 0)
        axes = tuple(range(node.attrs.get("axis", -1) % x.ndim, x.ndim))
        deviation = np.sqrt(x.var(axes, keepdims=True) + node.attrs.get("epsilon", 1e-12 if skips else 1e-5))
        terms = np.abs(x).mean(axes, keepdims=True) / deviation * np.abs(inputs[1 + skips].astype(np.float64))
    return Room(math.sqrt(math.prod(x.shape[axes[0] :])), np.broadcast_to(np.nan_to_num(terms, posinf=0), x.shape))


def _at_least_float(x: Array) -> Array:
    return x if x.dtype == np.float64 else x.astype(np.float32, copy=False)
