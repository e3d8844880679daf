"""`python -m tests.benchmarks [NAME...]` prints the tables of docs/benchmarks.md. Each ratio is from one run."""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is not compiled anew on every import

from inspector.kernels.webgpu.adapter import adapter_name
from tests.benchmarks import diagnosing, growth, kernels, repairing, screen, tracing
from tests.support import real_models

BENCHMARKS = {
    "numpy": kernels.numpy_against_ort,
    "webgpu": kernels.placed_against_ort,
    "products": kernels.tiled_against_naive,
    "memory": kernels.memory_of_compare,
    "tracing": tracing.against_onnx_ir,
    "scale": tracing.at_64000_nodes,
    "growth": growth.at_ten_times_the_size,
    "repro": tracing.finding_and_reducing,
    "check": tracing.check_against_first_release,
    "diagnose": diagnosing.against_one_session,
    "reduce": diagnosing.against_polygraphy,
    "browser": diagnosing.against_a_page,
    "help": tracing.help_against_onnx,
    "opening": screen.against_netron,
    "stepping": screen.click_to_paint,
}

with tempfile.TemporaryDirectory() as folder:
    print(f"{os.cpu_count()} cores; adapter: {adapter_name()}\n")
    print("| measure | ours | peer | ratio |\n|---|---|---|---|")
    real, names = partial(real_models.fetch, folder=Path(folder)), sys.argv[1:] or [*BENCHMARKS, "fix"]
    for name in (name for name in names if name != "fix"):
        for measure, ours, peer, unit in BENCHMARKS[name](real):
            print(f"| {measure} | {ours:.3g} {unit} | {peer:.3g} {unit} | {ours / peer:.2f} |", flush=True)
    if "fix" in names:
        repairing.print_table(real)
