"""What the release at commit d04bf4f promised its users. `data/` holds what that release printed and wrote.

These tests use the public interface alone. A recording is never edited to make one pass.
"""

import shutil
from pathlib import Path

import pytest


@pytest.fixture
def models(tmp_path, monkeypatch):
    """The current folder, with the models and inputs that the recordings were made from."""
    folder = shutil.copytree(Path(__file__).parent / "data" / "models", tmp_path / "models")
    monkeypatch.chdir(folder)
    return folder
