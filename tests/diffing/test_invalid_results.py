"""An invalid second model is the tool's fault. ONNX Runtime says which models are invalid."""

import numpy as np
import pytest

import inspector
from inspector.checking.structure import structure_of
from inspector.checking.validity import refused_by_ort
from tests.support import ort
from tests.support.models import model

FEED = {"x": np.float32([1, -2])}


def with_body(body, declared="", output="float[2] y"):
    return model(f"(float[2] x) => ({output}) <int64 k = {{2}}{declared}> {{ {body} }}", 19)


BEFORE = with_body("i = Identity(x) [first] r = Relu(i) [last] y = Neg(r)")
SOUND = "[first] r = Relu(x) [last] y = Neg(r)"


@pytest.mark.parametrize(
    ("after", "said"),
    [
        (with_body(f"{SOUND} [bad] f = Floor(k)"), "`bad` is invalid: Floor does not take int64"),
        (with_body("[first] r = Relu(x) [last] y = Add(r, k)"), "gets float and int64"),
        (with_body(SOUND, ", float16[2] r"), "`r` is declared float16"),
        (with_body(SOUND, output="double[2] y"), "`y` is declared double"),
        (with_body("[last] y = Neg(r)"), "`last` is invalid: it reads `r`, a dangling name"),
        (with_body("[first] r = Relu(x)"), "The output `y` is a dangling name"),
        (with_body("[first] r = Gelu(x) [last] y = Neg(r)"), "opset 19 has no operator Gelu"),
        (with_body("[first] r = Relu<slope = 1>(x) [last] y = Neg(r)"), "no attribute `slope`"),
        (with_body("[first] r = Relu(x, x) [last] y = Neg(r)"), "cannot have 2 inputs"),
        (with_body("[first] r = Relu(y) [last] y = Neg(r)"), "closes a cycle"),
        (with_body(f"{SOUND} [again] r = Abs(x)"), "defines `r` a second time"),
        (model(f"(float[2] x, float[2] x) => (float[2] y) {{ {SOUND} }}", 19), "`x` is defined twice"),
    ],
)
def test_what_ort_refuses_is_broken(after, said):
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        ort.session(after)
    for trace in (inspector.diff(BEFORE, after), inspector.trace(BEFORE, [lambda _: after])):
        (finding,) = trace.check(FEED).findings
        assert (finding.status, said in finding.why) == ("broken", True)
        assert refused_by_ort(trace.record)[0] == finding.step.index


BRANCH = "r = Relu(x) c = Constant<value=bool {1}>() y = If(c)<then_branch = t () => %s, else_branch = e () => %s>"
NEGATED = "(float[2] o) { o = Neg(r) }"
WEIGHTS = ", float[1,1,1] w = {2}, float[1,1] b = {1}, float[3] v = {1, 2, 3}, int64[3] s = {1, 1, 2}"


@pytest.mark.parametrize(
    ("sound", "invalid", "said"),
    [
        ("m = MatMul(b, t) y = Relu(m)", "m = Gemm(b, t) y = Relu(m)", "rank 2"),
        ("c = Conv(t, w) y = Add(c, b)", "y = Conv(t, w, b)", "its bias has 2 dimensions"),
        ("y = Conv<pads=[0,0]>(t, w)", 'y = Conv<pads=[0,0], auto_pad="VALID">(t, w)', "both `pads` and `auto_pad`"),
        ("y = Transpose<perm=[1,0,2]>(t)", "y = Transpose<perm=[1,0,-1]>(t)", "perm"),
        ("y = Neg(t)", "y = Neg(t) dead = Add(x, v)", "Incompatible dimensions"),
        ("[a] n = Neg(t) [b] y = Abs(n)", "[a] n = Neg(t) [a] y = Abs(n)", "2 nodes have the name `a`"),
        (BRANCH % ("(float[2] a) { a = Identity(r) }", NEGATED), BRANCH % ("(float[2] r) {}", NEGATED), "outer graph"),
        (
            BRANCH % ("(float[2] a) { q = Neg(x) a = Abs(q) }", NEGATED),
            BRANCH % ("(float[2] a) { r = Neg(x) a = Abs(r) }", NEGATED),
            "has defined already",
        ),
    ],
)
def test_what_our_kernels_would_run_and_ort_does_not_is_broken(sound, invalid, said):
    before, after = (with_body(f"t = Reshape(x, s) {body}", WEIGHTS, "y") for body in (sound, invalid))
    ort.run(before, FEED)
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        ort.run(after, FEED)
    finding = inspector.diff(before, after).check(FEED).findings[0]
    assert finding.status == "broken" and said in finding.why


def test_a_wrong_declaration_alone_is_a_step():
    (verdict,) = inspector.diff(with_body(SOUND), with_body(SOUND, ", float16[2] r")).check(FEED)
    assert verdict.status == "broken"


def test_a_flaw_of_the_first_model_is_not_the_tools():
    flawed = "i = Identity(k) f = Floor(%s) " + SOUND
    trace = inspector.diff(with_body(flawed % "i", ", float16[2] r"), with_body(flawed % "k", ", float16[2] r"))
    assert len(trace) == 1 and trace.check(FEED).findings == [] and refused_by_ort(trace.record) is None


def test_a_wrong_declared_shape_loads_and_is_not_proved():
    after = with_body(SOUND, ", float[3] r")
    assert ort.run(after, FEED)["y"].tolist() == [-1, 0]
    trace = inspector.diff(with_body(SOUND), after)
    assert trace.check(FEED).findings == []
    assert "declared float[3]" in structure_of(trace.record.steps[0]).narrowing.text


def test_only_ort_knows_that_it_lacks_a_kernel():
    text = "(double[1,1,1] x) => (double[1,1,1] y) { %s }"
    trace = inspector.diff(
        model(text % "i = Identity(x) m = Mul(i, i) y = Neg(m)"), model(text % "m = Conv(x, x) y = Neg(m)")
    )
    index, why = refused_by_ort(trace.record)
    assert "Conv" in trace[index].why and "Conv" in why
