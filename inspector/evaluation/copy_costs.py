"""What the copies of a placement cost, in bytes."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from inspector.errors import InspectorError
from inspector.evaluation.live_values import LiveValues
from inspector.evaluation.runs import Fallback
from inspector.evaluation.sizes import static_bytes
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN
from inspector.graph.types import Value
from inspector.placement.causes import Cause, ranked_causes
from inspector.placement.copies import copies
from inspector.rewriting.records import Trace


@dataclass(frozen=True)
class Costs:
    causes: list[Cause]
    sizes: Mapping[str, int]


def costs_of(graph: Graph, inputs: Mapping[str, Value], fallback: Fallback | None = None) -> Costs:
    """A copy's size comes from its static shape, or else from running the model as far as that tensor."""
    values, sizes = LiveValues(Trace(graph), inputs, fallback), {}
    for name in (copy.tensor for copy in copies(graph)):
        if (size := static_bytes(graph.type(name))) is not None:
            sizes[name] = size
        elif graph.scope_of(name) == MAIN:
            with suppress(InspectorError):
                if isinstance(value := on_host(values.at(0, [name])[name]), np.ndarray):
                    sizes[name] = value.nbytes
    return Costs(ranked_causes(graph, sizes), sizes)
