"""What the colours mean. Each is also said in words, in the box and in the legend."""

from collections.abc import Mapping
from dataclasses import dataclass

from inspector.comparing.comparison import NodeComparison
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.placement.providers import provider_of, rank_of

PROVIDER, TYPE, OWN_ERROR, ACCUMULATED_ERROR = "provider", "element type", "own error", "accumulated error"
COLOURINGS = (PROVIDER, TYPE, OWN_ERROR, ACCUMULATED_ERROR)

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
_ERROR_FILLS = {0: "#f7f7f7", 1e-6: "#fff3cf", 1e-4: "#fedf94", 1e-2: "#fdb863", float("inf"): "#f58c50"}


@dataclass(frozen=True, order=True)
class Swatch:
    rank: float
    label: str
    fill: str


@dataclass(frozen=True)
class Palette:
    colouring: str = PROVIDER
    errors: Mapping[str, NodeComparison] | None = None

    def swatch(self, graph: Graph, node: Node) -> Swatch:
        if self.colouring == PROVIDER:
            provider = provider_of(node.provider)
            return Swatch(rank_of(provider), provider.label, provider.colour)
        if self.colouring == TYPE:
            name = _result_type(graph, node)
            return Swatch(name not in _TYPE_FILLS, name, _TYPE_FILLS.get(name, _GREY))
        if self.is_at_fault(node):
            return Swatch(9, "fault", "#f08a9b")
        if (error := self._error(node)) is None:
            return Swatch(-1, "not compared", "#cfd8dc")
        rank, (bound, fill) = next(each for each in enumerate(_ERROR_FILLS.items()) if error <= each[1][0])
        return Swatch(rank, "none" if not bound else "above 1e-02" if bound > 1 else f"up to {bound:.0e}", fill)

    def remark(self, graph: Graph, node: Node) -> str:
        """The last line of a node's box."""
        place = "constant" if node.constant is not None else provider_of(node.provider).label
        if self.colouring in (PROVIDER, TYPE):
            return f"{place} · {_result_type(graph, node)}"
        error = self._error(node)
        return f"{place} · {'not compared' if error is None else f'error {error:.1e}' if error else 'no error'}"

    def is_at_fault(self, node: Node) -> bool:
        found = (self.errors or {}).get(node.name)
        return found is not None and found.is_at_fault

    def _error(self, node: Node) -> float | None:
        found = (self.errors or {}).get(node.name)
        return found and (found.own if self.colouring == OWN_ERROR else found.accumulated)  # type: ignore[return-value]


def _result_type(graph: Graph, node: Node) -> str:
    return str(next((graph.dtype(name) for name in node.outputs if name), None) or "?")
