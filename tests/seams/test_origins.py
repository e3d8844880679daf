"""Every value says where it came from, and none is shown under another's name."""

import numpy as np
import pytest

import inspector
from inspector.backends.backend import backend_named
from inspector.evaluation.runs import Fragment
from inspector.kernels.registry import NUMPY
from tests.support import ort
from tests.support.models import model
from tests.support.widgets import settled

X = {"x": np.float32([[1, 2], [3, 5]])}
BRANCHING = """(float[2,2] x) => (float[2,2] y, float[2,2] z) <bool c = {1}> { [if] y, z = If(c)<
    then_branch = t () => (float[2,2] p, float[2,2] q) { p = Neg(x) q = Flatten(x) },
    else_branch = e () => (float[2,2] r, float[2,2] s) { r = Abs(x) s = Abs(x) }> }"""
# ONNX Runtime fuses this into com.microsoft.QuickGelu.
FUSED = "(float[2,2] x) => (float[2,2] y) { a = Sigmoid(x) y = Mul(x, a) }"


def run(name, text):
    return backend_named(name).run(Fragment.whole(inspector.load(model(text)).record), X)


@pytest.mark.parametrize(
    ("name", "call", "origin"),
    [
        ("cpu", "Neg(x)", "host"),
        ("cpu", "com.microsoft.Inverse(x)", "borrowed"),
        ("webgpu", "Neg(x)", "shader"),
        ("webgpu", "Shape(x)", "host"),
        ("webgpu", "Flatten(x)", "host"),
        ("ort-cpu", "Neg(x)", "host"),
        ("ort-webgpu", "Neg(x)", "shader"),
        ("ort-webgpu", "Flatten(x)", "host"),
    ],
)
def test_a_value_has_its_origin(gpu, name, call, origin):
    assert run(name, f"(float[2,2] x) => (y) {{ y = {call} }}").exits["y"].origin == origin


@pytest.mark.parametrize(
    ("name", "call", "kind"),
    [
        ("webgpu", "Det(x)", "refusal"),
        ("cpu", "Transpose<perm=[0,5]>(x)", "error"),
        ("ort-cpu", "custom.F(x)", "refusal"),
    ],
)
def test_a_failure_is_a_value(gpu, name, call, kind):
    assert run(name, f"(float[2,2] x) => (y) {{ y = {call} }}").kind == kind


def test_what_only_passes_through_a_branch_is_not_shown_as_webgpus(gpu):
    assert {name: each.origin for name, each in run("webgpu", BRANCHING).exits.items()} == {"y": "shader", "z": "host"}
    widget = inspector.show(model(BRANCHING), X)
    widget.selection = "if"
    assert (list(widget.tensors["cpu"]), list(widget.tensors["webgpu"])) == (["y", "z"], ["y"])
    widget.close()


def test_what_the_pass_ort_writes_runs_on_ort_wherever_its_graph_goes(gpu, lacking):
    lacking(NUMPY, "QuickGelu")
    fused = inspector.trace(model(FUSED), "ort").result
    for graph in (fused, inspector.load(fused, "cpu"), inspector.trace(fused, "cse").result, fused.to_onnx()):
        outputs = inspector.run(graph, X)
        np.testing.assert_allclose(outputs["y"], ort.run(model(FUSED), X)["y"], 1e-6)
        assert outputs.notes[0].startswith("Run by ONNX Runtime")
    assert inspector.diff(model(FUSED), fused).check(X)[0].status in ("same", "rounding")


def test_a_back_end_does_not_agree_with_its_own_values(gpu, lacking):
    lacking(NUMPY, "QuickGelu")
    trace = inspector.trace(model(FUSED), "ort")
    (verdict,) = trace.check(X, on="ort-cpu")
    assert (verdict.ort, verdict.cells["after", "ort-cpu"]) == ({"ort-cpu": "not-run"}, {})
    assert "compared with itself" in verdict.why and verdict.cells["before", "ort-cpu"]
    (node,) = inspector.compare(trace.result, X, on="ort-cpu").nodes.values()
    assert node.ort["ort-cpu"].status == "not-run"


def test_a_column_does_not_agree_on_half_a_step(gpu):
    before = model("(float[2,2] x) => (float[2,2] y) { y = Transpose(x) }")
    after = model("(float[2,2] x) => (float[2,2] y) { y = Transpose<perm=[0,5]>(x) }")
    (verdict,) = inspector.diff(before, after).check(X, on="ort-cpu")
    assert (verdict.status, verdict.webgpu, verdict.ort) == ("broken", "not-run", {"ort-cpu": "not-run"})


def test_a_constant_that_leaves_a_region_is_no_fault_of_a_runtime(gpu):
    proto = model("(float[2,2] x) => (float[2,2] y) <float k = {2}> { n = Neg(k) y = Mul(x, n) }")
    (verdict,) = inspector.trace(proto, "ort").check(X, on="ort-cpu")
    assert (verdict.step.pass_name, verdict.ort, verdict.is_finding) == (
        "ort:ConstantFolding",
        {"ort-cpu": "agrees"},
        False,
    )


def test_the_node_panel_shows_no_value_that_was_only_assigned_to_webgpu(gpu):
    widget = inspector.show(model("(float[2,2] x) => (y) { [n] y = Shape(x) }"), X, ort=True)
    widget.selection = "n"
    assert any("ORT WebGPU was not run" in remark for remark in settled(widget)["_node"]["remarks"])
    assert list(widget.tensors) == ["inputs", "cpu", "ort-cpu"]
    widget.close()
