"""Rewrites a model's keys so that whatever it shares with another has that one's keys. Saving restores its names."""

from dataclasses import replace
from typing import Any

import onnx

from inspector.backends.numpy import Numpy
from inspector.diffing.matching import function_of, match, written
from inspector.diffing.value_matching import match_by_values
from inspector.graph.core import Graph, Model
from inspector.graph.nodes import MAIN, Body, Initializer, Node, Subgraph, Written
from inspector.graph.types import UNKNOWN
from inspector.graph.writing import copy_fields


def aligned(source: Graph, target: Graph, reference: Numpy) -> Graph:
    matching = match(source, target)
    if matching.lacks_names:
        match_by_values(matching, source, target, reference)
    matching.match_loosely()
    tensor, new_node_key, new_scope = (_Keys(source, known) for known in (matching.tensors, {}, matching.scopes))
    node_keys: dict[str, str] = {}
    for node in target.walk():
        outputs = tensor.of_all(node.outputs)
        old = next(filter(None, map(source.producer, outputs)), None)
        stays = old is not None and old.outputs == outputs and old.subgraphs == tuple(map(new_scope, node.subgraphs))
        if (
            old
            and stays
            and (old.written_name == node.written_name or function_of(source, old) == function_of(target, node))
        ):
            node_keys[node.name] = old.name
        else:
            node_keys[node.name] = new_node_key(node.name)
    nodes = [_rekeyed(node, node_keys[node.name], tensor, new_scope) for node in target.walk()]
    weights = [
        Initializer(key := tensor(name), _shared(source, key, weight), new_scope(weight.scope), weight.index)
        for name, weight in target.initializers.items()
    ]
    bodies = {
        new_scope(body.scope): Body(
            new_scope(body.scope),
            tuple(map(tensor, body.inputs)),
            tuple(map(tensor, body.outputs)),
            body.owner and node_keys[body.owner],
            tuple(map(new_scope, body.path)),
            body.proto,
        )
        for body in map(target.model.bodies.__getitem__, target.scopes())
    }
    names = {key: written(target, name) for name, key in tensor.keys.items() if key != written(target, name)}
    model = replace(target.model, bodies=bodies, written_names=names, own_kernels=source.model.own_kernels)
    # Inference knows no fused operator, but the source knows the tensors that it shares.
    known = {name: each for name, each in target.types.items() if each.element or each != UNKNOWN}
    types = {key: known.get(name) or source.type(key) for name, key in tensor.keys.items()}
    graph = Graph.build(model, nodes, weights).with_types(types)
    return replace(graph, next_index=max(graph.next_index, target.next_index))


def model_between(source: Graph, target: Graph) -> Model:
    """One that is valid for every mixture of the two graphs' nodes. It has the source's inputs and outputs."""
    old, new, main = source.model, target.model, source.model.bodies[MAIN]
    proto = onnx.ModelProto()
    copy_fields(proto, old.proto, but={"graph", "opset_import", "functions"})
    proto.ir_version = max(4, old.proto.ir_version, new.proto.ir_version)
    used = domains_used(source)
    opsets = {**old.opsets, **new.opsets, **{domain: opset for domain, opset in old.opsets.items() if domain in used}}
    proto.opset_import.extend(onnx.helper.make_opsetid(*entry) for entry in opsets.items())
    functions = {(f.domain, f.name, f.overload): f for f in [*new.proto.functions, *old.proto.functions]}
    proto.functions.extend(functions.values())
    copy_fields(proto.graph, main.proto, but={"node", "initializer", "sparse_initializer", "value_info"})
    bodies = {**new.bodies, **old.bodies, MAIN: replace(main, proto=proto.graph)}
    return replace(old, proto=proto, opsets=opsets, bodies=bodies)


def domains_used(graph: Graph) -> set[str]:
    in_functions = (entry.domain for function in graph.model.proto.functions for entry in function.opset_import)
    return {*(node.domain for node in graph.nodes.values()), *in_functions}


class _Keys:
    """The known key of a name, or else one that nothing in the source uses."""

    def __init__(self, source: Graph, known: dict[str, str]) -> None:
        self._source, self._made, self.keys = source, set(known.values()), dict(known)

    def __call__(self, name: str) -> str:
        if name not in self.keys:
            key = name
            while key in self._made or self._is_used(key):
                key += "'"
            self._made.add(key)
            self.keys[name] = key
        return self.keys[name]

    def _is_used(self, key: str) -> bool:
        source = self._source
        is_tensor = key in source.types or source.scope_of(key) is not None
        return is_tensor or key in source.nodes or key in source.model.bodies

    def of_all(self, names: tuple[str, ...]) -> tuple[str, ...]:
        known = self.keys
        return tuple([name and (known.get(name) or self(name)) for name in names])


def _shared(source: Graph, key: str, weight: Initializer) -> Any:
    """Weights that both models hold are decoded, hashed and uploaded once."""
    old = source.initializers.get(key)
    return old.tensor if old and old.tensor == weight.tensor and not old.tensor.is_external else weight.tensor


def _rekeyed(node: Node, key: str, tensor: _Keys, scope: _Keys) -> Node:
    inputs, outputs = tensor.of_all(node.inputs), tensor.of_all(node.outputs)
    if not node.subgraphs:  # its attributes are copied, or the checker might take it for a node that is only rewired
        return node.but(name=key, inputs=inputs, outputs=outputs, attrs=dict(node.attrs), scope=scope(node.scope))

    def moved(value: Any) -> Any:
        if isinstance(value, Subgraph):
            return Subgraph(scope(value.scope))
        return tuple(map(moved, value)) if isinstance(value, tuple) else value

    attrs = {name: moved(value) for name, value in node.attrs.items()}
    stored = node.written and Written(node.written.proto, attrs)
    return replace(node, name=key, inputs=inputs, outputs=outputs, attrs=attrs, scope=scope(node.scope), written=stored)
