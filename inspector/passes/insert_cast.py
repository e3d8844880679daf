"""ONNX Runtime's InsertCast: a float16 node that no provider takes is computed in float, on the CPU."""

from dataclasses import replace

from inspector.graph.core import Graph
from inspector.graph.nodes import Node, Reason
from inspector.graph.ort_order import ort_order, ort_producer
from inspector.graph.types import FLOAT, FLOAT16, ElementType
from inspector.operators.schemas import schema_of
from inspector.passes.cast import PRECISION_FREE
from inspector.passes.releases import Release
from inspector.placement.kernel_tables import missing_kernel
from inspector.placement.providers import CPU
from inspector.rewriting.proposals import Refusal, Rewrite, Sweep
from inspector.wording import quoted

_WIDENED = Reason("type", "insert-cast widened it to float for the CPU")
_INSERTED = Reason("type", "insert-cast added it for a node that the CPU computes in float")


def insert_casts(graph: Graph, release: Release) -> Sweep:
    for scope in graph.scopes():
        needy = {node.name for node in graph.members(scope) if _needs_widening(graph, node)}
        isolated = set()
        for node in graph.members(scope):
            if _is_isolated(graph, node, needy):
                needy.add(node.name)
                isolated.add(node.name)
        widened: dict[str, str] = {}  # one Cast per tensor, shared by its readers
        for node in ort_order(graph, scope) if needy else ():
            if node.name not in needy or node.subgraphs:
                continue
            if missing := missing_kernel(graph, node, CPU, {FLOAT16: FLOAT}):
                yield Refusal(f"widening to float would not help: {missing.text}", (node.name,), "no float kernel")
            else:
                graph = yield _widen(graph, node, widened, release, node.name in isolated)


def _halves(graph: Graph, tensors: tuple[str, ...]) -> list[str]:
    return [name for name in tensors if graph.dtype(name) == FLOAT16]


def _needs_widening(graph: Graph, node: Node) -> bool:
    return node.provider is None and bool(_halves(graph, node.inputs))


def _is_isolated(graph: Graph, node: Node, needy: set[str]) -> bool:
    """A node that the CPU could run in float16, but whose float16 neighbours are all widened."""
    outputs = _halves(graph, node.outputs)
    if node.provider != CPU or not outputs or node.subgraphs or any(map(graph.is_output, node.outputs)):
        return False
    schema = schema_of(graph, node)
    # Of a variadic input, ORT looks at the first tensor only.
    inputs = _halves(graph, node.inputs[: len(schema.inputs)] if schema else node.inputs)
    if not inputs or not any(ort_producer(graph, name, node.scope) for name in node.inputs):
        return False
    feeders = filter(None, (ort_producer(graph, name, node.scope) for name in inputs))
    readers = (graph.lifted(reader, node.scope) for name in outputs for reader in graph.readers(name))
    surrounded = all(neighbour.name in needy for neighbour in [*feeders, *readers])
    return surrounded and missing_kernel(graph, node, CPU, {FLOAT16: FLOAT}) is None


def _widen(graph: Graph, node: Node, widened: dict[str, str], release: Release, isolated: bool) -> Rewrite:
    casts: list[Node] = []
    prefix = PRECISION_FREE if release >= (1, 17) else "InsertedCast_"

    def add_cast(half: str, to: ElementType) -> str:
        name = graph.unused_name(prefix + half)
        source, result = (half, name) if to == FLOAT else (name, half)
        casts.append(Node(name, "Cast", (source,), (result,), {"to": to}, "", CPU, _INSERTED, node.scope))
        return name

    for name in _halves(graph, node.inputs):
        if name not in widened:
            widened[name] = add_cast(name, FLOAT)
    results = {name: add_cast(name, FLOAT16) for name in _halves(graph, node.outputs)}
    # Older releases leave a widened Cast's `to` alone, and then fail to load their own graph.
    type_attribute = "to" if node.is_op("Cast") and release >= (1, 31) else "dtype"
    wide = replace(
        node,
        inputs=tuple(widened.get(name, name) for name in node.inputs),
        outputs=tuple(results.get(name, name) for name in node.outputs),
        attrs={**node.attrs, type_attribute: FLOAT} if node.attrs.get(type_attribute) == FLOAT16 else node.attrs,
        provider=CPU,
        reason=_WIDENED,
    )
    cause = "its float16 neighbours all are" if isolated else f"no provider has a float16 kernel for this {node.op}"
    why = f"Widened {quoted(node.name)} to float on the CPU: {cause}."
    types = {wide_name: replace(graph.type(name), element=FLOAT) for name, wide_name in results.items()}
    return Rewrite({node: wide}, why, add=casts, types=types, kind="widened nodes", prune=False)
