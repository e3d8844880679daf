"""A released repro folder still opens, and today's folders have all that it has."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import inspector
from inspector.backends.ort.installed import environment
from inspector.cli import main

REPROS = Path(__file__).parent / "data" / "repros"
WRITTEN_BY = {
    "step": "check gate.onnxtxt --inputs gate.json --passes cse,cast@1.25",
    "kernel": "compare overflow.onnxtxt --inputs overflow.json --no-ort",
}
# The installed ONNX Runtime no longer has the step's fault. float16 overflows on every WebGPU.
SCRIPT_ENDS = {"step": (0, "PASS"), "kernel": (1, "FAIL")}


def arrays(folder, name):
    with np.load(folder / f"{name}.npz", allow_pickle=False) as stored:
        return dict(stored)


def plainly(values):
    return {name: (array.dtype, array.tolist()) for name, array in values.items()}


def run_script(folder):
    """With the software adapter in reach, on a machine that has no other."""
    settings = environment()
    if loader := settings.get("INSPECTOR_VULKAN_LOADER"):
        settings["LD_PRELOAD"] = loader
    command = [sys.executable, folder / "repro.py"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | settings)
    return done.returncode, done.stdout[:4]


def test_a_steps_folder_holds_the_finding():
    before, after, inputs = (REPROS / "step" / name for name in ("model.onnx", "after.onnx", "inputs.npz"))
    for model, outputs in [(before, "expected"), (after, "actual")]:
        onnx.checker.check_model(inspector.load(model).to_onnx(), full_check=True)
        assert plainly(inspector.run(model, inputs)) == plainly(arrays(REPROS / "step", outputs))
    assert [verdict.status for verdict in inspector.diff(before, after).check(inputs).findings] == ["changed"]


def test_a_kernels_folder_holds_the_finding(gpu):
    folder = REPROS / "kernel"
    model, inputs = folder / "model.onnx", folder / "inputs.npz"
    onnx.checker.check_model(inspector.load(model).to_onnx(), full_check=True)
    assert plainly(inspector.run(model, inputs, "webgpu")) == plainly(arrays(folder, "actual"))
    x = arrays(folder, "inputs")["x"].astype("float32")
    assert plainly({"y": (x * x / x).astype("float16")}) == plainly(arrays(folder, "expected"))
    comparison = inspector.compare(model, inputs)
    assert (len(comparison.findings), comparison.first_non_finite) == (1, "square")


@pytest.mark.slow
@pytest.mark.parametrize("kind", WRITTEN_BY)
def test_the_script_of_a_released_folder_runs(gpu, kind):
    assert run_script(REPROS / kind) == SCRIPT_ENDS[kind]


@pytest.mark.parametrize("kind", ["step", pytest.param("kernel", marks=pytest.mark.slow)])
def test_todays_folder_has_every_file_and_setting(gpu, models, kind):
    then, now = REPROS / kind, models / "repro"
    assert main([*WRITTEN_BY[kind].split(), "--repro", str(now)]) == 1
    assert {path.name for path in then.iterdir()} <= {path.name for path in now.iterdir()}
    settings_then, settings_now = (json.loads((folder / "case.json").read_text("utf-8")) for folder in (then, now))
    assert {key: settings_now.get(key, KeyError) for key in settings_then} == settings_then


@pytest.mark.slow
@pytest.mark.parametrize("kind", WRITTEN_BY)
def test_the_released_script_reads_todays_folder(gpu, models, kind):
    assert main([*WRITTEN_BY[kind].split(), "--repro", "repro"]) == 1
    shutil.copy(REPROS / kind / "repro.py", models / "repro")
    assert run_script(models / "repro") == SCRIPT_ENDS[kind]
