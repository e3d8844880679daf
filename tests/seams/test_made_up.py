"""An operator and a back end, each added in one file, reach every result."""

import json
import runpy
from pathlib import Path

import numpy as np
import onnx
import pytest

import inspector
from inspector.backends import backend
from inspector.cli import main
from inspector.kernels.registry import NUMPY, WGSL
from inspector.operators import operator
from tests.support.models import model
from tests.support.widgets import settled

HALVES = """(float[2] x) => (float[2] y) {
    [p] a = custom.Halve(x) [q] b = custom.Halve(x) [sum] s = Add(a, b) [flip] y = Neg(s) }"""
ODD, EVEN = {"x": [3.0, 8.0]}, {"x": [4.0, 8.0]}


@pytest.fixture
def made_up(gpu, monkeypatch):
    """Imports the two files, and takes what they add out again afterwards."""
    assert list(NUMPY) and list(WGSL) and backend.backend_named("cpu")  # ours are in the catalogues before the copy
    for owner, name in [(operator, "_catalogue"), (backend, "_catalogue"), (NUMPY, "_versions"), (WGSL, "_versions")]:
        monkeypatch.setattr(owner, name, dict(getattr(owner, name)))
    for file in ("made_up_operator.py", "made_up_backend.py"):
        runpy.run_path(str(Path(__file__).with_name(file)))


@pytest.fixture
def arguments(tmp_path):
    onnx.save(model(HALVES), tmp_path / "m.onnx")
    np.savez(tmp_path / "inputs.npz", **ODD)
    return [str(tmp_path / "m.onnx"), "--inputs", str(tmp_path / "inputs.npz"), "--on", "abacus", "--no-ort"]


def test_without_the_files_neither_is_known():
    assert [refusal.gate for refusal in inspector.trace(model(HALVES)).refusals] == ["no schema"]
    with pytest.raises(inspector.InspectorError, match=r"Unknown back end 'abacus'.*ort-cpu"):
        inspector.compare(model(HALVES), on="abacus")


def test_both_are_in_check(made_up):
    trace = inspector.trace(model(HALVES))
    (verdict,) = trace.check(ODD, on="abacus")
    assert (verdict.step.removed, verdict.status, verdict.proved, verdict.webgpu) == (["q"], "same", True, "agrees")
    assert (verdict.columns, verdict.ort, verdict.is_finding) == ({"abacus": "differs"}, {}, True)
    cells = {column: verdict.cells["after", column]["b"].tolist() for column in ("cpu", "webgpu", "abacus")}
    assert cells == {"cpu": [1.5, 4], "webgpu": [1.5, 4], "abacus": [1, 4]}
    (verdict,) = trace.check(EVEN, on=["abacus"])
    assert (verdict.columns, verdict.is_finding) == ({"abacus": "agrees"}, False)


def test_both_are_in_compare(made_up):
    result = inspector.compare(model(HALVES), ODD, on="abacus")
    node = result.nodes["p"]
    assert (node.status, node.cpu_kernel, node.webgpu_kernel) == ("same", "numpy", "WGSL")
    statuses = {name: each.columns["abacus"].status for name, each in result.nodes.items()}
    assert statuses == {"p": "differs", "q": "differs", "sum": "agrees", "flip": "agrees"}
    assert (result.faults, result.ort_faults) == ([], [])
    (finding,) = result.findings
    assert finding.startswith("`p` (Halve) and 1 more: Going from numpy to Abacus 0.1 changes")


def test_types_are_inferred_past_the_operator(made_up):
    graph = inspector.load(model(HALVES)).record
    assert [str(graph.type(name)) for name in ("a", "s")] == ["float[2]", "float[2]"]


def test_both_are_in_the_json(made_up, arguments, capsys):
    assert main(["check", *arguments, "--json"]) == 1
    printed = json.loads(capsys.readouterr().out)
    assert (printed["steps"][0]["columns"], printed["steps"][0]["ort"]) == ({"abacus": "differs"}, {})
    assert [(each["kind"], each["column"]) for each in printed["finding_details"]] == [("backend", "abacus")]
    assert main(["compare", *arguments, "--json"]) == 1
    first = json.loads(capsys.readouterr().out)["nodes"][0]
    assert (first["op"], first["status"], first["columns"]["abacus"]["status"]) == ("Halve", "same", "differs")


@pytest.mark.parametrize("command", ["check", "compare"])
def test_both_are_in_the_page_and_the_repro(made_up, arguments, tmp_path, command):
    assert main([command, *arguments, "--html", str(tmp_path / "page.html"), "--repro", str(tmp_path / "repro")]) == 1
    assert "<th>Abacus</th>" in (tmp_path / "page.html").read_text("utf-8")
    assert "`Halve` goes wrong in Abacus 0.1" in (tmp_path / "repro/report.md").read_text("utf-8")
    stored = (np.load(tmp_path / f"repro/{name}.npz") for name in ("inputs", "expected", "actual"))
    assert [array.tolist() for file in stored for array in file.values()] == [[3], [1.5], [1]]


def test_both_are_in_the_widget(made_up):
    widget = inspector.show(model(HALVES), ODD, on="abacus")
    widget.position, widget.selection = 1, "p"
    settled(widget)
    assert ("abacus", "Abacus") in widget._verdict["columns"]
    assert [each["text"] for each in widget._verdict["tables"][0]["cells"]["after abacus"]["values"]] == ["1.0", "4.0"]
    assert "Halve" in widget._picture["panels"][0]["svg"]
    assert widget._node_values["pairs"] == ["output a", "output a, on Abacus", "input x"]
    assert "def halve" in widget._node["sources"][0][1] and "0.5 * x(i)" in widget._node["sources"][1][1]
    widget.close()
