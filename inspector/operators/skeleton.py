"""A copy of a graph that leaves the weights out, and what onnx infers on it."""

from collections.abc import Iterable, Mapping

import onnx
from onnx import helper

from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.tensors import Tensor
from inspector.graph.types import NUMERIC
from inspector.graph.writing import fill_node
from inspector.operators.schemas import schema_of

Types = Mapping[str, onnx.TypeProto]

# Shape inference reads only small constants: shapes, axes, pads.
_MOST_ELEMENTS_READ = 64
INFERENCE_ERRORS = (
    onnx.shape_inference.InferenceError,
    onnx.checker.ValidationError,
    ValueError,
    RuntimeError,
    IndexError,
    MemoryError,
)


def empty_model(opsets: Mapping[str, int], functions: Iterable[onnx.FunctionProto]) -> onnx.ModelProto:
    imports = [helper.make_opsetid(*entry) for entry in opsets.items()]
    return onnx.ModelProto(ir_version=onnx.IR_VERSION, opset_import=imports, functions=functions)


def inferred_by_onnx(skeleton: onnx.ModelProto, has_subgraphs: bool) -> dict[str, onnx.TypeProto]:
    try:
        pending = [onnx.shape_inference.infer_shapes(skeleton).graph]
    except INFERENCE_ERRORS:
        pending = [skeleton.graph]  # such a model can still be drawn and stepped through
    types: dict[str, onnx.TypeProto] = {}
    while pending:
        body = pending.pop()
        if has_subgraphs:
            pending += [attribute.g for node in body.node for attribute in node.attribute if attribute.HasField("g")]
        values = [*body.input, *body.value_info, *body.output]
        types.update((value.name, known) for value in values if (known := value.type).ByteSize())
    return types


def fill_scope(proto: onnx.GraphProto, graph: Graph, scope: str, declared: Types) -> None:
    body = graph.model.bodies[scope]
    for name in body.inputs:
        proto.input.add(name=name, type=declared.get(name))
    for name in body.outputs:
        proto.output.add(name=name)
    for name, weight in graph.initializers.items():
        if weight.scope == scope and not graph.is_input(name):
            add_constant(proto, name, weight.tensor)
    add_nodes(proto, graph, graph.order(scope), declared)
    typed = {value.name: value.type for value in [*proto.value_info, *proto.input]}
    for value in proto.output:
        if value.name in typed:
            value.type.CopyFrom(typed[value.name])
        elif constant := graph.constant(value.name):
            value.type.CopyFrom(helper.make_tensor_type_proto(constant.element, constant.shape))


def add_nodes(proto: onnx.GraphProto, graph: Graph, nodes: Iterable[Node], declared: Types) -> None:
    for node in nodes:
        if node.constant is not None:
            add_constant(proto, node.outputs[0], node.constant)
            continue
        keeps_names = not node.subgraphs and not graph.model.written_names
        if node.written and keeps_names and node.domain == node.written.proto.domain and not node.flaw:
            proto.node.append(node.written.proto)
        elif not node.flaw:
            fill_node(proto.node.add(), node, lambda inner, key: fill_scope(inner, graph, key, declared))
        if schema_of(graph, node) is None:
            proto.value_info.extend(helper.make_value_info(n, declared[n]) for n in node.outputs if n in declared)


def add_constant(proto: onnx.GraphProto, name: str, tensor: Tensor) -> None:
    if is_read_by_inference(tensor):
        assert isinstance(tensor.proto, onnx.TensorProto)
        small = proto.initializer.add()
        small.CopyFrom(tensor.proto)
        small.name = name
    else:
        proto.value_info.append(helper.make_tensor_value_info(name, tensor.element, tensor.shape))


def is_read_by_inference(tensor: Tensor) -> bool:
    """Inference trusts a tensor's shape when it reads the data."""
    if tensor.size > _MOST_ELEMENTS_READ or tensor.is_external or not isinstance(tensor.proto, onnx.TensorProto):
        return False
    fits = tensor.element in NUMERIC and min(tensor.shape, default=0) >= 0
    return (fits and len(tensor.proto.raw_data) * 8 == tensor.size * tensor.element.stored_bits) or tensor.is_readable
