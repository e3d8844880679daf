"""The gallery's entries. Each one's model is the file of its name in assets/gallery."""

from types import MappingProxyType
from typing import Any

import numpy as np

from inspector.regressions import reconstructions
from inspector.regressions.regression import Regression, Setup

_UPSTREAM = "https://github.com/microsoft/onnxruntime"
_BOTH = ("webgpu", "cpu")
_SCORES = [-0.1, 0.0, 0.9, 2.5]
_BYTES = [[-128, -3, 0, 1], [7, 33, 100, 127]]


def _bool_gate(name: str, story: str, **inputs: Any) -> Regression:
    return Regression(name, story, f"{_UPSTREAM}/issues/28089", inputs, Setup(["cast@1.25"]), Setup(["cast"]))


def _kernel(name: str, story: str, pull: int, kernel: Any, **inputs: Any) -> Regression:
    faulty, fixed = Setup(kernels=[kernel], providers=_BOTH), Setup(providers=_BOTH)
    return Regression(name, story, f"{_UPSTREAM}/pull/{pull}", inputs, faulty, fixed)


def _output_type(form: str, scale: Any) -> Regression:
    story = (
        "From opset 23, DequantizeLinear's `output_dtype` may differ from the scale's type; in opsets 19 to 22 they "
        f"are one type. The CPU kernel wrote its output as the scale's type. This is the {form} form."
    )
    kernel = reconstructions.reconstructed_output_as_scale
    return _kernel(f"output-type-{form}", story, 32728, kernel, x=_BYTES, scale=scale)


def _constants(name: str, story: str, **inputs: Any) -> Regression:
    return Regression(name, story, None, inputs, Setup([reconstructions.reconstructed_cse]), Setup(["cse"]))


def _live_cse(name: str, story: str, **inputs: Any) -> Regression:
    story = f"{story} ONNX Runtime 1.32 still does this; the fixed side is our `cse`."
    return Regression(name, story, None, inputs, Setup(["cse@1.32"]), Setup(["cse"]))


def _live_cast(name: str, story: str, **inputs: Any) -> Regression:
    story = f"{story} ONNX Runtime 1.32 still does this; the fixed side is our `cast@exact`."
    faulty, fixed = Setup(["insert-cast@1.32", "cast@1.32"]), Setup(["insert-cast@1.32", "cast@exact"])
    return Regression(name, story, None, inputs, faulty, fixed)


_ENTRIES = [
    Regression(
        "cross-provider",
        "int64→float runs on the CPU, and float→float16 on WebGPU. Up to 1.24 the two became int64→float16 on "
        "WebGPU, which has no such kernel, so the session failed to start. The cross-EP gate keeps them apart.",
        f"{_UPSTREAM}/pull/27363",
        {"x": [0, 1, -7, 1000]},
        Setup(["cast@1.24"], providers=_BOTH),
        Setup(["cast"], providers=_BOTH),
    ),
    _bool_gate(
        "float-int-bool",
        "Up to 1.25 the truncating Cast of float→int32→bool was dropped, so -0.1 became true. The bool gate keeps it.",
        x=_SCORES,
    ),
    _bool_gate(
        "double-float-bool",
        "The same fault without an integer: 1e-46 is zero as a float, and true if it is cast to bool directly.",
        x=[1e-46, 0.0, 1.0],
    ),
    _bool_gate(
        "bool-among-readers", "The bool gate must also hold when only one of several readers casts to bool.", x=_SCORES
    ),
    _bool_gate(
        "bool-beside-safe-chains",
        "The gate must not be too wide: on the fixed side, int32→int64→bool and float→int64→int32 are still fused.",
        x=_SCORES,
        n=[0, 1, -1, 2**31 - 1],
    ),
    Regression(
        "float-half-int32",
        "In the unit test of the bool gate, the second Cast of float→float16→int32 has no float16 kernel. InsertCast "
        "widens it, the round trip cancels, and 2049 is no longer rounded to 2048. Real sessions, the fixed side, "
        "have that kernel and keep the chain.",
        f"{_UPSTREAM}/issues/28089",
        {"x": [2049.0, 0.9999, 3.0]},
        Setup(["insert-cast", "cast"], overrides={"truncate": "none"}),
        Setup(["insert-cast", "cast"]),
    ),
    _kernel(
        "dequantize-tail",
        "A WebGPU DequantizeLinear that works on four elements at a time failed where the last dimension is no "
        "multiple of four, as in 2x2. The cure is to treat the output as flat.",
        27706,
        reconstructions.reconstructed_four_per_row,
        x=[[0, 3], [128, 255]],
        scale=2.0,
        zero=128,
    ),
    _kernel(
        "dequantize-blocked",
        "In blocked mode, WebGPU's DequantizeLinear looked the zero point up at the wrong offset.",
        27778,
        reconstructions.reconstructed_zero_point_offset,
        x=[[10, 11, 22, 23], [34, 35, 46, 47]],
        scale=[[1.0, 2.0], [3.0, 4.0]],
        zero=[[10, 20], [30, 40]],
    ),
    _output_type("per-tensor", 0.1),
    _output_type("per-axis", [0.1, 3.0]),
    _output_type("blocked", [[0.1, 0.5], [2.0, 3.0]]),
    _kernel(
        "quantize-scale-type",
        "The twin fault: the CPU's QuantizeLinear read the scale as the input's type. Here that is float16.",
        32728,
        reconstructions.reconstructed_division_as_input,
        x=[1.0, 500.5, 1234.0],
        scale=0.1,
    ),
    _kernel(
        "quantize-precision",
        "It also ignored `precision`, which sets the type of the division and defaults to the scale's.",
        32728,
        reconstructions.reconstructed_division_as_input,
        x=[1.0, 2049.0, 4099.0],
        scale=1.0,
    ),
    _constants(
        "merged-constants",
        "A CSE left a constant's value out of its key, so 2.0 and 5.0 became one. The cure keys by shape and raw bits.",
        x=[1.0, -3.0],
    ),
    _constants(
        "merged-constants-nan",
        "Keyed by raw bits, two equal NaN patterns merge, and the zero stays apart from them.",
        keep=[True, False],
        x=[1.0, -3.0],
    ),
    _constants(
        "merged-constants-variables",
        "Inputs and variables never merge. `gain` and `offset` both default to 2.0, but a caller may set either.",
        x=[1.0, -3.0],
        gain=3.0,
    ),
    _constants(
        "merged-constants-outputs",
        "Graph outputs are protected: two equal constants that are both outputs keep their own producers.",
        x=[1.0, -3.0],
    ),
    _live_cse(
        "split",
        "The number of outputs is not compared, so a Split into halves and a Split into thirds become one.",
        x=np.arange(6, dtype=np.float32),
    ),
    _live_cse("bernoulli", "Bernoulli is missing from the random operators, so two draws become one.", p=[0.5] * 32),
    _live_cast(
        "float-half-int8",
        "float→float16→int8 becomes float→int8. 0.9999 rounds to 1 as a float16, and is now truncated to 0.",
        x=[0.9999, -2.9999, 3.0],
    ),
    _live_cast(
        "half-product-to-bool",
        "The CPU widens a float16 Mul, and the Cast back passes the bool gate. 1e-4 squared is zero, and becomes true.",
        x=[1e-4, 0.0, 1.0],
    ),
    _live_cast(
        "dropped-rounding",
        "The Casts around a widened node cancel the model's own, so nothing is rounded: 100000 does not overflow.",
        x=[100000.0, 0.1],
    ),
    _live_cast(
        "round-trip-into-if",
        "A round trip that starts at a graph input is removed, but an If's branches go on reading its name.",
        x=[1.0, -3.0],
        c=True,
    ),
]

GALLERY = MappingProxyType({entry.name: entry for entry in _ENTRIES})
