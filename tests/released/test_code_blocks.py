"""Every code block of the released README and manual runs unchanged."""

import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnx
import pytest

from inspector.cli import main

ROOT = Path(__file__).parents[2]
DATA = Path(__file__).parent / "data"
PAGES = sorted(path.stem for path in (DATA / "manual").iterdir())

LAUNCHES = "it is accepted, and goes on to start another program"
EXISTS = "the module exists"
# The outcome of each shell line of a page, in order. A number is an exit status.
OUTCOMES = {
    "README": [LAUNCHES, LAUNCHES, LAUNCHES, 0, 0, 0, 1],
    "benchmarks": [EXISTS],
    "jobs": [0, 1, 1, 0, 0, 0, 1],
}
WRITTEN = {"README": ["inspect-model.ipynb"], "jobs": ["report.html", "repro/repro.py"]}


class Launched(BaseException):
    """It is no `Exception`, so that a command cannot take it for a fault of its own."""


def blocks(page, language):
    text = (DATA / "manual" / f"{page}.txt").read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The files that the manual's examples name."""
    for source, name in [("gate", "model"), ("gate_after", "after")]:
        text = (DATA / "models" / f"{source}.onnxtxt").read_text("utf-8")
        onnx.save(onnx.parser.parse_model(text), tmp_path / f"{name}.onnx")
    inputs = json.loads((DATA / "models" / "gate.json").read_text("utf-8"))
    np.savez(tmp_path / "inputs.npz", x=np.float32(inputs["x"]), n=np.int64(inputs["n"]))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def until_launch(function, arguments=()):
    def launch(*_, **__):
        raise Launched

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "execv", launch)
        patch.setattr(subprocess, "call", launch)
        patch.setattr(subprocess, "run", launch)
        patch.setattr(os, "environ", os.environ.copy())
        patch.setattr(sys, "argv", list(arguments))
        try:
            return function()
        except Launched:
            return LAUNCHES


def outcome_of(line, folder):
    match shlex.split(line, comments=True):
        case ["inspector", "lab", *arguments]:
            return until_launch(lambda: main(["lab", *arguments]))
        case ["inspector", *arguments]:
            return main(arguments)
        case ["python3", script, *arguments]:
            # A copy, as the script makes folders beside itself.
            shutil.copytree(ROOT / "scripts", folder / "scripts", dirs_exist_ok=True)
            return until_launch(lambda: runpy.run_path(script, run_name="__main__"), [script, *arguments])
        case ["python", "-m", package]:
            return EXISTS if find_spec(f"{package}.__main__") else None
    raise AssertionError(f"No test runs {line}")


def test_every_block_is_run_below():
    shell, python = (sum(len(blocks(page, language)) for page in PAGES) for language in ("sh", "python"))
    assert (shell, python) == (9, 10)
    assert [page for page in PAGES if blocks(page, "sh")] == list(OUTCOMES)


@pytest.mark.parametrize("page", ["README", "benchmarks", pytest.param("jobs", marks=pytest.mark.slow)])
def test_the_commands_of_a_page_end_as_they_did(gpu, folder, page):
    lines = "".join(blocks(page, "sh")).splitlines()
    assert [(line, outcome_of(line, folder)) for line in lines] == list(zip(lines, OUTCOMES[page], strict=True))
    assert [name for name in WRITTEN.get(page, []) if not (folder / name).is_file()] == []


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_python_of_a_page_runs(gpu, folder, page):
    """In a new process, so that a block gets no help from what other tests have imported."""
    done = subprocess.run([sys.executable, "-c", "\n".join(blocks(page, "python"))], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
