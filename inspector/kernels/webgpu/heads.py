"""Views of tensors as heads. Splitting, transposing and slicing them dispatches nothing."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from inspector.graph.types import Array, ElementType, Shape
from inspector.kernels.attending import check_shape, split_shape
from inspector.kernels.webgpu.launch import launch
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.kernels.webgpu.walks import Walk, strides_of


@dataclass(frozen=True)
class Heads:
    """[batch, heads, tokens, size]. The elements of one head lie next to each other."""

    tensor: DeviceTensor
    shape: Shape
    strides: tuple[int, ...]
    start: int = 0

    @staticmethod
    def of(tensor: DeviceTensor) -> "Heads":
        check_shape("a tensor of heads", tensor, None, None, None, None)
        return Heads(tensor, tensor.shape, tuple(strides_of(tensor.shape)))

    @staticmethod
    def split(tensor: DeviceTensor, heads: int) -> "Heads":
        """Of [batch, tokens, hidden]."""
        return Heads.of(tensor.reshape(split_shape(tensor.shape, heads))).swapped()

    @staticmethod
    def of_columns(tensor: DeviceTensor, start: int, stop: int, heads: int) -> "Heads":
        """Of a part of the last axis of [batch, tokens, hidden]."""
        (batch, tokens, hidden), size = tensor.shape, (stop - start) // heads
        return Heads(tensor, (batch, heads, tokens, size), (tokens * hidden, size, hidden, 1), start)

    def swapped(self) -> "Heads":
        """Heads and tokens change places."""
        shape, strides = ((a, c, b, d) for a, b, c, d in (self.shape, self.strides))
        return replace(self, shape=shape, strides=strides)

    def part(self, axis: int, start: int, stop: int, step: int = 1) -> "Heads":
        shape, strides = list(self.shape), list(self.strides)
        shape[axis], strides[axis] = len(range(start, stop, step)), strides[axis] * step
        return Heads(self.tensor, tuple(shape), tuple(strides), self.start + start * self.strides[axis])

    def walk(self, **others: list[int]) -> Walk:
        """In a program the tensor is `x`. `others` are the strides of further inputs."""
        return Walk(self.shape, {"x": self.strides, **others}, {"x": self.start})

    def stored(self, element: ElementType) -> DeviceTensor:
        is_whole = self.shape == self.tensor.shape and list(self.strides) == strides_of(self.shape)
        if is_whole and element == self.tensor.element:
            return self.tensor
        return launch([], "x(x_at(i))", element, self.shape, {"x": self.tensor}, walk=self.walk())

    def joined(self, element: ElementType) -> DeviceTensor:
        """As [batch, tokens, hidden]."""
        batch, heads, tokens, size = self.shape
        return self.swapped().stored(element).reshape((batch, tokens, heads * size))


def broadcast_strides(shape: Shape) -> list[int]:
    return [0 if size == 1 else stride for size, stride in zip(shape, strides_of(shape))]


def index_table(indices: Array) -> DeviceTensor:
    """All layers of a model use the same tables, which are uploaded once."""
    return _table(indices.astype(np.int32, copy=False).tobytes()).reshape(indices.shape)


@lru_cache(16)
def _table(data: bytes) -> DeviceTensor:
    return DeviceTensor.of(np.frombuffer(data, np.int32))
