"""`inspector doctor`, and what is said of an ONNX Runtime that cannot use its WebGPU plugin."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import version

import onnx
import pytest

import inspector
from inspector.backends.ort import installed, releases
from inspector.backends.ort.builds import INSTALLED, build_of
from inspector.backends.ort.runtimes import Ort
from inspector.cli import main
from inspector.commands import doctor
from tests.support.models import model

NEGATES = "(float[2] x) => (float[2] y) { [n] y = Neg(x) }"
OURS = {"drawing": True, "cpu": True, "webgpu": True}


@pytest.fixture
def examined(monkeypatch, capsys):
    """Gives the exit status and the text. It starts no browser, which takes seconds."""
    monkeypatch.setattr(doctor, "_try_browser", lambda *_: None)

    def examine(*flags):
        return main(["doctor", *flags]), capsys.readouterr().out

    INSTALLED.forget()
    yield examine
    INSTALLED.forget()


def hide(monkeypatch, *modules):
    find = installed.version
    monkeypatch.setattr(installed, "version", lambda module="onnxruntime": None if module in modules else find(module))


@pytest.fixture
def no_driver_for_ort(monkeypatch, tmp_path):
    """Only its workers see it, as this process has opened its adapter."""
    settings = installed.environment() | {"VK_DRIVER_FILES": str(tmp_path / "none.json")}
    monkeypatch.setattr(installed, "environment", lambda: settings)
    INSTALLED.forget()
    yield
    INSTALLED.forget()


def test_it_tries_everything_and_prints_no_noise(gpu):
    done = subprocess.run([sys.executable, "-m", "inspector", "doctor", "--json"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    found = json.loads(done.stdout)
    assert (found["checks"], found["failures"]) == (OURS | {"ort-cpu": True, "ort-webgpu": True}, {})
    for name in ("onnxruntime", "onnxruntime-ep-webgpu"):
        assert found["versions"][name] == version(name)


def test_an_absent_extra_is_a_note_with_its_cure(gpu, examined, monkeypatch):
    hide(monkeypatch, "onnxruntime", "onnxruntime_ep_webgpu")
    status, text = examined()
    assert (status, text.count("not installed"), "FAILED" in text, "None" in text) == (0, 2, False, False)
    assert "pip install onnxruntime onnxruntime-ep-webgpu\n" in text


def test_without_the_plugin_the_cpu_is_still_tried(gpu, examined, monkeypatch):
    hide(monkeypatch, "onnxruntime_ep_webgpu")
    INSTALLED.known = replace(INSTALLED.facts, providers=["CPUExecutionProvider"], plugin=None)
    status, text = examined("--json")
    found = json.loads(text)
    assert (status, found["checks"], str(Ort("webgpu")).endswith("on WebGPU")) == (0, OURS | {"ort-cpu": True}, True)
    assert found["notes"][-1].endswith("pip install onnxruntime-ep-webgpu")


@pytest.mark.parametrize(("module", "check"), [("onnxruntime", "ort-cpu"), ("onnxruntime_ep_webgpu", "ort-webgpu")])
def test_what_is_installed_and_broken_fails_with_its_reason(gpu, examined, monkeypatch, tmp_path, module, check):
    (tmp_path / f"{module}.py").write_text("raise ImportError('a library is missing')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    status, text = examined()
    (failed,) = (line for line in text.splitlines() if "FAILED" in line)
    assert (status, failed.split()[0], "a library is missing" in failed) == (1, check, True)


def test_right_values_without_a_shader_are_a_failure(gpu, examined, monkeypatch):
    session = Ort.session
    monkeypatch.setattr(Ort, "session", lambda self, *request: session(self.on_cpu(), *request))
    status, text = examined("--json")
    failures = json.loads(text)["failures"]
    assert (status, list(failures), "No node ran on WebGPU" in failures["ort-webgpu"]) == (1, ["ort-webgpu"], True)


def test_a_plugin_without_an_adapter_is_no_failure_on_a_machine_without_one(examined, no_adapter, no_driver_for_ort):
    status, text = examined()
    assert (status, "FAILED" in text, "found no WebGPU adapter. To get one, run: " in text) == (0, False, True)


def test_a_plugin_without_an_adapter_is_no_fault_of_a_model(gpu, no_driver_for_ort):
    result = inspector.compare(model(NEGATES), ort=True)
    assert (list(result.findings), result.nodes["n"].ort["ort-webgpu"].status) == ([], "not-run")
    assert "--install-software-gpu" in result.nodes["n"].ort["ort-webgpu"].why


@pytest.mark.slow
@pytest.mark.parametrize(
    ("release", "said"),
    [
        ("1.20.1", "is too old for its WebGPU plugin, which takes 1.24.4 or later"),
        ("1.24.2", "is too old for its WebGPU plugin, which takes 1.24.4 or later"),
        ("1.26.0", "refuses its WebGPU plugin"),
    ],
)
def test_a_release_that_cannot_use_the_plugin_says_so(gpu, release, said):
    runtime = Ort("webgpu", build_of(sys.executable, releases.folder_of("cpu", release)))
    with pytest.raises(inspector.InspectorError, match=f"^ONNX Runtime {release} {said}.* Choose a later release.$"):
        inspector.diagnose(model(NEGATES), on=runtime)
    runtime.rest()


@pytest.mark.slow
def test_an_installed_release_that_is_too_old_gets_one_line_with_the_cure(tmp_path):
    onnx.save(model(NEGATES), tmp_path / "model.onnx")
    command = [sys.executable, "-m", "inspector", "diagnose", tmp_path / "model.onnx", "--on", "ort-webgpu"]
    environment = os.environ | {"PYTHONPATH": str(releases.folder_of("cpu", "1.24.2"))}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n"), "1.24.2 is too old" in done.stderr) == (2, 1, True)
    assert done.stderr.endswith("pip install --upgrade onnxruntime onnxruntime-ep-webgpu\n")
