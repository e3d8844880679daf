"""ONNX Runtime's CommonSubexpressionElimination, faults included.

It numbers each output on its own and so never compares how many a node has, and its list of random operators
lacks Bernoulli. It runs before placement, so it ignores providers. Constants are equal only by name.
"""

from collections.abc import Generator, Hashable
from typing import Any

from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.ort_order import ort_order
from inspector.graph.tensors import Tensor
from inspector.operators.schemas import attrs_with_defaults, given_inputs
from inspector.passes.releases import Release
from inspector.rewriting.proposals import Refusal, Rewrite, Sweep
from inspector.wording import count, quoted

_MOST_ROUNDS = 10  # ORT repeats its level-1 passes while they change something
_RANDOM = ("RandomUniform", "RandomNormal", "RandomUniformLike", "RandomNormalLike", "Multinomial")


def merge_as_ort_does(graph: Graph, release: Release) -> Sweep:
    for round_number in range(_MOST_ROUNDS):
        start = graph
        for scope in sorted(graph.scopes(), key=lambda scope: -len(start.model.bodies[scope].path)):
            graph = yield from _merge_scope(graph, scope, release, refusing=round_number == 0)
        if graph is start:
            break


def _merge_scope(
    graph: Graph, scope: str, release: Release, refusing: bool
) -> Generator[Rewrite | Refusal, Graph, Graph]:
    numbers: dict[str, str] = {}  # from a tensor to the first one with its value
    firsts: dict[Hashable, tuple[str, Node]] = {}
    for name in [node.name for node in ort_order(graph, scope)]:
        node = graph.nodes[name]
        inputs = tuple(numbers.get(tensor, tensor) for tensor in given_inputs(node))
        key = (node.domain, node.op, _attributes(graph, node, release), inputs)
        twins = {out: firsts.setdefault((key, slot), (out, node)) for slot, out in enumerate(node.outputs) if out}
        twins = {out: twin for out, twin in twins.items() if twin[0] != out}
        if not twins:
            continue
        _, survivor = next(iter(twins.values()))
        obstacle = _exclusion(node, release)
        if obstacle is None:
            numbers.update((out, first) for out, (first, _) in twins.items())
            redirect = {out: first for out, (first, _) in twins.items() if not graph.is_output(out)}
            if rewrite := _merge(graph, node, survivor, redirect):
                graph = yield rewrite
                continue
            obstacle = "graph output", "ORT never replaces a graph output"
        if refusing:
            yield Refusal(obstacle[1], (survivor.name, node.name), obstacle[0])
    return graph


def _exclusion(node: Node, release: Release) -> tuple[str, str] | None:
    if node.subgraphs:
        return "subgraphs", "ORT never merges nodes with subgraphs"
    if node.is_op(*_RANDOM) or (node.is_op("Dropout") and release >= (1, 18)):
        return "random", f"{node.op} is on ORT's list of random operators"
    if node.op == "DequantizeLinear":
        return "operator", "ORT keeps one DequantizeLinear for each reader"
    if node.domain and (node.domain, node.op) != ("com.microsoft", "QuantizeLinear"):
        return "operator", f"ORT does not know {node.domain}.{node.op} to be deterministic"
    return None


def _attributes(graph: Graph, node: Node, release: Release) -> Hashable:
    """In the order written, and then the defaults. Floats compare by value, so 0.0 equals -0.0."""
    attrs = {} if node.subgraphs else {**node.attrs, **attrs_with_defaults(graph, node)}
    return tuple((name, _comparable(value, release)) for name, value in attrs.items())


def _comparable(value: Any, release: Release) -> Hashable:
    if isinstance(value, tuple):
        return tuple(_comparable(part, release) for part in value)
    if isinstance(value, Tensor):
        is_raw = bool(getattr(value.proto, "raw_data", b""))
        since = (1, 18) if is_raw and str(value.element) in ("float", "float16", "int64") else (1, 25)
        return (value, is_raw) if value.size == 1 and release >= since else object()
    return object() if value != value or isinstance(value, bytes) else value


def _merge(graph: Graph, node: Node, survivor: Node, redirect: dict[str, str]) -> Rewrite | None:
    left = (name for name in node.outputs if name and name not in redirect)
    stays = any(graph.is_output(name) or graph.reader_count(name) for name in left)
    if not redirect or (stays and not any(map(graph.reader_count, redirect))):
        return None
    subject = f"{count(len(redirect), 'output')} of {quoted(node.name)}" if stays else quoted(node.name)
    why = f"Merged {subject} into {quoted(survivor.name)}: both are {node.op} with the same inputs and attributes"
    if len(node.outputs) != len(survivor.outputs):
        why += f", although they have {len(node.outputs)} and {len(survivor.outputs)} outputs"
    return Rewrite({} if stays else {node: None}, f"{why}.", redirect=redirect, kind="nodes", prune=False)
