"""A model's inputs and outputs, as its callers know them."""

from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN

Shape = tuple[int | str | None, ...] | None  # as it is declared


def named_inputs(graph: Graph) -> dict[str, str]:
    """Their keys, by the names that a caller uses."""
    body = graph.model.bodies[MAIN]
    return {value.name: key for value, key in zip(body.proto.input, body.inputs)}


def named_outputs(graph: Graph) -> dict[str, str]:
    body = graph.model.bodies[MAIN]
    return {value.name: key for value, key in zip(body.proto.output, body.outputs)}


def overridable(graph: Graph, tensor: str) -> bool:
    """Before IR version 4, every initializer had to be listed as an input, and none could be fed."""
    return tensor in graph.initializers and graph.is_input(tensor) and graph.model.proto.ir_version >= 4


def fits(shape: Shape, declared: Shape) -> bool:
    """Is every tensor of that shape taken? ONNX Runtime does not hold two dimensions of one symbol to one size."""
    if declared is None or shape is None:
        return declared is None
    return len(shape) == len(declared) and all(a == b for a, b in zip(shape, declared) if isinstance(b, int))
