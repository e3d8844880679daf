"""The lock, and the index that it is installed from."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
import venv
from importlib.metadata import requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.checkout import ROOT, copy_of_checkout
from tests.support.servers import refusing_server

LOCK = (ROOT / "requirements.lock").read_text("utf-8")
ENTRIES = [line for line in LOCK.replace("\\\n", "").splitlines() if not line.startswith("#")]
START = runpy.run_path(str(ROOT / "scripts/start.py"))


def applies(requirement, extra=""):
    return requirement.marker is None or requirement.marker.evaluate({"extra": extra})


def test_every_entry_is_a_version_with_hashes_and_nothing_is_an_address():
    entry = re.compile(r"[\w-]+==[\w.]+( ; [^:/@]+?)?( +--hash=sha256:[0-9a-f]{64})+")
    assert ENTRIES and [line for line in ENTRIES if not entry.fullmatch(line)] == []
    assert "://" not in LOCK


def test_the_lock_satisfies_pyproject_and_all_that_it_brings():
    pins = (Requirement(line.partition("--hash")[0]) for line in ENTRIES)
    locked = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins if applies(pin)}
    config = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    project = config["project"]
    lists = [project["dependencies"], *project["optional-dependencies"].values(), *config["dependency-groups"].values()]
    waiting, seen = [Requirement(text) for texts in lists for text in texts], set()
    while waiting:
        wanted = waiting.pop()
        name = canonicalize_name(wanted.name)
        assert name in locked and locked[name] in wanted.specifier, f"{wanted} is not locked. Run scripts/lock.py."
        for extra in {"", *wanted.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                waiting += [each for each in map(Requirement, requires(name) or []) if applies(each, extra)]


def test_uv_gets_pips_indexes_unless_it_has_its_own(monkeypatch):
    monkeypatch.setattr(os, "environ", {"UV_INDEX_URL": "file:///of-uv"})
    START["share_index_with_uv"]({"index-url": "file:///of-pip", "extra-index-url": "\nfile:///a\nfile:///b"})
    assert os.environ == {
        "UV_INDEX_URL": "file:///of-uv",
        "UV_INDEX": "file:///a file:///b",
        "UV_INDEX_STRATEGY": "unsafe-best-match",
    }


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)  # for its uv
    return copy_of_checkout(tmp_path / "checkout")


def script(checkout, *words):
    return subprocess.run([sys.executable, *words], cwd=checkout, capture_output=True, text=True)


@pytest.mark.slow
def test_locking_again_changes_nothing(checkout):
    done = script(checkout, "scripts/lock.py")
    assert done.returncode == 0, done.stderr
    assert (checkout / "requirements.lock").read_text("utf-8") == LOCK


@pytest.mark.slow
def test_a_package_with_another_hash_is_not_installed(checkout):
    (checkout / "requirements.lock").write_text(re.sub(r"sha256:\w+", f"sha256:{'0' * 64}", LOCK))
    done = script(checkout, "scripts/start.py", "install")
    assert (done.returncode, "Hash mismatch" in done.stderr) == (1, True), done.stderr


@pytest.mark.slow
def test_the_installation_asks_the_index_that_is_set_for_pip(checkout, tmp_path, monkeypatch):
    venv.create(checkout / ".tools", with_pip=True)
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
        monkeypatch.delenv(name)
    with refusing_server() as (address, asked):
        (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {address}/mirror\nextra-index-url =\n")
        monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
        assert script(checkout, "scripts/start.py", "install").returncode == 1
    assert asked and all(path.startswith("/mirror/") for path in asked)


@pytest.mark.parametrize("has_wheels", [True, False])
def test_the_tour_installs_onnx_runtime_and_does_without_where_it_cannot(monkeypatch, has_wheels):
    asked = []

    def installer(command, input=None, **_):
        asked.extend(filter(None, [input]))
        return subprocess.CompletedProcess(command, int(not has_wheels and "ort" in (input or "")), "")

    monkeypatch.setattr(subprocess, "run", installer)
    monkeypatch.setattr(shutil, "which", lambda name, path=None: name)
    START["install_packages"](for_tests=False)
    assert ["ort" in each for each in asked] == ([True] if has_wheels else [True, False])
