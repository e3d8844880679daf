import json
import os
import subprocess
import sys

import numpy as np
import onnx
import onnxoptimizer
import pytest

import inspector
from inspector.cli import main
from inspector.regressions import GALLERY
from tests.support.models import TO_BOOL, case, model

FILES = {"model.onnx", "inputs.npz", "expected.npz", "actual.npz", "case.json", "repro.py", "picture.svg", "report.md"}


def script(folder, packages=None):
    environment = os.environ | ({"PYTHONPATH": str(packages)} if packages else {})
    done = subprocess.run([sys.executable, folder / "repro.py"], capture_output=True, text=True, env=environment)
    return done.returncode, done.stdout


@pytest.fixture(scope="module")
def old_ort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("onnxruntime")
    install = ["-m", "uv", "pip", "install", "-q", "--python", sys.executable, "--no-deps", "--target", folder]
    if subprocess.call([sys.executable, *install, "onnxruntime==1.25.1"]):
        pytest.skip("ONNX Runtime 1.25.1 could not be downloaded")
    return folder


def test_the_planted_gate_becomes_two_casts_that_fail_on_1_25_and_pass_on_1_32(real, old_ort, tmp_path, capsys):
    path, folder = real("minilm_gated"), tmp_path / "repro"
    command = ["check", str(path), "--inputs", str(path.with_suffix(".npz")), "--passes", "cse,cast@1.25"]
    assert main([*command, "--repro", str(folder)]) == 1
    assert "does not show the fault" in capsys.readouterr().out
    small = onnx.load(folder / "model.onnx")
    onnx.checker.check_model(small, full_check=True)
    assert ([node.op_type for node in small.graph.node], list(small.graph.initializer)) == (["Cast", "Cast"], [])
    assert [array.size for array in np.load(folder / "inputs.npz").values()] == [1]
    assert (folder / "model.onnx").stat().st_size < 1000 and {each.name for each in folder.iterdir()} >= FILES
    assert "onnxruntime 1.32" in (folder / "report.md").read_text("utf-8")
    assert script(folder, old_ort)[0] == 1 and script(folder, old_ort)[1].startswith("FAIL on onnxruntime 1.25.1")
    assert script(folder)[0] == 0 and script(folder)[1].startswith("PASS on onnxruntime 1.32")


def test_a_fault_of_a_real_optimiser_is_shown_by_the_installed_release(tmp_path):
    double = case("ort-pass-double-qdq")
    repro = inspector.trace(double.model, "ort").check(double.inputs).findings[0].repro(tmp_path)
    assert (repro.shown_by_ort, np.load(tmp_path / "inputs.npz")["x"].size) == (True, 1)


@pytest.mark.slow
def test_the_script_calls_the_tool_at_fault_if_it_can_be_imported(tmp_path):
    pad = case("ort-pass-pad-into-maxpool")
    traces = {"tool": inspector.trace(pad.model, [onnxoptimizer.optimize])}
    traces["diff"] = inspector.diff(pad.model, traces["tool"].result)
    for name, trace in traces.items():
        assert trace.check(pad.inputs).findings[0].repro(tmp_path / name).shown_by_ort is None
        assert script(tmp_path / name)[0] == 1
        assert np.load(tmp_path / name / "inputs.npz")["x"].size == 1
    assert json.loads((tmp_path / "tool/case.json").read_text())["tool"] == "onnxoptimizer:optimize"


def test_a_kernels_repro_holds_no_more_weights_than_it_needs(gpu, real, tmp_path):
    name = "/encoder/layer.0/intermediate/dense/MatMul"
    spoiled = inspector.kernel("MatMul", nodes=name)(lambda a, b: a @ b * np.float32(1.1))
    repro = inspector.compare(real("minilm"), dims={"sequence_length": 4}, kernels=spoiled).repro(tmp_path)
    small = onnx.load(tmp_path / "model.onnx")
    assert ([node.name for node in small.graph.node], np.prod(small.graph.initializer[0].dims)) == ([name], 1)
    assert repro.shown_by_ort is False


def test_a_faulty_shader_and_a_float16_overflow_have_repros(gpu, tmp_path):
    assert GALLERY["dequantize-tail"].check().repro(tmp_path / "tail").shown_by_ort is False
    overflow = case("kernel-fp16-layernorm-overflow")
    inspector.compare(overflow.model, overflow.inputs).repro(tmp_path / "half")
    assert np.isinf(next(iter(np.load(tmp_path / "half/actual.npz").values()))).all()


def test_a_finding_inside_a_branch_is_taken_out_of_it(tmp_path):
    proto = model("""(float[4] x, bool c) => (bool[4] y) { y = If(c)<
        then_branch = t () => (bool[4] p) { a = Cast<to=6>(x) p = Cast<to=9>(a) },
        else_branch = e () => (bool[4] q) { q = Less(x, x) }> }""")
    inspector.trace(proto, "cast@1.25").check({"x": [0.0, 0.5, 1.0, 2.0], "c": True})[0].repro(tmp_path)
    assert [node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node] == ["Cast", "Cast"]


def test_names_stay_out_of_the_script_and_nothing_is_overwritten(tmp_path):
    proto = model(TO_BOOL)
    proto.graph.input[0].name = proto.graph.node[0].input[0] = name = 'file"); raise SystemExit(7) #'
    (verdict,) = inspector.trace(proto, "cast@1.25").check()
    verdict.repro(tmp_path)
    assert "cast@1.25 changes a model" in (tmp_path / "report.md").read_text("utf-8")
    assert name not in (tmp_path / "repro.py").read_text() and script(tmp_path)[0] == 0
    with pytest.raises(inspector.InspectorError, match="exists"):
        verdict.repro(tmp_path)
    with pytest.raises(inspector.InspectorError, match="no finding"):
        inspector.trace(proto, "cast@1.25").check({name: [1.0] * 4})[0].repro(tmp_path / "none")
    assert not (tmp_path / "none").exists()
