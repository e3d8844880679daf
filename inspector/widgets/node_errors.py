"""The own and accumulated error of each node at one step: as colours, and as a plot along the model's order."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from inspector.comparing.comparison import Comparison, NodeComparison
from inspector.comparing.nodes import NOT_ENTERED
from inspector.drawing.colours import ACCUMULATED_ERROR, OWN_ERROR
from inspector.drawing.measures import Measure
from inspector.drawing.values import Payload
from inspector.findings import Finding
from inspector.reports.comparisons import comparison_conclusion
from inspector.wording import count, number, printable

_MOST_POINTS = 400  # of each series
_FLOAT_ROUNDING = 1e-7  # a jump is measured from here at least, or the first rounding would be the largest
_MOST_DECADES, _MOST_TICKS = 12, 5
_BAND = 0.12  # of the height: for no error below the scale, and for infinite ones above it


@dataclass(frozen=True, eq=False)
class NodeErrors:
    comparison: Comparison | None
    obstacle: str = ""  # why there is none

    @property
    def nodes(self) -> dict[str, NodeComparison]:
        return self.comparison.nodes if self.comparison else {}

    @property
    def conclusion(self) -> str:
        return comparison_conclusion(self.comparison) if self.comparison else self.obstacle

    @property
    def findings(self) -> list[Finding[NodeComparison]]:
        return self.comparison.findings if self.comparison else []

    @cached_property
    def faults(self) -> frozenset[str]:
        """The nodes that a finding names. Where float16 is too narrow, they may have no error."""
        return frozenset(name for finding in self.findings for name in finding.nodes)

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """By colouring."""
        own = {name: node.own for name, node in self.nodes.items() if node.own is not None}
        built_up = {name: node.accumulated for name, node in self.nodes.items() if node.accumulated is not None}
        by_label = {OWN_ERROR: own, ACCUMULATED_ERROR: built_up}
        gaps = frozenset(untested_nodes(self.comparison) if self.comparison else ())
        return {label: Measure.of_errors(label, errors, "not compared", gaps) for label, errors in by_label.items()}


def untested_nodes(comparison: Comparison) -> list[str]:
    """Those that keep it from being complete."""
    unentered = (node for node in comparison.nodes.values() if node.gap == NOT_ENTERED)
    return [node.name for node in (*comparison.unchecked, *unentered, *comparison.only_empty)]


def plot(errors: NodeErrors) -> Payload:
    """Places run from 0 to 1. In a large model, a point is the worst of the nodes that it stands for."""
    order = list(errors.nodes)
    values = [value for measure in errors.measures.values() for value in measure.numbers.values()]
    scale = _LogScale.around(values)
    return {
        "conclusion": errors.conclusion,
        "first_finding": errors.findings[0].sentence if errors.findings else "",
        "axis": f"{count(len(order), 'node')}, in the order in which they run",
        "ticks": scale.ticks(has_infinite=math.inf in values),
        "series": [
            {"label": label, "points": list(_points(order, measure, scale, errors.faults))}
            for label, measure in errors.measures.items()
        ],
        "leads": list(_leads(errors)),
    }


@dataclass(frozen=True)
class _LogScale:
    lowest: int  # exponents of ten
    highest: int

    @staticmethod
    def around(values: Sequence[float]) -> "_LogScale":
        exponents = [math.log10(value) for value in values if 0 < value < math.inf] or [-7.0]
        highest = math.floor(max(exponents)) + 1
        return _LogScale(max(math.floor(min(exponents)), highest - _MOST_DECADES), highest)

    def height(self, value: float) -> float:
        if not 0 < value < math.inf:
            return 1.0 if value else 0.0
        share = max(0.0, math.log10(value) - self.lowest) / (self.highest - self.lowest)
        return round(_BAND + share * (1 - 2 * _BAND), 4)

    def ticks(self, has_infinite: bool) -> list[tuple[float, str]]:
        step = math.ceil((self.highest - self.lowest) / _MOST_TICKS)
        powers = [(self.height(10.0**each), number(10.0**each)) for each in range(self.highest, self.lowest - 1, -step)]
        return [(0.0, "none"), *powers, *([(1.0, "infinite")] if has_infinite else [])]


def _points(order: list[str], measure: Measure, scale: _LogScale, faults: frozenset[str]) -> Iterator[Payload]:
    errors, width = measure.numbers, max(1, math.ceil(len(order) / _MOST_POINTS))
    for start in range(0, len(order), width):
        measured = [(i, name) for i, name in enumerate(order[start : start + width], start) if name in errors]
        if measured:
            place, name = max(measured, key=lambda each: (each[1] in faults, errors[each[1]]))
            yield {
                "x": round((place + 0.5) / len(order), 5),
                "y": scale.height(errors[name]),
                "node": name,
                "text": f"{printable(name)}: {measure.label} {number(errors[name])}",
                "fault": name in faults,
            }


def _leads(errors: NodeErrors) -> Iterator[tuple[str, str]]:
    """Nodes worth a look, each with the reason."""

    def jump(node: NodeComparison) -> float:
        is_higher = (node.accumulated or 0) > (node.incoming or 0)
        return (node.accumulated or 0) / max(node.incoming or 0, _FLOAT_ROUNDING) if is_higher else 0

    nodes = errors.nodes.values()
    if (worst := max(nodes, key=lambda node: node.own or 0, default=None)) and worst.own:
        yield worst.name, f"largest own error, {number(worst.own)}"
    if (steepest := max(nodes, key=jump, default=None)) and jump(steepest):
        yield steepest.name, f"largest jump, {number(steepest.incoming or 0)} to {number(steepest.accumulated or 0)}"
