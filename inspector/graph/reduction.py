"""Makes a model and its inputs smaller for as long as an oracle still sees the fault."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from inspector.graph.core import Graph, producers_first
from inspector.graph.extraction import submodel
from inspector.graph.nodes import MAIN, Node
from inspector.graph.types import Array, ElementType
from inspector.progress import checkpoint

_MOST_TRIES = 200  # for the nodes, and again for the inputs
_LONGEST_SHAPE = 16  # a shorter int64 vector is taken for a shape or axes, and is left alone


@dataclass(frozen=True, eq=False)
class Sample:
    model: onnx.ModelProto
    inputs: Mapping[str, Array]
    after: onnx.ModelProto | None = None  # what a tool made of it, if we cannot run that tool again


@dataclass(frozen=True, eq=False)
class Shown:
    sample: Sample
    expected: Mapping[str, Array]
    actual: Mapping[str, Array]  # empty if the faulty side does not run
    why: str
    result: Graph | None = None  # the faulty graph
    worst: tuple[str, int] | None = None  # an output and a flat index at which they differ


Oracle = Callable[[Sample], Shown | None]
Values = Callable[[Sequence[str]], Mapping[str, Array]]


def sample_of(graph: Graph, nodes: Iterable[Node], values: Values) -> Sample:
    """Its outputs are the model's own, and those of the nodes that no other of these reads."""
    chosen = set(nodes)
    ordered = producers_first(
        sorted(chosen, key=lambda n: n.index), lambda n: [f for f in graph.feeders(n) if f in chosen]
    )
    read = dict.fromkeys(name for node in ordered for name in graph.reads(node))
    made = {name for node in ordered for name in node.outputs}
    last = {node for node in ordered if not any(name in read for name in node.outputs)}
    leaving = [
        (name, name) for node in ordered for name in node.outputs if name and (node in last or name in graph.outputs)
    ]
    inputs = values([name for name in read if name not in made and graph.constant(name) is None])
    return Sample(submodel(graph, ordered, inputs, leaving), inputs)


def widening(graph: Graph, seeds: Iterable[Node]) -> Iterator[list[Node]]:
    """The seeds, then with their readers, then with all within 1, 2, 4... hops, and last the whole graph."""
    chosen = ring = dict.fromkeys(graph.lifted(node, MAIN) for node in seeds)

    def readers(nodes: Iterable[Node]) -> list[Node]:
        return [graph.lifted(r, MAIN) for node in nodes for name in node.outputs if name for r in graph.readers(name)]

    if chosen:
        yield list(chosen)
        yield [*chosen, *readers(chosen)]
    hops = 0
    while ring:
        near = [*readers(ring), *(f for node in ring for f in graph.feeders(node) if f.constant is None)]
        ring, hops = dict.fromkeys(node for node in near if node not in chosen), hops + 1
        chosen = chosen | ring
        if hops.bit_count() == 1 or not ring:
            yield list(chosen)
    yield graph.order()


def fewest_nodes(graph: Graph, nodes: Sequence[Node], values: Values, oracle: Oracle) -> Shown | None:
    """Takes out halves, then quarters, and so on."""
    kept = sorted(set(nodes), key=lambda node: node.index)
    best, size, tries = oracle(sample_of(graph, kept, values)), len(kept), 0
    while best and size > 1:
        size, start = (min(size, len(kept)) + 1) // 2, 0
        while start < len(kept) and len(kept) > size and (tries := tries + 1) <= _MOST_TRIES:
            checkpoint()
            rest = kept[:start] + kept[start + size :]
            if shown := oracle(sample_of(graph, rest, values)):
                best, kept = shown, rest
            else:
                start += size
    return best


def fewest_elements(best: Shown, oracle: Oracle) -> Shown:
    tries, smaller = 0, _smaller(best)
    while (sample := next(smaller, None)) and (tries := tries + 1) <= _MOST_TRIES:
        checkpoint()
        if shown := oracle(sample):
            best, smaller = shown, _smaller(shown)
    return best


def _smaller(shown: Shown) -> Iterator[Sample]:
    """One element if the nodes are elementwise; else all axes of one length halved, or one axis of one tensor."""
    sample = shown.sample
    weights = (stored for model in (sample.model, sample.after) if model for stored in model.graph.initializer)
    arrays = {stored.name: numpy_helper.to_array(stored) for stored in weights}
    arrays = {n: a for n, a in arrays.items() if not (a.dtype == np.int64 and a.ndim == 1 and a.size < _LONGEST_SHAPE)}
    arrays |= {name: value for name, value in sample.inputs.items() if isinstance(value, np.ndarray)}
    arrays = {name: array for name, array in arrays.items() if array.size > 1}
    if shown.worst and arrays:
        shape, at = shown.expected[shown.worst[0]].shape, shown.worst[1]
        if all(_broadcasts(array.shape, shape) for array in arrays.values()):
            yield _with(sample, {n: np.broadcast_to(a, shape).flat[at : at + 1] for n, a in arrays.items()})
    axes = [(name, axis) for name, array in arrays.items() for axis in range(array.ndim) if array.shape[axis] > 1]
    lengths = sorted({arrays[name].shape[axis] for name, axis in axes}, reverse=True)
    groups = [[(name, axis) for name, axis in axes if arrays[name].shape[axis] == length] for length in lengths]
    for group in [*groups, *([each] for each in axes if [each] not in groups)]:
        length = arrays[group[0][0]].shape[group[0][1]]
        for part in dict.fromkeys(
            [range((length + 1) // 2), range(length // 2, length), range(length - 1), range(1, length)]
        ):
            cut: dict[str, Array] = {}
            for name, axis in group:
                cut[name] = cut.get(name, arrays[name]).take(part, axis)
            yield _with(sample, cut)


def _broadcasts(shape: tuple[int, ...], to: tuple[int, ...]) -> bool:
    return len(shape) <= len(to) and all(size in (1, wanted) for size, wanted in zip(shape[::-1], to[::-1]))


def _with(sample: Sample, arrays: Mapping[str, Array]) -> Sample:
    def changed(source: onnx.ModelProto) -> onnx.ModelProto:
        model = onnx.ModelProto()
        model.CopyFrom(source)
        for stored in model.graph.initializer:
            if stored.name in arrays:
                stored.CopyFrom(numpy_helper.from_array(arrays[stored.name], stored.name))
        for value in model.graph.input:
            if value.name in arrays:
                element = ElementType(value.type.tensor_type.elem_type)
                value.type.CopyFrom(helper.make_tensor_type_proto(element, arrays[value.name].shape))
        return model

    inputs = {name: arrays.get(name, value) for name, value in sample.inputs.items()}
    return replace(sample, model=changed(sample.model), inputs=inputs, after=sample.after and changed(sample.after))
