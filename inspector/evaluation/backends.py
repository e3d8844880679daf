"""Runs one node on one back end, and says whose kernel did it."""

from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from inspector.errors import CannotRunError, NodeFailedError
from inspector.evaluation.reference import run_reference
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.schemas import given_inputs
from inspector.graph.tensors import Tensor
from inspector.graph.types import ElementType
from inspector.kernels import cpu, webgpu  # noqa: F401 - importing them fills the registry
from inspector.kernels.registry import NUMPY, WGSL, KernelSet, UnsupportedError
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.wording import quoted

# An array, a DeviceTensor, a constant Tensor, a list (a sequence), or None (omitted, or an empty optional).
Value = Any
Random = Callable[[], np.random.Generator]

OUR_NUMPY, OUR_WGSL, REFERENCE = "numpy", "WGSL", "onnx.reference"

_uploaded: WeakKeyDictionary[Any, DeviceTensor] = WeakKeyDictionary()


def on_host(value: Value) -> Value:
    if isinstance(value, Tensor):
        return value.array
    return np.asarray(value) if isinstance(value, DeviceTensor | np.generic) else value


def on_device(value: Value) -> DeviceTensor:
    if isinstance(value, Tensor):
        if value not in _uploaded:
            _uploaded[value] = DeviceTensor.of(value.array)
        return _uploaded[value]
    return value if isinstance(value, DeviceTensor) else DeviceTensor.of(value)


def run_on_cpu(graph: Graph, node: Node, read: Callable[[str], Value], random: Random) -> tuple[Sequence[Value], str]:
    try:
        results, label = _call(NUMPY, graph, node, lambda name: on_host(read(name)), random), OUR_NUMPY
    except UnsupportedError:
        results, label = run_reference(graph, node, {n: on_host(read(n)) for n in graph.reads(node)}), REFERENCE
    return [on_host(result) for result in results], label


def run_on_webgpu(
    graph: Graph, node: Node, read: Callable[[str], Value], random: Random
) -> tuple[Sequence[Value], str]:
    try:
        return _call(WGSL, graph, node, lambda name: on_device(read(name)), random), OUR_WGSL
    except UnsupportedError as error:
        raise CannotRunError(
            f"We have no WebGPU shader for node {quoted(node.name)} ({node.op}): {error}. Run it on the CPU."
        ) from error


def _call(
    kernels: KernelSet, graph: Graph, node: Node, read: Callable[[str], Value], random: Random
) -> Sequence[Value]:
    opset = graph.model.opsets.get(node.domain, 0)
    kernel = kernels.find(node.domain, node.op, opset)
    if kernel is None:
        raise UnsupportedError(f"the operator is not covered at opset {opset}")
    if unknown := sorted(node.attrs.keys() - kernel.parameters):
        raise UnsupportedError(f"the attribute {quoted(unknown[0])} is not covered")
    inputs = [read(name) if name else None for name in given_inputs(node)]
    try:
        keywords = {name: _plain(value) for name, value in node.attrs.items()}
        if "outputs" in kernel.parameters:
            keywords["outputs"] = len(node.outputs)
        if "random" in kernel.parameters:
            keywords["random"] = random()
        with np.errstate(all="ignore"):
            results = kernel.function(*inputs, **keywords)
    except (ValueError, IndexError, TypeError, KeyError, AttributeError, OverflowError, ZeroDivisionError) as error:
        raise NodeFailedError(
            f"Node {quoted(node.name)} ({node.op}) rejects its inputs: {error}. Check the model and its inputs."
        ) from error
    except MemoryError as error:
        raise CannotRunError(f"Node {quoted(node.name)} ({node.op}) ran out of memory. Use smaller inputs.") from error
    return results if isinstance(results, tuple) else (results,)


def _plain(attribute: Any) -> Any:
    if isinstance(attribute, ElementType):
        return attribute.dtype if attribute else None
    return attribute.array if isinstance(attribute, Tensor) else attribute
