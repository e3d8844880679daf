"""A rule looks at one node and proposes a rewrite, refuses, or has nothing to say. `rule` makes a pass of it."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from inspector.errors import InspectorError
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.rewiring import is_wide
from inspector.graph.types import Array, ElementType
from inspector.placement.kernel_tables import missing_kernel
from inspector.rewriting.proposals import Pass, Refusal, Rewrite, Sweep, callers_line
from inspector.wording import quoted

MOST_REWRITES_PER_NODE = 20


class GraphReader:
    """The graph as a rule sees it. Tensors go by name, and subgraphs are seen through."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    @property
    def nodes(self) -> list[Node]:
        """Producers first. Unlike the other members, it takes time that grows with the model."""
        return list(self._graph.walk())

    def producer(self, tensor: str) -> Node | None:
        return self._graph.producer(tensor)

    def readers(self, tensor: str) -> list[Node]:
        return self._graph.readers(tensor)

    def dtype(self, tensor: str) -> ElementType | None:
        """An `onnx.TensorProto` code that prints as its name."""
        return self._graph.dtype(tensor)

    def shape(self, tensor: str) -> tuple[int | str | None, ...] | None:
        return self._graph.type(tensor).shape

    def constant(self, tensor: str) -> Array | None:
        """The value of a Constant, or of an initializer that no input can override."""
        found = self._graph.constant(tensor)
        return None if found is None else found.array

    def is_output(self, tensor: str) -> bool:
        return self._graph.is_output(tensor)

    def can_run(self, node: Node) -> bool:
        """Has ONNX Runtime a kernel for the node on its provider?"""
        return node.provider is not None and missing_kernel(self._graph, node, node.provider) is None

    def unused_name(self, wanted: str) -> str:
        return self._graph.unused_name(wanted)


Rule = Callable[[GraphReader, Node], Rewrite | Refusal | None]


def rule(*ops: str, name: str | None = None) -> Callable[[Rule], Pass]:
    """Turns `function(graph, node)` into a pass, to be listed in `passes=`.

    It is tried on each node with one of these operators (any node, if none is named), and again on the
    neighbours of each rewrite, until it has no more to propose.
    """
    if not all(isinstance(op, str) for op in ops):
        raise InspectorError(
            "`rule` takes the names of operators, each as a string of its own. "
            'Write @inspector.rule("Cast"), @inspector.rule("Add", "Mul"), or @inspector.rule() for every node.'
        )
    source = callers_line()

    def make_pass(function: Rule) -> Pass:
        label = name or getattr(function, "__name__", "rule")
        sweep = partial(_until_done, function=function, ops=ops)
        return Pass(label, sweep, provenance=f"made by the rule {label}", is_users=True, ops=ops, source=source)

    return make_pass


def _until_done(graph: Graph, function: Rule, ops: tuple[str, ...]) -> Sweep:
    waiting = sorted((node.index, node.name) for node in graph.nodes.values())
    queued = {name for _, name in waiting}
    refusals: dict[str, Refusal] = {}  # only a node's last answer counts
    rewrites_left = MOST_REWRITES_PER_NODE * len(waiting)
    wide: set[str] = set()  # what feeds these is tried again at the end, and not after each of their many rewrites

    def enqueue(nodes: Iterable[Node | None]) -> None:
        for near in nodes:
            if near and near.name not in queued:
                queued.add(near.name)
                heapq.heappush(waiting, (near.index, near.name))

    while waiting or wide:
        if not waiting:
            reader = graph.nodes.get(first := min(wide))
            wide.remove(first)
            enqueue(map(graph.producer, reader.inputs if reader else ()))
            continue
        _, name = heapq.heappop(waiting)
        queued.remove(name)
        node = graph.nodes.get(name)
        if node is None or node.flaw or (ops and node.op not in ops):
            continue
        refusals.pop(name, None)
        match function(GraphReader(graph), node):
            case Refusal() as refusal:
                refusals[name] = replace(refusal, nodes=refusal.nodes or (name,))
            case Rewrite() as rewrite:
                if (rewrites_left := rewrites_left - 1) < 0:
                    raise InspectorError(f"It never ends: it still rewrites {quoted(name)}. Return None when done.")
                before, graph = graph, (yield rewrite)
                enqueue(_neighbours(before, graph, node, rewrite, wide))
            case None:
                pass
            case other:
                raise InspectorError(f"It returned {other!r}. Return a Rewrite, a Refusal or None.")
    for refusal in refusals.values():
        if all(name in graph.nodes for name in refusal.nodes):
            yield refusal


def _neighbours(before: Graph, after: Graph, matched: Node, rewrite: Rewrite, wide: set[str]) -> Iterator[Node]:
    """A wide node that is only rewired is added to `wide`, and its other inputs are left out."""
    named = [matched, *rewrite.replace, *filter(None, rewrite.replace.values()), *rewrite.add]
    rewired = [reader for tensor in rewrite.redirect for reader in before.readers(tensor)]
    left_out = {node.name for node in rewired if is_wide(node)} - {node.name for node in named}
    wide |= left_out
    changed, redirected = [*named, *rewired], [*rewrite.redirect, *rewrite.redirect.values()]
    for node in [*changed, *filter(None, (after.nodes.get(each.name) for each in changed))]:
        inputs = redirected if node.name in left_out else node.inputs
        yield from filter(None, [after.nodes.get(node.name), *map(after.producer, inputs)])
        yield from (reader for name in node.outputs if name for reader in after.readers(name))
