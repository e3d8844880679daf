"""Sequences and optionals. A sequence is a list, and an optional is its element or `None`."""

import numpy as np
from numpy.typing import DTypeLike

from inspector.graph.types import Array, Value
from inspector.kernels import shapes
from inspector.kernels.cpu.common import kernel, same_type


@kernel("SequenceEmpty", since=11)
def sequence_empty(*, dtype: DTypeLike | None = None) -> list[Array]:
    return []


@kernel("SequenceConstruct", since=11)
def sequence_construct(*tensors: Array) -> list[Array]:
    same_type(*tensors)
    return list(tensors)


@kernel("SequenceLength", since=11)
def sequence_length(sequence: list[Array]) -> Array:
    return np.array(len(_checked(sequence)), np.int64)


@kernel("SequenceAt", since=11)
def sequence_at(sequence: list[Array], position: Array) -> Array:
    return sequence[_index(sequence, position)]


@kernel("SequenceInsert", since=11)
def sequence_insert(sequence: list[Array], tensor: Array, position: Array | None = None) -> list[Array]:
    same_type(*_checked(sequence)[:1], tensor)
    at = len(sequence) if position is None else _index(sequence, position, may_be_end=True)
    return [*sequence[:at], tensor, *sequence[at:]]


@kernel("SequenceErase", since=11)
def sequence_erase(sequence: list[Array], position: Array | None = None) -> list[Array]:
    at = _index(sequence, np.array(-1) if position is None else position)
    return [*sequence[:at], *sequence[at + 1 :]]


@kernel("SplitToSequence", since=11)
def split_to_sequence(x: Array, split: Array | None = None, *, axis: int = 0, keepdims: int = 1) -> list[Array]:
    lengths = _lengths(x.shape[axis], np.array(1) if split is None else split)
    parts = np.split(x, np.cumsum(lengths, dtype=np.int64), axis)[:-1]
    return parts if keepdims or split is not None else [part.squeeze(axis) for part in parts]


@kernel("ConcatFromSequence", since=11)
def concat_from_sequence(sequence: list[Array], *, axis: int, new_axis: int = 0) -> Array:
    if not _checked(sequence):
        raise ValueError("the sequence is empty")
    same_type(*sequence)
    return np.stack(sequence, axis) if new_axis else np.concatenate(sequence, axis)


@kernel("Optional", since=15)
def optional(element: Value = None, *, type: bytes | None = None) -> Value:
    return element


@kernel("OptionalHasElement", since=15)
def optional_has_element(element: Value = None) -> Array:
    return np.array(element is not None)


@kernel("OptionalGetElement", since=15)
def optional_get_element(element: Value) -> Value:
    if element is None:
        raise ValueError("the optional is empty")
    return element


def _checked(sequence: list[Array]) -> list[Array]:
    """A tensor has a length and items too, and would pass for one."""
    if not isinstance(sequence, list):
        raise TypeError("its first input is not a sequence")
    return sequence


def _index(sequence: list[Array], position: Array, may_be_end: bool = False) -> int:
    length, at = len(_checked(sequence)), int(position.item())
    if not -length <= at < length + may_be_end:
        raise IndexError(f"position {at} is out of bounds for a sequence of {length}")
    return at + length if at < 0 else at


def _lengths(total: int, split: Array) -> list[int]:
    if split.ndim == 0 and (size := int(split)) > 0:
        return [min(size, total - start) for start in range(0, total, size)]
    lengths = shapes.integers(split)
    if split.ndim != 1 or sum(lengths) != total or min(lengths, default=0) < 0:
        raise ValueError(f"cannot split {total} into parts of {split.tolist()}")
    return lengths
