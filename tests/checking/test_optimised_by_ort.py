"""Small quantised models, optimised by the installed ONNX Runtime, and judged on our own kernels."""

import numpy as np
import pytest

import inspector
from inspector.operators.operator import MICROSOFT
from tests.support import ort
from tests.support.models import model
from tests.support.optimised import operators_in, optimised, with_weights

RANDOM = np.random.default_rng(0)


def seven_bits(*shape):
    """They saturate on no processor."""
    return RANDOM.integers(-63, 64, shape).astype(np.int8)


def between_q_and_dq(*calls):
    return " ".join(
        f"{name}_real = {call} {name}_q = QuantizeLinear({name}_real, {scale}, z) "
        f"{name} = DequantizeLinear({name}_q, {scale}, z)"
        for name, scale, call in calls
    )


def static():
    body = between_q_and_dq(
        ("a", "s", "Abs(x)"),
        ("c", "t", "Conv<pads=[1,1,1,1]>(a, k, bias)"),
        ("l", "s", "LeakyRelu<alpha=0.1>(c)"),
        ("g", "u", "Sigmoid(c)"),
        ("m", "s", "Mul(l, g)"),
        ("r", "t", "Add(m, a)"),
        ("j", "t", "Concat<axis=1>(r, c)"),
        ("p", "s", "AveragePool<kernel_shape=[2,2]>(j)"),
        ("o", "s", "GlobalAveragePool(p)"),
        ("f", "s", "Flatten(o)"),
        ("y", "s", "Gemm(f, d)"),
    )
    text = f"""(float[2,8,9,7] x) => (float[2,5] y)
        <float s = {{0.03125}}, float t = {{0.0625}}, float u = {{0.0081}}, float v = {{0.003}},
         float sv = {{0.00009375}}, uint8 z = {{127}}, int8 zero = {{0}}>
        {{ k = DequantizeLinear(w, v, zero) d = DequantizeLinear(dense, v, zero)
           bias = DequantizeLinear(b, sv) {body} }}"""
    weights = {"w": seven_bits(8, 8, 3, 3), "dense": seven_bits(16, 5), "b": 50 * seven_bits(8).astype(np.int32)}
    written = ["Conv", "LeakyRelu", "Sigmoid", "Mul", "Add", "Concat", "AveragePool", "GlobalAveragePool"]
    return with_weights(model(text), **weights), (2, 8, 9, 7), ["QGemm", *(f"QLinear{op}" for op in written)]


def dynamic():
    def product(name, source):
        return f"""{name}_sum = MatMulInteger({source}_q, {name}_w, {source}_zero, z)
            {name}_float = Cast<to=1>({name}_sum)
            {name}_factor = Mul({source}_step, {name}_scale)   {name} = Mul({name}_float, {name}_factor)"""

    text = f"""(float[9,32] x) => (float[9,32] y)
        <int8 z = {{0}}, float a_scale = {{0.003}}, float b_scale = {{0.004}}, float c_scale = {{0.005}}> {{
        x_q, x_step, x_zero = DynamicQuantizeLinear(x)   {product("a", "x")}   {product("b", "x")}   h = Mul(a, b)
        h_q, h_step, h_zero = DynamicQuantizeLinear(h)   {product("c", "h")}   y = Add(c, bias) }}"""
    weights = {f"{name}_w": seven_bits(32, 32) for name in "abc"} | {"bias": np.float32(RANDOM.normal(size=32))}
    return with_weights(model(text), **weights), (9, 32), ["MatMulIntegerToFloat", "DynamicQuantizeMatMul"]


MODELS = {"static": static(), "dynamic": dynamic()}


def inputs_of(shape):
    return {"x": np.float32(np.random.default_rng(1).normal(size=shape))}


@pytest.mark.parametrize("name", MODELS)
def test_the_optimised_model_runs_on_numpy_alone_and_ort_is_blamed_at_no_node(name, tmp_path):
    proto, shape, written = MODELS[name]
    fused = optimised(proto, tmp_path)
    assert {(MICROSOFT, op) for op in written} <= operators_in(fused)
    ours = inspector.run(fused, inputs_of(shape))
    assert ours.notes == ()
    np.testing.assert_allclose(ours["y"], ort.run(fused, inputs_of(shape))["y"], 0, 0.04)
    assert inspector.compare(fused, inputs_of(shape), on="ort-cpu").faults == []


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_no_step_is_blamed(name):
    proto, shape, _ = MODELS[name]
    report = inspector.trace(proto, ["ort"], providers="cpu").check(inputs_of(shape), on="ort-cpu")
    assert {verdict.status for verdict in report} <= {"same", "rounding"}
    report.assert_ok()


def test_two_layouts_are_told_apart_where_generated_images_shrink_to_a_pixel():
    strides = enumerate([4, 4, 1, 1, 1])
    convs = " ".join(f"c{i} = Conv<strides=[{k},{k}]>(r{i}, w{i}) r{i + 1} = Relu(c{i})" for i, k in strides)
    proto = model(f"(float[n,32,h,w] r0) => (float[n,32,1,1] y) {{ {convs} y = GlobalAveragePool(r5) }}")
    random = np.random.default_rng(0)
    proto = with_weights(proto, **{f"w{i}": random.standard_normal((32, 32, 1, 1), np.float32) / 4 for i in range(5)})
    trace = inspector.trace(proto, "ort", providers="cpu")
    assert "ort:NchwcTransformer" in {step.pass_name for step in trace}
    trace.check({"r0": random.standard_normal((1, 32, 48, 48), np.float32)}).assert_ok()


def test_a_bias_that_qgemm_scales_by_alpha_is_found():
    """As ONNX Runtime wrote it up to 1.26."""
    head = """(uint8[3,8] x) => (float[3,5] y)
        <float s = {0.125}, float t = {0.0625}, float st = {0.0078125}, uint8 z = {128}, int8 zero = {0}>"""
    apart = """{ a = DequantizeLinear(x, s, z) k = DequantizeLinear(w, t, zero) c = DequantizeLinear(b, st)
        y = Gemm<alpha=0.25>(a, k, c) }"""
    fused = "{ y = com.microsoft.QGemm<alpha=0.25>(x, s, z, w, t, zero, b) }"
    w, b = seven_bits(8, 5), np.int32([-302, 493, -178, 1106, -549])
    before = with_weights(model(head + apart), w=w, b=b)
    for bias, statuses in [(b, ["changed"]), (4 * b, [])]:
        report = inspector.diff(before, with_weights(model(head + fused), w=w, b=bias)).check()
        assert [verdict.status for verdict in report.findings] == statuses


def test_what_is_quantised_inside_a_node_may_tip_over_at_the_outputs():
    head = "(float[20000,2] x) => (y) <float s = {0.01}, float k = {500}, int8[2,1] w = {60, -59}>"
    tail = "y = com.microsoft.DynamicQuantizeMatMul(t, w, s)"
    before, after = (
        model(f"{head} {{ {body} {tail} }}") for body in ["t = Identity(x)", "u = Add(x, k) t = Sub(u, k)"]
    )
    inputs = inputs_of((20000, 2))
    assert np.abs(ort.run(before, inputs)["y"] - ort.run(after, inputs)["y"]).max() > 0.01
    inspector.diff(before, after).check(inputs).assert_ok()
