"""GridSample."""

import math
from typing import Any

import numpy as np

from inspector.graph.types import FLOAT
from inspector.kernels import sampling
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.launch import LONGEST_LOOP, formula, kernel, launch
from inspector.kernels.webgpu.tensors import DeviceTensor

_TAPS = {"nearest": 1, "linear": 2, "cubic": 4}  # along each axis


@kernel("GridSample", since=16)
def grid_sample_before_20(
    x: DeviceTensor, grid: DeviceTensor, *, mode: str = "bilinear", **attributes: Any
) -> DeviceTensor:
    return grid_sample(x, grid, mode=sampling.grid_mode_since_20(mode), **attributes)


@kernel("GridSample", since=20)
def grid_sample(
    x: DeviceTensor, grid: DeviceTensor, *, align_corners: int = 0, mode: str = "linear", padding_mode: str = "zeros"
) -> DeviceTensor:
    shape, rank = sampling.grid_sampled(x.shape, grid.shape, mode, padding_mode), x.ndim - 2
    if mode != "nearest" and not x.element.is_floating:
        raise UnsupportedError(f"it interpolates {x.element}")
    if rank * _TAPS[mode] ** rank > LONGEST_LOOP:
        raise UnsupportedError(f"it interpolates along {rank} axes")
    sizes = np.array(x.shape[:1:-1], np.int32)  # innermost first, as in the grid
    # A dispatch for each rounding: a driver that fused them would move the ties of `nearest`.
    template = "select(float_clip({grid}, -params.farthest, params.farthest) + 1.0, 0.0, is_nan({grid}))"
    shifted = formula(template, FLOAT, {"grid": grid}, params={"farthest": sampling.FARTHEST_PIXEL})
    spans = DeviceTensor.of((sizes - bool(align_corners)).astype(np.float32))
    scaled = formula("{shifted} * {spans}", FLOAT, {"shifted": shifted, "spans": spans})
    params = {"rank": rank, "channels": shape[1], "points": math.prod(shape[2:]), "pixels": math.prod(x.shape[2:])}
    params |= {"aligned": int(bool(align_corners)), "taps": _TAPS[mode], "corners": _TAPS[mode] ** rank}
    return launch(
        ["grid"] if mode == "nearest" else ["grid", "grid_filter"],
        "nearest(i)" if mode == "nearest" else "filtered(i)",
        x.element,
        shape,
        {"x": x, "scaled": scaled, "sizes": DeviceTensor.of(sizes)},
        params={**params, "farthest": sampling.FARTHEST_PIXEL},
        glue=f"fn padded(index: i32, size: i32) -> i32 {{ return with_{padding_mode}(index, size); }}",
        raw=mode == "nearest",
        steps=params["corners"] * (rank + 1),
    )
