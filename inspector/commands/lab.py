"""`inspector lab`: puts a notebook into the current folder and opens it."""

import os
import subprocess
import sys
import sysconfig
from argparse import Namespace
from importlib.resources import files
from pathlib import Path

from inspector.api.runtimes import runtime_named
from inspector.commands.arguments import placed_model
from inspector.errors import InspectorError
from inspector.files import numbered_paths, user_path, write_new
from inspector.inputs.chosen import choose_inputs
from inspector.tools.choosing import chosen_passes


def run(arguments: Namespace) -> int:
    try:
        notebook = model_notebook(arguments) if arguments.model else tour(arguments)
    except OSError as error:
        raise InspectorError(
            f"Cannot write a notebook here: {error}. Run this in a folder you can write to."
        ) from error
    command = [sys.executable, "-m", "jupyterlab", str(notebook), "--ip=127.0.0.1", f"--notebook-dir={Path.cwd()}"]
    command += [f"--port={arguments.port}"] if arguments.port is not None else []
    command += ["--no-browser"] if arguments.no_browser else []
    # The environment need not be activated, yet `!inspector` and `!python` in a cell must be its own.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    if sys.platform == "win32":
        return subprocess.call(command)
    # Jupyter takes this process over, so that signals reach it and nothing is left behind.
    return os.execv(sys.executable, command + (["--allow-root"] if os.geteuid() == 0 else []))


def shipped_notebooks() -> Path:
    package = Path(str(files("inspector")))
    return next(folder for folder in [package / "notebooks", package.parent / "notebooks"] if folder.is_dir())


def tour(arguments: Namespace) -> Path:
    """Copies of all the notebooks, so that edits survive an upgrade. A copy that exists is left as it is."""
    if arguments.inputs or arguments.dim or arguments.on or _has_options_for_passes(arguments):
        raise InspectorError("These options need a model. Name one after `lab`, or leave them out.")
    folder = Path("inspector-notebooks")
    folder.mkdir(exist_ok=True)
    for shipped in shipped_notebooks().glob("*.ipynb"):
        if not os.path.lexists(folder / shipped.name):
            write_new(folder / shipped.name, shipped.read_text("utf-8"))
    return folder / "tour.ipynb"


def model_notebook(arguments: Namespace) -> Path:
    """Reuses a notebook only if it holds this very call."""
    import nbformat

    code = _code(arguments)
    for path in numbered_paths(f"inspect-{Path(arguments.model).stem}", ".ipynb"):
        if not path.exists():
            kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
            cells = [nbformat.v4.new_code_cell(code)]
            write_new(path, nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata=kernel)))
        try:
            if any(cell.source == code for cell in nbformat.read(path, as_version=4).cells):
                break
        except (ValueError, AttributeError, nbformat.ValidationError):
            continue  # someone else's file
    return path


def _code(arguments: Namespace) -> str:
    """Bad input is reported here, and not later in a browser."""
    passes = arguments.passes and [each.name for each in chosen_passes(arguments.passes)]
    choose_inputs(placed_model(arguments).record, arguments.inputs, dict(arguments.dim))
    providers = arguments.providers and arguments.providers.split(",")
    paths = [_absolute(path) for path in arguments.inputs or ()]
    inputs = paths[0] if len(paths) == 1 else paths
    if arguments.on:
        if _has_options_for_passes(arguments):
            raise InspectorError("With --on, the session has its own passes and placement. Leave those options out.")
        on, model = runtime_named(arguments.on).name, repr(_absolute(arguments.model))
        diagnosing = _call("diagnose", model, inputs=inputs, on=on, dims=dict(arguments.dim))
        return f"import inspector\n\nresult = {diagnosing}\ninspector.show(result)"
    placing = {"providers": providers, "overrides": dict(arguments.override), "ort": arguments.ort_placement}
    loading = _call("load", repr(_absolute(arguments.model)), **placing)
    showing = _call("show", "graph", inputs=inputs, passes=passes, dims=dict(arguments.dim))
    return f"import inspector\n\ngraph = {loading}\n{showing}"


def _has_options_for_passes(arguments: Namespace) -> bool:
    return bool(arguments.passes or arguments.providers or arguments.override or arguments.ort_placement)


def _call(function: str, first: str, **keywords: object) -> str:
    return f"inspector.{function}({', '.join([first, *(f'{k}={value!r}' for k, value in keywords.items() if value)])})"


def _absolute(path: str | Path) -> str:
    return str(user_path(path).absolute())
