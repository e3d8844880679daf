"""How many bytes each node writes."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from inspector.errors import InspectorError
from inspector.evaluation.interpreter import Interpreter, Values
from inspector.evaluation.runs import Fallback, Trips
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import TensorType, Value


def static_bytes(known: TensorType) -> int | None:
    """`None` unless the type and every dimension are known."""
    dims = [size for size in known.shape or () if isinstance(size, int)]
    return math.prod(dims) * known.element.dtype.itemsize if known.element and known.shape == tuple(dims) else None


def bytes_written(graph: Graph, inputs: Mapping[str, Value], fallback: Fallback | None) -> dict[str, int]:
    """By node, as far as the model runs on numpy. In a loop, the largest trip counts."""
    interpreter = _Weighing(graph, fallback=fallback)
    with suppress(InspectorError):
        interpreter.outputs(dict(inputs))
    return interpreter.sizes


@dataclass
class _Weighing(Interpreter):
    sizes: dict[str, int] = field(default_factory=dict)

    def results(self, node: Node, values: Values, trips: Trips = ()) -> dict[str, Value]:
        results = super().results(node, values, trips)
        arrays = [each for each in results.values() if isinstance(each, np.ndarray)]
        if len(arrays) == len(results):
            self.sizes[node.name] = max(self.sizes.get(node.name, 0), sum(array.nbytes for array in arrays))
        return results
