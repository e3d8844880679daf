import pytest
from playwright.sync_api import expect

from tests.support.browser import PATIENCE_MS, lab_in


@pytest.fixture(scope="module")
def server(gpu, tmp_path_factory):
    expect.set_options(timeout=PATIENCE_MS)
    with lab_in(tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.fixture
def lab(server):
    """No test may make the page log an error or ask for anything outside."""
    server.errors = []
    yield server
    assert server.errors == []
    assert [url for url in server.requests if not url.startswith((server.base, "blob:", "data:"))] == []
