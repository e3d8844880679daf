"""numpy, WGSL and the installed ONNX Runtime, on seeded random nodes."""

import numpy as np
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoOrtKernel

import inspector
from inspector.kernels.webgpu import convolution
from tests.kernels.random_nodes import MAKERS, Draw
from tests.support import ort
from tests.support.nodes import one_node

CLOSENESS = {"float32": 2e-5, "float16": 2e-3}


def assert_close(actual, expected, context):
    for name, wanted in expected.items():
        closeness = CLOSENESS.get(wanted.dtype.name, 0)
        largest = float(np.abs(wanted[np.isfinite(wanted)], dtype=float).max(initial=0))
        if closeness:
            np.testing.assert_allclose(
                actual[name], wanted, closeness, closeness * largest, strict=True, err_msg=context
            )
        else:
            np.testing.assert_array_equal(actual[name], wanted, strict=True, err_msg=context)


def drawn(op, seeds):
    for seed in seeds:
        inputs, attributes = MAKERS[op](Draw(seed), op)
        yield *one_node(op, inputs, **attributes), f"seed {seed}: {attributes}"


@pytest.mark.parametrize("op", MAKERS)
def test_three_implementations_agree(gpu, op):
    judged = 0
    for model, inputs, context in drawn(op, range(24)):
        on_cpu = inspector.run(model, inputs)
        assert on_cpu.notes == ()
        assert_close(inspector.run(model, inputs, "webgpu"), on_cpu, context)
        assert inspector.compare(model, inputs).faults == [], context
        try:
            assert_close(on_cpu, ort.run(model, inputs), context)
            judged += 1
        except NoOrtKernel:
            pass
    assert judged >= 8


@pytest.fixture
def cramped(gpu, monkeypatch):
    """An adapter on which small tensors are beyond one binding, and beyond one dispatch dimension."""
    monkeypatch.setattr(gpu, "page_bytes", 2048)
    monkeypatch.setattr(gpu, "widest_grid", 2)
    convolution._offsets.cache_clear()
    yield
    convolution._offsets.cache_clear()


@pytest.mark.parametrize("op", ["Add", "Transpose", "ReduceSum", "MatMul", "Conv", "Resize", "DequantizeLinear", "Pad"])
def test_pages_and_a_narrow_grid_change_nothing(cramped, op):
    for model, inputs, context in drawn(op, range(100, 110)):
        if sum(array.nbytes for array in inputs.values()) < 20_000:
            assert_close(inspector.run(model, inputs, "webgpu"), inspector.run(model, inputs), context)
