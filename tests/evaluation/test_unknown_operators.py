"""An operator without a kernel stops only what depends on it, and a borrowed result says so."""

import numpy as np
import pytest

import inspector
from inspector.backends.ort import installed
from tests.support.models import model

X = {"x": np.float32([[1, 2], [3, 5]])}
INVERSE = "com.microsoft.Inverse"
TWO_PATHS = "(float[2,2] x) => (float[2,2] y, float[2,2] z) { [odd] a = %s(x) [late] y = %s(a) [free] z = %s(x) }"
UNRUNNABLE = [(INVERSE, False), ("custom.Odd", True), ("com.microsoft.Odd", True)]


def two_paths(op, late="Neg", free="Exp"):
    return model(TWO_PATHS % (op, late, free))


@pytest.fixture(params=UNRUNNABLE, ids=["no runtime", "nobody's domain", "unknown to the runtime"])
def unrunnable(request, monkeypatch):
    op, has_runtime = request.param
    if not has_runtime:
        monkeypatch.setattr(installed, "version", lambda *_: None)
    return op


def test_the_runtime_lends_one_node_and_that_is_said(gpu):
    outputs = inspector.run(two_paths(INVERSE), X, "placed")
    np.testing.assert_allclose(outputs["y"], [[5, -2], [-3, 1]], 1e-5)
    (note,) = outputs.notes
    assert outputs.complete and note.startswith("Run by ONNX Runtime") and note.endswith("of ours: Inverse.")
    comparison = inspector.compare(two_paths(INVERSE), X)
    assert comparison.exit_status == 0 and "ONNX Runtime" in repr(comparison)
    assert comparison.nodes["late"].status == "same"


def test_a_fault_behind_a_borrowed_node_is_found(gpu):
    report = inspector.diff(two_paths(INVERSE), two_paths(INVERSE, late="Abs")).check(X)
    assert ([verdict.status for verdict in report], report.exit_status) == (["changed"], 1)


def test_a_borrowed_node_never_gives_values_as_webgpus(gpu):
    with pytest.raises(inspector.InspectorError, match="no WebGPU shader for node `odd`"):
        inspector.run(two_paths(INVERSE), X, "webgpu")


def test_run_gives_the_other_outputs_and_is_incomplete(unrunnable):
    with pytest.warns(UserWarning, match="no value for `y`"):
        outputs = inspector.run(two_paths(unrunnable), X)
    np.testing.assert_allclose(outputs["z"], np.exp(X["x"]), 1e-6)
    assert (list(outputs), outputs.complete, outputs.exit_status) == (["z"], False, 3)
    with pytest.raises(inspector.InspectorError, match="`odd`"):
        outputs["y"]
    with pytest.raises(AssertionError, match="Incomplete"):
        outputs.assert_ok()


def test_run_fails_if_no_output_is_left(unrunnable):
    with pytest.raises(inspector.InspectorError, match="no numpy kernel"):
        inspector.run(model(f"(float[2,2] x) => (float[2,2] y) {{ y = {unrunnable}(x) }}"), X)


@pytest.mark.parametrize("inputs", [X, None], ids=["given", "generated"])
def test_compare_judges_the_rest(gpu, unrunnable, inputs):
    comparison = inspector.compare(two_paths(unrunnable, free="Abs"), inputs)
    statuses = {name: node.status for name, node in comparison.nodes.items()}
    assert (statuses, comparison.exit_status) == ({"odd": "not-run", "late": "not-run", "free": "same"}, 3)


@pytest.mark.parametrize("inputs", [X, None], ids=["given", "generated"])
def test_a_change_beside_it_is_found_and_one_behind_it_is_never_cleared(gpu, unrunnable, inputs):
    before = two_paths(unrunnable)
    assert inspector.diff(before, two_paths(unrunnable, free="Abs")).check(inputs).exit_status == 1
    behind = inspector.diff(before, two_paths(unrunnable, late="Abs")).check(inputs)
    assert behind.exit_status != 0 and behind[0].status in ("not-run", "changed")
