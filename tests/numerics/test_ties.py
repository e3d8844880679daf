"""Another runtime may move a requantised value by one step near a tie, and nowhere else."""

import numpy as np
import pytest

import inspector
from inspector.backends.numpy import Numpy
from inspector.evaluation.runs import Fragment
from inspector.numerics.differences import compare_all
from inspector.numerics.tolerances import Tolerances
from tests.support.models import model
from tests.support.optimised import with_weights

SCALES = "<float s = {1}, uint8 z = {0}, uint8[1,1] one = {1}, float ten = {10}, float large = {200}>"
TENTHS = "QLinearMatMul(x, s, z, one, s, z, ten, z)"
X = np.arange(200, dtype=np.uint8)[:, None]


def status(proto, inputs, altered):
    run = Numpy().compute(Fragment.whole(inspector.load(proto).record), inputs)
    theirs = {"y": altered(run.results["y"].copy())}
    return compare_all(run.results, theirs, lambda name: Tolerances().for_other_runtime(run, name, None)).status


def setting(at, value):
    def altered(y):
        y.flat[at] = value
        return y

    return altered


@pytest.mark.parametrize(
    "body",
    [f"y = {TENTHS}", f"q = {TENTHS} y = Transpose(q)", f"q = {TENTHS} t = Transpose(q) y = DequantizeLinear(t, s, z)"],
)
@pytest.mark.parametrize(
    ("altered", "expected"),
    [
        (setting(25, 3), "rounding"),
        (setting(35, 3), "rounding"),
        (setting(slice(None), (np.arange(200) + 5) // 10), "rounding"),
        (setting(25, 1), "changed"),
        (setting(25, 4), "changed"),
        (setting(24, 3), "changed"),
        (setting(slice(None), np.arange(200) // 10), "changed"),
    ],
    ids=["up", "down", "all up", "away from the tie", "by two", "no tie", "truncated"],
)
def test_only_a_tie_may_go_either_way(body, altered, expected):
    assert status(model(f"(uint8[200,1] x) => (y) {SCALES} {{ {body} }}"), {"x": X}, altered) == expected


def test_a_saturated_value_may_not_move():
    proto = model(f"(uint8[1,1] x) => (y) {SCALES} {{ y = QLinearMatMul(x, large, z, x, s, z, ten, z) }}")
    assert status(proto, {"x": np.uint8([[5]])}, setting(0, 254)) == "changed"


def test_a_tipped_value_may_spread_through_later_nodes():
    """Two ties, of which one goes up and one down: running all of them one way shows no difference."""
    text = f"(uint8[2,1] x) => (y) {SCALES} {{ q = {TENTHS} y = QLinearMatMul(w, s, middle, q, s, z, s, middle) }}"
    proto = with_weights(model(text), w=np.uint8([[101, 99], [101, 101], [101, 100]]), middle=np.asarray(100, np.uint8))
    inputs = {"x": np.uint8([[25], [45]])}
    assert status(proto, inputs, setting(slice(None), [99, 107, 103])) == "rounding"
    assert status(proto, inputs, setting(0, 120)) == "changed"
    assert status(proto, {"x": np.uint8([[24], [44]])}, setting(0, 99)) == "changed"
