"""Rounding is measured: a sound rewrite is no finding, and a small fault is one, in every float type."""

import numpy as np
import pytest
from onnx import numpy_helper

import inspector
from tests.support.models import model

TYPES = {"float": np.float32, "float16": np.float16, "double": np.float64}
in_each_type = pytest.mark.parametrize("kind", TYPES)


def normal(*shape, mean=0.0, scale=1.0, seed=0):
    return np.random.default_rng([seed, *shape]).normal(mean, scale, shape)


def built(kind, shape, nodes, **weights):
    proto = model(f"({kind}{list(shape)} x) => (y) {{ {nodes} }}")
    for name, value in weights.items():
        value = np.asarray(value)
        proto.graph.initializer.append(numpy_helper.from_array(value.astype(TYPES[kind]), name))
    return proto


def report_on(kind, x, before, after, give_inputs=True):
    models = (built(kind, x.shape, nodes, **weights) for nodes, weights in (before, after))
    return inspector.diff(*models, providers="cpu").check({"x": x.astype(TYPES[kind])} if give_inputs else None)


def folded_normalisation(kind, epsilon=1e-5):
    """The tool folds in the model's own type, as real ones do. The mean nearly cancels the bias."""
    w, scale, mean, variance = (
        each.astype(TYPES[kind]) for each in (normal(8, 4, 3, 3), normal(8), normal(8, scale=9), 0.01 + normal(8) ** 2)
    )
    factor = scale / np.sqrt(variance + TYPES[kind](np.float32(epsilon)))
    bias = (mean * factor + 0.001).astype(TYPES[kind])
    before = (
        "c = Conv(x, w) y = BatchNormalization(c, s, b, m, v)",
        {"w": w, "s": scale, "b": bias, "m": mean, "v": variance},
    )
    return (
        normal(2, 4, 12, 12),
        before,
        ("y = Conv(x, w2, b2)", {"w2": w * factor[:, None, None, None], "b2": bias - mean * factor}),
    )


def fused_gelu(_, mean=-4.0):
    parts = "d = Div(x, r) e = Erf(d) a = Add(e, one) m = Mul(x, a) y = Mul(m, half)"
    return normal(4000, mean=mean), (parts, {"r": np.sqrt(2), "one": 1, "half": 0.5}), ("y = Gelu(x)", {})


def unfused_gelu(kind):
    x, before, after = fused_gelu(kind)
    return x, after, before


def fused_layer_norm(_):
    parts = """a = Constant<value_ints=[-1]>() m = ReduceMean(x, a) c = Sub(x, m) q = Pow(c, two) v = ReduceMean(q, a)
        u = Add(v, e) d = Sqrt(u) n = Div(c, d) y = Mul(n, g)"""
    g = normal(64)
    return (
        normal(32, 64, mean=20),
        (parts, {"two": 2, "e": np.float32(1e-5), "g": g}),
        ("y = LayerNormalization(x, g)", {"g": g}),
    )


def scale_in_equal_weights(_):
    w = np.full((2048, 4), 0.02)
    return (
        np.full((2, 2048), 1.3),
        ("m = MatMul(x, w) y = Div(m, k)", {"w": w, "k": 3}),
        ("y = MatMul(x, v)", {"v": w / 3}),
    )


def fused_gemm(_):
    w, b = normal(64, 48, scale=0.2), normal(48)
    return (
        normal(32, 64),
        ("m = MatMul(x, w) y = Add(m, b)", {"w": w, "b": b}),
        ("y = Gemm<transB=1>(x, t, b)", {"t": w.T, "b": b}),
    )


def reassociated(_):
    a, b = normal(64, scale=50), normal(64, scale=50, seed=1)
    return normal(64, 64), ("p = Add(x, a) y = Add(p, b)", {"a": a, "b": b}), ("y = Add(x, c)", {"c": a + b})


@in_each_type
@pytest.mark.parametrize("give_inputs", [True, False], ids=["given", "generated"])
@pytest.mark.parametrize(
    "rewrite",
    [
        folded_normalisation,
        fused_gelu,
        unfused_gelu,
        fused_layer_norm,
        scale_in_equal_weights,
        fused_gemm,
        reassociated,
    ],
)
def test_a_sound_rewrite_is_not_blamed_by_its_region(rewrite, kind, give_inputs):
    report = report_on(kind, *rewrite(kind), give_inputs)
    assert [each.why for each in report if each.record.values().status not in ("same", "rounding")] == []


def test_a_folded_normalisation_is_no_finding_on_edge_values():
    report_on("float", *folded_normalisation("float"), give_inputs=False).assert_ok()


def test_an_overflow_at_the_largest_float_is_only_a_risk():
    halved, in_two = ("y = Mul(x, h)", {"h": 0.5}), ("m = Mul(x, a) y = Div(m, b)", {"a": 3, "b": 6})
    report = report_on("float", normal(64), halved, in_two, give_inputs=False)
    assert (report.exit_status, "risk" in repr(report)) == (0, True)


def test_a_root_of_two_to_six_digits_is_rounding():
    x, (parts, weights), after = fused_gelu("float", mean=0.0)
    assert report_on("float", x, (parts, weights | {"r": 1.41421}), after).exit_status == 0


@in_each_type
def test_a_normalisation_folded_with_another_epsilon_is_found(kind):
    assert [each.status for each in report_on(kind, *folded_normalisation(kind, epsilon=1e-3)).findings] == ["changed"]


@in_each_type
def test_a_dropped_bias_of_a_few_last_places_is_found(kind):
    w, bias = normal(64, 16, scale=0.2), max(16 * np.finfo(TYPES[kind]).eps, 1e-5)
    before = "m = MatMul(x, w) y = Add(m, b)", {"w": w, "b": [bias]}
    assert report_on(kind, normal(4, 64), before, ("y = Gemm(x, w)", {"w": w}))[-1].status == "changed"


@in_each_type
@pytest.mark.parametrize("factor", [0, 0.9])
@pytest.mark.parametrize("nodes", ["y = Mul(x, k)", "s = Sigmoid(x) y = MatMul(s, k)"])
def test_a_score_beside_boxes_in_pixels_counts(kind, nodes, factor):
    def side(score):
        scales = np.array([640, 640, 640, 640, score])
        return nodes, {"k": np.diag(scales) if "MatMul" in nodes else scales}

    assert report_on(kind, normal(8, 5, mean=1), side(1), side(factor)).exit_status == 1


def test_a_rewrite_that_keeps_the_meaning_and_loses_the_digits_is_found():
    axes = "a = Constant<value_ints=[-1]>() m = ReduceMean(x, a)"
    centred = f"{axes} c = Sub(x, m) q = Mul(c, c) y = ReduceMean(q, a)"
    of_squares = f"{axes} p = Mul(x, x) s = ReduceMean(p, a) n = Mul(m, m) y = Sub(s, n)"
    statuses = [report_on("float", normal(8, 64, mean=mean), (centred, {}), (of_squares, {}))[-1] for mean in (1, 3000)]
    assert [each.status for each in statuses] == ["rounding", "changed"]


@pytest.mark.parametrize(("offset", "exit_status"), [(0.001, 0), (1000, 1)])
def test_lost_digits_of_a_small_channel_count_at_the_outputs(offset, exit_status):
    x = np.abs(normal(8, 5)) * [640, 640, 640, 640, 0.01]
    after = "a = Add(x, k) b = Sub(a, k) y = Abs(b)", {"k": offset}
    assert report_on("float16", x, ("y = Abs(x)", {}), after).exit_status == exit_status


def test_an_exponent_that_passes_through_a_cast_gets_no_error():
    square = "i = Constant<value_int=2>() e = CastLike(i, x) p = Pow(x, e)"
    before, after = f"{square} a = Add(p, k) y = Sub(a, k)", f"{square} y = Abs(p)"
    x = -np.abs(normal(8, 5)) * [30, 30, 30, 30, 0.1]
    assert report_on("float16", x, (before, {"k": 16}), (after, {})).exit_status == 0


def test_a_tie_that_goes_the_other_way_is_no_rounding():
    report = report_on(
        "float", np.array([0.5, 1.2, 2.5]), ("y = Round(x)", {}), ("a = Add(x, h) y = Floor(a)", {"h": 0.5})
    )
    assert report[-1].record.values().status == "changed"


def test_a_fault_that_only_large_values_show_is_found_without_inputs():
    sides = ("y = Clip(x, low, high)", {"low": 0, "high": 6}), ("y = Relu(x)", {})
    assert report_on("float", normal(8), *sides, give_inputs=False).exit_status == 1


QUANTISED = """(float[64, 16] x) => (y) <float s = {0.02}, int8 z = {0}, float t = {0.01}, float both = {0.0002}> {
    q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z) v = DequantizeLinear(w, t, z) %s
    g = Gemm(d, v, %s) r = QuantizeLinear(g, s, z) y = DequantizeLinear(r, s, z) }"""


@pytest.mark.parametrize(("off_by", "exit_status"), [(0, 0), (2, 1)])
def test_a_bias_rounded_to_the_step_of_a_quantised_sum_is_no_finding(off_by, exit_status):
    bias, w = normal(32, scale=0.1).astype(np.float32), normal(16, 32, scale=20).astype(np.int8)
    before, after = model(QUANTISED % ("", "b")), model(QUANTISED % ("c = DequantizeLinear(i, both)", "c"))
    whole = np.rint(bias / np.float32(0.0002)).astype(np.int32) + off_by
    before.graph.initializer.extend([numpy_helper.from_array(w, "w"), numpy_helper.from_array(bias, "b")])
    after.graph.initializer.extend([numpy_helper.from_array(w, "w"), numpy_helper.from_array(whole, "i")])
    x = normal(64, 16).astype(np.float32)
    assert (inspector.run(before, x)["y"] != inspector.run(after, x)["y"]).any()
    assert inspector.diff(before, after).check(x).exit_status == exit_status
