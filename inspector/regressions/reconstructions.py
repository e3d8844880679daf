"""Faulty kernels, rebuilt from what their reports say. They are wrong on purpose."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import inspector


def _shader(name: str) -> str:
    return Path(__file__).with_name(f"{name}.wgsl").read_text("utf-8")


@inspector.kernel("DequantizeLinear", wgsl=_shader("dequantize_by_rows"))
def reconstructed_four_per_row(x: Any, scale: Any, zero_point: Any, *, dispatch: Callable[..., Any]) -> Any:
    groups = x.size // x.shape[-1] * (x.shape[-1] // 4)  # the fault: a row's tail belongs to no group
    return dispatch(x, scale, zero_point, shape=x.shape, dtype=np.float32, params=[groups], invocations=groups)


@inspector.kernel("DequantizeLinear", wgsl=_shader("dequantize_blocks"))
def reconstructed_zero_point_offset(
    x: Any, scale: Any, zero_point: Any, *, axis: int, block_size: int, dispatch: Callable[..., Any]
) -> Any:
    params = [x.size, x.shape[axis], block_size, scale.shape[axis]]
    return dispatch(x, scale, zero_point, shape=x.shape, dtype=np.float32, params=params)


@inspector.kernel("DequantizeLinear")
def reconstructed_output_as_scale(x: Any, scale: Any, *, axis: int = 1, block_size: int = 0, **_: Any) -> Any:
    if block_size:
        scale = scale.repeat(block_size, axis)
    elif scale.ndim:
        scale = scale.reshape(-1, *[1] * (x.ndim - 1 - axis))
    return (x * scale).astype(scale.dtype)  # the fault: `output_dtype` is not read


@inspector.kernel("QuantizeLinear")
def reconstructed_division_as_input(x: Any, scale: Any, *, output_dtype: Any, **_: Any) -> Any:
    ratio = x / scale.astype(x.dtype)  # the fault: neither the scale's type nor `precision` counts
    limits = np.iinfo(output_dtype)
    return np.clip(np.rint(ratio.astype(np.float64)), limits.min, limits.max).astype(output_dtype)
