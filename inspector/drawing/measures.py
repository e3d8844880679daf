"""A number for each of some nodes, sorted into a few classes of colour. Larger is worse."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from inspector.evaluation.functions import nodes_inside
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.wording import number

_FILLS = ("#f7f7f7", "#fff3cf", "#fedf94", "#fdb863", "#f58c50")  # they darken steadily, so hue is not needed
_MISSING_FILL, _NOT_FINITE_FILL = "#cfd8dc", "#c9a7e4"
ERROR_BOUNDS = (0.0, 1e-6, 1e-4, 1e-2)
_WIDEST_LINEAR_SPAN = 100  # of positive numbers, as the largest over the smallest


@dataclass(frozen=True, order=True)
class Swatch:
    rank: float
    label: str
    fill: str


@dataclass(frozen=True, eq=False)
class Measure:
    label: str
    numbers: Mapping[str, float]  # by node name
    bounds: tuple[float, ...]  # the upper end of each class but the last
    missing: str  # what is said of a node without a number
    is_error: bool = False
    gaps: frozenset[str] = frozenset()  # the nodes that should have a number, and have none

    @staticmethod
    def of_errors(
        label: str, numbers: Mapping[str, float], missing: str, gaps: frozenset[str] = frozenset()
    ) -> "Measure":
        return Measure(label, numbers, ERROR_BOUNDS, missing, is_error=True, gaps=gaps)

    @staticmethod
    def of_numbers(label: str, numbers: Mapping[str, float]) -> "Measure":
        return Measure(label, numbers, _bounds([each for each in numbers.values() if math.isfinite(each)]), "no number")

    def worst(self, graph: Graph, nodes: Iterable[Node]) -> float | None:
        """Of the nodes, and of all that lies inside them."""
        names = _names_within(graph, nodes)
        return max((self.numbers[name] for name in names if name in self.numbers), key=badness, default=None)

    def gaps_in(self, graph: Graph, nodes: Iterable[Node]) -> int:
        return sum(name in self.gaps for name in _names_within(graph, nodes)) if self.gaps else 0

    def swatch(self, value: float | None) -> Swatch:
        if value is None:
            return Swatch(-1, self.missing, _MISSING_FILL)
        if not math.isfinite(value):
            return Swatch(len(_FILLS), "NaN or infinite", _NOT_FINITE_FILL)
        rank = bisect_left(self.bounds, value)
        fill = _FILLS[round(rank * (len(_FILLS) - 1) / max(1, len(self.bounds)))]
        if rank == len(self.bounds):
            return Swatch(rank, f"above {number(self.bounds[-1])}", fill)
        return Swatch(rank, "none" if self.is_error and not rank else f"up to {number(self.bounds[rank])}", fill)

    @cached_property
    def classes(self) -> list[Swatch]:
        has_larger = self.is_error or any(math.inf > each > self.bounds[-1] for each in self.numbers.values())
        above = [math.nextafter(self.bounds[-1], math.inf)] if has_larger else []
        return [self.swatch(value) for value in [*self.bounds, *above]]

    def text(self, value: float | None) -> str:
        if value is None:
            return self.missing
        if self.is_error:
            return f"error {number(value)}" if value else "no error"
        return f"{number(value)} {self.label}"


def badness(value: float) -> float:
    """NaN is the worst."""
    return math.inf if math.isnan(value) else value


def _names_within(graph: Graph, nodes: Iterable[Node]) -> Iterator[str]:
    return (each.name for node in nodes for _, each in [(graph, node), *nodes_inside(graph, node)])


def _bounds(numbers: list[float]) -> tuple[float, ...]:
    """Even steps, or even ratios where the numbers span magnitudes. They are rounded as the legend prints them."""
    low, high = min(numbers, default=0.0), max(numbers, default=0.0)
    smallest = min((each for each in numbers if each > 0), default=high)
    shares = [step / len(_FILLS) for step in range(1, len(_FILLS))]
    if low >= 0 and high > _WIDEST_LINEAR_SPAN * smallest:
        bounds = [smallest ** (1 - share) * high**share for share in shares]
    else:
        bounds = [low * (1 - share) + high * share for share in shares]
    return tuple(sorted({float(f"{bound:.3g}") for bound in bounds}))
