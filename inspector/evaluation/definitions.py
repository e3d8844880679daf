"""Runs an operator that we have no kernel for as the specification spells it out in others."""

from collections.abc import Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import onnx
from onnx import helper

from inspector.evaluation.values import on_device, on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import BFLOAT16, FLOAT, FLOAT16, ElementType, Value
from inspector.kernels.webgpu.casting import converted
from inspector.operators.functions import expanded_definition

_NARROW = (FLOAT16, BFLOAT16)
_MOST_KEPT = 8  # for one node; each set of input types has its own


@dataclass(frozen=True)
class Definition:
    """Narrow floats are computed in float and rounded once, as in every kernel of ours."""

    body: Graph
    narrowed: Mapping[str, ElementType]  # the results that the body gives as float, with the types that they have
    widens: bool

    def taken(self, value: Value, on_gpu: bool) -> Value:
        return _as(value, FLOAT, on_gpu) if self.widens and _element(value) in _NARROW else value

    def given(self, name: str, value: Value, on_gpu: bool) -> Value:
        return _as(value, self.narrowed[name], on_gpu) if name in self.narrowed else value


_known: WeakKeyDictionary[Node, dict[object, Definition]] = WeakKeyDictionary()


def definition_of(graph: Graph, node: Node, inputs: Mapping[str, Value]) -> Definition:
    types = {name: _type_of(value) for name, value in inputs.items()}
    key = graph.model.opsets[node.domain], *(each.SerializeToString() for each in types.values())
    known = _known.setdefault(node, {})
    if node.subgraphs or key not in known:  # a step may have changed a subgraph, and not its node
        if len(known) >= _MOST_KEPT:
            known.clear()
        known[key] = _defined(graph, node, types)
    return known[key]


def _defined(graph: Graph, node: Node, types: dict[str, onnx.TypeProto]) -> Definition:
    as_written = expanded_definition(graph, node, types)
    narrow = [each.tensor_type for each in types.values() if each.tensor_type.elem_type in _NARROW]
    results = {name: as_written.dtype(name) for name in as_written.outputs}
    if not narrow or node.subgraphs or not all(results.values()):
        return Definition(as_written, {}, widens=False)
    for tensor_type in narrow:
        tensor_type.elem_type = FLOAT
    narrowed = {name: element for name, element in results.items() if element and element in _NARROW}
    return Definition(expanded_definition(graph, node, types), narrowed, widens=True)


def _type_of(value: Value) -> onnx.TypeProto:
    if isinstance(value, list):
        member = helper.make_tensor_type_proto(_element(value[0]) or 0, None) if value else onnx.TypeProto()
        return helper.make_sequence_type_proto(member)
    element = _element(value)
    return helper.make_tensor_type_proto(element, value.shape) if element else onnx.TypeProto()


def _element(value: Value) -> ElementType | None:
    return ElementType.of(value.dtype) if isinstance(value, np.ndarray) else getattr(value, "element", None)


def _as(value: Value, element: ElementType, on_gpu: bool) -> Value:
    if on_gpu:
        return converted(on_device(value), element)
    with np.errstate(all="ignore"):
        return on_host(value).astype(element.dtype)
