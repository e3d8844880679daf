"""The commands that messages advise are run as they stand, in environments that are not activated."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from uv import find_uv_bin

import inspector
from inspector.backends.ort import installed
from inspector.cli import main
from tests.support.models import TO_BOOL, model

ROOT = Path(inspector.__file__).parent.parent


def wheel(folder, name):
    """An empty stand-in, so that no index is needed."""
    info = f"{name}-1.dist-info"
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as archive:
        archive.writestr(f"{name}.py", "")
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")


@pytest.fixture(params=["uv", *(pytest.param(each, marks=pytest.mark.slow) for each in ("pip", "neither"))])
def bare(request, tmp_path):
    """A new environment's Python, and a shell that finds only the installer, and packages only in a local folder."""
    venv.create(tmp_path / "my env", with_pip=request.param == "pip", symlinks=True)
    (programs := tmp_path / "programs").mkdir()
    if request.param == "uv":
        (programs / "uv").symlink_to(find_uv_bin())
    for name in ("numpy", "onnxruntime"):
        wheel(tmp_path, name)
    settings = {"PATH": str(programs), "HOME": str(tmp_path), "PIP_NO_INDEX": "1", "UV_OFFLINE": "1"}
    settings |= dict.fromkeys(["PIP_FIND_LINKS", "UV_FIND_LINKS"], str(tmp_path))

    def shell(*command):
        is_line = len(command) == 1
        options = {"env": settings, "cwd": tmp_path, "text": True, "capture_output": True, "shell": is_line}
        return subprocess.run(command[0] if is_line else command, **options)

    return tmp_path / "my env/bin/python", shell


def step_repro(folder):
    return inspector.trace(model(TO_BOOL), "cast@1.25").check({"x": [0.5] * 4})[0].repro(folder)


def test_the_advised_command_installs_into_the_environment_that_gave_it(bare):
    python, shell = bare
    advise = f"import runpy; print(runpy.run_path({str(ROOT / 'inspector/advice.py')!r})['install_command']('numpy'))"
    assert shell(python, "-c", "import numpy").returncode == 1
    assert shell(shell(python, "-c", advise).stdout).returncode == 0
    assert shell(python, "-c", "import numpy").returncode == 0


def test_a_repros_script_says_how_to_get_what_it_lacks(bare, tmp_path):
    python, shell = bare
    done = shell(python, step_repro(tmp_path / "repro").folder / "repro.py")
    assert done.returncode == 2 and shell(done.stdout.partition("Run: ")[2]).returncode == 0
    assert shell(python, "-c", "import numpy, onnxruntime").returncode == 0


def test_a_repro_on_webgpu_runs_by_its_own_advice_with_no_variable_set(gpu, tmp_path):
    overflow = model("(float16[1] x) => (float16[1] y) { a = Mul(x, x) y = Div(a, x) }")
    repro = inspector.compare(overflow, [300.0]).repro(tmp_path / "my repro")
    settings = {name: os.environ[name] for name in ("HOME", "XDG_CACHE_HOME") if name in os.environ}
    done = subprocess.run(repro.why.partition("yourself: ")[2], shell=True, env=settings, capture_output=True, cwd="/")
    assert (done.returncode, done.stdout[:4]) == (1, b"FAIL")


def test_the_report_of_a_repro_has_no_path_of_this_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(installed, "version", lambda module="": None)
    repro = step_repro(tmp_path)
    assert "pip install" in repro.why and sys.executable in repro.why
    assert sys.prefix not in (tmp_path / "report.md").read_text("utf-8")


@pytest.mark.parametrize("path", ["", sysconfig.get_path("scripts")])
def test_an_advised_command_of_ours_runs_whether_the_environment_is_activated_or_not(path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", path)
    assert main(["check"]) == 2
    advised = capsys.readouterr().err.split("`")[1]
    assert subprocess.check_output(advised, shell=True, text=True).startswith("usage: inspector check")


def test_a_package_that_is_installed_while_a_notebook_runs_is_found(tmp_path, monkeypatch):
    assert installed.version("installed_later") is None
    wheel(tmp_path, "installed_later")
    shutil.unpack_archive(tmp_path / "installed_later-1-py3-none-any.whl", tmp_path, "zip")
    monkeypatch.syspath_prepend(tmp_path)
    assert installed.version("installed_later") == "1"


def test_lab_puts_its_environment_on_the_path_of_the_notebooks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.defpath)
    monkeypatch.setattr(os, "execv", lambda *_: 0)
    assert main(["lab"]) == 0
    assert Path(shutil.which("inspector")).parent == Path(sys.executable).parent
