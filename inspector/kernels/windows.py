"""Where the windows of a convolution or a pooling lie. Shape bookkeeping, shared by both sets of kernels."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from inspector.graph.types import Array, Shape


@dataclass(frozen=True)
class Axis:
    size: int  # of the side that is padded: a convolution's input, or a transposed one's output
    positions: int  # of the window
    taps: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def span(self) -> int:
        return (self.taps - 1) * self.dilation + 1

    @property
    def reach(self) -> int:
        """From the start of the padding to the end of the last window, which may overhang it."""
        return (self.positions - 1) * self.stride + self.span


def sliding(
    sizes: Shape,
    kernel_shape: Shape,
    *,
    auto_pad: str = "NOTSET",
    pads: Shape = (),
    strides: Shape = (),
    dilations: Shape = (),
    ceil_mode: int = 0,
) -> tuple[Axis, ...]:
    axes = []
    for size, taps, stride, dilation, before, after in _by_axis(sizes, kernel_shape, strides, dilations, pads):
        span = (taps - 1) * dilation + 1
        if auto_pad.startswith("SAME"):
            before, after = _halves(max(0, (-(-size // stride) - 1) * stride + span - size), auto_pad)
        elif auto_pad == "VALID":
            before = after = 0
        room = before + size + after - span
        positions = room // stride + 1
        # One more window may overhang, unless it would start in the padding.
        if ceil_mode and auto_pad == "NOTSET" and room % stride and positions * stride < before + size:
            positions += 1
        if positions < 0 or (positions == 0 and size):
            raise ValueError(f"a window of {span} does not fit a padded axis of {before + size + after}")
        axes.append(Axis(size, positions, taps, stride, dilation, before, after))
    return tuple(axes)


def transposed(
    sizes: Shape,
    kernel_shape: Shape,
    *,
    auto_pad: str = "NOTSET",
    pads: Shape = (),
    strides: Shape = (),
    dilations: Shape = (),
    output_padding: Shape = (),
    output_shape: Shape = (),
) -> tuple[Axis, ...]:
    axes = []
    for i, entry in enumerate(_by_axis(sizes, kernel_shape, strides, dilations, pads)):
        positions, taps, stride, dilation, before, after = entry
        full = (positions - 1) * stride + (taps - 1) * dilation + 1 + (output_padding[i] if output_padding else 0)
        size = full - before - after
        if output_shape or auto_pad.startswith("SAME"):
            size = output_shape[i - len(sizes)] if output_shape else positions * stride
            before, after = _halves(max(0, full - size), auto_pad)
        if size < 0:
            raise ValueError(f"pads of {before} and {after} are more than the output's {full}")
        axes.append(Axis(size, positions, taps, stride, dilation, before, after))
    return tuple(axes)


def check_channels(x: Shape, w: Shape, group: int, kernel_shape: Shape, is_transposed: bool = False) -> None:
    wanted = w[0] if is_transposed else w[1] * group
    if len(x) != len(w) or x[1] != wanted or w[0] % group or (kernel_shape and tuple(kernel_shape) != w[2:]):
        raise ValueError(f"weights {list(w)} in {group} groups do not fit the input {list(x)} or `kernel_shape`")


def window_sizes(axes: tuple[Axis, ...], with_padding: int) -> Array:
    """How many elements an average is taken over, at each position."""
    counts = []
    for axis in axes:
        taps = np.arange(axis.positions)[:, None] * axis.stride + np.arange(axis.taps) * axis.dilation - axis.before
        low, high = (-axis.before, axis.size + axis.after) if with_padding else (0, axis.size)
        counts.append(((low <= taps) & (taps < high)).sum(1))
    return reduce(np.multiply.outer, counts)


def _by_axis(sizes: Shape, kernel: Shape, strides: Shape, dilations: Shape, pads: Shape) -> list[tuple[int, ...]]:
    rank = len(sizes)
    strides, dilations, pads = strides or (1,) * rank, dilations or (1,) * rank, pads or (0,) * 2 * rank
    if not rank or min(*kernel, *strides, *dilations) < 1 or min(pads) < 0:
        raise ValueError("it needs a spatial axis, a positive kernel, strides and dilations, and no negative pads")
    return list(zip(sizes, kernel, strides, dilations, pads[:rank], pads[rank:], strict=True))


def _halves(total: int, auto_pad: str) -> tuple[int, int]:
    before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
    return before, total - before
