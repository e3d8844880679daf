import os
import sys

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Each core has a worker of its own, and OpenBLAS's idle threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Otherwise each of the many child processes compiles the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

from inspector.kernels.webgpu import adapter
from tests.support import real_models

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


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    """`real("minilm")` is the path of that model."""
    folder = tmp_path_factory.mktemp("models")

    def path_of(name):
        try:
            return real_models.fetch(name, folder)
        except OSError as error:
            pytest.skip(f"{name} could not be downloaded: {error}")

    return path_of


def pytest_itemcollected(item):
    if item.originalname in ("test_in_wgsl", "test_three_implementations_agree"):
        item.add_marker(pytest.mark.sliced(every=7))
