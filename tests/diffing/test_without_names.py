"""Where a tool has renamed everything, values keep a faulty rewrite apart from the sound ones."""

import numpy as np
import pytest

import inspector
from tests.support.models import model

LAYERS = 12
SOUND = {
    "casts": ("w{i} = Cast<to=11>(t{i}) n{i} = Cast<to=1>(w{i}) u{i} = Sigmoid(n{i})", "u{i} = Sigmoid(t{i})"),
    "fusions": (
        "m{i} = Neg(t{i}) e{i} = Exp(m{i}) a{i} = Add(e{i}, one) u{i} = Reciprocal(a{i})",
        "u{i} = Sigmoid(t{i})",
    ),
}
FAULT = ("k{i} = Cast<to=6>(t{i}) n{i} = Cast<to=1>(k{i}) u{i} = Sigmoid(n{i})", "u{i} = Sigmoid(t{i})")


def chain(rewrite, faulty, side):
    layers = (f"{(FAULT if i == faulty else SOUND[rewrite])[side]} t{{j}} = Log(u{{i}})" for i in range(LAYERS))
    nodes = " ".join(layer.format(i=i, j=i + 1) for i, layer in enumerate(layers))
    proto = model(f"(float[64] x) => (float[64] y) <float one = {{1}}> {{ t0 = Add(x, x) {nodes} y = Neg(t{LAYERS}) }}")
    for node in proto.graph.node if side else ():
        for names in (node.input, node.output):
            names[:] = [f"new_{name}" if name[-1].isdigit() else name for name in names]
    return proto


@pytest.mark.parametrize("faulty", [0, 5, LAYERS - 1])
@pytest.mark.parametrize("rewrite", SOUND)
def test_the_faulty_rewrite_is_a_step_of_its_own(rewrite, faulty):
    trace = inspector.diff(chain(rewrite, faulty, 0), chain(rewrite, faulty, 1), providers="cpu")
    (finding,) = trace.check(np.linspace(-2, 2, 64)).findings
    assert [node.outputs[0] for node in finding.record.region.before.nodes] == [f"{name}{faulty}" for name in "knu"]
    assert len(trace) == LAYERS


def test_a_masked_tensor_is_not_taken_for_the_unmasked_one():
    text = """(float[2,n] x, int64[2,n] mask) => (y) <float one = {1}, float low = {-1e4}> {
        %s y = Mul(%s, x) }"""
    before = "s = Sin(x) m = Cast<to=1>(mask) i = Sub(one, m) b = Mul(i, low) a = Add(s, b) p = Softmax(a)"
    after = """v1 = Sin(x) v2 = Cast<to=1>(mask) v3 = Mul(v2, low) v4 = Sub(low, v3) v5 = Sum(v4, v1)
        v6 = LogSoftmax(v5) v7 = Exp(v6)"""
    trace = inspector.diff(model(text % (before, "p")), model(text % (after, "v7")), providers="cpu")
    assert len(trace) > 1
    trace.check({"x": np.arange(8.0).reshape(2, 4), "mask": [[1, 1, 0, 0], [1, 1, 1, 0]]}).assert_ok()


def test_a_new_tensor_may_be_named_like_the_old_one_with_a_suffix():
    text = "(float[2,2] x) => (float[2,2] y) { %s y = Neg(t) }"
    after = "t_old = Shape(x) t = Reshape(x, t_old)"
    assert inspector.diff(model(text % "t = Transpose(x)"), model(text % after)).check().exit_status == 1
