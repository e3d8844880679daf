"""Finds attention masks, and which of their values hides a position."""

import heapq
from dataclasses import dataclass
from itertools import islice

import numpy as np

from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import BOOL, NUMERIC, Array
from inspector.inputs.uses import reached
from inspector.kernels.registry import NUMPY
from inspector.operators.families.attention_inputs import slots_of
from inspector.operators.operator import operator_of

_HIDING = -1e3  # a score this far below the others gets no weight
_MOST_NODES_FOLLOWED = 100


@dataclass(frozen=True)
class Mask:
    kept: float = 1
    hidden: float = 0


_ADDED = Mask(0, -1e4)


def mask_of(graph: Graph, name: str) -> Mask | None:
    element = graph.dtype(name)
    if element is None or element not in NUMERIC or graph.type(name).shape == ():
        return None
    if any(slot == slots_of(node).mask for node, slot in reached(graph, name, through_all=False)):
        return Mask() if len(graph.type(name).shape or ()) != 1 else None
    if len(graph.type(name).shape or ()) == 2 and _is_summed_to_lengths(graph, name):
        return Mask()
    is_named = "mask" in name.lower()
    uses = [reader for reader in graph.readers(name) if not operator_of(reader).reads_only_shapes]
    if element.is_floating and not is_named and len(uses) > 1:
        return None  # data that masks itself
    scores = _scores_for_0_and_1(graph, name)
    if scores is not None:
        if scores[0] <= _HIDING < scores[1]:
            return Mask()
        if scores[1] <= _HIDING < scores[0]:
            return Mask(0, 1)
        if is_named and element.is_floating and scores.tolist() == [0, 1]:
            return _ADDED
    return Mask() if is_named else None


def source_of(graph: Graph, tensor: str) -> str:
    """The tensor that this one only casts or rearranges."""
    for _ in range(_MOST_NODES_FOLLOWED):
        if not (node := graph.producer(tensor)) or 0 not in operator_of(node).moves or not node.inputs:
            break
        tensor = node.inputs[0]
    return tensor


def _is_summed_to_lengths(graph: Graph, name: str) -> bool:
    """For an attention operator that takes no mask."""
    sums = (node for node, slot in reached(graph, name, through_all=False) if node.is_op("ReduceSum") and not slot)
    uses = (use for node in sums for use in islice(reached(graph, node.outputs[0], True), _MOST_NODES_FOLLOWED))
    return any(
        slot == slots_of(node).mask or slots_of(node).counts.get(slot) in ("last", "total") for node, slot in uses
    )


def _scores_for_0_and_1(graph: Graph, name: str) -> Array | None:
    """What a Softmax gets, where the input is 0 and where it is 1, if the scores that it joins are 0."""
    pairs, joined = {name: np.array([0, 1]).astype(getattr(graph.dtype(name), "dtype", None))}, set[str]()
    waiting = sorted((reader.index, reader.name) for reader in graph.readers(name))
    seen = set(waiting)
    while waiting and len(seen) < _MOST_NODES_FOLLOWED:
        node = graph.nodes[heapq.heappop(waiting)[1]]
        if node.is_op("Softmax") and node.inputs[0] in joined:
            return pairs[node.inputs[0]].astype(float)
        if (bias := slots_of(node).bias) is not None:
            if bias < len(node.inputs) and (pair := pairs.get(node.inputs[bias])) is not None:
                return np.where(pair, 0, -np.inf) if pair.dtype == bool else pair.astype(float)
        elif (pair := _passed_on(graph, node, pairs)) is not None and pair[0] != pair[1]:
            pairs[node.outputs[0]] = pair
            others = [each for each in node.inputs if each not in pairs and _single(graph, each) is None]
            if joined.intersection(node.inputs) or (others and operator_of(node).takes_any_values):
                joined.add(node.outputs[0])
            for entry in {(reader.index, reader.name) for reader in graph.readers(node.outputs[0])} - seen:
                seen.add(entry)
                heapq.heappush(waiting, entry)
    return None


def _passed_on(graph: Graph, node: Node, pairs: dict[str, Array]) -> Array | None:
    operator = operator_of(node)
    if not operator.takes_any_values:
        return next(
            (pairs[name] for slot, name in enumerate(node.inputs) if name in pairs and slot in operator.moves), None
        )
    kernel, result = (
        NUMPY.find(node.domain, node.op, graph.model.opsets.get(node.domain, 0)),
        graph.dtype(node.outputs[0]),
    )
    if kernel is None or result is None or result not in NUMERIC:
        return None
    if 0 in operator.moves:
        with np.errstate(all="ignore"):
            return pairs[node.inputs[0]].astype(result.dtype)
    for truth in (True, False):  # another mask is taken to let this one through
        operands = []
        for name in node.inputs:
            value, element = pairs.get(name, _single(graph, name)), graph.dtype(name)
            if value is None and (element is None or element not in NUMERIC or result == BOOL != element):
                return None
            operands.append(
                np.array(truth and element == BOOL, getattr(element, "dtype", None)) if value is None else value
            )
        try:
            with np.errstate(all="ignore"):
                pair: Array = np.broadcast_to(kernel.function(*operands), 2)
        except (ValueError, TypeError, ArithmeticError):
            return None
        if pair[0] != pair[1]:
            return pair
    return None


def _single(graph: Graph, tensor: str) -> Array | None:
    """The one number that a constant holds."""
    constant, element = graph.constant(source_of(graph, tensor)), graph.dtype(tensor)
    if constant is None or constant.size != 1 or element is None or element not in NUMERIC:
        return None
    with np.errstate(all="ignore"):
        is_number = constant.element in NUMERIC and constant.is_readable
        return constant.array.reshape(()).astype(element.dtype) if is_number else None
