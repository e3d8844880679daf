"""Runs every code block of the README and the manual, and holds their tables against the code."""

import json
import os
import re
import runpy
import shlex
import subprocess
import sys
from typing import get_args

import numpy as np
import onnx
import pytest

import inspector
from inspector import limits
from inspector.cli import main
from inspector.commands.parser import command_parser
from inspector.precision.causes import CauseKind
from inspector.precision.narrowness import Narrowness
from tests.support.browser import free_port, wait_for_server
from tests.support.checkout import ROOT, copy_of_checkout
from tests.support.converting import NORM, to_float16, weighted
from tests.support.models import model

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GATE = """(float[4] x, int64[4] n) => (float[4] y, float[4] z) { [flip] a = Neg(x) [flip_again] b = Neg(x)
    [narrow] c = Cast<to=6>(a) [test] d = Cast<to=9>(c) [gate] e = Where(d, b, x) y = Mul(e, x)
    [wide] f = Cast<to=1>(n) z = Neg(f) }"""
# On that model, whose two Casts 1.25 fuses wrongly and the installed release does not.
EXIT_STATUS = {
    "diagnose model.onnx --inputs inputs.npz --on ort-webgpu": 0,
    "diagnose model.onnx --inputs inputs.npz --on ort-cpu --level basic --html report.html": 0,
    "diagnose model.onnx --inputs inputs.npz --on web-jsep": 0,
    "diagnose model.onnx --inputs inputs.npz --on web-webgpu@1.31.1": 0,
    "compare model.onnx --inputs inputs.npz --on web-wasm@1.31.1": 0,
    "check model.onnx --passes ort --repro repro": 0,
    "check model.onnx --inputs inputs.npz --passes ort --html report.html": 0,
    "check model.onnx --inputs inputs.npz --passes insert-cast@1.25,cast@1.25 --providers cpu --repro repro": 1,
    "scan . --release 1.25": 1,
    "compare model.onnx --inputs inputs.npz": 0,
    "compare half.onnx --reference model.onnx": 0,
    "compare half.onnx --inputs samples/ --reference model.onnx": 0,
    "fix half.onnx --reference model.onnx --output fixed.onnx": 0,
    "fix half.onnx --inputs samples/ --reference model.onnx --output fixed.onnx --on ort-webgpu": 0,
    "place model.onnx": 0,
    "doctor": 0,
    "steps model.onnx --passes cse,cast@1.25": 0,
    "check model.onnx --inputs samples/": 0,
    "place model.onnx --inputs inputs.npz": 0,
    "place model.onnx --node gate --ort-placement": 0,
    "diff model.onnx after.onnx": 1,
    "diff model.onnx after.onnx --inputs inputs.npz": 1,
    "diff model.onnx after.onnx --inputs samples/ --html report.html": 1,
}


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def text_of(name):
    return (ROOT / "docs" / f"{name}.md").read_text("utf-8")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    onnx.save(model(GATE), tmp_path / "model.onnx")
    inspector.trace(model(GATE), "cse,cast@1.25").result.save(tmp_path / "after.onnx")
    onnx.save(to_float16(model(GATE)), tmp_path / "half.onnx")
    (tmp_path / "samples").mkdir()
    for name in ("inputs.npz", "samples/first.npz"):
        np.savez(tmp_path / name, x=np.float32([0.5, -2, 0, 3]), n=np.arange(4))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UV_COMPILE_BYTECODE", "0")  # most of what a new environment holds is never imported
    return tmp_path


def serves(command, cwd, folder):
    port, log = free_port(), folder / "log"
    homes = dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"], str(folder / "jupyter"))
    with log.open("w") as file:
        options = {"cwd": cwd, "env": os.environ | homes | {"JUPYTER_TOKEN": "manual"}, "stdout": file, "stderr": file}
        server = subprocess.Popen([*command, "--no-browser", f"--port={port}"], **options)
    try:
        wait_for_server(server, f"http://127.0.0.1:{port}/api/status?token=manual", log)
    finally:
        server.terminate()
        server.wait(60)


def checkout_in(folder):
    copy = folder / "checkout"
    return copy if copy.exists() else copy_of_checkout(copy)


def run_line(words, folder):
    match words:
        case ["inspector", "lab", *_]:
            serves([sys.executable, "-m", *words], folder, folder)
        case ["inspector", *arguments]:
            assert main(arguments) == EXIT_STATUS[" ".join(arguments)], words
        case ["python3", "scripts/start.py", "tour"]:
            checkout = checkout_in(folder)
            serves([sys.executable, *words[1:]], checkout, folder)
            installed = {path.name.partition("-")[0] for path in checkout.glob(".venv/lib/*/site-packages/*.dist-info")}
            assert installed >= {"jupyterlab", "onnxruntime", "onnxruntime_ep_webgpu", "playwright"}
            assert installed.isdisjoint({"pytest", "mypy"})
        case ["python3", "scripts/start.py", "test", *_]:
            few = ["-q", "--numprocesses=0", "tests/passes/test_cast.py"]  # as this test is among them all
            subprocess.run([sys.executable, *words[1:], *few], cwd=checkout_in(folder), check=True)
        case ["python", "-m", "tests.benchmarks"]:
            assert "| WGSL MatMul" in subprocess.check_output(
                [sys.executable, *words[1:], "products"], cwd=ROOT, text=True
            )
        case _:
            raise AssertionError(f"No test runs {words}")


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
def test_the_code_of_a_page_runs(gpu, page, folder):
    program = "\n".join(code for language, code in blocks(page) if language == "python")
    subprocess.run([sys.executable, "-c", program], check=True, stdout=subprocess.DEVNULL)
    for line in (line for language, code in blocks(page) if language != "python" for line in code.splitlines()):
        run_line(shlex.split(line, comments=True), folder)


def anchors_of(page):
    """As GitHub makes them: a heading loses its punctuation."""
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8").lower(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page, target)
            assert not anchor or anchor in anchors_of(page.parent / target), (page, target, anchor)


def keys_of(value):
    if isinstance(value, list):
        return set().union(*map(keys_of, value))
    if not isinstance(value, dict):
        return set()
    inner = (part for key, part in value.items() if key not in ("versions", "checks", "channels"))
    return set(value).union(*map(keys_of, inner))


def test_every_json_key_flag_and_public_name_is_documented(gpu, folder, capsys):
    passes, documented = ["--passes", "cast,cast@1.25"], set(re.findall(r"`([\w-]+)", text_of("interface")))
    onnx.save(weighted(NORM), "norm.onnx")
    onnx.save(to_float16(weighted(NORM)), "norm_f16.onnx")
    commands = [
        ["compare", "norm_f16.onnx", "--reference", "norm.onnx"],
        ["fix", "norm_f16.onnx", "--output", "fixed.onnx"],
        ["steps", "model.onnx", *passes],
        ["check", "model.onnx", *passes],
        ["diff", "model.onnx", "after.onnx"],
        ["diagnose", "model.onnx"],
    ]
    for command in [*commands, ["compare", "model.onnx"], ["place", "model.onnx"], ["scan", ".", *passes], ["doctor"]]:
        main([*command, "--json"])
        printed = json.loads(capsys.readouterr().out)
        assert (printed["format"], keys_of(printed) - documented) == (1, set()), command
    parsers = command_parser()._subparsers._group_actions[0].choices.values()
    flags = {flag for parser in parsers for flag in parser._option_string_actions} - {"-h", "--help"}
    assert flags - documented == set()
    assert set(inspector.__all__) - documented == {"InspectorError"} and "InspectorError" in text_of("interface")


def test_the_tables_are_those_that_the_code_gives():
    assert runpy.run_path(str(ROOT / "scripts/kernel_coverage.py"))["table"]() in text_of("kernels")
    for release in inspector.cast_matrix()._matrix["releases"]:
        unsafe, missed = map(release["kinds"].count, ["unsafe", "missed"])
        assert f"| {release['label']} | {unsafe} | {missed} |" in text_of("passes")
    for kind in get_args(CauseKind):
        assert f"| `{kind}` |" in text_of("precision")
    budgets = sorted((kind.budget for kind in Narrowness if kind != Narrowness.NONE), reverse=True)
    assert f"| {' | '.join(map(str, budgets))} | {Narrowness.NONE.budget} |" in text_of("precision")
    for limit in (each for each in vars(limits).values() if isinstance(each, limits.Limit)):
        assert f"| `{limit.variable}` | {limit.default:,} |" in text_of("models")
