"""The pytest plugin that says which tests `--quick` runs, and how the workers of a full run share them all."""

import gc
import os
from collections import Counter

import pytest

FULL_TIER_FIXTURES = {"real", "lab"}

# Child processes inherit these, so no route leads from the quick tier to a model or a browser.
BARRIERS = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_CACHE": "the-quick-tier-has-no-models",
    "PLAYWRIGHT_NODEJS_PATH": "the-quick-tier-has-no-browser",
    "BROWSER": "true",  # what Python's `webbrowser`, and so Jupyter, runs instead of one
}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="no slow test, no real model and no browser")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: runs only in the full tier")
    config.addinivalue_line("markers", "sliced(every): the quick tier runs the first case, and one in `every` after it")
    if config.getoption("quick"):
        os.environ.update(BARRIERS)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if FULL_TIER_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")
        if "lab" in item.fixturenames:  # on one worker, so that there is one server and one browser
            item.add_marker(pytest.mark.xdist_group("browser"))
    if hasattr(config, "workerinput"):  # the short tests come last, to fill the time of whichever worker is free
        items.sort(key=lambda item: item.get_closest_marker("slow") is None)
    if config.getoption("quick"):
        kept = dict.fromkeys(_sliced(item for item in items if not item.get_closest_marker("slow")))
        config.hook.pytest_deselected(items=[item for item in items if item not in kept])
        items[:] = kept


def pytest_collection_finish():
    gc.freeze()  # or the tests of large graphs spend their time searching thousands of collected cases for garbage


def _sliced(items):
    cases_seen = Counter()
    for item in items:
        marker = item.get_closest_marker("sliced")
        if marker is None or cases_seen[item.function] % marker.kwargs["every"] == 0:
            yield item
        cases_seen[item.function] += 1
