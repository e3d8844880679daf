"""Operators on images and signals."""

import math

import numpy as np

from inspector.operators.operator import LATER_INPUTS, Operands, Operator, Room, define


def _grid_room(operands: Operands) -> Room:
    """A coordinate is rounded in proportion to the image's size, and the slope there is as large as the pixels."""
    x, grid = operands.inputs
    if operands.node.attrs.get("mode") == "nearest":
        return Room()
    sizes = np.nan_to_num(np.abs(x.astype(np.float64)), posinf=0)
    largest = sizes.max(tuple(range(2, x.ndim)), keepdims=True)
    return Room(terms=np.broadcast_to(sum(x.shape[2:]) * largest, (*x.shape[:2], *grid.shape[1:-1])))


def _fourier_room(operands: Operands) -> Room:
    """Every sample has a part in every frequency. Their sizes add up at frequency 0."""
    (x, *rest), sums = operands.inputs, np.abs(operands.on_magnitudes())
    given = rest[1].item() if rest[1:] and rest[1] is not None else operands.node.attrs.get("axis")
    axes = {axis % x.ndim for axis in ([1, -2] if given is None else [given])}  # the default depends on the opset
    terms = sums.max((*axes | {x.ndim - 1},), keepdims=True)
    return Room(math.sqrt(max(x.shape[axis] for axis in axes)), np.broadcast_to(terms, sums.shape))


define(
    Operator("Resize", sizes=LATER_INPUTS, sized_by="values"),
    Operator("Upsample", sizes=LATER_INPUTS, sized_by="values"),
    Operator("GridSample", room=_grid_room),
    Operator("DFT", sizes=LATER_INPUTS, room=_fourier_room, sized_by="values"),
    Operator("STFT"),
)

for _name in ("MaxUnpool", "Col2Im", "AffineGrid"):
    define(Operator(_name, sized_by="values"))
for _name in ("MelWeightMatrix", "BlackmanWindow", "HammingWindow", "HannWindow"):
    define(Operator(_name, sized_by="values"))
