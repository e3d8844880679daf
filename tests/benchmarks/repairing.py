"""T5 in float16, repaired by `fix` and by its peers. `INSPECTOR_AUTOCAST` names a Python that has nvidia-modelopt."""

import json
import os
import subprocess
import sys
import time

import numpy as np

import inspector
from tests.benchmarks.measuring import python_with
from tests.support import ort
from tests.support.converting import cosine, narrow_products
from tests.support.real_models import t5_notebook

UNSEEN = [
    "Hello.",
    "Is a whale a fish? Answer yes or no.",
    "What is 17 times 23?",
    "Übersetze ins Englische: Der Zug hat heute zehn Minuten Verspätung.",
    "def area(r): return 3.14159 * r ** 2",
    "Summarise: the ferry left at dawn, and by noon the fog had lifted from the islands.",
    "Review: the soup was cold, the waiter was rude, and we waited an hour. Is this review positive or negative?",
    "Premise: two dogs run through a field. Hypothesis: animals are outdoors. Does the premise entail the hypothesis?",
]
AUTO_MIXED_PRECISION = """
import sys, numpy as np, onnx
from onnxconverter_common.auto_mixed_precision import auto_convert_mixed_precision

def is_near(old, new):
    a, b = old[0].ravel().astype(float), new[0].ravel().astype(float)
    return a @ b >= 0.9999 * np.linalg.norm(a) * np.linalg.norm(b) > 0

original, inputs, result = sys.argv[1:]
onnx.save(auto_convert_mixed_precision(onnx.load(original), dict(np.load(inputs)), is_near, keep_io_types=True), result)
"""
AUTOCAST = """
import sys, onnx
from modelopt.onnx.autocast import convert_to_mixed_precision

original, inputs, result = sys.argv[1:]
onnx.save(convert_to_mixed_precision(original, keep_io_types=True, calibration_data=inputs, providers=["cpu"]), result)
"""


def tools(original, half, folder):
    """Each command is given the path of its result last."""
    inputs = original.with_suffix(".npz")
    ours = [sys.executable, "-m", "inspector", "fix", half, "--inputs", inputs, "--reference", original]
    yield "`fix --on ort-webgpu`", [*ours, "--on", "ort-webgpu", "--json", "--output"]
    python = python_with(["onnxconverter-common", "onnxruntime"], folder)
    yield "`auto_mixed_precision`", [python, "-c", AUTO_MIXED_PRECISION, original, inputs]
    if autocast := os.environ.get("INSPECTOR_AUTOCAST"):
        yield "AutoCast", [autocast, "-c", AUTOCAST, original, inputs]
    else:
        print("Skipped AutoCast. Set INSPECTOR_AUTOCAST to a Python that has nvidia-modelopt.", file=sys.stderr)


def cosine_on_webgpu(original, repaired, sample):
    (right,), (found,) = ort.run(original, sample).values(), inspector.run(repaired, sample, "ort-webgpu").values()
    return cosine(right, found) if found.any() else 0.0


def rows(original, half, unseen, folder):
    for number, (name, command) in enumerate(tools(original, half, folder)):
        start, result = time.perf_counter(), folder / f"{number}.onnx"
        done = subprocess.run([*command, result], capture_output=True, text=True, cwd=folder)
        seconds = f"{time.perf_counter() - start:.0f} s"
        if done.returncode:
            yield name, f"fails: {done.stderr.strip().splitlines()[-1][:300]}", "", "", "", seconds
            continue
        runs = f", {json.loads(done.stdout)['runs']} runs" if "--json" in command else ""
        samples, narrow = [dict(np.load(original.with_suffix(".npz"))), *unseen], narrow_products(result)
        seen, *others = (cosine_on_webgpu(original, result, sample) for sample in samples)
        size, share = result.stat().st_size / original.stat().st_size, f"{sum(narrow)} of {len(narrow)}"
        yield name, f"{seen:.6f}", f"{np.min(others):.6f}", f"{size:.2f}", share, seconds + runs


def print_table(real):
    (folder := real("t5").parent / "repairing").mkdir()
    print("\n| tool | cosine | lowest on unseen sentences | size | MatMuls in float16 | time |\n" + "|---" * 6 + "|")
    for row in rows(real("t5"), real("t5_f16"), list(map(t5_notebook()["tokenised"], UNSEEN)), folder):
        print(f"| {' | '.join(row)} |", flush=True)
