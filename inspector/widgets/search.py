"""Finds nodes by words. Each must fit the node's name, operator or provider, or a tensor of it."""

from collections.abc import Iterator

from inspector.drawing.values import Payload
from inspector.evaluation.functions import every_node, name_in_file
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.placement.providers import provider_of
from inspector.progress import checkpoint
from inspector.widgets.session import Session
from inspector.wording import printable, quoted

Fit = tuple[int, str]  # a rank, the best being 0, and what fits if that is not plain to see


def search(session: Session, position: int, query: str, most: int) -> Payload:
    """Nodes that earlier steps have removed from the model as loaded are found too."""
    words = query.casefold().split()
    hits: list[tuple[Fit, Node]] = []
    seen: set[str] = set()
    for model in dict.fromkeys([session.trace.graph_at(position), session.trace.start]) if words else ():
        absence = "removed" if seen else ""
        for graph, node in every_node(model):
            if node.name not in seen and (found := fit(graph, node, words)):
                hits.append(((found[0], absence or found[1]), node))
            seen.add(node.name)
    hits.sort(key=lambda hit: hit[0][0])
    listed = [_hit(node, remark) for (_, remark), node in hits[:most]]
    return {"position": position, "query": query, "total": len(hits), "hits": listed}


def fit(graph: Graph, node: Node, words: list[str]) -> Fit | None:
    """That of the word which fits worst. The words are in lower case."""
    checkpoint()
    fits = [next(_fits(graph, node, word), None) for word in words]
    return max(filter(None, fits), default=(0, "")) if all(fits) else None


def _hit(node: Node, remark: str) -> Payload:
    parts = [printable(node.op), provider_of(node.provider).label if node.reason else "", remark]
    return {"node": node.name, "label": printable(node.name), "remark": " · ".join(filter(None, parts))}


def _fits(graph: Graph, node: Node, word: str) -> Iterator[Fit]:
    """The ways in which it does, the best first."""
    name, op, in_file = node.name.casefold(), node.op.casefold(), name_in_file(graph, node)
    if word == name:
        yield 0, ""
    if word == in_file.casefold():
        yield 0, f"{quoted(in_file)} in the file"
    written = [graph.model.written_names.get(tensor, tensor) for tensor in node.outputs]
    yield from ((1, f"writes {quoted(tensor)}") for tensor in written if word == tensor.casefold())
    if word in (op, node.provider):
        yield 2, ""
    if word in name or word in op:
        yield 3, ""
    if word in in_file.casefold():
        yield 3, f"{quoted(in_file)} in the file"
    yield from ((4, f"writes {quoted(tensor)}") for tensor in node.outputs if word in tensor.casefold())
    sources = (tensor for tensor in node.inputs if word in tensor.casefold() and graph.producer(tensor) is None)
    yield from ((5, f"reads {quoted(tensor)}") for tensor in sources)
