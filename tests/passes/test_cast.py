import pytest

import inspector
from tests.support.models import TO_BOOL, model

CROSSING = "(int64[2] x) => (float16[2] y) { [a] f = Cast<to=1>(x) [b] y = Cast<to=10>(f) }"


@pytest.mark.parametrize(
    ("text", "gate", "last_without"),
    [(TO_BOOL, "bool gate", "cast@1.25"), (CROSSING, "cross-EP gate", "cast@1.24")],
)
def test_a_later_gate_refuses_what_an_older_release_did(text, gate, last_without):
    newest = inspector.trace(model(text), ["cast"])
    assert (len(newest), [refusal.gate for refusal in newest.refusals]) == (0, [gate])
    assert gate in str(newest.refusals[0])
    assert len(inspector.trace(model(text), [last_without])) == 1


def test_narrowing_and_then_widening_is_refused():
    trace = inspector.trace(model("(float[2] x) => (float[2] y) { a = Cast<to=10>(x) y = Cast<to=1>(a) }"), ["cast"])
    assert (len(trace), trace.refusals[0].gate) == (0, "narrowing gate")


def test_one_reader_that_casts_to_bool_keeps_the_cast_for_all():
    text = "(float[2] x) => (int8[2] z, bool[2] y) { a = Cast<to=6>(x) z = Cast<to=3>(a) y = Cast<to=9>(a) }"
    assert len(inspector.trace(model(text), ["cast"], providers=["cpu"])) == 0


@pytest.mark.parametrize(("source", "target", "code"), [("int32", "bool", 9), ("float", "int32", 6)])
def test_chains_through_int64_are_still_fused(source, target, code):
    text = f"({source}[2] x) => ({target}[2] y) {{ [wide] a = Cast<to=7>(x) y = Cast<to={code}>(a) }}"
    assert [step.removed for step in inspector.trace(model(text), ["cast"], providers=["cpu"])] == [["wide"]]


def test_insert_cast_widens_only_what_no_provider_takes():
    half = model("(float16[2] x) => (float16[2] y) { [n] y = Mul(x, x) }")
    (step,) = inspector.trace(half, ["insert-cast"], providers=["cpu"])
    assert sorted(step.added) == ["InsertedPrecisionFreeCast_x", "InsertedPrecisionFreeCast_y"]
    assert set(step.after.placement.values()) == {"cpu"}
    assert len(inspector.trace(half, ["insert-cast"])) == 0
