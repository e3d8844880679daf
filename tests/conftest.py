import os
import sys

import pytest
from filelock import FileLock

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Each core has a worker of its own, and OpenBLAS's idle threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Otherwise each of the many child processes compiles the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

from inspector.kernels.webgpu import adapter
from tests.support import browser, real_models

pytest_plugins = ["tests.support.tiers"]
sys.dont_write_bytecode = False


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A skip is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def gpu():
    try:
        return adapter.device()
    except adapter.NoAdapterError as error:
        pytest.skip(str(error))


@pytest.fixture
def no_adapter(monkeypatch):
    """wgpu as it is on a machine without any driver."""
    import wgpu

    def refuse(**_):
        raise RuntimeError("Request adapter failed")

    monkeypatch.setattr(wgpu.gpu, "request_adapter_sync", refuse)
    monkeypatch.setattr(adapter, "_open", adapter._open.__wrapped__)


@pytest.fixture
def lacking(monkeypatch):
    """`lacking(WGSL, "Sinh")` takes that kernel away, so that a test of a gap outlives the gaps of today."""

    def take_away(kernels, op):
        find = kernels.find
        monkeypatch.setattr(kernels, "find", lambda *key: None if key[1] == op else find(*key))

    return take_away


@pytest.fixture(scope="session")
def real(tmp_path_factory, worker_id, pytestconfig):
    """`real("minilm")` is the path of that model. The workers share the files."""
    assert not pytestconfig.getoption("quick"), "A quick test cannot have a real model. Mark it as slow."
    own = tmp_path_factory.getbasetemp()
    folder = (own if worker_id == "master" else own.parent) / "models"
    folder.mkdir(exist_ok=True)

    def path_of(name):
        try:
            with FileLock(folder / f"{name.partition('_')[0]}.lock"):  # a variant may fetch its original
                return real_models.fetch(name, folder)
        except OSError as error:
            pytest.skip(f"{name} could not be downloaded: {error}")

    return path_of


@pytest.fixture(scope="session")
def shared_lab(gpu, tmp_path_factory):
    with browser.lab_in(tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.fixture
def lab(shared_lab):
    """No test may make the page log an error or ask for anything outside."""
    shared_lab.errors.clear()
    shared_lab.requests.clear()
    yield shared_lab
    assert shared_lab.errors == []
    assert [url for url in shared_lab.requests if not url.startswith((shared_lab.base, "blob:", "data:"))] == []
