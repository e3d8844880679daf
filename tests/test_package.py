"""The product as a stranger installs it."""

import os
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from tests.support.browser import server_in
from tests.support.checkout import ROOT, copy_of_checkout

UV = [sys.executable, "-m", "uv", "--quiet"]
RUN_NOTEBOOKS = """
import importlib.util, nbformat, nbclient
from inspector.commands.lab import shipped_notebooks
from inspector.regressions import GALLERY
assert not any(map(importlib.util.find_spec, ["onnxruntime", "onnx_ir", "rattler"]))
assert "site-packages" in str(shipped_notebooks()) and (shipped_notebooks().parent / "py.typed").exists()
nbclient.NotebookClient(nbformat.read(shipped_notebooks() / "tour.ipynb", 4), timeout=300).execute()
assert GALLERY["dequantize-tail"].check().faults == ["dequantize"]
print(GALLERY["float-int-bool"].model)
"""


def as_wheel(folder):
    subprocess.run([*UV, "build", "--wheel", "--out-dir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def as_git_url(folder):
    copy = copy_of_checkout(folder / "repository")
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "."],
    ):
        subprocess.run(["git", *command], cwd=copy, check=True, capture_output=True)
    return f"git+{copy.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("source", [as_wheel, as_git_url])
def test_the_tour_and_check_run_in_a_new_environment_without_extras(gpu, source, tmp_path):
    programs = tmp_path / "environment" / "bin"
    subprocess.run([*UV, "venv", "--python", sys.executable, programs.parent], check=True, cwd=tmp_path)
    subprocess.run([*UV, "pip", "install", "--python", programs / "python", source(tmp_path)], check=True, cwd=tmp_path)
    environment = {**os.environ, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": ""}
    options = {"cwd": tmp_path, "env": environment, "text": True, "stdout": subprocess.PIPE}
    model = subprocess.run([programs / "python", "-c", RUN_NOTEBOOKS], check=True, **options).stdout.strip()
    done = subprocess.run([programs / "inspector", "check", model, "--passes", "cast@1.25"], **options)
    assert (done.returncode, "WebGPU agrees with numpy" in done.stdout) == (1, True)


@pytest.mark.slow
def test_lab_keeps_edits_binds_to_loopback_and_wants_its_token(tmp_path):
    (tmp_path / "inspector-notebooks").mkdir()
    (tmp_path / "inspector-notebooks/tour.ipynb").write_text("mine")
    with server_in(tmp_path) as (base, _):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{base}/api/contents")
        port = f":{int(base.rpartition(':')[2]):04X}"
        rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
        assert [row[1] for row in rows if row[3] == "0A" and row[1].endswith(port)] == [f"0100007F{port}"]
    assert (tmp_path / "inspector-notebooks/tour.ipynb").read_text() == "mine"
    assert (tmp_path / "inspector-notebooks/cast-chains.ipynb").exists()
