"""ONNX Runtime's NCHWc layout. A tensor claims the shape [N, C, H, W], and holds [N, C / block, H, W, block]."""

from collections.abc import Callable
from typing import Any

import numpy as np

from inspector.graph.types import Array, Shape
from inspector.kernels import fusions
from inspector.kernels.block_size import block_size
from inspector.kernels.cpu.common import kernel
from inspector.kernels.cpu.fused import fused_conv
from inspector.kernels.registry import NUMPY, UnsupportedError
from inspector.operators.operator import NCHWC


@kernel("ReorderInput", since=1, domain=NCHWC)
def reorder_input(x: Array, *, channels_last: int = 0) -> Array:
    _check_rank(x)
    x = fusions.channels_first(NUMPY, x) if channels_last else x
    return _blocked(np.pad(x, [(0, 0), (0, -x.shape[1] % block_size()), (0, 0), (0, 0)]))


@kernel("ReorderOutput", since=1, domain=NCHWC)
def reorder_output(x: Array, *, channels: int = 0, channels_last: int = 0) -> Array:
    y = _plain(x)
    if not 0 < channels <= x.shape[1]:
        raise ValueError(f"it cannot take {channels} channels out of {x.shape[1]}")
    return fusions.channels_last(NUMPY, y[:, :channels]) if channels_last else y[:, :channels]


@kernel("Conv", since=1, domain=NCHWC)
def conv(
    x: Array, w: Array, b: Array | None = None, addend: Array | None = None, *, group: int = 1, **attributes: Any
) -> Array:
    """An input of less than one block, as an image's colours are, comes in the plain layout."""
    _check_rank(x, w)
    is_plain, is_depthwise = group == 1 and x.shape[1] < block_size(), w.shape[:2] == (group, 1)
    outer, inner = _blocks_in(len(w)), w.shape[1]
    if not is_plain and not is_depthwise:
        _blocks_in(len(w) // group)
        inner = _blocks_in(inner)
    stored = w.reshape(outer, inner, *w.shape[2:], 1 if is_plain or is_depthwise else block_size(), block_size())
    weights = stored.transpose(0, 5, 1, 4, 2, 3).reshape(w.shape)
    addend = None if addend is None else _plain(addend)
    return _blocked(fused_conv(x if is_plain else _plain(x), weights, b, addend, group=group, **attributes))


@kernel("Upsample", since=1, domain=NCHWC)
def upsample(
    x: Array, *, scales: Shape = (), mode: str = "nearest", coordinate_transformation_mode: str = "asymmetric"
) -> Array:
    if len(scales) != 4 or tuple(scales[:2]) != (1, 1):
        raise ValueError(f"the scales {list(scales)} are not those of a height and a width")
    if mode != "linear" and (mode, coordinate_transformation_mode) != ("nearest", "asymmetric"):
        raise ValueError(f"it has no mode {mode} with {coordinate_transformation_mode} coordinates")
    how = {"mode": mode, "nearest_mode": "floor", "coordinate_transformation_mode": coordinate_transformation_mode}
    return _blocked(fusions.call(NUMPY, "Resize", [_plain(x), None, np.array(scales, np.float32)], **how))


def _pool(op: str) -> Callable[..., Array]:
    return lambda x, **attributes: _blocked(fusions.call(NUMPY, op, [_plain(x)], **attributes))


def _plain(x: Array) -> Array:
    _check_rank(x)
    stored = x.reshape(len(x), _blocks_in(x.shape[1]), *x.shape[2:], block_size())
    return stored.transpose(0, 1, 4, 2, 3).reshape(x.shape)


def _blocked(x: Array) -> Array:
    split = x.reshape(len(x), _blocks_in(x.shape[1]), block_size(), *x.shape[2:])
    return split.transpose(0, 1, 3, 4, 2).reshape(x.shape)


def _blocks_in(channels: int) -> int:
    if channels % (size := block_size()):
        raise UnsupportedError(f"{channels} channels are no blocks of {size}, so it was written for another processor")
    return channels // size


def _check_rank(*tensors: Array) -> None:
    for each in tensors:
        if each.ndim != 4:
            raise ValueError(f"the NCHWc layout has 4 dimensions, and {list(each.shape)} does not")


for _op in ("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool"):
    kernel(_op, since=1, domain=NCHWC)(_pool(_op))
