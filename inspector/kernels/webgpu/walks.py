"""How the positions of a result map to positions in its inputs: broadcasts, transposes, slices and windows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from inspector.graph.types import Shape


@dataclass(frozen=True)
class Walk:
    """Gives the program `x_at(i)`: where position `i` of `shape` lies in `x`."""

    shape: Shape
    strides: Mapping[str, Sequence[int]]
    starts: Mapping[str, int] = field(default_factory=dict)

    @staticmethod
    def broadcasting(**shapes: Shape) -> "Walk":
        distinct = set(shapes.values())
        joint = np.broadcast_shapes(*distinct) if len(distinct) > 1 else distinct.pop()
        padded = {name: (1,) * (len(joint) - len(shape)) + shape for name, shape in shapes.items()}
        strides = {name: [s * (n != 1) for s, n in zip(strides_of(shape), shape)] for name, shape in padded.items()}
        return Walk(joint, strides)

    def axes(self) -> list[tuple[int, list[int]]]:
        """Sizes and strides, innermost first. Axes that run on in every input are merged, to spare divisions."""
        merged: list[tuple[int, list[int]]] = []
        for axis in reversed([axis for axis, size in enumerate(self.shape) if size != 1]):
            strides = [each[axis] for each in self.strides.values()]
            if merged and strides == [merged[-1][0] * inner for inner in merged[-1][1]]:
                merged[-1] = (merged[-1][0] * self.shape[axis], merged[-1][1])
            else:
                merged.append((self.shape[axis], strides))
        return merged


def strides_of(shape: Shape) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
