"""What the operators share that read quantised tensors and give one.

Each is written as a function up to the rounding. Verdicts call that too, to see which results lie near a tie.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any

import numpy as np

from inspector.graph.types import Array
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.registry import KernelSet

UNROUNDED = KernelSet("inspector.kernels.cpu")


@dataclass(frozen=True, eq=False)
class Unrounded:
    steps: Array  # of the result's scale, from its zero point
    zero_point: Array | None  # in the result's type; `None` if the result is the float `steps` itself
    terms: Array | float = 0.0  # the sizes, in steps, of what a sound kernel may add up and so round on the way

    def rounded(self) -> Array:
        if self.zero_point is None:
            return np.asarray(self.steps)
        ends = np.iinfo(self.zero_point.dtype)
        return np.asarray(np.clip(np.rint(self.steps) + self.zero_point, ends.min, ends.max)).astype(ends.dtype)

    def moved_by(self, epsilons: Array | float) -> "Unrounded":
        """As if all that is added up were off by so much of its size."""
        zero = 0 if self.zero_point is None else abs(int(self.zero_point))
        return replace(self, steps=self.steps + epsilons * (np.abs(self.steps) + zero + self.terms))


def requantising(op: str, since: int, domain: str = "") -> Callable[[Callable[..., Unrounded]], Callable[..., Any]]:
    def register(function: Callable[..., Unrounded]) -> Callable[..., Unrounded]:
        kernel(op, since, domain)(wraps(function)(lambda *inputs, **attrs: function(*inputs, **attrs).rounded()))
        return UNROUNDED.add(op, since, domain)(function)

    return register


def single(value: Array) -> Array:
    """A scale or a zero point that holds for a whole tensor."""
    if value.size != 1:
        raise ValueError(f"it takes one scale and one zero point for a whole tensor, not {list(value.shape)}")
    return widened(value).reshape(())


def zero_of(x: Array, zero_point: Array | None) -> Array:
    if zero_point is None:
        return np.zeros((), x.dtype)
    same_type(x, zero_point)
    return single(zero_point)
