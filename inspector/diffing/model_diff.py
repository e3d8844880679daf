"""The steps that lead from one model to another."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

import onnx

from inspector.backends.numpy import Numpy
from inspector.diffing.alignment import aligned, domains_used, model_between
from inspector.diffing.declarations import misdeclared, redeclared_outputs
from inspector.diffing.interface_steps import Interface
from inspector.diffing.matching import written
from inspector.diffing.naming_flaws import with_new_flaw
from inspector.diffing.splitting import Splitter
from inspector.graph.collector import without_cycle_collection
from inspector.graph.core import Graph, Patch
from inspector.graph.interface import named_inputs, named_outputs
from inspector.graph.nodes import Node, Written
from inspector.graph.sources import Source
from inspector.graph.tensors import Tensor
from inspector.graph.writing import copy_fields
from inspector.operators.inference import read
from inspector.placement.partition import place
from inspector.rewriting.proposals import WHOLE_MODELS, Observed
from inspector.wording import count, listed, quoted

NEW_NAMES = "new names"  # the kind of a step

_SMALLEST_SHARED = 1024  # inference reads smaller ones

# For the graph in which a diff ended, the one with which that series of diffs began, as over a tool's stages.
# Finding sizes for generated inputs takes a run of the whole model, so they are found once, for the first.
_origins: WeakKeyDictionary[Graph, Graph] = WeakKeyDictionary()


def steps_between(source: Graph, wanted: Graph, reference: Numpy, last: Observed | None = None) -> Iterator[Observed]:
    """The last step's graph saves as `wanted` does. It has the source's keys for all that the two share.

    `reference` runs both models, to find where a step may end. `last` is a step that led to `source`,
    and that is still to be yielded.
    """
    origin, step = _origins.get(source, source), None
    for step in _all_steps(source, aligned(source, wanted, reference), origin, reference, last):
        yield step
    if step:
        _origins[step.after] = origin


def _all_steps(
    source: Graph, target: Graph, origin: Graph, reference: Numpy, last: Observed | None
) -> Iterator[Observed]:
    for step in chain(_steps(source, target, origin, reference), _last_steps(source, target)):
        if last:
            yield last
        last = step
    if last:
        yield last if last.after.model is target.model else _ending_in(target, last)
    elif redeclared := redeclared_outputs(source, target):
        yield Observed(target, Patch(), "declarations", f"Only the declared shape of {listed(redeclared)} changes.")
    elif renamed := _renamed(source, target):
        yield Observed(target, Patch(), NEW_NAMES, f"Only names change: {count(renamed, 'name')} in all.")


@without_cycle_collection()
def read_second(model: Source, first: Graph) -> Graph:
    """Placed as the first is. If it is invalid, that is for a verdict to say."""
    return place(with_new_flaw(read(model, keeps_flaws=True), first), first.model.providers)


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
    graph = with_new_flaw(read(slim, keeps_flaws=True), source)
    weights = {name: replace(graph.initializers[name], tensor=tensor) for name, tensor in shared.items()}
    graph = replace(graph.patched(Patch(initializers=weights)), model=replace(graph.model, label=source.model.label))
    return place(graph, source.model.providers)


def _steps(source: Graph, target: Graph, origin: Graph, reference: Numpy) -> Iterator[Observed]:
    if reason := _why_indivisible(source, target):
        yield _whole(source, target, reason)
        return
    interface = Interface(replace(source, model=model_between(source, target)), source, target)
    yield from interface.opening_steps()
    splitter = Splitter(interface.graph, target, origin, reference)
    yield from splitter.steps()
    interface.graph = splitter.graph
    yield from interface.closing_steps()


def _last_steps(source: Graph, target: Graph) -> Iterator[Observed]:
    """What only the target's own model can show."""
    if wrong := misdeclared(source, target):
        retyped = {name: known for name, known in wrong.items() if known.element != target.dtype(name)}
        name = next(iter(retyped or wrong))
        others = f", and {count(len(wrong) - 1, 'other tensor')} anew" if len(wrong) > 1 else ""
        why = f"Declared {quoted(name)} as {wrong[name]}{others}."
        yield Observed(target.with_types(retyped), Patch(types=wrong), "declarations", why)


def _why_indivisible(source: Graph, target: Graph) -> str | None:
    old, new = source.model, target.model
    used = domains_used(source) & domains_used(target)
    for domain in filter(used.__contains__, old.domains_at_other_opsets(new)):
        return f"its opset goes from {old.opsets[domain]} to {new.opsets[domain]}"
    if old.defines_functions_otherwise(new):
        return "a function's body changes"
    olds, news = ([*named_inputs(graph).items(), *named_outputs(graph).items()] for graph in (source, target))
    keys = dict(news)
    if any(keys.get(name, key) != key for name, key in olds) and not new.flaw:
        return "its inputs or outputs change"
    for key in {key for _, key in olds} & {*keys.values()}:
        was, now = (known.container or known.element for known in (source.type(key), target.type(key)))
        if now not in (None, was):
            return "the types of its inputs or outputs change"
    return None


def _whole(source: Graph, target: Graph, reason: str) -> Observed:
    nodes = dict.fromkeys(node.name for node in source.walk()) | {node.name: node for node in target.walk()}
    weights = dict.fromkeys(source.initializers) | dict(target.initializers.items())
    why = f"Replaced the whole model: {reason}, which cannot be done in parts."
    return Observed(target, Patch(nodes, weights), WHOLE_MODELS, why)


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
