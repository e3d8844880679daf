"""The memory budget of evaluation. A result that would exceed it is refused before it is made."""

import gc
import math
import weakref
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from inspector import limits
from inspector.errors import LimitError
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import ElementType, TensorType
from inspector.graph.writing import fill_node
from inspector.operators.operator import operator_of
from inspector.operators.schemas import outputs_present, schema_of
from inspector.wording import in_bytes, quoted

LARGE, _SMALLEST_COUNTED, _MOST_UNASKED = 1 << 20, 1 << 14, 1 << 22  # bytes
_LONGEST_SHAPE = 64
_MOST_ESTIMATES = 4096


_held: dict[int, int] = {}  # the bytes of each counted result that is still alive, by its id
_unasked = 0
_estimates: dict[Hashable, int] = {}  # by all that inference is told, as layers repeat, and so do a trace's models


def admit(graph: Graph, node: Node, names: Iterable[str], values: Collection[Any]) -> None:
    """Most results are no larger than their inputs' sizes multiplied, which spares small nodes the inference."""
    product, sized_by = 1, operator_of(node).sized_by
    for value in values:
        if (product := product * (getattr(value, "size", 1) or 1)) >= LARGE:
            break
    if product < LARGE and not sized_by:
        return
    tensors = {name: value for name, value in zip(names, values) if hasattr(value, "shape")}
    is_sized = sized_by == "values"
    small = {name: np.asarray(v) for name, v in tensors.items() if is_sized and v.size <= _LONGEST_SHAPE}
    size = _estimate(graph, node, tensors, small) or 4 * max(getattr(v, "size", 0) for v in [0, *values])
    if size >= LARGE:
        make_room(node, size)


def make_room(node: Node, size: int) -> None:
    if size + sum(list(_held.values())) <= limits.BYTES.value:
        return
    gc.collect()  # earlier errors keep their runs' values in reference cycles
    if size + (held := sum(list(_held.values()))) > limits.BYTES.value:
        beside = f", beside {in_bytes(held)} in use" if held else ""
        needs = f"would take {in_bytes(size)} of memory{beside}"
        raise LimitError(f"Node {quoted(node.name)} ({node.op}) {needs}. {limits.BYTES.cure}")


def count_in(node: Node, results: Iterable[Any]) -> None:
    """Small results are made without asking, so the budget is looked at whenever they add up."""
    global _unasked
    for result in results:
        if type(result) is np.ndarray and result.nbytes >= _SMALLEST_COUNTED:
            owner = result if result.base is None else result.base
            if type(owner) is np.ndarray and owner.flags.writeable and id(owner) not in _held:  # a weight is read-only
                if owner.nbytes < LARGE and (_unasked := _unasked + owner.nbytes) > _MOST_UNASKED:
                    _unasked = 0
                    make_room(node, owner.nbytes)
                _held[id(owner)] = owner.nbytes
                weakref.finalize(owner, _held.pop, id(owner), None).atexit = False


def _estimate(graph: Graph, node: Node, tensors: Mapping[str, Any], small: Mapping[str, Any]) -> int:
    attrs = repr(node.attrs)  # a tensor among them shows only its type, and so does not keep its model alive
    forms = {name: (v.dtype, v.shape, name in small and small[name].tobytes()) for name, v in tensors.items()}
    inputs = tuple([name and forms.get(name) for name in node.inputs])
    key = schema_of(graph, node), attrs, inputs, outputs_present(node)
    if (size := _estimates.get(key)) is None:
        if len(_estimates) >= _MOST_ESTIMATES:
            _estimates.clear()
        size = _estimates[key] = _result_bytes(graph, node, tensors, small)
    return size


def _result_bytes(graph: Graph, node: Node, tensors: Mapping[str, Any], small: Mapping[str, Any]) -> int:
    """By onnx's shape inference; 0 if it cannot tell."""
    if (schema := schema_of(graph, node)) is None or node.subgraphs:
        return 0
    try:
        fill_node(proto := onnx.NodeProto(), node)
        types = {n: helper.make_tensor_type_proto(ElementType.of(v.dtype), v.shape) for n, v in tensors.items()}
        data = {name: numpy_helper.from_array(value) for name, value in small.items()}
        results = map(
            TensorType.from_proto, onnx.shape_inference.infer_node_outputs(schema, proto, types, data).values()
        )
    except Exception:  # the kernel will say what is wrong
        return 0
    shapes = ((each.element, each.shape or ()) for each in results)
    return sum(t.dtype.itemsize * math.prod(d for d in shape if isinstance(d, int)) for t, shape in shapes if t)
