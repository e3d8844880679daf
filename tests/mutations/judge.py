"""Real ONNX Runtime says whether two models differ. Nothing of inspector's is used."""

import numpy as np
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from tests.support import ort

# A fault matters above this distance. A rewrite is sound up to half of it.
THRESHOLDS = {"float": 1e-3, "float16": 1e-2}
_REFUSALS = (errors.Fail, errors.InvalidArgument, errors.InvalidGraph, errors.NotImplemented, errors.RuntimeException)


def distance(before, after, inputs):
    """The largest at any element of any output, or `None` if ORT refuses the second model."""
    expected = ort.run(before, inputs)
    try:
        actual = ort.run(after, {each.name: inputs[each.name] for each in after.graph.input})
    except _REFUSALS:
        return None
    return max(tensor_distance(expected[name], actual[name]) for name in expected)


def tensor_distance(expected, actual):
    """An element's change, against its own size plus the root mean square of its channel, which is the last axis."""
    if expected.shape != actual.shape or not np.isfinite(actual).all():
        return np.inf
    expected, actual = (each.astype(np.float64).reshape(-1, each.shape[-1]) for each in (expected, actual))
    size = np.abs(expected) + np.sqrt(np.mean(expected**2, axis=0))
    return float(np.max(np.abs(actual - expected) / np.maximum(size, np.finfo(np.float32).tiny)))
