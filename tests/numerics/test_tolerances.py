"""Each tolerance from both sides: what it lets pass, and what it catches."""

import numpy as np
import pytest

import inspector
from tests.support.models import model
from tests.support.nodes import one_node

EPSILON = 2.0**-23


def scaled(factor):
    return model(f"(float[2] x) => (float[2] y) <float k = {{{factor!r}}}> {{ y = Mul(x, k) }}")


@pytest.mark.parametrize(("epsilons", "status"), [(40, "rounding"), (90, "changed")])
def test_a_constant_may_be_rounded_to_six_digits(epsilons, status):
    assert inspector.diff(scaled(1.0), scaled(1 + epsilons * EPSILON)).check([1.0, 1.0])[0].status == status


@pytest.mark.parametrize(("factor", "status"), [(1.0019, "rounding"), (1.0021, "changed")])
def test_float_outputs_get_a_thousandth_of_their_size_plus_the_magnitude(factor, status):
    assert inspector.diff(scaled(1.0), scaled(factor)).check([1.0, 1.0], rtol=0.1)[0].status == status


def test_steps_that_each_pass_are_a_finding_together():
    text = "(float[2] x) => (float[2] y) <float j = {%s}, float k = {%s}> { a = Mul(x, j) b = Abs(a) y = Mul(b, k) }"
    steps = inspector.diff(model(text % (1, 1)), model(text % (1.0008, 1.0008)))
    report = steps.check([1.0, 1.0], rtol=0.1, output_rtol=0.0005)
    assert [(verdict.status, verdict.is_finding) for verdict in report] == [("rounding", False), ("rounding", True)]
    assert "Accumulated rounding" in report[1].why and "outputs change" in repr(report)


def test_a_rounding_that_tips_a_floor_over_excuses_no_fault_of_that_size():
    text = "(float[64] x) => (float[64] y) { %s }"
    before, after = text % "a = Relu(x) y = Floor(a)", text % "b = Mul(x, x) c = Sqrt(b) y = Ceil(c)"
    x = np.r_[np.arange(1, 64), 2 - EPSILON]
    assert inspector.diff(model(before), model(after)).check(x, output_rtol=1)[0].status == "changed"


def cancelling(*shape):
    """Along the last axis, large numbers that sum to zero."""
    draw = np.random.default_rng(0)
    large = (1000 * draw.standard_normal((*shape, 256))).astype("float32")
    return np.concatenate([large, draw.permuted(-large, axis=-1)], -1)


@pytest.mark.parametrize(
    ("op", "inputs"),
    [
        ("ReduceSum", [cancelling(8), np.int64([1])]),
        ("ReduceMean", [cancelling(8), np.int64([1])]),
        ("GlobalAveragePool", [cancelling(1, 8)]),
        ("Conv", [cancelling(8, 1), np.ones((2, 1, 512), "float32")]),
        ("Gemm", [cancelling(8), np.ones((512, 2), "float32")]),
        ("LayerNormalization", [1e4 + cancelling(8) / 1000, np.ones(512, "float32")]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_operator_whose_terms_cancel_has_room_for_that(gpu, op, inputs):
    (node,) = inspector.compare(*one_node(op, inputs)).nodes.values()
    assert node.status == "rounding" and node.own > 128 * EPSILON
