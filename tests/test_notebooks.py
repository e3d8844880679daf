import nbformat
import pytest
from nbclient import NotebookClient

from inspector.commands.lab import shipped_notebooks


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(shipped_notebooks().rglob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_something(gpu, path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "verdicts are computed, never stored"
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": str(tmp_path)}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("data" in output for output in outputs)
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
