"""Reads a model into a graph."""

from collections import ChainMap, Counter
from collections.abc import Iterator, Mapping
from typing import Any

import onnx
from onnx import AttributeProto

from inspector import limits
from inspector.errors import InspectorError
from inspector.graph.attributes import decode
from inspector.graph.core import Graph, Model
from inspector.graph.cycles import without_cycles
from inspector.graph.external import ModelFiles
from inspector.graph.flaws import check_functions, check_text, flaw_of
from inspector.graph.lazy import lazy
from inspector.graph.nodes import MAIN, Body, Initializer, Node, Subgraph, Written
from inspector.graph.sources import Source, open_model
from inspector.graph.tensors import Tensor
from inspector.graph.types import TensorType
from inspector.wording import quoted

_GRAPH, _GRAPHS = AttributeProto.GRAPH, AttributeProto.GRAPHS


def read_untyped(source: Source, keeps_flaws: bool = False) -> tuple[Graph, dict[str, onnx.TypeProto]]:
    """The graph, and the types that the file declares.

    With `keeps_flaws`, wrong wiring is no error but the `flaw` of a node or of the model: a tool's result is to be
    judged. A name that dangles, closes a cycle or is defined again gets a key of its own, and is saved as it was.
    """
    proto, files = open_model(source)
    opsets = {_domain(entry.domain): entry.version for entry in proto.opset_import}
    check_functions(proto)
    reader = _Reader(proto.graph, files, opsets, keeps_flaws)
    reader.read_body(proto.graph, None, (MAIN,), ChainMap())
    label = files.path.name if files else str(proto.graph.name or "model")
    model = Model(label, files, proto, opsets, reader.bodies, reader.written_names, flaw=reader.flaw)
    graph = Graph.build(model, reader.nodes, reader.initializers)
    return without_cycles(graph) if keeps_flaws else graph, reader.declared


class _Reader:
    """Flattens nested graphs, giving every node and tensor a key of its own."""

    def __init__(
        self, main: onnx.GraphProto, files: ModelFiles | None, opsets: Mapping[str, int], keeps_flaws: bool
    ) -> None:
        self._files, self._opsets, self._keeps_flaws = files, opsets, keeps_flaws
        self.flaw: str | None = None
        self._stray: dict[str, str] = {}  # by key, what is wrong with a node that has it
        self._defined: set[str] = set()
        self.nodes: list[Node] = []
        self.initializers: list[Initializer] = []
        self.bodies: dict[str, Body] = {}
        self.written_names: dict[str, str] = {}
        self.declared: dict[str, onnx.TypeProto] = {}
        graphs = list(_nested(main))
        if (size := sum(len(graph.node) for graph in graphs)) > limits.NODES.value:
            raise InspectorError(f"The model has {size:,} nodes. {limits.NODES.cure}")
        self._node_names = Counter(node.name for graph in graphs for node in graph.node)
        self._graphs = graphs
        self._tensor_keys: set[str] = set()

    @lazy
    def _written_tensors(self) -> set[str]:
        return {name for graph in self._graphs for name in _defined_by(graph)}

    def read_body(
        self, proto: onnx.GraphProto, owner: str | None, path: tuple[str, ...], outer: ChainMap[str, str]
    ) -> None:
        scope = path[-1]
        keys = outer.new_child(self._define(proto))
        for value in [*proto.value_info, *proto.output, *proto.input]:
            if value.name in keys.maps[0] and TensorType.from_proto(value.type) != TensorType():
                self.declared[keys[value.name]] = value.type
        listed: set[str] = set()
        inputs = tuple(self._once(keys[value.name], listed) for value in proto.input)
        outputs = tuple(self._resolve(value.name, keys, "The graph's output list") for value in proto.output)
        self.bodies[scope] = Body(scope, inputs, outputs, owner, path, proto)
        weights = []
        for name, stored in _weights(proto):
            weights.append(key := self._once(keys[check_text(name)], self._defined))
            self.initializers.append(Initializer(key, Tensor(stored, self._files), scope, len(self.initializers)))
        self._defined |= listed
        for key in filter(self._stray.__contains__, [*inputs, *weights, *outputs]):
            name = quoted(self.written_names[key])
            dangling = f"The output {name} is a dangling name that nothing defines."
            self.flaw = dangling if key in outputs else f"{name} is defined twice."
        for position, node in enumerate(proto.node):
            self._read_node(node, position, path, keys)

    def _read_node(self, proto: onnx.NodeProto, position: int, path: tuple[str, ...], keys: ChainMap[str, str]) -> None:
        name = proto.name
        if not (name and type(name) is str and self._node_names[name] == 1):
            name = self._made_up_key(proto, position, path[-1])
        op, domain, kinds = proto.op_type, _domain(proto.domain), []
        if not isinstance(op, str) or not (op or self._keeps_flaws):
            raise InspectorError(f"Node {quoted(name)} names no operator. Export the model again.")
        attrs: dict[str, Any] = {}
        inner: list[tuple[str, onnx.GraphProto]] = []
        for attribute in proto.attribute[:]:  # a slice of a proto's list is quicker to walk than the list
            key, kind = attribute.name, attribute.type
            kinds.append((check_text(key), kind))
            if kind == _GRAPH:
                attrs[key] = Subgraph(f"{name}/{key}")
                inner.append((attrs[key].scope, attribute.g))
            elif kind == _GRAPHS:
                graphs = [(f"{name}/{key}/{i}", graph) for i, graph in enumerate(attribute.graphs)]
                attrs[key] = tuple(Subgraph(scope) for scope, _ in graphs)
                inner += graphs
            else:
                attrs[key] = decode(attribute, self._files)
        own = keys.maps[0]
        inputs = tuple([own.get(t) or (t and self._resolve(t, keys, f"Node {quoted(name)}")) for t in proto.input[:]])
        outputs = tuple([tensor and own[tensor] for tensor in proto.output[:]])
        flaw = flaw_of(
            domain, op, self._opsets.get(domain, 0), (*map(bool, inputs),), (*map(bool, outputs),), (*kinds,)
        )
        if self._keeps_flaws:
            outputs = tuple(key and self._once(key, self._defined) for key in outputs)
            flaw = next(filter(None, map(self._stray.get, inputs + outputs)), flaw if op else "it names no operator")
        node = Node(
            name,
            op,
            inputs,
            outputs,
            attrs,
            domain,
            scope=path[-1],
            index=len(self.nodes),
            written=Written(proto, attrs),
            flaw=flaw,
        )
        self.nodes.append(node)
        for scope, graph in inner:
            self.read_body(graph, name, (*path, scope), keys)

    def _made_up_key(self, proto: onnx.NodeProto, position: int, scope: str) -> str:
        key = f"{scope}/{proto.op_type}_{position}" if scope else f"{proto.op_type}_{position}"
        while key in self._node_names or key in self._written_tensors:
            key += "'"
        self._node_names[key] = 1
        return key

    def _define(self, proto: onnx.GraphProto) -> dict[str, str]:
        keys: dict[str, str] = {}
        for name in _defined_by(proto):
            check_text(name)
            if name in keys:
                if self._keeps_flaws:
                    continue
                raise InspectorError(f"Tensor {quoted(name)} is defined twice. Give each tensor a name of its own.")
            key, copy = name, len(self.bodies)
            while key in self._tensor_keys or (key != name and key in self._written_tensors):
                key, copy = f"{name}#{copy}", copy + 1
            if key != name:
                self.written_names[key] = name
            self._tensor_keys.add(key)
            keys[name] = key
        return keys

    def _resolve(self, name: str, keys: ChainMap[str, str], reader: str) -> str:
        for names in keys.maps:
            if name in names:
                return names[name]
        if self._keeps_flaws:
            return self._stray_key(check_text(name), f"it reads {quoted(name)}, a dangling name that nothing defines")
        raise InspectorError(
            f"{reader} reads {quoted(str(name))}, a dangling name: no node, input or initializer defines it. "
            "Define it or correct the name."
        )

    def _once(self, key: str, defined: set[str]) -> str:
        """The key itself, unless it has been defined already."""
        if key in defined:
            name = self.written_names.get(key, key)
            return self._stray_key(name, f"it defines {quoted(name)} a second time")
        defined.add(key)
        return key

    def _stray_key(self, name: str, flaw: str) -> str:
        key = f"{name}#{len(self._stray)}"
        while key in self._tensor_keys or key in self._written_tensors:
            key += "'"
        self._tensor_keys.add(key)
        self.written_names[key], self._stray[key] = name, flaw
        return key


def _weights(proto: onnx.GraphProto) -> Iterator[tuple[str, onnx.TensorProto | onnx.SparseTensorProto]]:
    yield from ((tensor.name, tensor) for tensor in proto.initializer)
    yield from ((sparse.values.name, sparse) for sparse in proto.sparse_initializer)


def _defined_by(proto: onnx.GraphProto) -> Iterator[str]:
    inputs = [value.name for value in proto.input]
    yield from inputs
    overridable = set(inputs)
    yield from (name for name, _ in _weights(proto) if name not in overridable)
    yield from (name for node in proto.node for name in node.output[:] if name)


def _nested(graph: onnx.GraphProto, depth: int = 0) -> Iterator[onnx.GraphProto]:
    if depth > limits.NESTING.value:
        raise InspectorError(f"The model's subgraphs are nested too deeply. {limits.NESTING.cure}")
    yield graph
    for attribute in [attribute for node in graph.node[:] for attribute in node.attribute[:]]:
        if (kind := attribute.type) in (_GRAPH, _GRAPHS):
            for inner in [attribute.g] if kind == _GRAPH else attribute.graphs:
                yield from _nested(inner, depth + 1)


def _domain(written: str) -> str:
    return "" if written == "ai.onnx" else check_text(written)
