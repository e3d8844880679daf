"""Measures how far rounding moves each element that leaves a run."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from inspector.errors import InspectorError
from inspector.evaluation.runs import Fallback, Run
from inspector.graph.types import Array, Value
from inspector.numerics.in_float64 import Decisions, Errors, exits_in_float64

_MARGIN = 2  # times the furthest that an element was seen to move
_FEWEST_DRAWS, _MOST_DRAWS = 4, 24
_OUT_OF_REACH = 16  # times what is explained so far
_MANY = 16  # elements; that so many stay unexplained from one draw to the next is no chance


class Noise:
    def __init__(self, run: Run, fallback: Fallback | None, errors: Errors, seed: int = 0) -> None:
        self._run, self._fallback, self._errors = run, fallback, errors
        self._draw, self._decisions = np.random.default_rng(seed), Decisions()
        self._furthest: dict[str, Array] = {}
        self.draws = 0

    @cached_property
    def exact(self) -> dict[str, Array]:
        """In float64. An exit is missing if that cannot be had."""
        return self._exits(None)

    def furthest(self, name: str) -> Array:
        return self._furthest.get(name, np.zeros(()))

    def draw_again(self) -> None:
        self.draws += 1
        for name in self.exact.keys() & (moved := self._exits(self._draw)).keys():
            distance = np.nan_to_num(distance_between(self.exact[name], moved[name]), posinf=0)
            self._furthest[name] = np.maximum(self.furthest(name), distance)

    def _exits(self, draw: np.random.Generator | None) -> dict[str, Array]:
        try:
            exits = exits_in_float64(self._run, self._fallback, self._decisions, self._errors, draw)
        except InspectorError:
            return {}
        arrays = {name: value for name, value in exits.items() if is_numeric(value)}
        return {name: value for name, value in arrays.items() if value.shape == self._run.results[name].shape}


def unexplained(name: str, gaps: Array, suspects: Array, noises: Sequence[Noise]) -> Array:
    """Those of the suspects whose gap is wider than rounding. A sound rewrite is cleared after a few draws."""
    left_before = int(suspects.sum())
    while True:
        explained = _MARGIN * sum(noise.furthest(name) for noise in noises)
        suspects = suspects & (gaps > explained)
        draws, left = min(noise.draws for noise in noises), int(suspects.sum())
        is_settled = draws >= _FEWEST_DRAWS and left >= max(_MANY, 0.95 * left_before)
        if not left or (is_settled and (suspects & (gaps > _OUT_OF_REACH * explained)).any()) or draws >= _MOST_DRAWS:
            return suspects
        left_before = left
        for noise in noises:
            noise.draw_again()


def distance_between(a: Array, b: Array) -> Array:
    """An infinity or a NaN is infinitely far from all but its like."""
    with np.errstate(all="ignore"):
        a, b = a.astype(np.float64, copy=False), b.astype(np.float64, copy=False)
        distance = np.asarray(np.abs(a - b))
        if (undefined := np.isnan(distance)).any():
            distance = np.where(undefined, np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.inf), distance)
        return distance


def is_numeric(value: Value) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind not in "Oc"
