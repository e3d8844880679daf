"""The product as a stranger installs it: a wheel with every extra at the lowest versions, and a git URL with none."""

import json
import os
import shlex
import subprocess
import sys
import tomllib
import urllib.error
import urllib.request
from importlib.metadata import distributions
from pathlib import Path

import onnx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.support.browser import Lab, press, server_in, wait_for
from tests.support.checkout import ROOT, copy_of_checkout
from tests.support.converting import NORM, to_float16, weighted
from tests.support.models import TO_BOOL, model
from tests.support.web import in_chromium

# On one worker, so that each environment is made once.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("package")]

UV = [sys.executable, "-m", "uv", "--quiet"]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = {name: list(map(Requirement, texts)) for name, texts in PROJECT["optional-dependencies"].items()}
REQUIREMENTS = [*map(Requirement, PROJECT["dependencies"]), *(each for extra in EXTRAS.values() for each in extra)]
FLOORS = {
    canonicalize_name(each.name): Version(bound.version)
    for each in REQUIREMENTS
    for bound in each.specifier
    if bound.operator == ">="
}
HAS_WHEELS_OF_ALL_FLOORS = sys.version_info[:2] == (3, 11)
RUN_NOTEBOOKS = """
import importlib.util, nbformat, nbclient
from inspector.commands.lab import shipped_notebooks
from inspector.regressions import GALLERY
assert not any(map(importlib.util.find_spec, ["onnxruntime", "onnx_ir", "rattler"]))
assert "site-packages" in str(shipped_notebooks()) and (shipped_notebooks().parent / "py.typed").exists()
nbclient.NotebookClient(nbformat.read(shipped_notebooks() / "tour.ipynb", 4), timeout=300).execute()
assert GALLERY["dequantize-tail"].check().faults == ["dequantize"]
"""
USE_THE_LIBRARIES = """
import inspector, numpy, onnx_ir.passes.common, rattler
twice = '<ir_version: 10, opset_import: ["": 21]> g (float[2] x) => (float[2] y) { a=Neg(x) b=Neg(x) y=Add(a,b) }'
trace = inspector.trace(twice, onnx_ir.passes.common.CommonSubexpressionEliminationPass())
assert [verdict.status for verdict in trace.check()] == ["same"]
assert inspector.run(twice, [1, 4], kernels=inspector.kernel("Neg")(numpy.sqrt))["y"].tolist() == [2, 4]
assert rattler.solve and rattler.install and rattler.VirtualPackage.detect()
"""
CRASH_DURING_A_LOOK = """
from inspector.backends.web.headless import headless
with headless()._page():
    headless()._look("'x'.repeat(2 ** 28).split('')")  # V8 ends the process at an array of that size
"""


class Environment:
    """It is not activated, and its commands run in a folder that has only models."""

    def __init__(self, folder):
        self.folder, self.python = folder / "work", folder / "environment/bin/python"
        subprocess.run([*UV, "venv", "--python", sys.executable, folder / "environment"], check=True, cwd=folder)
        self.folder.mkdir()
        for name, proto in {"gate": model(TO_BOOL), "norm": weighted(NORM), "half": to_float16(weighted(NORM))}.items():
            onnx.save(proto, self.folder / f"{name}.onnx")

    def install(self, *arguments):
        subprocess.run([*UV, "pip", "install", "--python", self.python, *arguments], check=True, cwd=self.folder)

    def run(self, program, *arguments):
        command = [self.python.with_name(program), *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def output_of(self, line, exit_status=0):
        done = self.run("inspector", *line.split())
        assert (done.returncode, "Traceback" in done.stderr) == (exit_status, False), done.stdout + done.stderr
        return done.stdout

    def versions(self):
        found = distributions(path=list(map(str, self.python.parent.parent.glob("lib/*/site-packages"))))
        return {canonicalize_name(each.name): Version(each.version) for each in found}


@pytest.fixture(autouse=True)
def without_the_checkout(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.fixture(scope="module")
def lowest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lowest")
    subprocess.run([*UV, "build", "--wheel", "--out-dir", folder, ROOT], check=True)
    (wheel,) = folder.glob("*.whl")
    environment = Environment(folder)
    # To uv, a wheel's requirements are not direct ones. Those of a pyproject.toml are.
    direct = ["--requirements", ROOT / "pyproject.toml", "--all-extras", "--resolution", "lowest-direct"]
    # Or the newest IPython, which is no direct requirement, would lift psutil off its floor.
    pins = [f"{name}=={floor}" for name, floor in FLOORS.items()] if HAS_WHEELS_OF_ALL_FLOORS else []
    environment.install(f"{wheel}[{','.join(EXTRAS)}]", *direct, *pins, "--only-binary", ":all:")
    return environment


@pytest.fixture(scope="module")
def without_extras(tmp_path_factory):
    folder = tmp_path_factory.mktemp("without_extras")
    copy = copy_of_checkout(folder / "repository")
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "."],
    ):
        subprocess.run(["git", *command], cwd=copy, check=True, capture_output=True)
    environment = Environment(folder)
    environment.install(f"{PROJECT['name']} @ git+{copy.as_uri()}")
    return environment


@pytest.fixture(params=["lowest", "without_extras"])
def either(request):
    return request.getfixturevalue(request.param)


def test_every_requirement_has_a_floor_and_is_tested_at_it(lowest):
    assert set(FLOORS) == {canonicalize_name(each.name) for each in REQUIREMENTS}
    if HAS_WHEELS_OF_ALL_FLOORS:
        assert {name: version for name, version in lowest.versions().items() if name in FLOORS} == FLOORS


def test_check_finds_a_fault(gpu, either):
    assert "WebGPU agrees with numpy on 1 step" in either.output_of("check gate.onnx --passes cast@1.25", exit_status=1)


def test_fix_repairs_a_model(either):
    found = json.loads(either.output_of("fix half.onnx --reference norm.onnx --output fixed.onnx --json"))
    assert found["reached"] and found["restored"] and onnx.load(either.folder / "fixed.onnx").graph.node


@pytest.mark.parametrize("runtime", ["ort-cpu", "ort-webgpu", "web-wasm"])
def test_diagnose_runs_on_the_lowest_versions(gpu, lowest, runtime):
    found = json.loads(lowest.output_of(f"diagnose norm.onnx --on {runtime} --json"))
    assert (found["status"], bool(found["shaders"])) == ("agrees", runtime == "ort-webgpu")


def test_passes_and_kernels_of_ones_own_run_on_the_lowest_versions(lowest):
    done = lowest.run("python", "-c", USE_THE_LIBRARIES)
    assert done.returncode == 0, done.stderr


def test_the_lowest_playwright_tells_a_crashed_tab_from_a_hang(lowest):
    assert "PageLostError: its tab crashed" in lowest.run("python", "-c", CRASH_DURING_A_LOOK).stderr


def test_the_widget_draws_and_steps_in_the_lowest_jupyterlab(gpu, lowest):
    def step_to_the_finding(page):
        lab = Lab(lowest.folder, base, token, page.context.browser)
        with lab.running(
            lab.write("gate.ipynb", "import inspector\ninspector.show('gate.onnx', passes='cast@1.25')")
        ) as page:
            widget = page.locator(".onnx-inspector")
            wait_for(widget, step=0, checked="true")
            drawn = widget.locator('[data-kind="node"]').evaluate_all("all => all.map(each => each.dataset.name)")
            press(widget, "next finding")
            wait_for(widget, step=1, verdict="changed")
        return sorted(drawn), lab.errors

    with server_in(lowest.folder, lowest.python) as (base, token):
        assert in_chromium(step_to_the_finding) == (["narrow", "test"], [])


def test_the_tour_runs_without_extras(gpu, without_extras, monkeypatch):
    monkeypatch.setenv("PATH", str(without_extras.python.parent), prepend=os.pathsep)
    done = without_extras.run("python", "-c", RUN_NOTEBOOKS)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("runtime", "extra"), [("ort-cpu", "ort"), ("web-wasm", "web")])
def test_diagnose_names_the_packages_of_the_extra_that_it_lacks(without_extras, runtime, extra):
    done = without_extras.run("inspector", "diagnose", "norm.onnx", "--on", runtime)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    advised = shlex.split(done.stderr.partition("run: ")[2])
    assert advised == [str(without_extras.python), "-m", "pip", "install", *(each.name for each in EXTRAS[extra])]
    assert "pip" in without_extras.versions()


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
