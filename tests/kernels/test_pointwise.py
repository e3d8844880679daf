"""Activations, reductions and normalisations: numpy, WGSL and the installed ONNX Runtime."""

import math

import numpy as np
import pytest
from onnx import TensorProto
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoOrtKernel

import inspector
from inspector.errors import CannotRunError, NodeFailedError
from inspector.kernels.registry import NUMPY
from inspector.operators.operator import MICROSOFT
from tests.kernels.pointwise_nodes import MAKERS
from tests.kernels.random_nodes import Draw
from tests.kernels.test_against_ort import assert_close
from tests.kernels.test_extremes import result
from tests.support import ort
from tests.support.nodes import one_node

on_both_sides = pytest.mark.parametrize("on", ["cpu", "webgpu"])


def by_ort(op, *inputs, **attributes):
    return ort.run(*one_node(op, inputs, **attributes))["y0"]


def unfused_bias_add(x, bias, skip):
    return by_ort("Sum", x, bias, skip)


def unfused_bias_split_gelu(x, bias):
    left, right = np.split(by_ort("Add", x, bias), 2, -1)
    return by_ort("Mul", left, by_ort("Gelu", right))


# ONNX Runtime has no kernel for these on its CPU.
UNFUSED = {"BiasAdd": unfused_bias_add, "BiasSplitGelu": unfused_bias_split_gelu}


def expected_of(op, model, inputs):
    if op not in UNFUSED:
        return ort.run(model, inputs)
    return {"y0": UNFUSED[op](*(x.astype("float32") for x in inputs.values())).astype(inputs["x0"].dtype)}


@pytest.mark.sliced(every=13)
@pytest.mark.parametrize("op", MAKERS)
def test_three_implementations_agree(gpu, op):
    judged = 0
    for seed in range(10):
        inputs, attributes = MAKERS[op](Draw(seed), op)
        (model, inputs), context = one_node(op, inputs, **attributes), f"seed {seed}: {attributes}"
        on_cpu = inspector.run(model, inputs)
        assert on_cpu.notes == ()
        assert_close(inspector.run(model, inputs, "webgpu"), on_cpu, context)
        try:
            assert_close(on_cpu, expected_of(op, model, inputs), context)
            judged += 1
        except NoOrtKernel:
            pass
    assert judged >= 6


def in_float(op):
    """A draw of some size, without special values."""
    draws = (MAKERS[op](Draw(seed), op) for seed in range(100))
    (x, *rest), attributes = next(each for each in draws if each[0][0].dtype == "float32" and each[0][0].size > 20)
    return [np.nan_to_num(x, nan=0.5, posinf=1.5, neginf=-1.5), *rest], attributes


ROUNDING = [op for op in MAKERS if not op.startswith(("Arg", "Bit", "Is"))]


@pytest.mark.sliced(every=13)
@pytest.mark.parametrize("op", ROUNDING)
def test_compare_excuses_rounding_and_finds_one_percent(gpu, op):
    (x, *rest), attributes = in_float(op)
    # Ordinary, large, tiny, with denormal squares, and cancelling.
    for strained in (x, x * 1e15, x * 1e-9, x * 3e-20, x + 1e4):
        assert inspector.compare(*one_node(op, [strained, *rest], **attributes)).faults == []

    domain = attributes.get("domain", "")
    sound = NUMPY.find(domain, op, attributes.get("opset", 21)).function

    @inspector.kernel(op, domain=domain)
    def slightly_off(*inputs, **attributes):
        results = sound(*inputs, **attributes)
        return (results[0] * 1.01, *results[1:]) if isinstance(results, tuple) else results * 1.01

    assert inspector.compare(*one_node(op, [x, *rest], **attributes), kernels=[slightly_off]).faults == ["n"]


@pytest.mark.sliced(every=3)
@pytest.mark.parametrize(
    "op", ["ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceProd", "ReduceSumSquare"]
)
def test_a_reduction_of_integers_gives_integers(gpu, op):
    for x in (np.int32([[3, 4, 5], [-20_000, 30_000, 2]]), np.int64([[3, 4, 5], [-(2**20), 2**21, 7]])):
        np.testing.assert_array_equal(result("cpu", op, x, [1]), by_ort(op, x, [1]), strict=True)
        if op in ("ReduceL1", "ReduceProd", "ReduceSumSquare"):
            np.testing.assert_array_equal(result("webgpu", op, x, [1]), by_ort(op, x, [1]), strict=True)
        else:
            with pytest.raises(CannotRunError, match="needs double"):
                result("webgpu", op, x, [1])


@on_both_sides
def test_a_logarithm_of_powers_neither_overflows_nor_absorbs(gpu, on):
    inf, nan = np.inf, np.nan
    x = np.float32([[0, -30], [1000, 1000], [-inf, -inf], [inf, 1], [inf, -inf], [nan, inf]])
    expected = [math.exp(-30), 1000 + math.log(2), -inf, inf, inf, nan]
    np.testing.assert_allclose(result(on, "ReduceLogSumExp", x, [1], keepdims=0), expected, 1e-6)
    np.testing.assert_allclose(result(on, "LogSoftmax", x[:2]), [[-math.exp(-30), -30], [-math.log(2)] * 2], 1e-6)


@on_both_sides
def test_the_position_of_an_extreme(gpu, on):
    x = np.float32([[1, np.nan, 3, np.nan], [-0.0, 0, -0.0, -np.inf], [-np.inf] * 4])
    assert result(on, "ArgMax", x, axis=1, keepdims=0).tolist() == [1, 0, 0]
    assert result(on, "ArgMax", x, axis=1, keepdims=0, select_last_index=1).tolist() == [3, 2, 3]
    assert result(on, "ArgMin", np.uint64([2**63 + 1, 2**63, 2**64 - 1])).tolist() == [1]
    assert result(on, "ArgMin", np.zeros((0, 2), "float32"), axis=1).shape == (0, 1)
    assert result(on, "Hardmax", np.zeros((2, 0), "float32")).shape == (2, 0)


@on_both_sides
def test_float16_is_squared_in_float(gpu, on):
    x, ones = np.float16([[3000, -4000]]), np.ones(2, "float16")
    assert result(on, "ReduceL2", x).tolist() == [[5000]]
    np.testing.assert_allclose(result(on, "LpNormalization", x), [[0.6, -0.8]], 1e-3)
    np.testing.assert_allclose(result(on, "SimplifiedLayerNormalization", x, ones), x / math.sqrt(12.5e6), 1e-3)


@on_both_sides
def test_gated_add_rounds_its_product(gpu, on):
    almost_one = np.float16([[1 + 2**-10]])
    assert result(on, "GatedAdd", -almost_one * almost_one, almost_one, almost_one, domain=MICROSOFT) == 0


def test_statistics_in_double_do_not_overflow():
    inputs = [np.float32([3e30, -3e30]), np.float32([1, 2])]
    outputs = inspector.run(*one_node("SimplifiedLayerNormalization", inputs, 2, stash_type=TensorProto.DOUBLE))
    assert (outputs["y0"].tolist(), outputs["y1"].dtype) == ([1, -2], "float64")


def test_shrink_of_integers():
    for x in (np.int8([-100, -2, -1, 0, 1, 2, 127]), np.uint16([0, 1, 2, 65_535])):
        attributes = {"bias": 2.0, "lambd": 1.5}
        np.testing.assert_array_equal(result("cpu", "Shrink", x, **attributes), by_ort("Shrink", x, **attributes))


@pytest.mark.parametrize("on", ["cpu", "webgpu"])
def test_lrn(gpu, on):
    for seed in range(6):
        d = Draw(seed)
        x = d.tensor((2, d.number(1, 7), 3, 5))
        attributes = {"size": d.pick([1, 3, 5])} | d.pick([{}, {"alpha": 0.5, "beta": 1.25, "bias": 2.0}])
        np.testing.assert_allclose(result(on, "LRN", x, **attributes), by_ort("LRN", x, **attributes), 2e-5)
    # ONNX Runtime takes no even size.
    y = result(on, "LRN", np.float32([[[1], [2], [3]]]), size=2, alpha=2.0, beta=1.0, bias=0.0)
    np.testing.assert_allclose(y.ravel(), [1 / (1 + 4), 2 / (4 + 9), 3 / 9], 1e-6)


X, CONTRIB = np.ones((1, 2, 3), "float32"), {"domain": MICROSOFT}
INVALID = [
    ("ArgMax", [X[:0]], {}, "axis 0 is empty"),
    ("BiasAdd", [X, X[0, 0], X[0]], CONTRIB, r"skip is \[2, 3\], and must be \[1, 2, 3\]"),
    ("BiasGelu", [X, X[0]], CONTRIB, "bias is"),
    ("BiasSplitGelu", [X, X[0, 0]], CONTRIB, "no two equal halves"),
    ("BitShift", [np.uint8(1), np.uint8(1)], {"direction": "UP"}, "neither LEFT nor RIGHT"),
    ("GatedAdd", [X, X, X], CONTRIB, "gate is"),
    ("GatedRMSNorm", [X, X[0, 0, :2], X], CONTRIB, "does not divide"),
    ("GatedRMSNorm", [X, X[0, 0], X], CONTRIB | {"activation": "relu"}, "none of silu"),
    ("InstanceNormalization", [X, X[0, 0], X[0, 0]], {}, "scale is"),
    ("LpNormalization", [X], {"p": 3}, "must be 1 or 2"),
    ("Mod", [X, X], {"fmod": 2}, "must be 0 or 1"),
    ("PRelu", [X[0, 0], X], {}, "does not broadcast"),
    ("SimplifiedLayerNormalization", [X[:, :1], X], {}, "does not broadcast"),
    ("SkipSimplifiedLayerNormalization", [X, X, X], CONTRIB, "gamma is"),
]


@pytest.mark.sliced(every=5)
@on_both_sides
@pytest.mark.parametrize(("op", "inputs", "attributes", "cause"), INVALID, ids=[each[0] for each in INVALID])
def test_an_invalid_node_is_rejected_with_its_cause(gpu, op, inputs, attributes, cause, on):
    with pytest.raises(NodeFailedError, match=cause):
        result(on, op, *inputs, **attributes)
