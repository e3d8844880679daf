"""Reads a model into a graph."""

from collections import ChainMap, Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
from onnx import AttributeProto

from inspector.errors import InspectorError
from inspector.graph.attributes import decode
from inspector.graph.core import Graph, Model, Patch
from inspector.graph.inference import infer_types
from inspector.graph.nodes import MAIN, Body, Initializer, Node, Origin, Subgraph
from inspector.graph.sources import Source, open_model
from inspector.graph.tensors import Tensor
from inspector.graph.types import TensorType
from inspector.wording import quoted


def read(source: Source) -> Graph:
    proto, path = open_model(source)
    reader = _Reader(proto.graph, path.parent if path else None)
    reader.read_body(proto.graph, None, (MAIN,), ChainMap())
    opsets = {_domain(entry.domain): entry.version for entry in proto.opset_import}
    label = path.name if path else proto.graph.name or "model"
    model = Model(label, path, proto, opsets, reader.bodies, reader.written_names)
    graph = Graph.build(model, reader.nodes, reader.initializers)
    return graph.patched(Patch(types=infer_types(graph, reader.declared)))


class _Reader:
    """Flattens nested graphs, giving every node and tensor a key of its own."""

    def __init__(self, main: onnx.GraphProto, folder: Path | None) -> None:
        self.folder = folder
        self.nodes: list[Node] = []
        self.initializers: list[Initializer] = []
        self.bodies: dict[str, Body] = {}
        self.written_names: dict[str, str] = {}
        self.declared: dict[str, onnx.TypeProto] = {}
        graphs = list(_nested(main))
        self._node_names = Counter(node.name for graph in graphs for node in graph.node)
        self._written_tensors = {name for graph in graphs for name in _defined_by(graph)}
        self._tensor_keys: set[str] = set()

    def read_body(
        self, proto: onnx.GraphProto, owner: str | None, path: tuple[str, ...], outer: ChainMap[str, str]
    ) -> None:
        scope = path[-1]
        keys = outer.new_child(self._define(proto))
        for value in [*proto.value_info, *proto.output, *proto.input]:
            if value.name in keys.maps[0] and TensorType.from_proto(value.type) != TensorType():
                self.declared[keys[value.name]] = value.type
        inputs = tuple(keys[value.name] for value in proto.input)
        outputs = tuple(_resolve(value.name, keys, "The graph's output list") for value in proto.output)
        self.bodies[scope] = Body(scope, inputs, outputs, owner, path, proto)
        for name, stored in _weights(proto):
            weight = Initializer(keys[name], Tensor(stored, self.folder), scope, len(self.initializers))
            self.initializers.append(weight)
        for position, node in enumerate(proto.node):
            self._read_node(node, position, path, keys)

    def _read_node(self, proto: onnx.NodeProto, position: int, path: tuple[str, ...], keys: ChainMap[str, str]) -> None:
        name = self._node_key(proto, position, path[-1])
        if not isinstance(proto.op_type, str) or not proto.op_type:
            raise InspectorError(f"Node {quoted(name)} names no operator. Export the model again.")
        attrs: dict[str, Any] = {}
        inner: list[tuple[str, onnx.GraphProto]] = []
        for attribute in proto.attribute:
            scope = f"{name}/{attribute.name}"
            if attribute.type == AttributeProto.GRAPH:
                attrs[attribute.name] = Subgraph(scope)
                inner.append((scope, attribute.g))
            elif attribute.type == AttributeProto.GRAPHS:
                graphs = [(f"{scope}/{i}", graph) for i, graph in enumerate(attribute.graphs)]
                attrs[attribute.name] = tuple(Subgraph(scope) for scope, _ in graphs)
                inner += graphs
            else:
                attrs[attribute.name] = decode(attribute, self.folder)
        inputs = tuple(tensor and _resolve(tensor, keys, f"Node {quoted(name)}") for tensor in proto.input)
        outputs = tuple(tensor and keys[tensor] for tensor in proto.output)
        node = Node(
            name,
            proto.op_type,
            inputs,
            outputs,
            attrs,
            _domain(proto.domain),
            scope=path[-1],
            index=len(self.nodes),
            origin=Origin(proto, attrs),
        )
        self.nodes.append(node)
        for scope, graph in inner:
            self.read_body(graph, name, (*path, scope), keys)

    def _node_key(self, proto: onnx.NodeProto, position: int, scope: str) -> str:
        if proto.name and isinstance(proto.name, str) and self._node_names[proto.name] == 1:
            return proto.name
        key = f"{scope}/{proto.op_type}_{position}" if scope else f"{proto.op_type}_{position}"
        while key in self._node_names or key in self._written_tensors:
            key += "'"
        self._node_names[key] = 1
        return key

    def _define(self, proto: onnx.GraphProto) -> dict[str, str]:
        keys: dict[str, str] = {}
        for name in _defined_by(proto):
            if not isinstance(name, str):
                raise InspectorError(f"The tensor name {name!r} is not UTF-8: the model is damaged. Export it again.")
            if name in keys:
                raise InspectorError(f"Tensor {quoted(name)} is defined twice. Give each tensor a name of its own.")
            key, copy = name, len(self.bodies)
            while key in self._tensor_keys or (key != name and key in self._written_tensors):
                key, copy = f"{name}#{copy}", copy + 1
            if key != name:
                self.written_names[key] = name
            self._tensor_keys.add(key)
            keys[name] = key
        return keys


def _resolve(name: str, keys: ChainMap[str, str], reader: str) -> str:
    for names in keys.maps:
        if name in names:
            return names[name]
    raise InspectorError(
        f"{reader} reads {quoted(str(name))}, a dangling name: no node, input or initializer defines it. "
        "Define it or correct the name."
    )


def _weights(proto: onnx.GraphProto) -> Iterator[tuple[str, onnx.TensorProto | onnx.SparseTensorProto]]:
    yield from ((tensor.name, tensor) for tensor in proto.initializer)
    yield from ((sparse.values.name, sparse) for sparse in proto.sparse_initializer)


def _defined_by(proto: onnx.GraphProto) -> Iterator[str]:
    inputs = [value.name for value in proto.input]
    yield from inputs
    overridable = set(inputs)
    yield from (name for name, _ in _weights(proto) if name not in overridable)
    yield from (name for node in proto.node for name in node.output if name)


def _nested(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            for inner in [attribute.g] if attribute.type == AttributeProto.GRAPH else attribute.graphs:
                yield from _nested(inner)


def _domain(written: str) -> str:
    return "" if written == "ai.onnx" else written
