"""Type inference through operators that onnx does not know.

onnx infers each stretch of nodes between two such operators, from the types and constants that enter the stretch.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, groupby

import onnx
from onnx import helper

from inspector.errors import InspectorError
from inspector.graph.core import Graph
from inspector.graph.flaws import operators_in, schema_at
from inspector.graph.nodes import MAIN, Node
from inspector.graph.reading import read_untyped
from inspector.graph.types import UNKNOWN, TensorType
from inspector.graph.writing import fill_node
from inspector.operators.calls import Functions, add_body, key_of
from inspector.operators.node_types import output_types
from inspector.operators.schemas import schema_of
from inspector.operators.skeleton import (
    Types,
    add_constant,
    add_nodes,
    empty_model,
    fill_scope,
    inferred_by_onnx,
    is_read_by_inference,
)

_MADE_UP = "unk__"  # how onnx begins the name of a dimension that it cannot tell


def inferred_types(graph: Graph, declared: Types) -> Types:
    """Of declared types, only those of inputs count, and those of results that inference cannot tell."""
    return _Inference(graph, declared, Functions(graph.model.proto), count(), {}).of_model()


class _Inference:
    def __init__(
        self, graph: Graph, declared: Types, functions: Functions, numbers: Iterator[int], calls: dict[bytes, Types]
    ) -> None:
        self._graph, self._declared, self._functions = graph, declared, functions
        self._numbers = numbers  # for the names of dimensions
        self._calls = calls  # the types in each body that has been inferred, as nested calls multiply
        self._types = {name: declared[name] for name in graph.inputs if name in declared}
        # One domain without an opset would stop onnx's inference for the whole model.
        self._opsets = {node.domain: 1 for scope in graph.scopes() for node in graph.members(scope)} | dict(
            graph.model.opsets
        )

    def of_model(self) -> Types:
        if any(map(self._is_beyond_onnx, self._graph.order())):
            return self._of_scope(MAIN)
        skeleton = empty_model(self._opsets, self._functions.defined.values())
        fill_scope(skeleton.graph, self._graph, MAIN, self._declared)
        return inferred_by_onnx(skeleton, len(self._graph.model.bodies) > 1)

    def _has_own_schema(self, node: Node) -> bool:
        return not schema_at(node.domain, node.op, self._opsets[node.domain]) and bool(schema_of(self._graph, node))

    def _is_beyond_onnx(self, node: Node) -> bool:
        if node.flaw:
            return False
        if self._functions.defined and key_of(node) in self._functions.defined:
            return self._functions.is_beyond_onnx(key_of(node))
        if self._has_own_schema(node):
            return True
        return any(self._is_beyond_onnx(inner) for scope in node.subgraphs for inner in self._graph.order(scope))

    def _of_scope(self, scope: str) -> Types:
        for is_beyond_onnx, nodes in groupby(self._graph.order(scope), self._is_beyond_onnx):
            if is_beyond_onnx:
                for node in nodes:
                    self._infer_node(node)
            else:
                self._infer_stretch(list(nodes))
        return self._types

    def _infer_stretch(self, nodes: Sequence[Node]) -> None:
        skeleton, made = empty_model(self._opsets, ()), {name for node in nodes for name in node.outputs}
        entering = {name: name for node in nodes for name in self._graph.reads(node) if name not in made}
        self._add_inputs(skeleton.graph, entering.items())
        add_nodes(skeleton.graph, self._graph, nodes, self._declared)
        if self._functions.defined:
            skeleton.functions.extend(self._functions.reached_from(operators_in(skeleton.graph.node)))
        self._keep(inferred_by_onnx(skeleton, any(node.subgraphs for node in nodes)), skeleton.graph)

    def _infer_node(self, node: Node) -> None:
        if key_of(node) in self._functions.defined:
            self._infer_call(node)
        elif node.subgraphs:
            self._infer_around_subgraphs(node)  # for the types of their inputs
            for scope in node.subgraphs:
                self._of_scope(scope)
            self._infer_around_subgraphs(node)
        if self._has_own_schema(node):
            found = output_types(self._graph, node, [self._type(name) for name in node.inputs])
            self._types |= {n: helper.make_tensor_type_proto(t.element, t.shape) for n, t in found.items() if t.element}
        if not schema_at(node.domain, node.op, self._opsets[node.domain]):
            for name in filter(self._declared.__contains__, node.outputs):
                self._types[name] = _completed(self._types.get(name), self._declared[name])

    def _infer_around_subgraphs(self, node: Node) -> None:
        """onnx is shown only their inputs and outputs."""

        def fill_hollow(proto: onnx.GraphProto, scope: str) -> None:
            body = self._graph.model.bodies[scope]
            for name in body.inputs:
                proto.input.add(name=name, type=self._types.get(name) or self._declared.get(name))
            for name in body.outputs:
                proto.output.add(name=name, type=self._proto(name))

        skeleton = empty_model(self._opsets, ())
        self._add_inputs(skeleton.graph, {name: name for name in node.inputs if name}.items())
        fill_node(skeleton.graph.node.add(), node, fill_hollow)
        self._keep(inferred_by_onnx(skeleton, True), skeleton.graph)

    def _infer_call(self, call: Node) -> None:
        function = self._functions.defined[key_of(call)]
        body = empty_model(self._opsets | {entry.domain: entry.version for entry in function.opset_import}, ())
        self._add_inputs(body.graph, [pair for pair in zip(function.input, call.inputs) if pair[1]])
        add_body(body.graph, function, call)
        if (key := body.SerializeToString()) not in self._calls:
            body.functions.extend(self._functions.reached_from(operators_in(body.graph.node)))
            try:
                graph, declared = read_untyped(body, keeps_flaws=True)
            except InspectorError:  # running the call will say what is wrong with it
                return
            self._calls[key] = _Inference(graph, declared, self._functions, self._numbers, self._calls)._of_scope(MAIN)  # noqa: SLF001
        inner = self._calls[key]
        results = zip(function.output, call.outputs)
        self._keep({name: inner[formal] for formal, name in results if name and formal in inner}, body.graph)

    def _add_inputs(self, proto: onnx.GraphProto, names: Iterable[tuple[str, str]]) -> None:
        """Each is the name in `proto`, and the tensor that it stands for."""
        for name, tensor in names:
            if (constant := self._graph.constant(tensor)) and is_read_by_inference(constant):
                add_constant(proto, name, constant)
            else:
                proto.input.add(name=name, type=self._proto(tensor))

    def _keep(self, found: Types, given: onnx.GraphProto) -> None:
        """onnx starts its names for unknown dimensions anew each time, and one name must mean one size."""
        names = {dim.dim_param: dim.dim_param for value in given.input for dim in value.type.tensor_type.shape.dim}
        for tensor, known in found.items():
            self._types[tensor] = copy = onnx.TypeProto()
            copy.CopyFrom(known)
            for dim in copy.tensor_type.shape.dim:
                if str(name := dim.dim_param).startswith(_MADE_UP):
                    dim.dim_param = names.get(name) or names.setdefault(name, f"{name}_{next(self._numbers)}")

    def _proto(self, tensor: str) -> onnx.TypeProto | None:
        constant = self._graph.constant(tensor)
        return helper.make_tensor_type_proto(constant.element, constant.shape) if constant else self._types.get(tensor)

    def _type(self, tensor: str) -> TensorType:
        if constant := self._graph.constant(tensor):
            return constant.type
        return TensorType.from_proto(self._types[tensor]) if tensor in self._types else UNKNOWN


def _completed(inferred: onnx.TypeProto | None, declared: onnx.TypeProto) -> onnx.TypeProto:
    """A declaration fills the gaps, unless it contradicts what is known."""
    if inferred is None:
        return declared
    found, said = TensorType.from_proto(inferred), TensorType.from_proto(declared)
    if not found.element or found.element != said.element or said.shape is None:
        return inferred
    if found.shape is None:
        return declared
    pairs = list(zip(found.shape, said.shape))
    if len(found.shape) != len(said.shape) or any(type(a) is type(b) is int and a != b for a, b in pairs):
        return inferred
    return helper.make_tensor_type_proto(found.element, [b if a is None else a for a, b in pairs])
