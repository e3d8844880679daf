"""`inspector lab`: puts a notebook into the current folder and opens it."""

import os
import re
import subprocess
import sys
from argparse import Namespace
from importlib.resources import files
from itertools import count
from pathlib import Path

from inspector.commands.stepping import placed_model
from inspector.errors import InspectorError
from inspector.evaluation.chosen_inputs import choose_inputs
from inspector.passes.catalogue import passes_named


def run(arguments: Namespace) -> int:
    try:
        notebook = model_notebook(arguments) if arguments.model else tour(arguments)
    except OSError as error:
        raise InspectorError(
            f"Cannot write a notebook here: {error}. Run this in a folder you can write to."
        ) from error
    command = [sys.executable, "-m", "jupyterlab", str(notebook), "--ip=127.0.0.1"]
    command += [f"--port={arguments.port}"] if arguments.port is not None else []
    command += ["--no-browser"] if arguments.no_browser else []
    if sys.platform == "win32":
        return subprocess.call(command)
    # Jupyter takes this process over, so that signals reach it and nothing is left behind.
    return os.execv(sys.executable, command + (["--allow-root"] if os.geteuid() == 0 else []))


def shipped_notebooks() -> Path:
    package = Path(str(files("inspector")))
    return next(folder for folder in [package / "notebooks", package.parent / "notebooks"] if folder.is_dir())


def tour(arguments: Namespace) -> Path:
    """A copy, so that edits survive an upgrade. A copy that exists is opened as it is."""
    if arguments.inputs or arguments.passes or arguments.providers or arguments.override or arguments.dim:
        raise InspectorError("These options need a model. Run `inspector lab MODEL` with them, or leave them out.")
    copy = Path("inspector-tour.ipynb")
    if not copy.exists():
        _create(copy, (shipped_notebooks() / "tour.ipynb").read_text("utf-8"))
    return copy


def model_notebook(arguments: Namespace) -> Path:
    """Reuses a notebook only if it holds this very call."""
    import nbformat

    code = _code(arguments)
    stem = re.sub(r"[^\w.-]", "_", Path(arguments.model).stem)[:80]
    for number in count(1):
        path = Path(f"inspect-{stem}{f'-{number}' if number > 1 else ''}.ipynb")
        if not path.exists():
            kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
            cells = [nbformat.v4.new_code_cell(code)]
            _create(path, nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata=kernel)))
        try:
            if any(cell.source == code for cell in nbformat.read(path, as_version=4).cells):
                break
        except (ValueError, AttributeError, nbformat.ValidationError):
            continue  # someone else's file
    return path


def _code(arguments: Namespace) -> str:
    """Bad input is reported here, and not later in a browser."""
    passes = arguments.passes and [each.name for each in passes_named(arguments.passes)]
    choose_inputs(placed_model(arguments)._core, arguments.inputs, dict(arguments.dim))
    providers = arguments.providers and arguments.providers.split(",")
    inputs = arguments.inputs and _absolute(arguments.inputs)
    loading = _call("load", repr(_absolute(arguments.model)), providers=providers, overrides=dict(arguments.override))
    showing = _call("show", "graph", inputs=inputs, passes=passes, dims=dict(arguments.dim))
    return f"import inspector\n\ngraph = {loading}\n{showing}"


def _call(function: str, first: str, **keywords: object) -> str:
    return f"inspector.{function}({', '.join([first, *(f'{k}={value!r}' for k, value in keywords.items() if value)])})"


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())


def _create(path: Path, text: str) -> None:
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
