"""The shapes that operators ask of their operands. Broadcasting alone would let many wrong ones pass."""

from typing import Protocol

from inspector.graph.types import Shape


class Shaped(Protocol):
    @property
    def shape(self) -> Shape: ...


def check_shapes(wanted: Shape, **operands: Shaped | None) -> None:
    for name, operand in operands.items():
        if operand is not None and operand.shape != wanted:
            raise ValueError(f"its {name} is {list(operand.shape)}, and must be {list(wanted)}")


def check_broadcasts(onto: Shape, **operands: Shaped) -> None:
    """In one direction: no operand may make the result larger."""
    for name, operand in operands.items():
        shape = operand.shape
        if len(shape) > len(onto) or any(size not in (1, full) for size, full in zip(shape[::-1], onto[::-1])):
            raise ValueError(f"its {name} is {list(shape)}, which does not broadcast to {list(onto)}")


def check_channel_window(shape: Shape, size: int) -> None:
    if size < 1 or len(shape) < 2:
        raise ValueError(f"it cannot take windows of {size} channels from {list(shape)}")


def half_of_last_axis(shape: Shape) -> Shape:
    if not shape or shape[-1] % 2:
        raise ValueError(f"the last axis of {list(shape)} has no two equal halves")
    return (*shape[:-1], shape[-1] // 2)


def grouped_by_scale(shape: Shape, scale: Shape) -> Shape:
    """The last axis as two: the groups, and the elements of one group."""
    if not shape or len(scale) != 1 or scale[0] == 0 or shape[-1] % scale[0]:
        raise ValueError(f"its scale is {list(scale)}, which does not divide the last axis of {list(shape)}")
    return (*shape[:-1], shape[-1] // scale[0], scale[0])


def per_channel(shape: Shape, **operands: Shaped) -> Shape:
    """The shape in which one value for each channel lines up with a batch of images."""
    if len(shape) < 3:
        raise ValueError(f"its input is {list(shape)}, which has no axis after the batch and the channels")
    check_shapes(shape[1:2], **operands)
    return shape[1:2] + (1,) * (len(shape) - 2)
