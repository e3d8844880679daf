"""The language models come from the folder that `INSPECTOR_MODELS` names, as NAME.onnx with inputs in NAME.npz."""

import os
import sys
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import onnxruntime
import onnxruntime_ep_webgpu as plugin
from threadpoolctl import threadpool_limits

import inspector
from inspector.backends.ort.installed import environment
from inspector.kernels.webgpu import products
from tests.benchmarks.measuring import medians, peak_memory
from tests.support import ort
from tests.support.nodes import one_node
from tests.support.real_models import inputs_of


def exported(*names):
    folder = os.environ.get("INSPECTOR_MODELS", "")
    for name in names:
        path = Path(folder, f"{name}.onnx")
        if folder and path.exists() and path.with_suffix(".npz").exists():
            yield name, path
        else:
            print(f"Skipped {name}. Set INSPECTOR_MODELS to a folder with {name}.onnx and {name}.npz.", file=sys.stderr)


def next_token(path, prompt):
    """The inputs of the step after a prompt, in which each product has one row."""
    outputs = ort.run(path, prompt)
    cache = {name.replace("present", "past_key_values"): y for name, y in outputs.items() if name.startswith("present")}
    mask = np.pad(prompt["attention_mask"], [(0, 0), (0, 1)], constant_values=1)
    return {"input_ids": outputs["logits"][:, -1:].argmax(-1), "attention_mask": mask, **cache}


def timed_runs(real):
    for name in ("minilm", "piper"):
        yield name, real(name), inputs_of(name)
    for name, path in exported("smol2", "smol_q4f16"):
        prompt = dict(np.load(path.with_suffix(".npz")))
        yield name, path, prompt
        yield f"a later token of {name}", path, next_token(path, prompt)


def numpy_against_ort(real):
    for name, path, inputs in timed_runs(real):
        graph, session = inspector.load(path), ort.session(path)
        with threadpool_limits(1):
            times = medians(partial(inspector.run, graph, inputs), partial(session.run, None, inputs), rounds=15)
        yield f"{name} on numpy, against ORT's CPU", *times, "s"


def placed_against_ort(real):
    os.environ.update(environment())
    onnxruntime.register_execution_provider_library("webgpu", plugin.get_library_path())
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == plugin.get_ep_name()]
    for name, path, inputs in timed_runs(real):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 3
        options.add_provider_for_devices(devices[:1], {})
        session, graph = onnxruntime.InferenceSession(path, options), inspector.load(path)
        assert "WebGpuExecutionProvider" in session.get_providers()
        times = medians(partial(inspector.run, graph, inputs, "placed"), partial(session.run, None, inputs))
        yield f"{name} placed, against ORT's WebGPU", *times, "s"


def tiled_against_naive(_):
    def naive(job):
        with mock.patch.object(products, "is_worth_tiling", return_value=False):
            return job()

    draw = np.random.default_rng(0)
    for op, *shapes in [("MatMul", (128, 384), (384, 1536)), ("Conv", (1, 128, 1024), (128, 128, 3))]:
        model, inputs = one_node(op, [draw.standard_normal(shape, "float32") for shape in shapes])
        job = partial(inspector.run, inspector.load(model), inputs, "webgpu")
        yield (
            f"WGSL {op} of {shapes[0]} and {shapes[1]}, against our naive shader",
            *medians(job, partial(naive, job)),
            "s",
        )


def memory_of_compare(real):
    setup = "import inspector\ninspector.compare\nfrom inspector.kernels.webgpu.adapter import device\n"
    for name, path in [("Kokoro", real("kokoro")), *exported("smol_q4f16")]:
        work = f"inspector.compare({str(path)!r}, {str(path.with_suffix('.npz'))!r})"
        idle, total = peak_memory(f"{setup}device().loop_limit", work)
        files = sum(each.stat().st_size for each in path.parent.glob(f"{path.name}*"))
        measure = f"peak memory of `compare` on {name}, beyond the imports and the adapter, against its files"
        yield measure, total - idle, files / 1e6, "MB"
