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
