"""What real tools rightly do, and what sound kernels give, is no finding."""

import numpy as np
import pytest
from onnx import numpy_helper

import inspector
from tests.support import ort
from tests.support.models import model

LEVELS = "DISABLE_ALL", "ENABLE_ALL"
RESHAPE = """(float[b,4,6] x, bool c) => (y) <int64[1] %s, int64[2] rest = {3, 8}> { y = If(c)<
    then_branch = t () => (float[?,?,?] a) { %s s = Concat<axis=0>(first, rest) a = Reshape(x, s) },
    else_branch = e () => (float[?,?,?] n) { n = Neg(x) }> }"""


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


@pytest.mark.parametrize(("size", "is_finding"), [(0, False), (-1, False), (1, True)])
def test_a_shape_is_judged_by_what_its_reader_makes(size, is_finding):
    before = model(RESHAPE % ("unread = {0}", "first = Shape<end=1>(x)"))
    after = model(RESHAPE % ("unread = {0}", f"first = Constant<value_ints=[{size}]>()"))
    report = inspector.diff(before, after, providers="cpu").check({"x": normal(2, 4, 6), "c": True})
    assert report.exit_status == is_finding


def test_a_shape_that_is_also_an_output_must_keep_its_values():
    text = "(float[b,2] x) => (y, s) { %s y = Reshape(x, s) }"
    trace = inspector.diff(model(text % "s = Shape(x)"), model(text % "s = Constant<value_ints=[0, 2]>()"))
    assert trace.check(normal(3, 2)).exit_status == 1


def test_ort_may_drop_a_float16_rounding_with_two_transposes():
    proto = model("""(float16[2,3,4] x, float16[4,4] w, float16[4] k) => (float16[2,3,4] y) {
        r = Add(x, k) n = LayerNormalization(r, k, k) t = Transpose<perm=[1,0,2]>(n) u = Transpose<perm=[1,0,2]>(t)
        m = MatMul(u, w) c = Cast<to=10>(n) y = Add(m, c) }""")
    inputs = {"x": normal(2, 3, 4), "w": normal(4, 4), "k": [1, 0.5, 0.7, 0.9]}
    report = inspector.trace(proto, ["ort"], providers="cpu").check(inputs)
    assert "rounding" in {verdict.status for verdict in report}
    report.assert_ok()


def quantised_convolution(largest):
    proto = model("""(float[1,64,32,32] x) => (y) <float s = {0.03}, float t = {0.0007}, float u = {0.05}, int8 z = {0}>
        { q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z) k = DequantizeLinear(w, t, z) c = Conv(d, k)
          r = QuantizeLinear(c, u, z) y = DequantizeLinear(r, u, z) }""")
    weights = (40 * normal(64, 64, 3, 3)).clip(-largest, largest)
    proto.graph.initializer.append(numpy_helper.from_array(weights.astype(np.int8), "w"))
    return proto


def test_a_cpu_sessions_integer_kernel_is_not_asked_of_webgpu(gpu):
    trace = inspector.trace(quantised_convolution(63), ["ort"])  # 7 bits, which saturate on no processor
    assert "QLinearConv" in repr(trace)
    report = trace.check(normal(1, 64, 32, 32))
    assert not any(verdict.witness for verdict in report)
    report.assert_ok()


def test_a_borrowed_kernel_that_differs_is_not_held_against_the_step(tmp_path):
    """Without VNNI, ORT's 8-bit sums saturate. The step that changes the layout only makes us borrow that kernel."""
    proto, inputs = quantised_convolution(127), {"x": normal(1, 64, 32, 32).astype(np.float32)}
    as_written, fused = (ort.session(proto, level=f"ORT_{level}").run(None, inputs)[0] for level in LEVELS)
    report = inspector.trace(proto, ["ort"], providers="cpu").check(inputs)
    assert {verdict.status for verdict in report} <= {"same", "rounding"}
    saturates = np.abs(fused - as_written).max() > 1.5 * 0.05
    assert [verdict.columns for verdict in report.findings] == [{"ort-cpu": "differs"}] * int(saturates)
    for verdict in report.findings:
        assert verdict.repro(tmp_path / "repro")


@pytest.mark.parametrize("attributes", ["", '<approximate = "tanh">'])
def test_gelu_may_cancel_on_negative_values(gpu, attributes):
    inspector.compare(model(f"(float[n] x) => (y) {{ y = Gelu{attributes}(x) }}"), 2 * normal(9999) - 4).assert_ok()


@pytest.mark.parametrize("value", [9.6243e9, 7.4721e8, 1.27, 1.91])
def test_a_long_sum_of_equal_terms_may_round_one_way(gpu, value):
    proto = model("(float[1,4096] x, float[8,4096] w) => (y) { y = Gemm<transB=1>(x, w) }")
    inspector.compare(proto, {"x": np.full((1, 4096), value), "w": np.full((8, 4096), 0.02)}).assert_ok()
