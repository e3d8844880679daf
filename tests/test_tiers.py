"""What `--quick` runs, and what it cannot do."""

import os
import re
import subprocess
import sys

import pytest

from tests.support.checkout import ROOT
from tests.support.servers import refusing_server

pytestmark = pytest.mark.slow

SORTS = """import pytest
@pytest.fixture
def real(): pass
@pytest.fixture
def lab(): pass
@pytest.fixture
def derived(real): pass
def test_plain(): pass
def test_model(derived): pass
def test_browser(lab): pass
@pytest.mark.slow
def test_marked(): pass
@pytest.mark.sliced(every=2)
@pytest.mark.parametrize("seed", range(3))
def test_seeds(seed): pass
"""
DOWNLOADS = """from tests.support.real_models import fetch
def test_it(tmp_path):
    fetch("minilm", tmp_path)
"""
BROWSES = """from playwright.sync_api import sync_playwright
def test_it():
    with sync_playwright():
        pass
"""


def pytest_on(source, folder, *options, **variables):
    (folder / "test_it.py").write_text(source)
    command = [sys.executable, "-m", "pytest", "-p", "tests.support.tiers", "-rA", *options]
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True).stdout


def passed(output):
    return re.findall(r"^PASSED \S+::test_(\S+)", output, re.MULTILINE)


def test_the_quick_tier_is_a_part_and_the_full_one_is_all(tmp_path):
    assert passed(pytest_on(SORTS, tmp_path, "--quick")) == ["plain", "seeds[0]", "seeds[2]"]
    assert len(passed(pytest_on(SORTS, tmp_path))) == 7


def test_a_quick_test_gets_no_model_from_the_hub_or_its_cache(tmp_path, real):
    real("minilm")
    with refusing_server() as (address, asked):
        output = pytest_on(DOWNLOADS, tmp_path, "--quick", HF_ENDPOINT=address)
    assert (asked, "1 failed" in output, "LocalEntryNotFoundError" in output) == ([], True, True)


def test_a_quick_test_gets_no_browser(tmp_path):
    output = pytest_on(BROWSES, tmp_path, "--quick")
    assert "1 failed" in output and "the-quick-tier-has-no-browser" in output
