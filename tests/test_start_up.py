import os
import subprocess
import sys

import pytest

import inspector
from inspector.cli import main

HEAVY = {"onnx", "numpy", "ml_dtypes", "jinja2", "wgpu", "onnxruntime", "pygraphviz"}
HEAVY |= {"IPython", "ipywidgets", "anywidget", "jupyterlab"}


def heavy_after(code):
    program = f"import contextlib, sys\nwith contextlib.suppress(SystemExit):\n    {code}\nprint(*sys.modules)"
    return HEAVY & set(subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()[-1].split())


@pytest.mark.parametrize("words", [["--help"], ["check", "--help"], ["chekc"]])
def test_help_and_a_typo_load_nothing_heavy(words):
    assert heavy_after(f"import inspector.cli; inspector.cli.main({words})") == set()


def test_help_is_printed():
    assert subprocess.check_output([sys.executable, "-m", "inspector", "--help"]).startswith(b"usage: inspector")


def test_the_public_names_load_no_gpu_no_jupyter_and_no_runtime():
    assert heavy_after("exec('from inspector import *')") == {"onnx", "numpy", "ml_dtypes"}


def test_every_public_name_is_there_and_no_other():
    assert [getattr(inspector, name).__name__ for name in inspector.__all__] == inspector.__all__
    assert set(inspector.__all__) <= set(dir(inspector)) and not hasattr(inspector, "chekc")


@pytest.mark.parametrize(("given", "expected"), [({}, "16"), ({"OPENBLAS_THREAD_TIMEOUT": "26"}, "26")])
def test_the_command_lets_blas_threads_sleep_unless_told_otherwise(monkeypatch, given, expected):
    monkeypatch.setattr(os, "environ", dict(given))
    main(["chekc"])
    assert os.environ["OPENBLAS_THREAD_TIMEOUT"] == expected
