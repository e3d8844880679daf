"""Turns a graph back into a `ModelProto`. What no rewrite touched comes back as it was read, nodes sorted."""

from collections.abc import Callable, Iterator, Mapping

import onnx
from google.protobuf.message import EncodeError, Message

from inspector.errors import CannotRunError
from inspector.graph.attributes import encode
from inspector.graph.core import Graph, by_index
from inspector.graph.nodes import MAIN, Node, Subgraph
from inspector.graph.tensors import Tensor
from inspector.graph.types import TensorType

FillBody = Callable[[onnx.GraphProto, str], None]


def to_proto(graph: Graph) -> onnx.ModelProto:
    """Self-contained: external data is read in."""
    return read_data_into(to_proto_with_references(graph), graph)


def read_data_into(proto: onnx.ModelProto, graph: Graph) -> onnx.ModelProto:
    """Its external data lies where the graph's does."""
    for tensor in external_tensors(proto):
        tensor.CopyFrom(inlined(graph, tensor))
    return proto


def to_proto_with_references(graph: Graph) -> onnx.ModelProto:
    proto = onnx.ModelProto()
    copy_fields(proto, graph.model.proto, but={"graph"})
    fill_body(proto.graph, graph, MAIN, _restorable_names(graph))
    return proto


def serialised(model: onnx.ModelProto) -> bytes:
    try:
        return model.SerializeToString()
    except (EncodeError, ValueError) as error:
        raise CannotRunError(
            "A model over 2 GB cannot be handed to another tool. Cut out the part in doubt."
        ) from error


def inlined(graph: Graph, tensor: onnx.TensorProto) -> onnx.TensorProto:
    return Tensor(tensor, graph.model.files).inlined()


def is_foreign(graph: Graph, tensor: Tensor) -> bool:
    """Its data lies beside another model, from which a step has taken it."""
    return tensor.is_external and tensor.files not in (None, graph.model.files)


def external_tensors(message: Message) -> Iterator[onnx.TensorProto]:
    if isinstance(message, onnx.TensorProto):
        if message.data_location == onnx.TensorProto.EXTERNAL:
            yield message
    elif not isinstance(message, onnx.ValueInfoProto):
        for descriptor, value in message.ListFields():
            if descriptor.message_type:
                for part in [value] if isinstance(value, Message) else value:
                    yield from external_tensors(part)


def nested_nodes(proto: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    """For a graph that we wrote, in the order of `Graph.walk`."""
    for node in proto.node:
        yield node
        for attribute in node.attribute:
            for inner in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                yield from nested_nodes(inner)


def fill_body(proto: onnx.GraphProto, graph: Graph, scope: str, names: Mapping[str, str]) -> None:
    """`names` gives the tensors that are not written under their keys."""
    body = graph.model.bodies[scope]
    rebuilt = {"node", "initializer", "sparse_initializer", "value_info", "quantization_annotation"}
    copy_fields(proto, body.proto, but=rebuilt)
    for value, key in zip([*proto.input, *proto.output], body.inputs + body.outputs):
        value.name = names.get(key, key)
    weights = sorted((weight for weight in graph.initializers.values() if weight.scope == scope), key=by_index)
    for weight in weights:
        stored, name = weight.tensor.proto, names.get(weight.name, weight.name)
        if isinstance(stored, onnx.SparseTensorProto):
            proto.sparse_initializer.add().CopyFrom(stored)
            proto.sparse_initializer[-1].values.name = name
        else:
            proto.initializer.add().CopyFrom(weight.tensor.inlined() if is_foreign(graph, weight.tensor) else stored)
            proto.initializer[-1].name = name
    for node in graph.order(scope):
        fill_node(proto.node.add(), node, lambda inner, key: fill_body(inner, graph, key, names), names)

    defined = [*body.inputs, *(weight.name for weight in weights), *(n for m in graph.order(scope) for n in m.outputs)]
    keys = {names.get(key, key): key for key in defined}
    written = {*(name for node in body.proto.node for name in node.output), *(t.name for t in body.proto.initializer)}
    for value in body.proto.value_info:
        declared = TensorType.from_proto(value.type).element
        stale = value.name in written and value.name not in keys
        retyped = declared and value.name in keys and graph.dtype(keys[value.name]) not in (declared, None)
        if not stale and not retyped:
            proto.value_info.append(value)
    notes = body.proto.quantization_annotation
    proto.quantization_annotation.extend(n for n in notes if n.tensor_name in keys or n.tensor_name not in written)


def fill_node(
    proto: onnx.NodeProto, node: Node, fill_inner: FillBody | None = None, names: Mapping[str, str] | None = None
) -> None:
    written, names = node.written, names or {}
    if written:
        copy_fields(proto, written.proto, but={"input", "output", "attribute"})
    else:
        proto.name = node.name
    proto.op_type = node.op
    if node.domain or proto.domain not in ("", "ai.onnx"):
        proto.domain = node.domain
    proto.input.extend(names.get(name, name) for name in node.inputs)
    proto.output.extend(names.get(name, name) for name in node.outputs)
    stored = {attribute.name: attribute for attribute in written.proto.attribute} if written else {}
    for name, value in node.attrs.items():
        attribute = proto.attribute.add()
        if not written or written.attrs.get(name) is not value:
            attribute.CopyFrom(encode(name, value))
            continue
        copy_fields(attribute, stored[name], but={"g", "graphs"})
        if fill_inner and isinstance(value, Subgraph):
            fill_inner(attribute.g, value.scope)
        elif fill_inner and attribute.type == onnx.AttributeProto.GRAPHS and value:
            for part in value:
                fill_inner(attribute.graphs.add(), part.scope)


def _restorable_names(graph: Graph) -> dict[str, str]:
    """A subgraph's tensor gets its written name back, unless it would now hide an outer one that is read there."""
    written = graph.model.written_names
    hidden: dict[str, set[str]] = {}
    for scope in graph.scopes():
        if written and (owner := graph.model.bodies[scope].owner):
            inside = (name for node in graph.members(scope) for name in graph.reads(node))
            captured = set(inside).intersection(graph.reads(graph.nodes[owner]))
            hidden[scope] = {written.get(name, name) for name in captured}
    return {key: name for key, name in written.items() if name not in hidden.get(graph.scope_of(key) or MAIN, ())}


def copy_fields(target: Message, source: Message, but: set[str]) -> None:
    for descriptor, value in source.ListFields():
        if descriptor.name in but:
            continue
        if isinstance(value, Message):
            getattr(target, descriptor.name).CopyFrom(value)
        elif isinstance(value, bytes) and descriptor.type == descriptor.TYPE_STRING:  # damaged text
            setattr(target, descriptor.name, value.decode(errors="replace"))
        elif isinstance(value, int | float | str | bytes):
            setattr(target, descriptor.name, value)
        else:
            getattr(target, descriptor.name).extend(value)
