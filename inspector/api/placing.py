"""The answer to "why is this node on the CPU?", for the command and the widget."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from inspector.backends.ort.placement import DIFFERS_FROM_PREDICTION
from inspector.errors import InspectorError
from inspector.evaluation.live_values import LiveValues
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN
from inspector.graph.types import Value
from inspector.placement.causes import Cause, ranked_causes
from inspector.placement.copies import copies
from inspector.rewriting.driver import run_passes
from inspector.wording import count, in_bytes

_PREDICTED = (
    "Predicted from the kernel tables of ONNX Runtime 1.32 and its WebGPU plugin 0.4.0, "
    "for the NCHW layout with optimisation off."
)


@dataclass(frozen=True)
class Costs:
    causes: list[Cause]
    sizes: Mapping[str, int]


def costs_of(graph: Graph, inputs: Mapping[str, Value]) -> Costs:
    """A copy's size comes from its static shape, or else from running the model as far as that tensor."""
    values, sizes = LiveValues(run_passes(graph, []), inputs), {}
    for name in (copy.tensor for copy in copies(graph)):
        known = graph.type(name)
        dims = [size for size in known.shape or () if isinstance(size, int)]
        if known.element and known.shape == tuple(dims):
            sizes[name] = math.prod(dims) * known.element.dtype.itemsize
        elif graph.scope_of(name) == MAIN:
            with suppress(InspectorError):
                if isinstance(value := on_host(values.at(0, [name])[name]), np.ndarray):
                    sizes[name] = value.nbytes
    return Costs(ranked_causes(graph, sizes), sizes)


def whose_placement(graph: Graph) -> str:
    if graph.model.placed_by is None:
        return _PREDICTED
    differing = sum(bool(node.reason and node.reason.cause == DIFFERS_FROM_PREDICTION) for node in graph.nodes.values())
    outcome = f"Our prediction fails for {count(differing, 'node')}" if differing else "We predict the same"
    return f"Observed in {graph.model.placed_by}, for the NCHW layout with optimisation off. {outcome}."


def size_of(cause: Cause) -> str:
    unknown = f"{count(cause.unsized, 'copy', 'copies')} of unknown size"
    if not cause.unsized:
        return in_bytes(cause.bytes)
    return f"{in_bytes(cause.bytes)} and {unknown}" if cause.bytes else "unknown"
