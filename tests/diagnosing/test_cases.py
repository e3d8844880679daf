"""Real faults of real releases, after public bug reports."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest

import inspector
from inspector.cli import main
from tests.support.models import case, cases

OF_CSE_AND_QDQ = {"ort-pass-double-qdq": "DoubleQDQPairsRemover", "cse-split-outputs": "CommonSubexpressionElimination"}
RUN_IT = """
import numpy as np
names = [each.name for each in session.get_outputs()]
np.savez("outputs.npz", **dict(zip(names, session.run(None, dict(np.load("inputs.npz"))))))
"""


def culprit_of(each):
    if str(each) in OF_CSE_AND_QDQ:
        return {"on": "ort-cpu", "kinds": ["rewrite"], "nodes": [], "optimizer": OF_CSE_AND_QDQ[str(each)]}
    return each.facts.get("culprit", {})


def marked(each):
    """A release is fetched, and each probe on WebGPU starts a process."""
    return pytest.param(each, id=str(each), marks=[] if culprit_of(each)["on"] == "ort-cpu" else [pytest.mark.slow])


ON_ORT = [each for each in cases("*") if culprit_of(each).get("on", "").startswith("ort-")]
FAULTY = [marked(each) for each in ON_ORT if culprit_of(each)["kinds"]]


def outputs_of_pasted(cause, each, folder):
    """In a process that has nothing of ours but the runtime's packages."""
    onnx.save(onnx.parser.parse_model(each.model.read_text("utf-8")), folder / "model.onnx")
    np.savez(folder / "inputs.npz", **each.inputs)
    python, settings = cause.record.workaround.trial.runtime.launcher()
    preload = {"LD_PRELOAD": settings["INSPECTOR_VULKAN_LOADER"]} if "INSPECTOR_VULKAN_LOADER" in settings else {}
    subprocess.run([python, "-c", cause.workaround + RUN_IT], cwd=folder, env={**settings, **preload}, check=True)
    return np.load(folder / "outputs.npz")


@pytest.mark.parametrize("each", FAULTY)
def test_the_cause_is_right_its_workaround_works_and_its_repro_fails(gpu, each, tmp_path):
    culprit = culprit_of(each)
    result = inspector.diagnose(each.model, each.inputs, culprit["on"])
    (cause,) = result.causes
    assert (cause.kind in culprit["kinds"], cause.optimizer, result.exit_status) == (True, culprit["optimizer"], 1)
    assert cause.nodes == (culprit["nodes"] or cause.nodes) and {*cause.nodes} <= {*inspector.load(each.model).reasons}
    each.assert_expected(outputs_of_pasted(cause, each, tmp_path))

    repro = result.repro(tmp_path / "repro")
    pins = json.loads((repro.folder / "case.json").read_text("utf-8"))["requirements"]
    assert repro.shown_by_ort and pins[0].endswith(f"=={result.record.runtime.version}")
    small = np.load(repro.folder / "inputs.npz")
    assert sum(array.size for array in small.values()) <= sum(array.size for array in each.inputs.values())


def test_the_sound_case_has_no_cause(gpu):
    sound = case("kernel-gridsample-fp16")
    result = inspector.diagnose(sound.model, sound.inputs, "ort-webgpu")
    assert (result.status, result.causes, result.assert_ok()) == ("agrees", [], None)


@pytest.mark.slow
@pytest.mark.parametrize("each", [each for each in ON_ORT if "fixed_in" in culprit_of(each)], ids=str)
def test_the_releases_that_broke_it_and_fixed_it_are_found(each, capsys):
    culprit, inputs = culprit_of(each), str(each.folder / "inputs.npz")
    flags = ["--inputs", inputs, "--on", culprit["on"], "--releases", "1.22..1.32", "--json"]
    assert main(["diagnose", str(each.model), *flags]) == 1
    found = json.loads(capsys.readouterr().out)
    assert (found["broke_in"], found["fixed_in"]) == (culprit.get("broke_in"), culprit["fixed_in"])


@pytest.mark.slow
def test_a_sound_release_finds_the_ones_that_were_not():
    each = case("ort-load-gather-topk-regression")
    result = inspector.diagnose(each.model, each.inputs, releases="1.23..1.28")
    assert (result.status, result.broke_in, result.fixed_in) == ("agrees", "1.24.1", culprit_of(each)["fixed_in"])


@pytest.mark.slow
def test_the_workaround_of_a_second_cause_still_installs_the_release_that_cured_the_first():
    loading, rounding = case("ort-load-gather-topk-regression"), case("ort-pass-double-qdq")
    first, second = (onnx.parser.parse_model(each.model.read_text("utf-8")) for each in (loading, rounding))
    both = onnx.compose.add_prefix(second, "second_")
    both.graph.MergeFrom(first.graph)
    result = inspector.diagnose(both, {**loading.inputs, "second_x": rounding.inputs["x"]}, "ort-cpu@1.26.0")
    assert [cause.kind for cause in result.causes] == ["load", "rewrite"]
    assert "Move to ONNX Runtime" in repr(result)
    assert ["# pip install onnxruntime" in cause.workaround for cause in result.causes] == [True, True]


@pytest.mark.slow
def test_a_repro_fetches_its_own_release_and_can_try_the_installed_one(tmp_path):
    each = case("ort-pass-skip-layernorm-gamma-rank")
    script = inspector.diagnose(each.model, each.inputs, "ort-cpu@1.24.2").repro(tmp_path).folder / "repro.py"
    pinned, installed = (
        subprocess.run([sys.executable, script, *flags], capture_output=True, text=True)
        for flags in ([], ["--installed"])
    )
    assert (pinned.returncode, pinned.stdout[:26], installed.returncode) == (1, "FAIL on onnxruntime 1.24.2", 0)
