"""Where a user's numpy kernel stands in for ours, a finding blames only the side that a third kernel shows wrong."""

import numpy as np
import pytest

import inspector
from tests.support.models import model

NEGATION = model("(float[2] x) => (float[2] y) { [flip] y = Neg(x) }")
X = {"x": [1.0, -2.0]}
TRIPLING = """@group(0) @binding(0) var<uniform> count: u32;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) { if id.x < count { y[id.x] = 3.0 * x[id.x]; } }"""


@inspector.kernel("Neg")
def doubling(x):
    return 2 * x


@inspector.kernel("Neg")
def sound(x):
    return 0 - x


def tripling(op="Neg", domain=""):
    @inspector.kernel(op, domain=domain, wgsl=TRIPLING)
    def tripled(x, *, dispatch):
        return dispatch(x, shape=x.shape, dtype=x.dtype, params=[x.size])

    return tripled


@pytest.mark.parametrize(
    ("kernels", "said", "next_step"),
    [
        ([doubling], "doubling differs from both our own numpy kernel and WebGPU", "in your numpy kernel doubling"),
        ([sound, tripling()], "WebGPU differs from our own numpy kernel too", "where WebGPU parts from numpy"),
        ([doubling, tripling()], "our own numpy kernel agrees with neither", "against the operator's specification"),
    ],
)
def test_compare_and_check_blame_the_odd_one_out(gpu, kernels, said, next_step):
    twice = model("(float[2] x) => (float[2] y) { a = Neg(x) b = Neg(x) y = Add(a, b) }")
    checked = inspector.trace(inspector.load(twice, kernels=kernels), "cse").check(X)
    for result in (inspector.compare(NEGATION, X, kernels=kernels), checked):
        (finding,) = result.record.findings
        assert said in finding.sentence and next_step in finding.next_step


def test_without_a_kernel_of_ours_neither_side_is_blamed(gpu):
    kernels = [inspector.kernel("Op", domain="custom")(doubling.function), tripling("Op", "custom")]
    result = inspector.compare(model("(float[2] x) => (float[2] y) { y = custom.Op(x) }"), X, kernels=kernels)
    assert "no third kernel" in result.findings[0] and "parts from numpy" not in repr(result)


def test_onnx_runtime_is_not_blamed_for_a_users_kernel(gpu, tmp_path):
    result = inspector.compare(NEGATION, X, kernels=doubling, on="ort-cpu")
    assert all("doubling differs from both" in each and "2.0 becomes -4.0" in each for each in result.findings)
    assert len(result.findings) == 2 and "fails on" not in repr(result)
    assert result.repro(tmp_path).shown_by_ort is False
    assert "goes wrong in your numpy kernel doubling" in (tmp_path / "report.md").read_text("utf-8")


def test_float16_is_blamed_only_for_what_remains_without_the_faulty_kernel(gpu):
    wrong_in_half = inspector.kernel("Neg")(lambda x: x if x.dtype == np.float16 else -x)
    squares = model("(float16[1] x) => (float16[1] y) { a = Neg(x) b = Mul(x, x) c = Div(b, x) y = Max(a, c) }")
    for x, kinds in [(-2.0, ["backend"]), (300.0, ["backend", "precision"])]:  # 300 squared is beyond float16
        result = inspector.compare(squares, [x], kernels=wrong_in_half)
        assert [finding.kind for finding in result.record.findings] == kinds


def test_outputs_of_another_type_are_not_the_same_bits(gpu):
    narrowing = inspector.kernel("Neg")(lambda x: (-x).astype(np.float16))
    said = repr(inspector.compare(NEGATION, X, kernels=narrowing))
    assert "the outputs are out of tolerance in `y` from float16[2] to float[2]" in said


def test_no_accumulated_error_is_claimed_where_nothing_is_on_webgpu(gpu):
    said = repr(inspector.compare(inspector.load(NEGATION, "cpu"), X, kernels=doubling))
    assert "no node is placed on WebGPU" in said and "same bits" not in said
