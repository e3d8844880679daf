import json
import os
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto

import inspector
from inspector.graph.types import ElementType
from tests.support.nodes import one_node

BOTH = pytest.mark.parametrize("on", ["cpu", "webgpu"])
WIDE = [np.float32, np.float16, ml_dtypes.bfloat16]
NARROW = [
    *(ml_dtypes.int2, ml_dtypes.uint2, ml_dtypes.int4, ml_dtypes.uint4, np.int8, np.uint8, np.int16, np.uint16),
    *(ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e4m3fnuz, ml_dtypes.float8_e5m2, ml_dtypes.float8_e5m2fnuz),
    ml_dtypes.float4_e2m1fn,
]


def result(on, op, *inputs, opset=25, **attributes):
    return inspector.run(*one_node(op, inputs, opset=opset, **attributes), on)["y0"]


def code(dtype):
    return int(ElementType.of(dtype))


@pytest.mark.sliced(every=5)
@BOTH
@pytest.mark.parametrize("narrow", NARROW, ids=lambda dtype: np.dtype(dtype).name)
def test_every_layout_and_tail_against_a_loop_over_the_elements(gpu, on, narrow):
    """All values are small multiples of powers of two, so each is exact in every type."""
    draw = np.random.default_rng(0)
    levels = [0, 1, 2, 3] if "uint" in np.dtype(narrow).name else [-2, -1, 0, 1]
    for turn, shape in enumerate([(1,), (2, 2), (3, 5), (7,), (3, 1, 7), (2, 5, 3)] * 3):
        axis, kind = int(draw.integers(-len(shape), len(shape))), ["tensor", "axis", "block"][turn // 6]
        block = int(draw.integers(2, 5)) if kind == "block" else 0
        blocked = [-(-size // block) if block and i == axis % len(shape) else size for i, size in enumerate(shape)]
        scales = {"tensor": (), "axis": (shape[axis],), "block": tuple(blocked)}[kind]
        q, zero, scale = draw.choice(levels, shape), draw.choice(levels, scales), 2.0 ** draw.integers(-3, 3, scales)
        real = np.empty(shape)
        for at in np.ndindex(shape):
            in_block = tuple(n // block if block and i == axis % len(shape) else n for i, n in enumerate(at))
            which = {"tensor": (), "axis": at[axis], "block": in_block}[kind]
            real[at] = (q[at] - (zero[which] if turn % 2 else 0)) * scale[which]
        scale_type, wide = WIDE[turn % 3], WIDE[turn // 2 % 3]
        shared = [np.asarray(scale, scale_type), np.asarray(zero).astype(narrow) if turn % 2 else None]
        layout = {"axis": axis, "block_size": block}
        y = result(on, "DequantizeLinear", q.astype(narrow), *shared, output_dtype=code(wide), **layout)
        back = result(on, "QuantizeLinear", y, *shared, output_dtype=code(narrow), **layout)
        assert (y.dtype, y.astype(float).tolist()) == (wide, real.tolist())
        assert (back.dtype, back.astype(float).tolist()) == (narrow, q.tolist())


@BOTH
def test_ties_go_to_even_before_the_zero_point_and_the_rest_saturates(gpu, on):
    x = np.float32([0.5, 1.5, 2.5, -0.5, -1.5, 1e9, -1e9, np.inf])
    assert result(on, "QuantizeLinear", x, np.float32(1), np.int8(1)).tolist() == [1, 3, 3, 1, -1, 127, -128, 127]


@BOTH
def test_precision_sets_the_type_of_the_division(gpu, on):
    """2049 is 2048 in float16."""
    x, zero = np.float32([2049]), np.int16(0)
    assert result(on, "QuantizeLinear", x, np.float16(1), zero) == 2048
    assert result(on, "QuantizeLinear", x, np.float16(1), zero, precision=TensorProto.FLOAT) == 2049
    assert result(on, "QuantizeLinear", x, np.float32(1), zero, precision=TensorProto.FLOAT16) == 2048


@BOTH
def test_saturate_decides_what_overflow_gives(gpu, on):
    x, options = np.float32([1e6, -1e6]), {"output_dtype": TensorProto.FLOAT8E5M2}
    assert result(on, "QuantizeLinear", x, np.float32(1), **options).tolist() == [57344, -57344]
    assert result(on, "QuantizeLinear", x, np.float32(1), saturate=0, **options).tolist() == [np.inf, -np.inf]


@BOTH
def test_int32_and_a_scale_that_is_an_exponent(gpu, on):
    x, scale = np.int32([-(2**31), 2**31 - 128, 3]), np.array(0.25, ml_dtypes.float8_e8m0fnu)
    assert result(on, "DequantizeLinear", x, scale, output_dtype=1).tolist() == [-(2**29), 2**29 - 32, 0.75]


@BOTH
@pytest.mark.parametrize(
    ("scale", "attributes", "cause"),
    [
        (1, {"opset": 21, "output_dtype": 10}, "`output_dtype`, which DequantizeLinear does not have in opset 21"),
        ([1, 1, 1], {}, r"the scales must be \[4\]"),
        ([[1, 1], [1, 1]], {"block_size": 4}, r"the scales must be \[2, 1\]"),
        ([1, 1], {"axis": 2}, "out of bounds"),
    ],
)
def test_what_does_not_fit_is_refused(gpu, on, scale, attributes, cause):
    with pytest.raises(inspector.InspectorError, match=cause):
        result(on, "DequantizeLinear", np.zeros((2, 4), "uint8"), np.float32(scale), **attributes)


# The web-platform-tests vectors are not ours to ship. Name their JSON file to have them run too.
if vectors := os.environ.get("INSPECTOR_WPT_VECTORS"):

    @BOTH
    @pytest.mark.parametrize("vector", json.loads(Path(vectors).read_text())["tests"], ids=lambda each: each["name"])
    def test_a_webnn_vector_within_1_ulp(gpu, on, vector):
        x, scale, zero, expected = (
            np.array(vector[key]["data"]).astype(vector[key]["dtype"]).reshape(vector[key]["shape"])
            for key in ("x", "scale", "zero_point", "expected")
        )
        # WebNN blocks on every axis and ONNX on one, so the scales are repeated along the others.
        blocks = [whole // part for whole, part in zip(x.shape, scale.shape)]
        axis = int(np.argmax(blocks)) if blocks else 0
        for other in set(range(x.ndim)) - {axis}:
            scale, zero = scale.repeat(blocks[other], other), zero.repeat(blocks[other], other)
        y = result(on, "DequantizeLinear", x, scale, zero, axis=axis, block_size=max(blocks, default=0))
        assert y.dtype == expected.dtype
        np.testing.assert_array_max_ulp(y, expected, 1)
