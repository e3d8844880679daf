"""The steps that lead from one model to another."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import onnx

from inspector.backends.numpy import Numpy
from inspector.diffing.alignment import aligned, model_between
from inspector.diffing.matching import written
from inspector.diffing.splitting import Splitter
from inspector.graph.core import Graph, Patch
from inspector.graph.nodes import Node, Written
from inspector.graph.tensors import Tensor
from inspector.graph.writing import copy_fields
from inspector.inputs.reading import required_inputs
from inspector.operators.inference import read
from inspector.placement.partition import place
from inspector.rewriting.proposals import Observed
from inspector.wording import count, listed

_SMALLEST_SHARED = 1024  # inference reads smaller ones


def steps_between(source: Graph, wanted: Graph, reference: Numpy, last: Observed | None = None) -> Iterator[Observed]:
    """The last step's graph saves as `wanted` does. It has the source's keys for all that the two share.

    `reference` runs both models, to find where a step may end. `last` is a step that led to `source`,
    and that is still to be yielded.
    """
    target = aligned(source, wanted)
    for step in _steps(source, target, reference):
        if last:
            yield last
        last = step
    if last:
        yield _ending_in(target, last)
    elif renamed := _renamed(source, target):
        yield Observed(target, Patch(), "new names", f"Only names change: {count(renamed, 'name')} in all.")


def read_result(proto: onnx.ModelProto, source: Graph) -> Graph:
    """What a tool made of `source`, placed afresh. Its unchanged weights are shared, as a trace keeps every model."""
    known = {written(source, name): weight.tensor for name, weight in source.initializers.items()}
    slim, shared = onnx.ModelProto(), {}
    copy_fields(slim, proto, but={"graph"})
    copy_fields(slim.graph, proto.graph, but={"initializer"})
    for stored in proto.graph.initializer:
        old = known.get(stored.name)
        if old is not None and old.size > _SMALLEST_SHARED and old == Tensor(stored):
            slim.graph.initializer.add(name=stored.name, data_type=stored.data_type, dims=stored.dims)
            shared[stored.name] = old
        else:
            slim.graph.initializer.append(stored)
    graph = read(slim)
    weights = {name: replace(graph.initializers[name], tensor=tensor) for name, tensor in shared.items()}
    graph = replace(graph.patched(Patch(initializers=weights)), model=replace(graph.model, label=source.model.label))
    return place(graph, source.model.providers)


def _steps(source: Graph, target: Graph, reference: Numpy) -> Iterator[Observed]:
    if reason := _why_indivisible(source, target):
        yield _whole(source, target, reason)
        return
    start = replace(source, model=model_between(source, target))
    if fixed := [name for name in source.inputs if name not in start.inputs]:
        them = "this initializer" if len(fixed) == 1 else "these initializers"
        why = f"Took {listed(fixed)} off the inputs: a caller can no longer override {them}."
        yield Observed(start, Patch(initializers={name: source.initializers[name] for name in fixed}), "inputs", why)
    yield from Splitter(start, target, reference).steps()


def _why_indivisible(source: Graph, target: Graph) -> str | None:
    old, new = source.model, target.model
    used = {node.domain for node in source.nodes.values()} & {node.domain for node in target.nodes.values()}
    for domain in filter(used.__contains__, old.domains_at_other_opsets(new)):
        return f"its opset goes from {old.opsets[domain]} to {new.opsets[domain]}"
    if old.defines_functions_otherwise(new):
        return "a function's body changes"
    if not set(required_inputs(source)).issuperset(required_inputs(target)) or {*source.outputs} != {*target.outputs}:
        return "its inputs or outputs change"
    if any(
        target.dtype(name) not in (None, source.dtype(name)) for name in [*required_inputs(source), *source.outputs]
    ):
        return "the types of its inputs or outputs change"
    return None


def _whole(source: Graph, target: Graph, reason: str) -> Observed:
    nodes = dict.fromkeys(node.name for node in source.walk()) | {node.name: node for node in target.walk()}
    weights = dict.fromkeys(source.initializers) | dict(target.initializers.items())
    why = f"Replaced the whole model: {reason}, which cannot be done in parts."
    return Observed(target, Patch(nodes, weights), "whole models", why)


def _ending_in(target: Graph, step: Observed) -> Observed:
    """The target differs from the step's result in nothing that is computed: names, order, providers, metadata."""
    # A node that keeps its very attributes is known to the checker as only rewired.
    rewired = [
        replace(target.nodes[name], attrs=node.attrs, written=_written_with(target.nodes[name], node.attrs))
        for name, node in step.patch.nodes.items()
        if node and target.nodes[name].attrs == node.attrs
    ]
    final_graph = target.with_nodes(rewired)
    nodes = {name: final_graph.nodes.get(name) for name in step.patch.nodes}
    return replace(step, after=final_graph, patch=replace(step.patch, nodes=nodes))


def _written_with(node: Node, attrs: Mapping[str, Any]) -> Written | None:
    return node.written and (Written(node.written.proto, attrs) if node.written.attrs == attrs else node.written)


def _renamed(source: Graph, target: Graph) -> int:
    tensors = sum(written(source, name) != written(target, name) for name in target.types)
    return tensors + sum(source.nodes[name].written_name != node.written_name for name, node in target.nodes.items())
