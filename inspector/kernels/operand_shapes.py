"""Checks that an operand has the shape its operator asks for. Broadcasting alone would let many wrong ones pass."""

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
