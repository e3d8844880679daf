"""Holds what WebGPU computed against what numpy computed from the same inputs."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from inspector.errors import InspectorError
from inspector.evaluation.values import on_host
from inspector.graph.types import BFLOAT16, FLOAT, Array, Value
from inspector.numerics.differences import CHANGED, ROUNDING, Difference, compare_all
from inspector.numerics.tolerances import SMALLEST_NORMAL, Tolerance
from inspector.wording import quoted

Named = Mapping[str, Value]


def compare_columns(
    inputs: Named, on_cpu: Named, on_gpu: Named, tolerance: Callable[[str], Tolerance], rerun: Callable[[Named], Named]
) -> Difference:
    """A GPU may flush denormals, except in Cast. So before it is blamed, numpy is `rerun` on flushed inputs."""
    difference = compare_all(on_cpu, on_gpu, tolerance)
    if difference.status != CHANGED or tolerance(difference.tensor).is_exact:
        return difference
    arrays = {name: on_host(value) for name, value in inputs.items()}
    flushed = {name: _flushed(array) for name, array in arrays.items() if _has_denormals(array)}
    try:
        excused = flushed and compare_all(rerun({**arrays, **flushed}), on_gpu, tolerance).status != CHANGED
    except InspectorError:
        excused = False
    text = f"{quoted(difference.tensor)} differs only because the adapter flushes denormals"
    return replace(difference, status=ROUNDING, text=text) if excused else difference


def _has_denormals(value: Value) -> bool:
    if not isinstance(value, np.ndarray) or value.dtype not in (FLOAT.dtype, BFLOAT16.dtype):
        return False
    with np.errstate(all="ignore"):
        return bool(((value != 0) & (np.abs(value) < SMALLEST_NORMAL)).any())


def _flushed(array: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.where(np.abs(array) < SMALLEST_NORMAL, array * array.dtype.type(0), array)
