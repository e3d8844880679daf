"""The graph as ONNX Runtime sees it: Constant nodes are initializers, and nodes have its topological order."""

from inspector.graph.core import Graph, by_index, producers_first
from inspector.graph.nodes import Node


def ort_producer(graph: Graph, tensor: str, scope: str) -> Node | None:
    """Edges do not cross into a subgraph, nor start at a Constant."""
    producer = graph.producer(tensor)
    return producer if producer and producer.scope == scope and not producer.is_op("Constant") else None


def ort_order(graph: Graph, scope: str) -> list[Node]:
    """Depth first from the nodes that nothing reads, always taking the highest index first."""
    nodes = [node for node in reversed(graph.members(scope)) if not node.is_op("Constant")]
    makers = {name: node for node in nodes for name in node.outputs if name}
    feeders = {node: [makers[name] for name in graph.reads(node) if name in makers] for node in nodes}
    read = {feeder for found in feeders.values() for feeder in found}
    for found in feeders.values():
        found.sort(key=by_index, reverse=True)
    return producers_first((node for node in nodes if node not in read), feeders.__getitem__)
