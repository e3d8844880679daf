"""What the colours mean. Each is also said in words, in the box and in the legend."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from inspector.drawing.measures import Measure, Swatch
from inspector.evaluation.functions import nodes_inside
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.operators.functions import is_call
from inspector.placement.providers import provider_of, rank_of

PROVIDER, TYPE, OWN_ERROR, ACCUMULATED_ERROR = "provider", "element type", "own error", "accumulated error"
ERRORS = (OWN_ERROR, ACCUMULATED_ERROR)
HARM = "harm"  # offered where there is a ranking
COLOURINGS = (PROVIDER, TYPE, *ERRORS)

REMOVED, ADDED, REWIRED, CHANGED, KEPT, FINDING = "removed", "added", "rewired", "changed", "kept", "finding"
MARKS = {
    REMOVED: ("✕ removed", "#c0182c", "dashed"),
    ADDED: ("+ added", "#00784f", "solid"),
    REWIRED: ("↪ rewired", "#7a3fb0", "solid"),
    CHANGED: ("± changed", "#7a3fb0", "dashed"),
    KEPT: ("! kept", "#5b5b5b", "solid"),
    FINDING: ("✕ finding", "#c0182c", "solid"),
}

# Tints of Okabe and Ito's colours, which colour-blind readers can tell apart.
_BLUE, _ORANGE, _GREEN, _PINK, _YELLOW, _GREY = "#a9d8f4", "#fad48b", "#a3e0cc", "#ecc3da", "#f7f1a0", "#e0e0e0"
_TYPE_FILLS = {"float": _BLUE, "float16": _PINK, "int64": _ORANGE, "bool": _YELLOW, "int8": _GREEN, "uint8": _GREEN}
_FAULT = Swatch(9, "finding", "#f08a9b")


@dataclass(frozen=True)
class Palette:
    """With a `measure`, that decides the colours."""

    colouring: str = PROVIDER
    measure: Measure | None = None
    faults: Collection[str] = ()  # the names of the nodes that a comparison's findings name

    def swatch(self, graph: Graph, node: Node) -> Swatch:
        if self.measure:
            is_fault = self.measure.is_error and self.faults_in(graph, node)
            return _FAULT if is_fault else self.measure.swatch(self.measure.worst(graph, [node]))
        if self.colouring == TYPE:
            name = _result_type(graph, node)
            return Swatch(name not in _TYPE_FILLS, name, _TYPE_FILLS.get(name, _GREY))
        provider = provider_of(node.provider)
        return Swatch(rank_of(provider), provider.label, provider.colour)

    def remark(self, graph: Graph, node: Node) -> str:
        """The last line of a node's box."""
        place = "constant" if node.constant is not None else provider_of(node.provider).label
        if not self.measure:
            return f"{place} · {_result_type(graph, node)}"
        if node.subgraphs or is_call(graph, node):
            return f"{place} · {self.worst_remark(graph, [node])}"
        return f"{place} · {self.measure.text(self.measure.numbers.get(node.name))}"

    def worst_remark(self, graph: Graph, nodes: Sequence[Node]) -> str:
        """For a box that stands for several nodes. Empty without a measure."""
        if not self.measure:
            return ""
        if (worst := self.measure.worst(graph, nodes)) is None:
            return self.measure.missing
        gaps = self.measure.gaps_in(graph, nodes)
        return f"worst: {self.measure.text(worst)}" + (f" · {gaps:,} {self.measure.missing}" if gaps else "")

    def faults_in(self, graph: Graph, node: Node) -> int:
        """The node itself counts too."""
        nodes = [(graph, node), *nodes_inside(graph, node)] if self.faults else []
        return sum(each.name in self.faults for _, each in nodes)


def _result_type(graph: Graph, node: Node) -> str:
    return str(next((graph.dtype(name) for name in node.outputs if name), None) or "?")
