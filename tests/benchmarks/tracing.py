import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import onnx_ir
from onnx_ir.passes.common import CommonSubexpressionEliminationPass

import inspector
from tests.benchmarks.measuring import cpu_seconds, medians, peak_memory
from tests.support.checkout import ROOT, package_at
from tests.support.large_models import saved_beside


def against_onnx_ir(real):
    path = real("piper")
    times = medians(
        partial(inspector.trace, path, ["cse"]),
        lambda: CommonSubexpressionEliminationPass()(onnx_ir.load(path)),
        rounds=15,
    )
    yield "load, place and trace piper, against onnx-ir's load and CSE", *times, "s"


def at_64000_nodes(real):
    paths = [saved_beside(real("piper"), 64_000), real("piper")]
    yield (
        "trace 64,000 nodes, against piper",
        *medians(*(partial(inspector.trace, path) for path in paths), rounds=3),
        "s",
    )
    peaks = [
        list(peak_memory("import inspector\ninspector.trace", f"trace = inspector.trace({str(path)!r})"))
        for path in paths
    ]
    yield "memory for that, against piper", *(after - before for before, after in peaks), "MB"


def finding_and_reducing(real):
    """The peer is the same command without the repro."""
    path = real("minilm_gated")
    command = [
        sys.executable,
        "-m",
        "inspector",
        "check",
        path,
        "--inputs",
        path.with_suffix(".npz"),
        "--passes",
        "cast@1.25",
    ]

    runs = [
        (cpu_seconds([*command, "--repro", path.parent / f"repro{i}"], 1), cpu_seconds(command, 1)) for i in range(3)
    ]
    yield "CPU time of `check --repro` on minilm_gated, against `check`", *(sorted(each)[1] for each in zip(*runs)), "s"


def check_against_first_release(real):
    path = real("piper")
    command = [sys.executable, "-m", "inspector", "check", path, "--inputs", path.with_suffix(".npz")]
    checkouts = [ROOT, package_at("d04bf4f", path.parent / "first_release")]

    def in_checkout(checkout):
        start = os.times()
        assert subprocess.run(command, cwd=checkout, stdout=subprocess.DEVNULL).returncode in (0, 3)
        return sum(os.times()[2:4]) - sum(start[2:4])

    _warming, *runs = ([*map(in_checkout, checkouts)] for _ in range(4))
    times = (sorted(each)[1] for each in zip(*runs))
    yield "CPU time of `check` on piper with its inputs, against commit d04bf4f", *times, "s"


def help_against_onnx(_):
    commands = [[Path(sys.executable).with_name("inspector"), "--help"], [sys.executable, "-c", "import onnx"]]
    jobs = (partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=True) for command in commands)
    yield "`inspector --help`, against importing onnx", *medians(*jobs, rounds=15), "s"
