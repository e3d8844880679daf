"""The interface is part of the model. ONNX Runtime says which calls each model takes."""

import numpy as np
import onnx
import pytest

import inspector
from inspector.checking.structure import structure_of
from inspector.inputs.chosen import choose_inputs
from tests.diffing.test_diff import assert_reaches, without_names
from tests.support import ort
from tests.support.models import model

FEED = {"x": np.float32([1, -2]), "w": np.float32([3, 4])}
X, W, Y, Z = (f"float[n] {name}" for name in "xwyz")
BEFORE = model(f"({X}, {W}) => ({Y}, {Z}) {{ i = Identity(x) y = Neg(i) z = Abs(x) }}")


def after(inputs, outputs, body="y = Neg(x) z = Abs(x)"):
    return model(f"({inputs}) => ({outputs}) {body if '{' in body else f'{{ {body} }}'}")


def signature(proto):
    session = ort.session(proto)
    return [each.name for each in session.get_inputs()], [each.name for each in session.get_outputs()]


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        (after(X, f"{Y}, {Z}"), "no longer has the input `w`"),
        (after(f"{W}, {X}", f"{Y}, {Z}"), "inputs change their order"),
        (after(f"{X}, float[n] v", f"{Y}, {Z}"), "renames the input `w` to `v`"),
        (after(f"{X}, {W}, float[n] k", f"{Y}, {Z}"), "needs a value for the input `k`"),
        (after(f"{X}, {W}", Y, "y = Neg(x)"), "no longer has the output `z`"),
        (after(f"{X}, {W}", f"{Z}, {Y}"), "outputs change their order"),
        (after(f"{X}, {W}", f"{Y}, float[n] i", "y = Neg(x) i = Abs(x)"), "renames the output `z` to `i`"),
        (after(f"{X}, {W}", f"float[n] e, {Y}, {Z}", "y = Neg(x) z = Abs(x) e = Exp(x)"), "gains the output `e`"),
    ],
)
def test_a_change_for_every_caller_is_a_finding_of_its_own(changed, said):
    assert signature(changed) != signature(BEFORE)
    (finding,) = assert_reaches(BEFORE, changed).check(FEED).findings
    assert (finding.status, said in finding.why, finding.step.removed) == ("changed", True, [])


@pytest.mark.parametrize(
    "changed",
    [
        after(f"{X}, {W}", f"{Y}, {Z}, float[n] e", "y = Neg(x) z = Abs(x) e = Exp(x)"),
        after(f"{X}, float[?] w", f"{Y}, {Z}"),
        after(f"{X}, {W}, float k", f"{Y}, {Z}", "<float k = {1}> { y = Neg(x) z = Abs(x) }"),
        without_names(BEFORE),
    ],
)
def test_what_no_caller_minds_is_no_finding(changed):
    assert ort.run(changed, FEED)["y"].tolist() == [-1, 2]
    trace = assert_reaches(BEFORE, changed)
    assert trace.check(FEED).findings == []
    assert not any(structure_of(step).narrowing for step in trace.record.steps)


def refusals(trace, inputs=None, dims=None):
    chosen = choose_inputs(trace.record.start, inputs, dims)
    (structure,) = (each for each in map(structure_of, trace.record.steps) if each.narrowing)
    assert not structure.proved
    return structure.narrowing.why_refused(chosen)


def test_a_frozen_dimension_is_held_against_the_calls_that_it_refuses():
    before = model("(float[batch,2] x) => (float[batch,2] y) { i = Identity(x) y = Relu(i) }")
    frozen = model("(float[1,2] x) => (float[1,2] y) { y = Relu(x) }")
    with pytest.raises(Exception, match="invalid dimensions"):
        ort.run(frozen, {"x": np.ones((2, 2), np.float32)})
    trace = assert_reaches(before, frozen)
    assert "[2, 2]" in refusals(trace, {"x": np.ones((2, 2))})
    assert refusals(trace, {"x": np.ones((1, 2))}) is None
    assert refusals(trace, dims={"batch": 1}) is None


def test_a_folded_default_is_held_against_the_calls_that_feed_it():
    before = model("(float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 1}> { y = Mul(x, w) }")
    trace = assert_reaches(before, model("(float[2] x) => (float[2] y) { y = Identity(x) }"))
    assert "`w`" in refusals(trace, FEED) and "`w`" in refusals(trace)
    assert refusals(trace, {"x": FEED["x"]}) is None


def test_before_ir_4_no_default_could_be_overridden():
    before = model("(float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}> { y = Mul(x, w) }", 9)
    before.ir_version = 3
    with pytest.raises(Exception, match="Invalid input name"):
        ort.run(before, FEED)
    trace = inspector.diff(before, model("(float[2] x) => (float[2] y) <float[2] w = {1, 2}> { y = Mul(x, w) }", 9))
    assert [structure_of(step).narrowing for step in trace.record.steps] == [None]


def test_going_back_to_ir_3_takes_the_default_away():
    text = "(float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}> { y = Mul(x, w) }"
    before, older = model(text, 9), model(text, 9)
    older.ir_version = 3
    assert ort.run(before, FEED)["y"].tolist() == [3, -8]
    with pytest.raises(Exception, match="Invalid input name"):
        ort.run(older, FEED)
    (finding,) = inspector.diff(before, older).check(FEED).findings
    assert finding.status == "changed" and "`w`" in finding.why


def test_an_input_that_loses_its_default_is_now_needed():
    text = "(float[2] x, float[2] w) => (float[2] y) %s { y = Mul(x, w) }"
    (finding,) = assert_reaches(model(text % "<float[2] w = {1, 1}>"), model(text % "")).check(FEED).findings
    assert "needs a value for the input `w`" in finding.why


FUNCTIONS = """<ir_version: 10, opset_import: ["": 21, "l": 1]>
g (float[2] x) => (float[2] y) { y = l.F:%s(x) }
<domain: "l", overload: "a", opset_import: ["": 21]> F <k: float = %s> (x) => (y)
{ y = LeakyRelu<alpha: float = @k>(x) }
<domain: "l", overload: "b", opset_import: ["": 21]> F <k: float = 3.0> (x) => (y)
{ y = LeakyRelu<alpha: float = @k>(x) }
"""


@pytest.mark.parametrize("other", [("b", "0.5"), ("a", "0.25")])
def test_another_overload_or_default_attribute_is_run(other):
    before, changed = (onnx.parser.parse_model(FUNCTIONS % each) for each in [("a", "0.5"), other])
    inputs = {"x": FEED["x"]}
    (verdict,) = inspector.diff(before, changed).check(inputs)
    assert (verdict.status, verdict.proved) == ("changed", False)
    for row, proto in [("before", before), ("after", changed)]:
        assert verdict.cells[row, "cpu"]["y"].tolist() == ort.run(proto, inputs)["y"].tolist()


@pytest.mark.parametrize(("seed", "is_finding"), [(1.0, False), (2.0, True)])
def test_a_seeded_draw_is_tied_to_its_seed(seed, is_finding):
    text = "(float[2] x) => (float[2] y) { %s y = Add(%s, x) }"
    before = model(text % ("r = RandomNormalLike<seed = 1.0>(x)", "r"))
    folded = model(text % (f"[other] noise = RandomNormal<seed = {seed}, shape = [2]>()", "noise"))
    inputs = {"x": FEED["x"]}
    assert (ort.run(before, inputs)["y"] != ort.run(folded, inputs)["y"]).any() == is_finding
    assert bool(inspector.diff(before, folded).check(inputs).findings) == is_finding
