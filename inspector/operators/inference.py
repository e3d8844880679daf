"""Types of tensors: of a whole model when it is read, and of one node when a step changes it."""

import onnx

from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.reading import read_untyped
from inspector.graph.sources import Source
from inspector.graph.types import UNKNOWN, TensorType
from inspector.operators.node_types import by_schemas_inference, output_types
from inspector.operators.schemas import recorded_schema
from inspector.operators.skeleton import Types
from inspector.operators.stretches import inferred_types
from inspector.wording import printable


def read(source: Source, keeps_flaws: bool = False) -> Graph:
    """With the types of its tensors."""
    graph, declared = read_untyped(source, keeps_flaws)
    return graph.with_types(_types_of(graph, declared))


def _types_of(graph: Graph, declared: Types) -> dict[str, TensorType]:
    """Declared types of inner tensors are often stale, so they count only where inference has nothing to say."""
    types = {name: TensorType.from_proto(proto) for name, proto in declared.items()}
    for name, proto in inferred_types(graph, declared).items():
        found, known = TensorType.from_proto(proto), types.get(name, UNKNOWN)
        if found != UNKNOWN and (found.shape is not None or found.element != known.element or found.container):
            types[name] = found
    for name, weight in graph.initializers.items():
        if not (graph.is_input(name) and name in declared):
            types[name] = weight.tensor.type
    for node in graph.walk():
        if node.constant is not None:
            types[node.outputs[0]] = node.constant.type
        elif any(name and name not in types for name in node.outputs):
            # onnx gives up on shapes that runtimes take, such as a signal of rank 2 in an STFT.
            elements = [TensorType(types.get(name, UNKNOWN).element) for name in node.inputs]
            found_here = output_types(graph, node, elements)
            types.update((n, TensorType(t.element)) for n, t in found_here.items() if t.element and n not in types)
    return types


def infer_outputs(graph: Graph, node: Node) -> dict[str, TensorType]:
    """From the types of its inputs alone."""
    return output_types(graph, node, list(map(graph.type, node.inputs)))


def why_shapes_clash(graph: Graph, node: Node) -> str | None:
    """What onnx's inference holds against the node, which a runtime does too when it loads the model."""
    if node.domain or recorded_schema(graph, node):
        return None
    try:
        by_schemas_inference(graph, node, list(map(graph.type, node.inputs)))
    except onnx.shape_inference.InferenceError as error:
        said = str(error).strip().partition("\n")[0].rpartition("InferenceError] ")[2]
        return f"onnx's inference refuses it ({printable(said[:160].rstrip('. '))})"
    except onnx.checker.ValidationError:  # the schema has been held against it, with ONNX Runtime's exceptions
        pass
    return None
