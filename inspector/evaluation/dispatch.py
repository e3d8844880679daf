"""Finds the kernel for one node, calls it, and says whose it was."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from onnx.defs import OpSchema

from inspector.errors import CannotRunError, InspectorError, NodeFailedError, OwnKernelError
from inspector.evaluation import budget
from inspector.evaluation.values import on_device, on_host
from inspector.graph.core import Graph, Model
from inspector.graph.flaws import schema_at
from inspector.graph.nodes import Node
from inspector.graph.tensors import Tensor
from inspector.graph.types import ElementType, Value
from inspector.kernels.registry import NUMPY, WGSL, Kernel, KernelSet, OwnKernel, UnsupportedError, newest
from inspector.kernels.webgpu import own
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.operators.schemas import given_inputs
from inspector.source_lines import where_raised
from inspector.wording import quoted

Read = Callable[[str], Value]
Random = Callable[[], np.random.Generator]

OUR_NUMPY, OUR_WGSL = "numpy", "WGSL"

_REJECTIONS = (ValueError, IndexError, TypeError, KeyError, AttributeError, OverflowError, ZeroDivisionError)


class NoShaderError(CannotRunError):
    def __init__(self, node: Node, lack: str) -> None:
        subject = f"node {quoted(node.name)} ({node.op})"
        super().__init__(f"We have no WebGPU shader for {subject}: {lack}. Run it on the CPU.")
        self.lack = lack


@dataclass(frozen=True)
class _Call:
    """What stays the same from one run of a node to the next."""

    model: Model
    kernel: Kernel
    label: str
    inputs: tuple[str, ...]
    keywords: Mapping[str, Any]


_calls: dict[KernelSet, WeakKeyDictionary[Node, _Call]] = {NUMPY: WeakKeyDictionary(), WGSL: WeakKeyDictionary()}


def own_kernel(graph: Graph, node: Node, on_gpu: bool) -> Kernel | None:
    if not graph.model.own_kernels:
        return None
    fitting = (
        kernel
        for kernel in graph.model.own_kernels
        if (kernel.domain, kernel.op, kernel.wgsl is not None) == (node.domain, node.op, on_gpu)
        and (kernel.nodes is None or node.name in kernel.nodes)
    )
    return newest(fitting, graph.model.opsets.get(node.domain, 1))


def run_kernel(graph: Graph, node: Node, on_gpu: bool, read: Read, random: Random) -> tuple[Sequence[Value], str]:
    """It raises an `UnsupportedError` if there is no kernel of ours or of the user's for this."""
    if on_gpu:
        return _run(WGSL, graph, node, read, on_device, random)
    results, label = _run(NUMPY, graph, node, read, on_host, random)
    budget.count_in(node, results)
    return list(map(on_host, results)), label


def _run(
    kernels: KernelSet, graph: Graph, node: Node, read: Read, placed: Callable[[Value], Value], random: Random
) -> tuple[Sequence[Value], str]:
    call = _calls[kernels].get(node)
    if call is None or call.model is not graph.model:
        call = _calls[kernels][node] = _prepared(kernels, graph, node)
    inputs = [placed(read(name)) if name else None for name in call.inputs]
    budget.admit(graph, node, call.inputs, inputs)
    keywords = {**call.keywords, "random": random()} if "random" in call.kernel.parameters else call.keywords
    try:
        if isinstance(call.kernel, OwnKernel):
            return _run_own(call.kernel, node, inputs, keywords), call.label
        with np.errstate(all="ignore"):
            results = call.kernel.function(*inputs, **keywords)
    except _REJECTIONS as error:
        raise NodeFailedError(
            f"Node {quoted(node.name)} ({node.op}) rejects its inputs: {error}. Check the model and its inputs."
        ) from error
    except MemoryError as error:
        raise CannotRunError(f"Node {quoted(node.name)} ({node.op}) ran out of memory. Use smaller inputs.") from error
    return results if isinstance(results, tuple) else (results,), call.label


def _prepared(kernels: KernelSet, graph: Graph, node: Node) -> _Call:
    opset, users = graph.model.opsets.get(node.domain, 0), own_kernel(graph, node, kernels is WGSL)
    # Only onnx's schemas bind: another release of ONNX Runtime may know attributes that the recorded ones lack.
    schema, kernel = schema_at(node.domain, node.op, opset), users or kernels.find(node.domain, node.op, opset)
    if node.attrs and schema and (invalid := sorted(node.attrs.keys() - _attribute_names(schema))):
        raise NodeFailedError(
            f"Node {quoted(node.name)} has the attribute {quoted(invalid[0])}, which {node.op} does not have "
            f"in opset {opset}. Remove it, or export the model with a newer opset."
        )
    if kernel is None:
        is_covered_later = kernels.find(node.domain, node.op, sys.maxsize)
        raise UnsupportedError("the operator is not covered" + (f" at opset {opset}" if is_covered_later else ""))
    if not users and (unknown := kernel.uncovered(node.attrs)):
        raise UnsupportedError(f"the attribute {quoted(unknown[0])} is not covered")
    keywords = {name: _plain(value) for name, value in node.attrs.items()}
    if "outputs" in kernel.parameters:
        keywords["outputs"] = len(node.outputs)
    label = str(users) if users else OUR_NUMPY if kernels is NUMPY else OUR_WGSL
    return _Call(graph.model, kernel, label, given_inputs(node), keywords)


@cache
def _attribute_names(schema: OpSchema) -> frozenset[str]:
    """onnx copies all the attributes out of C++ whenever it is asked for them."""
    return frozenset(schema.attributes)


def _run_own(kernel: OwnKernel, node: Node, inputs: list[Value], keywords: Mapping[str, Any]) -> Sequence[Value]:
    if kernel.wgsl is None:  # copies, as a kernel that writes into its input would spoil the other back end's
        inputs = [value.copy() if isinstance(value, np.ndarray) else value for value in inputs]
    else:
        keywords = {**keywords, "dispatch": partial(own.dispatch, kernel)}
    try:
        with np.errstate(all="ignore"):
            returned = kernel.function(*inputs, **keywords)
    except (InspectorError, UnsupportedError):
        raise
    except Exception as error:
        at = f" at {place}" if (place := where_raised(error)) else ""
        raise OwnKernelError(f"On node {quoted(node.name)}, {kernel} raised {error!r:.400}{at}. Correct it.") from error
    results = returned if isinstance(returned, tuple) else (returned,)
    for result in results:
        if kernel.wgsl is None and not isinstance(result, np.ndarray | np.generic | list):
            raise OwnKernelError(f"On node {quoted(node.name)}, {kernel} returned {result!r:.40}. Return arrays.")
        if kernel.wgsl is not None and not isinstance(result, DeviceTensor):
            raise OwnKernelError(f"On node {quoted(node.name)}, {kernel} ran no shader. Return what `dispatch` gives.")
    return results


def _plain(attribute: Any) -> Any:
    if isinstance(attribute, ElementType):
        return attribute.dtype if attribute else None
    return attribute.array if isinstance(attribute, Tensor) else attribute
