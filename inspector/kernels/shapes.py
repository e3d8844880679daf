"""Shape bookkeeping, which both sets of kernels do on the host. No element of a data tensor is touched here."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from inspector.graph.types import Shape

# An attribute in older opsets, an input tensor in newer ones.
Integers = Any


def integers(value: Integers) -> list[int]:
    return [] if value is None else np.asarray(value).reshape(-1).tolist()


def reshaped(shape: Shape, wanted: Integers, allowzero: int) -> Shape:
    dims = [shape[i] if size == 0 and not allowzero else size for i, size in enumerate(integers(wanted))]
    if -1 in dims and (rest := -math.prod(dims)) > 0:
        dims[dims.index(-1)] = math.prod(shape) // rest
    if min(dims, default=0) < 0 or math.prod(dims) != math.prod(shape):
        raise ValueError(f"cannot reshape {list(shape)} to {integers(wanted)}")
    return tuple(dims)


def unsqueezed(shape: Shape, axes: Integers) -> Shape:
    rank = len(shape) + len(integers(axes))
    new, old = normalize_axis_tuple(integers(axes), rank), iter(shape)
    return tuple(1 if axis in new else next(old) for axis in range(rank))


def squeezed(shape: Shape, axes: Integers) -> Shape:
    ones = [axis for axis, size in enumerate(shape) if size == 1]
    dropped = ones if axes is None else normalize_axis_tuple(integers(axes), len(shape))
    if not set(dropped).issubset(ones):
        raise ValueError(f"cannot squeeze axes {integers(axes)} of {list(shape)}")
    return tuple(size for axis, size in enumerate(shape) if axis not in dropped)


def flattened(shape: Shape, axis: int) -> Shape:
    if not -len(shape) <= axis <= len(shape):
        raise ValueError(f"axis {axis} is out of range for {list(shape)}")
    return math.prod(shape[:axis]), math.prod(shape[axis:])


def sliced(shape: Shape, starts: Integers, ends: Integers, axes: Integers, steps: Integers) -> list[range]:
    """The indices taken along each axis."""
    ranges = [range(size) for size in shape]
    count = len(integers(starts))
    chosen = normalize_axis_tuple(integers(axes) or range(count), len(shape))
    for axis, start, end, step in zip(
        chosen, integers(starts), integers(ends), integers(steps) or [1] * count, strict=True
    ):
        size = shape[axis]
        start, end = (bound + size if bound < 0 else bound for bound in (start, end))
        low, high = (0, size) if step > 0 else (-1, size - 1)
        ranges[axis] = range(min(max(start, 0), high), min(max(end, low), high), step)
    return ranges


def split_ranges(shape: Shape, axis: int, sizes: Integers, num_outputs: int, outputs: int) -> list[list[range]]:
    """For each part, the indices taken along each axis. Only `num_outputs` allows a short last part."""
    axis, parts = normalize_axis_index(axis, len(shape)), num_outputs or outputs
    total, even = shape[axis], -(-shape[axis] // parts)
    lengths = integers(sizes) or [*[even] * (parts - 1), total - even * (parts - 1) if num_outputs else even]
    if sum(lengths) != total or len(lengths) != parts or min(lengths) < 0:
        raise ValueError(f"cannot split {total} into {parts} parts of {lengths}")
    ends = np.cumsum(lengths).tolist()
    return [sliced(shape, [end - length], [end], [axis], None) for length, end in zip(lengths, ends)]


def reduced_axes(rank: int, axes: Integers, noop_with_empty_axes: int) -> tuple[int, ...]:
    chosen = integers(axes) or ([] if noop_with_empty_axes else range(rank))
    return tuple(sorted(set(normalize_axis_tuple(chosen, rank, allow_duplicate=True))))


def pad_widths(rank: int, pads: Integers, axes: Integers) -> list[tuple[int, int]]:
    """Before and after, for each axis. A negative width crops."""
    chosen, amounts = normalize_axis_tuple(integers(axes) or range(rank), rank), integers(pads)
    widths = dict(zip(chosen, zip(amounts[: len(chosen)], amounts[len(chosen) :], strict=True), strict=True))
    return [widths.get(axis, (0, 0)) for axis in range(rank)]


def range_length(start: Any, limit: Any, delta: Any) -> int:
    first, last, step = (np.asarray(value).item() for value in (start, limit, delta))
    return max(0, -((first - last) // step) if isinstance(step, int) else math.ceil((last - first) / step))


def quantization_axis(x: Shape, scale: Shape, zero_point: Shape | None, axis: int, block_size: int) -> int | None:
    """`None` for one scale per tensor. Checks that the scales and zero points fit."""
    if zero_point is not None and zero_point != scale and (math.prod(zero_point), math.prod(scale)) != (1, 1):
        raise ValueError(f"the zero points are {list(zero_point)}, but the scales {list(scale)}")
    if math.prod(scale) == 1 and not (block_size and len(scale) == len(x) > 0):
        return None
    axis = normalize_axis_index(axis, len(x))
    wanted = (*x[:axis], -(-x[axis] // block_size), *x[axis + 1 :]) if block_size > 0 else (x[axis],)
    if scale != wanted or block_size < 0:
        raise ValueError(f"with axis {axis} and block_size {block_size}, the scales must be {list(wanted)}")
    return axis


def check_indices(indices: Any, sizes: Any) -> None:
    """`sizes` broadcasts against `indices`."""
    wanted = np.asarray(indices)
    if ((wanted < -np.asarray(sizes)) | (wanted >= sizes)).any():
        raise IndexError(f"an index is out of bounds for size {sizes}")


def repeat_counts(shape: Shape, repeats: Integers) -> list[int]:
    counts = integers(repeats)
    if len(counts) != len(shape) or min(counts, default=0) < 0:
        raise ValueError(f"cannot tile {list(shape)} by {counts}")
    return counts


def diagonal(shape: Shape, k: Integers) -> int:
    """Trilu's `k`, brought no further than just beyond the matrix."""
    if len(shape) < 2:
        raise ValueError(f"{list(shape)} is no matrix")
    return min(max(0 if k is None else one_integer(k, "k"), -shape[-2]), shape[-1])


def one_integer(value: Integers, name: str) -> int:
    if len(found := integers(value)) != 1:
        raise ValueError(f"`{name}` has {len(found)} elements, and needs 1")
    return int(found[0])


def in_blocks(shape: Shape, blocksize: int, mode: str, to_space: bool) -> Shape:
    """The batch, the channels where blocks lie in space, and the height and width in blocks."""
    if mode not in ("DCR", "CRD"):
        raise ValueError(f"{mode!r} is no mode")
    divisors = (1, blocksize**2, 1, 1) if to_space else (1, 1, blocksize, blocksize)
    if len(shape) != 4 or blocksize < 1 or any(size % divisor for size, divisor in zip(shape, divisors)):
        raise ValueError(f"{list(shape)} does not divide into blocks of {blocksize}")
    return tuple(size // divisor for size, divisor in zip(shape, divisors))


def top_count(shape: Shape, axis: int, k: Integers) -> int:
    count, length = one_integer(k, "k"), shape[normalize_axis_index(axis, len(shape))]
    if not 0 <= count <= length:
        raise ValueError(f"cannot take the top {count} of {length}")
    return count


def element_axis(data: Shape, indices: Shape, axis: int) -> int:
    """For GatherElements and ScatterElements. Checks that the indices lie within the data on the other axes."""
    if len(data) != len(indices):
        raise ValueError(f"the data has rank {len(data)}, but the indices {len(indices)}")
    axis = normalize_axis_index(axis, len(data))
    if any(other != axis and wanted > size for other, (wanted, size) in enumerate(zip(indices, data))):
        raise IndexError(f"indices {list(indices)} reach beyond the data {list(data)}")
    return axis


def check_updates(updates: Shape, wanted: Shape, reduction: str) -> None:
    if updates != wanted:
        raise ValueError(f"the updates are {list(updates)}, but the indices ask for {list(wanted)}")
    if reduction not in ("none", "add", "mul", "max", "min", "mean"):
        raise ValueError(f"{reduction!r} is no reduction")


def write_starts(cache: Shape, update: Shape, write_indices: Integers, axis: int, mode: str) -> list[int]:
    """For TensorScatter: where each item of the batch begins to write. `axis` is not negative."""
    others = [(*shape[:axis], *shape[axis + 1 :]) for shape in (cache, update)]
    if axis == 0 or len(cache) != len(update) or others[0] != others[1] or update[axis] > cache[axis]:
        raise ValueError(f"cannot write {list(update)} into {list(cache)} along axis {axis}")
    starts = [0] * cache[0] if write_indices is None else integers(write_indices)
    if len(starts) != cache[0]:
        raise ValueError(f"it has {len(starts)} write indices for a batch of {cache[0]}")
    if mode == "circular":
        return [start % max(1, cache[axis]) for start in starts]
    if mode != "linear":
        raise ValueError(f"{mode!r} is no mode")
    if not all(0 <= start <= cache[axis] - update[axis] for start in starts):
        raise IndexError(f"{update[axis]} positions from {starts} do not fit a cache of {cache[axis]}")
    return starts


def check_lengths(lengths: Integers, batch: int, steps: int) -> None:
    given = np.asarray(lengths)
    if given.shape != (batch,) or ((given < 0) | (given > steps)).any():
        raise ValueError(f"it needs {batch} sequence lengths from 0 to {steps}")


def check_shape(name: str, tensor: Any, wanted: Shape) -> None:
    """An absent input passes."""
    if tensor is not None and tensor.shape != wanted:
        raise ValueError(f"the shape of its {name} is {list(tensor.shape)}, and must be {list(wanted)}")
