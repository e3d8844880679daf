"""What the numpy kernels share."""

from typing import Any

import numpy as np

from inspector.graph.types import BFLOAT16, FLOAT16, Array
from inspector.kernels.registry import NUMPY

kernel = NUMPY.add

_NARROW = frozenset({FLOAT16.dtype, BFLOAT16.dtype})

# glibc gives freed memory back to the system, and each page of the next result then costs a fault. Once it has freed
# a block of this size, it keeps up to twice as much. The block is never touched, so it takes no memory.
np.empty(8 << 20, np.uint8)


def widened(x: Array) -> Array:
    return x.astype(np.float32) if x.dtype in _NARROW else x


def same_type(first: Array, *others: Array) -> None:
    """numpy would promote; ONNX does not."""
    for other in others:
        if other.dtype != first.dtype:
            raise TypeError(f"its inputs have different types, {first.dtype} and {other.dtype}")


def lowest(x: Array) -> float:
    return np.iinfo(x.dtype).min if x.dtype.kind in "iu" else False if x.dtype == bool else -np.inf


def highest(x: Array) -> float:
    return np.iinfo(x.dtype).max if x.dtype.kind in "iu" else True if x.dtype == bool else np.inf


def at_axis(axis: int, index: Array | slice) -> tuple[Any, ...]:
    """The subscript that leaves the axes before it whole."""
    return *[slice(None)] * axis, index
