"""Watches a pass of onnx-ir or onnxscript at work. Each removal of nodes ends one rewrite."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import onnx_ir as ir

from inspector.backends.numpy import Numpy
from inspector.diffing.grafting import observed
from inspector.diffing.matching import written
from inspector.diffing.model_diff import read_result, steps_between
from inspector.errors import InspectorError
from inspector.graph.attributes import decode
from inspector.graph.core import Graph, Patch
from inspector.graph.nodes import Initializer, Node, Written
from inspector.graph.tensors import Tensor
from inspector.graph.writing import to_proto
from inspector.operators.inference import infer_outputs
from inspector.placement.partition import placed_alone
from inspector.rewriting.proposals import Observed, Sweep, as_sweep
from inspector.rewriting.rules import MOST_REWRITES_PER_NODE
from inspector.tools.densifying import Originals, densify, restore_sparse


class _UnclearError(Exception):
    """The rewrite is not over, or cannot be followed. What is missed is made up for by a diff at the end."""


def sweep_ir(graph: Graph, run: Callable[[ir.Model], ir.Model], reference: Numpy) -> Sweep:
    model, sparse = _in_ir(graph)
    recorder = _Recorder(graph, model)
    try:
        result = run(model)
    except BaseException:
        yield from as_sweep(recorder.steps)
        raise
    yield from as_sweep(recorder.steps[:-1])
    proto = ir.to_proto(result)
    if not recorder.steps and proto == ir.to_proto(_in_ir(graph)[0]):
        return  # what onnx-ir respells as it reads a model is not the pass's doing
    restore_sparse(proto, sparse)
    yield from as_sweep(steps_between(recorder.graph, read_result(proto, graph), reference, *recorder.steps[-1:]))


def _in_ir(graph: Graph) -> tuple[ir.Model, Originals]:
    sparse = densify(proto := to_proto(graph))
    return ir.from_proto(proto), sparse


class _Recorder:
    def __init__(self, graph: Graph, model: ir.Model) -> None:
        self.graph = graph
        self.steps: list[Observed] = []
        self._most_removals = MOST_REWRITES_PER_NODE * len(graph.nodes)
        self.removed: list[ir.Node] = []
        self.nodes = {ours.name: theirs for ours, theirs in zip(graph.walk(), model.graph.all_nodes())}
        self.names = {theirs: name for name, theirs in self.nodes.items()}
        self.keys: dict[ir.Value, str] = {}
        self.scopes: dict[Any, str] = {model.graph: ""}
        for name, theirs in self.nodes.items():
            ours = graph.nodes[name]
            self.scopes[theirs.graph] = ours.scope
            self.keys.update((v, key) for v, key in zip(theirs.inputs, ours.inputs) if v is not None)
            self.keys.update(zip(theirs.outputs, ours.outputs))
        self.graphs = {scope: each for each, scope in self.scopes.items()}
        after_removal = self._after_removal

        # Only this model's graphs are changed, whereas a Journal patches the classes for every thread.
        class Watched(ir.Graph):
            __slots__ = ()

            def remove(self, nodes: Any, /, safe: bool = False) -> None:
                gone = list(nodes) if isinstance(nodes, Iterable) else [nodes]
                super().remove(gone, safe=safe)
                after_removal(gone)

        for each in self.scopes:
            each.__class__ = Watched

    def _after_removal(self, gone: list[ir.Node]) -> None:
        self._most_removals -= 1
        if self._most_removals < 0:
            raise InspectorError("It never ends: it goes on rewriting what it has made. Stop it from matching that.")
        self.removed = [node for node in [*self.removed, *gone] if node.graph is None and node in self.names]
        cut = _Cut(self)
        try:
            patch = cut.patch()
        except _UnclearError:
            return
        if patch.nodes:
            before, self.graph = self.graph, cut.applied(patch)
            nodes = {name: self.graph.nodes.get(name) for name in patch.nodes}
            self.steps.append(observed(before, self.graph, replace(patch, nodes=nodes)))
            self.keys |= cut.keys
            self.nodes |= cut.added
            for node in self.removed:
                del self.names[node]
            self.names |= {theirs: name for name, theirs in cut.added.items()}
            self.removed = []


class _Cut:
    """What has changed around the removed nodes."""

    def __init__(self, recorder: _Recorder) -> None:
        self._recorder, self._graph = recorder, recorder.graph
        self._gone = [self._graph.nodes[recorder.names[node]] for node in recorder.removed]
        self._freed = {written(self._graph, key): key for node in self._gone for key in node.outputs if key}
        self._nodes: dict[str, Node | None] = dict.fromkeys(node.name for node in self._gone)
        self._weights: dict[str, Initializer | None] = {}
        self.keys: dict[ir.Value, str] = {}
        self.added: dict[str, ir.Node] = {}

    def patch(self) -> Patch:
        graph, recorder = self._graph, self._recorder
        if any(node.subgraphs for node in self._gone):
            raise _UnclearError
        stale = [reader.name for key in self._freed.values() for reader in graph.readers(key)]
        for key in filter(graph.is_output, self._freed.values()):
            scope = graph.scope_of(key) or ""
            value = recorder.graphs[scope].outputs[graph.model.bodies[scope].outputs.index(key)]
            if (old := recorder.keys.get(value)) is None:
                self._key(value, key)
            elif (maker := graph.producer(old)) and maker.name not in self._nodes and not graph.is_output(old):
                self.keys[value] = key  # a survivor has taken over the output
                stale += [maker.name, *(reader.name for reader in graph.readers(old))]
            else:
                raise _UnclearError
        for name in dict.fromkeys(stale):
            if name not in self._nodes:
                ours, theirs = graph.nodes[name], recorder.nodes[name]
                now = replace(ours, inputs=self._keys(theirs.inputs), outputs=self._keys(theirs.outputs))
                if (now.inputs, now.outputs) != (ours.inputs, ours.outputs):
                    self._nodes[name] = now
        return Patch(self._nodes, self._weights)

    def applied(self, patch: Patch) -> Graph:
        graph = self._graph.patched(
            Patch(patch.nodes, patch.initializers, {n: w.tensor.type for n, w in self._weights.items() if w})
        )
        for name in self.added:
            graph = graph.patched(Patch(types=infer_outputs(graph, graph.nodes[name])))
            graph = graph.with_nodes([placed_alone(graph, graph.nodes[name])])
        return graph

    def _keys(self, values: Iterable[ir.Value | None]) -> tuple[str, ...]:
        return tuple("" if value is None else self._key(value) for value in values)

    def _key(self, value: ir.Value, wanted: str | None = None) -> str:
        maker, known = value.producer(), self.keys.get(value, self._recorder.keys.get(value))
        if maker is not None and maker.graph is None:
            raise _UnclearError
        if known is not None:
            return known
        index = self._graph.next_index + len(self._nodes) + len(self._weights)
        if maker is None:
            if value.const_value is None or value.graph not in self._recorder.scopes:
                raise _UnclearError
            key = self.keys[value] = self._new_key(value.name)
            tensor = Tensor(ir.serde.serialize_tensor(value.const_value))
            self._weights[key] = Initializer(key, tensor, self._recorder.scopes[value.graph], index)
        else:
            self.keys |= {out: wanted if wanted and out is value else self._new_key(out.name) for out in maker.outputs}
            self._add(maker)
        return self.keys[value]

    def _new_key(self, name: str | None) -> str:
        key = self._freed.get(name or "") or self._graph.unused_name(name or "value")
        while key in self.keys.values() or key in self.added:
            key = self._graph.unused_name(f"{key}'")
        return key

    def _add(self, theirs: ir.Node) -> None:
        proto = ir.serde.serialize_node(theirs)
        has_graphs = any(attribute.HasField("g") or attribute.graphs for attribute in proto.attribute)
        if has_graphs or theirs.domain not in self._graph.model.opsets or theirs.graph not in self._recorder.scopes:
            raise _UnclearError
        inputs, outputs = self._keys(theirs.inputs), self._keys(theirs.outputs)
        attrs = {attribute.name: decode(attribute) for attribute in proto.attribute}
        name = proto.name = self._graph.unused_name(theirs.name or theirs.op_type)
        while name in self.added:
            name = proto.name = self._graph.unused_name(f"{name}'")
        index, scope = self._graph.next_index + len(self._nodes), self._recorder.scopes[theirs.graph]
        stored = Written(proto, attrs)
        self._nodes[name] = Node(
            name, theirs.op_type, inputs, outputs, attrs, theirs.domain, None, None, scope, index, stored
        )
        self.added[name] = theirs
