"""The shapes of a DFT."""

from dataclasses import dataclass

from inspector.graph.types import Shape
from inspector.kernels.shapes import Integers, one_integer


@dataclass(frozen=True)
class Transform:
    axis: int
    length: int  # of the signal
    taken: int  # how many of the input's positions count
    shape: Shape  # of the result


def transform_of(shape: Shape, dft_length: Integers, axis: Integers, inverse: int, onesided: int) -> Transform:
    if len(shape) < 2 or shape[-1] not in (1, 2):
        raise ValueError(f"{list(shape)} is no signal, as its last axis must be 1 or 2")
    if onesided and shape[-1] != (2 if inverse else 1):
        raise ValueError("a one-sided transform takes a real signal, and its inverse a complex spectrum")
    along = one_integer(axis, "axis")
    if not -len(shape) <= along < len(shape) - 1 or along == -1:
        raise ValueError(f"axis {along} is no signal axis of {list(shape)}")
    along %= len(shape)
    from_half, to_half = onesided and inverse, onesided and not inverse
    usual = 2 * (shape[along] - 1) if from_half else shape[along]
    if (length := usual if dft_length is None else one_integer(dft_length, "dft_length")) < 1:
        raise ValueError(f"the signal's length is {length}, and must be positive")
    half = length // 2 + 1
    result = (*shape[:along], half if to_half else length, *shape[along + 1 : -1], 1 if from_half else 2)
    return Transform(along, length, min(shape[along], half if from_half else length), result)
