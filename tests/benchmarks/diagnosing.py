import json
import statistics
import subprocess
import sys
import time
from functools import partial

import numpy as np
import onnx

import inspector
from tests.benchmarks.measuring import cpu_seconds, medians, python_with
from tests.support.real_models import with_two_pairs

INSPECTOR = [sys.executable, "-m", "inspector"]
ONE_SESSION = """
import sys, numpy, onnxruntime
onnxruntime.InferenceSession(sys.argv[1]).run(None, dict(numpy.load(sys.argv[2])))
"""
ONE_PAGE = """
import sys, pathlib, numpy
from tests.support.web import outputs_of_page
outputs_of_page(sys.argv[1], dict(numpy.load(sys.argv[2])), *map(pathlib.Path, sys.argv[3:]))
"""
# What Polygraphy asks of each smaller model: does optimisation change its outputs?
CHECK = """
import sys, numpy as np, onnxruntime as ort
values, off = np.load("values.npz"), ort.SessionOptions()
off.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
sessions = [ort.InferenceSession("polygraphy_debug.onnx", each) for each in (off, None)]
feeds = {each.name: values[each.name] for each in sessions[0].get_inputs()}
sys.exit(not all(np.allclose(*pair, 1e-3, 1e-3) for pair in zip(*(each.run(None, feeds) for each in sessions))))
"""
EVERY_VALUE = """
import numpy as np, onnx, onnxruntime as ort
from polygraphy.json import save_json
model, inputs = onnx.load("model.onnx"), dict(np.load("inputs.npz"))
names = [name for node in model.graph.node for name in node.output]
model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names[:-1])
values = dict(zip(names, ort.InferenceSession(model.SerializeToString()).run(names, inputs)))
np.savez("values.npz", **inputs, **values)
save_json([inputs], "inputs.json")
"""


def against_one_session(real):
    path = real("piper")
    given = [path, "--inputs", path.with_suffix(".npz")]
    commands = [
        [sys.executable, "-c", ONE_SESSION, path, path.with_suffix(".npz")],
        [*INSPECTOR, "diagnose", *given],
        [*INSPECTOR, "check", *given, "--passes", "ort"],
    ]
    _warming, *runs = ([cpu_seconds(command) for command in commands] for _ in range(4))
    session, diagnose, check = map(statistics.median, zip(*runs))
    yield "CPU time of a clean `diagnose` on piper, against one process with one session", diagnose, session, "s"
    yield "CPU time of `check --passes ort` on piper, against the same", check, session, "s"


def against_a_page(real):
    """Each side is a process of its own that starts a browser. `medians` takes the wall time."""
    for name, on, status, measure in [
        ("minilm", "web-webgpu@1.31.1", 0, "a clean `diagnose` of MiniLM on web-webgpu, against a page that runs it"),
        ("minilm", "web-jsep@1.31.1", 0, "the same on web-jsep"),
        ("minilm", "web-wasm@1.31.1", 0, "the same on web-wasm"),
        (
            "minilm_q8",
            "web-jsep@1.22.0",
            1,
            "both causes in the quantised MiniLM on web-jsep 1.22, against such a page",
        ),
    ]:
        path, runtime = real(name), inspector.runtime(on)
        runtime.rest()
        (folder := path.parent / on).mkdir()
        (folder / "model.onnx").symlink_to(path)
        inputs = path.with_suffix(".npz")
        page = [sys.executable, "-c", ONE_PAGE, runtime.code('"model.onnx"'), inputs, folder, runtime.package.folder]
        ours = [*INSPECTOR, "diagnose", path, "--inputs", inputs, "--on", on]
        yield measure, *medians(partial(cpu_seconds, ours, status), partial(cpu_seconds, page), rounds=3), "s"


def against_polygraphy(real):
    """Polygraphy gets an environment of its own. The values that its check needs are made before it is timed."""
    source = real("minilm")
    (folder := source.parent / "reducing").mkdir()
    onnx.save(with_two_pairs(onnx.load(source)), folder / "model.onnx")
    np.savez(folder / "inputs.npz", **np.load(source.with_suffix(".npz")))
    python = python_with(["polygraphy", "onnx-graphsurgeon", "onnxruntime", "sympy"], folder)
    subprocess.run([python, "-c", EVERY_VALUE], cwd=folder, check=True, capture_output=True)
    (folder / "check.py").write_text(CHECK)
    ours = [*INSPECTOR, "diagnose", "model.onnx", "--inputs", "inputs.npz", "--json", "--repro", "repro"]
    theirs = [python.with_name("polygraphy"), "debug", "reduce", "model.onnx", "-o", "reduced.onnx"]
    theirs += ["--load-inputs", "inputs.json", "--check", python, "check.py"]
    seconds, said = [], []
    for command in (ours, theirs):
        start = time.perf_counter()
        said.append(subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout)
        seconds.append(time.perf_counter() - start)
    assert json.loads(said[0])["causes"][0]["optimizer"] == "DoubleQDQPairsRemover"
    sizes = (len(onnx.load(folder / name).graph.node) for name in ("repro/model.onnx", "reduced.onnx"))
    yield "a fault in MiniLM from symptom to repro, against Polygraphy's `debug reduce`", *seconds, "s"
    yield "the nodes that are left", *sizes, "nodes"
