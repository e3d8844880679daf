"""A few nodes of a graph as a model of their own."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import ElementType
from inspector.graph.writing import fill_body, fill_node, read_data_into


def submodel(
    graph: Graph, nodes: Sequence[Node], inputs: Mapping[str, Any], outputs: Iterable[tuple[str, str]] = ()
) -> onnx.ModelProto:
    """`nodes` are sorted, and go by their keys. What they read is taken from `inputs`, or else is a constant.

    Each output is a name and the tensor that it stands for. Without any, they are all that the last node writes.
    """
    source = graph.model.proto
    model = onnx.ModelProto(ir_version=max(4, source.ir_version))
    model.graph.name = "region"
    everywhere = [*nodes, *(inner for node in nodes for scope in node.subgraphs for inner in graph.walk(scope))]
    calls = any((node.domain, node.op) in graph.model.functions for node in everywhere)
    model.functions.extend(source.functions if calls else ())
    domains = {"", *(node.domain for node in everywhere)}
    model.opset_import.extend(helper.make_opsetid(d, v) for d, v in graph.model.opsets.items() if calls or d in domains)
    leaving = list(outputs) or [(name, name) for name in nodes[-1].outputs if name]
    made = {name for node in nodes for name in node.outputs}
    for name in dict.fromkeys([*(name for node in nodes for name in graph.reads(node)), *(t for _, t in leaving)]):
        if name in made:
            continue
        if name in inputs:
            model.graph.input.add(name=name, type=_type_of(graph, name, inputs[name]))
        elif (maker := graph.producer(name)) and maker.constant is not None:
            fill_node(model.graph.node.add(), maker)
        elif (constant := graph.constant(name) or _default(graph, name)) is not None:
            model.graph.initializer.append(numpy_helper.from_array(constant.decoded(), name))
    for node in nodes:
        fill_node(proto := model.graph.node.add(), node, lambda inner, scope: fill_body(inner, graph, scope, {}))
        proto.name = node.name
        proto.ClearField("doc_string")
    for name, tensor in leaving:
        if name != tensor:
            model.graph.node.append(helper.make_node("Identity", [tensor], [name]))
        element = graph.dtype(tensor)
        model.graph.output.add(name=name, type=element and helper.make_tensor_type_proto(element, None))
    return read_data_into(model, graph)


def _default(graph: Graph, name: str) -> Any:
    weight = graph.initializers.get(name)
    return weight and weight.tensor


def _type_of(graph: Graph, name: str, value: Any) -> onnx.TypeProto | None:
    """Operators that are defined by a function need the types of their inputs."""
    if isinstance(value, np.ndarray):
        return helper.make_tensor_type_proto(ElementType.of(value.dtype), value.shape)
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
        return helper.make_sequence_type_proto(helper.make_tensor_type_proto(ElementType.of(value[0].dtype), None))
    element = graph.dtype(name)
    return helper.make_tensor_type_proto(element, None) if element else None
