import os
from functools import partial
from unittest import mock

import numpy as np
import onnxruntime
import onnxruntime_ep_webgpu as plugin
from threadpoolctl import threadpool_limits

import inspector
from inspector.backends.ort.client import environment
from inspector.kernels.webgpu import products
from tests.benchmarks.measuring import medians, peak_memory
from tests.support import ort
from tests.support.nodes import one_node
from tests.support.real_models import inputs_of


def numpy_against_ort(real):
    for name in ("minilm", "piper"):
        graph, session, inputs = inspector.load(real(name)), ort.session(real(name)), inputs_of(name)
        with threadpool_limits(1):
            times = medians(partial(inspector.run, graph, inputs), partial(session.run, None, inputs), rounds=15)
        yield f"{name} on numpy, against ORT's CPU", *times, "s"


def placed_against_ort(real):
    os.environ.update(environment())
    onnxruntime.register_execution_provider_library("webgpu", plugin.get_library_path())
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == plugin.get_ep_name()]
    for name in ("minilm", "piper"):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 3
        options.add_provider_for_devices(devices[:1], {})
        session, graph = onnxruntime.InferenceSession(real(name), options), inspector.load(real(name))
        assert "WebGpuExecutionProvider" in session.get_providers()
        inputs = inputs_of(name)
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
    path = real("kokoro")
    setup = "import inspector\ninspector.compare\nfrom inspector.kernels.webgpu.adapter import device\nbare = peak()\n"
    setup += "device().loop_limit\nprint(peak() - bare)"
    adapter, _, total = peak_memory(setup, f"inspector.compare({str(path)!r}, {str(path.with_suffix('.npz'))!r})")
    yield (
        "peak memory of `compare` on Kokoro, less the adapter's, against its file",
        total - adapter,
        path.stat().st_size / 1e6,
        "MB",
    )
