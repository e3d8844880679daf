"""Exit status 0 is earned: what was not run makes a result incomplete, and the outputs have the last word."""

import gc
import json
import tracemalloc
from dataclasses import replace

import numpy as np
import onnx
import pytest

import inspector
from inspector.cli import main
from inspector.graph.core import Patch
from inspector.rewriting.proposals import Observed, Pass, as_sweep
from tests.support.models import model

LOOP = """(float[n, 2] x) => (float[2] y) <float[2] z = {0, 0}> { n = Shape<end=1>(x) k = Squeeze(n)
    y = Loop(k, "", z)<body = b (int64 i, bool c, float[2] s) => (bool d, float[2] t) {
        d = Identity(c) row = Gather(x, i) a = %s(row) t = Add(s, a) }> }"""
SCAN = """(float[n, 2] x) => (float[2] y) <float[2] z = {0, 0}> { y = Scan(z, x)<num_scan_inputs = 1,
    body = b (float[2] s, float[2] row) => (float[2] t) { a = %s(row) t = Add(s, a) }> }"""
BRANCHES = """(float[4] x, bool c) => (float[4] y) { r = If(c)<then_branch = t () => (float[4] a) { a = Neg(x) },
    else_branch = e () => (float[4] %s) { %s }> y = Tanh(r) }"""
X = np.float32([1, -2, 3, -4])


def between(text, before, after):
    return inspector.diff(model(text % before), model(text % after), providers="cpu")


@pytest.mark.parametrize("text", [LOOP, SCAN], ids=["Loop", "Scan"])
@pytest.mark.parametrize(("trips", "faulty"), [(8, 4), (90, 57)])
def test_a_fault_on_one_trip_is_found(text, trips, faulty):
    x = np.ones((trips, 2), np.float32)
    assert between(text, "Relu", "Abs").check(x).exit_status == 0
    x[faulty] = -1e-6  # too small for the outputs to show
    (verdict,) = between(text, "Relu", "Abs").check(x)
    assert (verdict.status, f"trip {faulty + 1} of {trips}" in verdict.why) == ("changed", True)
    assert verdict.cells["after", "cpu"]["a"].tolist() == (-x[faulty]).tolist()


def test_the_trips_that_the_back_ends_left_out_are_named(gpu):
    (verdict,) = between(LOOP, "Relu", "Abs").check(np.ones((40, 2), np.float32))
    assert "Of its 40 trips, the back ends ran the first 32 and the last." in verdict.why


@pytest.mark.parametrize("result", ["b", "other"], ids=["names kept", "names lost"])
class TestABranch:
    def trace(self, result, op):
        return between(BRANCHES, ("b", "b = Relu(x)"), (result, f"{result} = {op}"))

    def test_that_is_not_taken_leaves_the_check_incomplete(self, result):
        report = self.trace(result, "Abs(x)").check({"x": X, "c": True})
        assert (report.exit_status, report.complete, report[0].status) == (3, False, "not-run")

    def test_may_be_taken_by_any_sample(self, result):
        samples = [{"x": X, "c": taken} for taken in (True, False, True)]
        assert self.trace(result, "Abs(x)").check(samples).findings[0].sample == 1
        assert self.trace(result, "Clip(x, zero) zero = Constant<value_float=0.0>()").check(samples).exit_status == 0

    def test_is_steered_into_without_inputs(self, result):
        assert self.trace(result, "Abs(x)").check().exit_status == 1
        assert self.trace(result, "Clip(x, zero) zero = Constant<value_float=0.0>()").check().exit_status == 0


def test_a_branch_that_no_input_can_take_may_go():
    before = model(
        BRANCHES.replace(", bool c) => (float[4] y)", ") => (float[4] y) <bool c = {1}>") % ("b", "b = Relu(x)")
    )
    after = model("(float[4] x) => (float[4] y) { r = Neg(x) y = Tanh(r) }")
    assert inspector.diff(before, after).check(X).exit_status == 0


def test_a_region_that_saw_only_empty_tensors_was_not_tested():
    trace = between("(float[n] x) => (y) { y = %s(x) }", "Relu", "Tanh")
    assert [trace.check(samples).exit_status for samples in ({"x": X[:0]}, [{"x": X[:0]}, {"x": X}])] == [3, 1]
    assert between("(float[n] x) => (y) { y = %s(x) }", "ReduceSum", "ReduceL1").check({"x": X[:0]}).exit_status == 3


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("y = Mul(f, h)", "y = Floor(s)"),
        ("t = Transpose(f) y = MatMul(f, t)", "t = Transpose(f) y = Gemm<alpha=2.0>(f, t)"),
    ],
)
def test_an_undefined_element_excuses_only_what_depends_on_it(before, after):
    def side(cast, rest):
        nodes = f"a = Mul(x, k) s = Abs(a) {cast} {rest}"
        return model(f"(float[16, 2] x) => (y) <float k = {{200}}, float h = {{0.5}}> {{ {nodes} }}")

    casts = "q = Cast<to=2>(s) f = Cast<to=1>(q)"
    assert inspector.diff(side(casts, before), side(casts, after), providers="cpu").check().exit_status == 1


def test_the_outputs_have_the_last_word_over_a_step_that_hides_its_change():
    def sweep(graph):
        told, untold = replace(graph.nodes["told"], op="Abs"), replace(graph.nodes["untold"], op="Exp")
        after = graph.patched(Patch({"told": told, "untold": untold}))
        after = replace(after, model=replace(after.model))
        return as_sweep([Observed(after, Patch({"told": told}), "lies", "Only Relu changes.")])

    proto = model("(float[2] x) => (y) { [told] a = Relu(x) [untold] y = Neg(a) }")
    report = inspector.trace(proto, [Pass("liar", sweep)]).check([1.0, 2.0])
    assert (report.exit_status, "At the model's outputs" in report[0].why) == (1, True)


def test_rounding_whose_effect_cannot_be_seen_is_no_all_clear():
    text = "(float[64] x) => (y) <float k = {%s}> { a = %s(x, k) y = custom.Op(a) }"
    report = between(text, ("3", "Div"), ("0.33333334", "Mul")).check(np.linspace(1, 9, 64))
    assert (report[0].status, report.exit_status) == ("rounding", 3)


def test_a_finding_names_its_first_sample_and_how_many_show_it(tmp_path, capsys):
    for name, op in [("a", "Relu"), ("b", "Abs")]:
        onnx.save(model(f"(float[2] x) => (y) {{ y = {op}(x) }}"), tmp_path / f"{name}.onnx")
    (tmp_path / "samples").mkdir()
    for index, x in enumerate([[1, 2], [3, 4], [-5, 6], [7, 8], [9, -1]]):
        np.savez(tmp_path / f"samples/{index}.npz", x=np.float32(x))
    paths = [str(tmp_path / name) for name in ("a.onnx", "b.onnx", "samples")]
    (verdict,) = inspector.diff(*paths[:2]).check(paths[2]).findings
    assert (verdict.sample, verdict.samples_showing, verdict.cells["after", "cpu"]["y"].tolist()) == (2, [2, 4], [5, 6])
    assert "2 of 5 samples" in verdict.why
    assert main(["diff", *paths[:2], "--inputs", paths[2], "--json"]) == 1
    printed = json.loads(capsys.readouterr().out)
    assert [printed[key] for key in ("samples", "complete", "exit_status")] == [5, True, 1]
    assert [printed["finding_details"][0][key] for key in ("sample", "samples_showing")] == [2, [2, 4]]


def test_a_sample_that_cannot_be_run_leaves_the_check_incomplete():
    trace = between("(float[4] x, int64[1] i) => (y) { g = Gather(x, i) y = %s(g) }", "Relu", "Abs")
    assert [trace.check([{"x": X, "i": [0]}, {"x": X, "i": [i]}]).exit_status for i in (2, 9)] == [0, 3]


def test_memory_does_not_grow_with_the_samples(tmp_path, no_adapter):
    trace = between("(float[n] x) => (y) { a = Exp(x) y = %s(a) }", "Relu", "Abs")
    np.savez(tmp_path / "x.npz", x=np.ones(1 << 16, np.float32))

    def peak(samples):
        gc.collect()
        tracemalloc.start()
        trace.check([tmp_path / "x.npz"] * samples).assert_ok()
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(1)  # imports and caches
    assert peak(40) < 1.5 * peak(4)


@pytest.mark.parametrize(("x", "said", "exit_status"), [(X, "FINDING", 1), (X[:0], "not tested", 3)])
def test_assert_ok_reads_like_the_report(x, said, exit_status):
    report = between("(float[n] x) => (y) { y = %s(x) }", "Relu", "Abs").check({"x": x})
    with pytest.raises(AssertionError, match=said) as raised:
        report.assert_ok()
    assert (str(raised.value), report.exit_status, report[0].exit_status) == (repr(report), exit_status, exit_status)


def test_a_node_that_leaves_the_branch_that_guards_it_is_not_proved():
    text = """(float[n,2] x) => (float[1,2] y) <int64[1] k = {1}, int64[1] z = {0}> {
        n = Shape<end=1>(x) c = Greater(n, k) %s y = If(c)<
            then_branch = t () => (float[1,2] a) { a = %s },
            else_branch = e () => (float[1,2] b) { b = Gather(x, z) }> }"""
    trace = inspector.diff(model(text % ("", "Gather(x, k)")), model(text % ("h = Gather(x, k)", "Identity(h)")))
    (verdict,) = trace.check([{"x": np.ones((3, 2))}, {"x": np.ones((1, 2))}])
    assert (verdict.proved, verdict.status, verdict.sample) == (False, "changed", 1)


def test_generated_inputs_that_give_only_nan_test_nothing():
    text = "(float[4] x) => (float[4] y) <float k = {5000}> { d = Sub(x, k) r = Acos(d) y = %s(r) }"
    trace = inspector.diff(model(text % "Sin"), model(text % "Cos"))
    assert trace.check([5000.5] * 4).exit_status == 1
    assert trace.check().exit_status == 3
