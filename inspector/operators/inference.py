"""Types of tensors, inferred by onnx on a copy of the model that leaves the weights out."""

from collections.abc import Mapping

import onnx
from onnx import helper

from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN, Node
from inspector.graph.reading import read_untyped
from inspector.graph.sources import Source
from inspector.graph.tensors import Tensor
from inspector.graph.types import NUMERIC, UNKNOWN, TensorType
from inspector.graph.writing import fill_node
from inspector.operators.operator import operator_of
from inspector.operators.schemas import schema_of
from inspector.wording import printable

# Shape inference reads only small constants: shapes, axes, pads.
_MOST_ELEMENTS_READ = 64


def read(source: Source, keeps_flaws: bool = False) -> Graph:
    """With the types of its tensors."""
    graph, declared = read_untyped(source, keeps_flaws)
    return _past_own_schemas(graph.with_types(_inferred_by_onnx(graph, declared)))


def _past_own_schemas(graph: Graph) -> Graph:
    """onnx's inference stops at an operator whose schema is ours, so from there it goes on node by node."""
    gained: set[str] = set()
    for node in graph.walk():
        if (node.domain and operator_of(node).schema) or (gained and not gained.isdisjoint(node.inputs)):
            found = {name: known for name, known in infer_outputs(graph, node).items() if known.element}
            gained.update(found)
            graph = graph.with_types(found)
    return graph


def _inferred_by_onnx(graph: Graph, declared: Mapping[str, onnx.TypeProto]) -> dict[str, TensorType]:
    """Declared types of inner tensors are often stale, so they count only where inference has nothing to say."""
    source = graph.model.proto
    skeleton = onnx.ModelProto(ir_version=max(source.ir_version, 4), functions=source.functions)
    skeleton.opset_import.extend(helper.make_opsetid(*entry) for entry in _opsets(graph).items())
    _fill_skeleton(skeleton.graph, graph, MAIN, declared)
    types = {name: TensorType.from_proto(proto) for name, proto in declared.items()}
    try:
        inferred = onnx.shape_inference.infer_shapes(skeleton)
    except (
        onnx.shape_inference.InferenceError,
        onnx.checker.ValidationError,
        ValueError,
        RuntimeError,
        IndexError,
        MemoryError,
    ):
        inferred = skeleton  # such a model can still be drawn and stepped through
    pending = [inferred.graph]
    while pending:
        body = pending.pop()
        if len(graph.model.bodies) > 1:
            pending += [attribute.g for node in body.node for attribute in node.attribute if attribute.HasField("g")]
        for value in [*body.input, *body.value_info, *body.output]:
            found, known = TensorType.from_proto(value.type), types.get(value.name, UNKNOWN)
            if found != UNKNOWN and (found.shape is not None or found.element != known.element or found.container):
                types[value.name] = found
    for node in graph.walk():
        if node.constant is not None and node.outputs:
            types[node.outputs[0]] = node.constant.type
    for name, weight in graph.initializers.items():
        if not (graph.is_input(name) and name in declared):
            types[name] = weight.tensor.type
    return types


def infer_outputs(graph: Graph, node: Node) -> dict[str, TensorType]:
    """From the types of its inputs alone."""
    try:
        return _inferred_at(graph, node)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
        return {}


def why_shapes_clash(graph: Graph, node: Node) -> str | None:
    """What onnx's inference holds against the node, which a runtime does too when it loads the model."""
    if node.domain:
        return None
    try:
        _inferred_at(graph, node)
    except onnx.shape_inference.InferenceError as error:
        said = str(error).strip().partition("\n")[0].rpartition("InferenceError] ")[2]
        return f"onnx's inference refuses it ({printable(said[:160].rstrip('. '))})"
    except onnx.checker.ValidationError:  # the schema has been held against it, with ONNX Runtime's exceptions
        pass
    return None


def _inferred_at(graph: Graph, node: Node) -> dict[str, TensorType]:
    if node.constant is not None:
        return {node.outputs[0]: node.constant.type}
    schema = schema_of(graph, node)
    inputs = {name: graph.type(name) for name in node.inputs if name}
    if schema is None or node.subgraphs or not all(known.element for known in inputs.values()):
        return {}
    proto = onnx.NodeProto()
    fill_node(proto, node)
    protos = {name: helper.make_tensor_type_proto(known.element or 0, known.shape) for name, known in inputs.items()}
    found = onnx.shape_inference.infer_node_outputs(schema, proto, protos)
    return {name: TensorType.from_proto(known) for name, known in found.items()}


def _opsets(graph: Graph) -> dict[str, int]:
    """One domain without an opset would stop inference for the whole model."""
    return {node.domain: 1 for node in graph.walk()} | dict(graph.model.opsets)


def _fill_skeleton(proto: onnx.GraphProto, graph: Graph, scope: str, declared: Mapping[str, onnx.TypeProto]) -> None:
    body = graph.model.bodies[scope]
    for name in body.inputs:
        proto.input.add(name=name, type=declared.get(name))
    for name in body.outputs:
        proto.output.add(name=name)
    for name, weight in graph.initializers.items():
        if weight.scope == scope and not graph.is_input(name):
            _add_constant(proto, name, weight.tensor)
    for node in graph.order(scope):
        if node.constant is not None:
            _add_constant(proto, node.outputs[0], node.constant)
            continue
        keeps_names = not node.subgraphs and not graph.model.written_names
        if node.written and keeps_names and node.domain == node.written.proto.domain and not node.flaw:
            proto.node.append(node.written.proto)
        elif not node.flaw:
            fill_node(proto.node.add(), node, lambda inner, key: _fill_skeleton(inner, graph, key, declared))
        if schema_of(graph, node) is None:
            proto.value_info.extend(helper.make_value_info(n, declared[n]) for n in node.outputs if n in declared)
    typed = {value.name: value.type for value in [*proto.value_info, *proto.input]}
    for value in proto.output:
        if value.name in typed:
            value.type.CopyFrom(typed[value.name])
        elif constant := graph.constant(value.name):
            value.type.CopyFrom(helper.make_tensor_type_proto(constant.element, constant.shape))


def _add_constant(proto: onnx.GraphProto, name: str, tensor: Tensor) -> None:
    if (
        tensor.size <= _MOST_ELEMENTS_READ
        and not tensor.is_external
        and isinstance(tensor.proto, onnx.TensorProto)
        and _is_sound(tensor)
    ):
        small = proto.initializer.add()
        small.CopyFrom(tensor.proto)
        small.name = name
    else:
        proto.value_info.append(helper.make_tensor_value_info(name, tensor.element, tensor.shape))


def _is_sound(tensor: Tensor) -> bool:
    """Inference trusts a tensor's shape when it reads the data."""
    raw = tensor.proto.raw_data if isinstance(tensor.proto, onnx.TensorProto) else b""
    fits = tensor.element in NUMERIC and min(tensor.shape, default=0) >= 0
    return (fits and len(raw) * 8 == tensor.size * tensor.element.stored_bits) or tensor.is_readable
