"""numpy, WGSL and the installed ONNX Runtime, on seeded random nodes."""

from dataclasses import dataclass, field

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoOrtKernel

import inspector
from inspector.errors import CannotRunError
from inspector.kernels.webgpu import convolution
from inspector.kernels.webgpu.tensors import DeviceTensor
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


@pytest.mark.sliced(every=7)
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


PAGE_BYTES = 8192
WIDEST_GRID = 3  # a full page takes 8, 16 or 32 workgroups, so its last piece falls short


@dataclass
class Usage:
    """What a run asked of the device."""

    pages_read: int = 0  # of the largest tensor that was uploaded
    pages_written: int = 0  # of the largest that a shader wrote
    grids: list[tuple[int, int]] = field(default_factory=list)


@pytest.fixture
def cramped(gpu, monkeypatch):
    """An adapter on which small tensors are beyond one binding, and beyond one dispatch dimension."""
    import wgpu.backends.wgpu_native as wgpu

    usage, pages, dispatch = Usage(), DeviceTensor.pages.fget, wgpu.GPUComputePassEncoder.dispatch_workgroups

    def counted_pages(tensor):
        if tensor.was_computed:
            usage.pages_written = max(usage.pages_written, len(pages(tensor)))
        else:
            usage.pages_read = max(usage.pages_read, len(pages(tensor)))
        assert all(page.size <= PAGE_BYTES for page in pages(tensor))
        return pages(tensor)

    def counted_dispatch(encoder, *grid):
        usage.grids.append(grid)
        dispatch(encoder, *grid)

    monkeypatch.setattr(gpu, "page_bytes", PAGE_BYTES)
    monkeypatch.setattr(gpu, "widest_grid", WIDEST_GRID)
    monkeypatch.setattr(DeviceTensor, "pages", property(counted_pages))
    monkeypatch.setattr(wgpu.GPUComputePassEncoder, "dispatch_workgroups", counted_dispatch)
    convolution._offsets.cache_clear()
    yield usage
    convolution._offsets.cache_clear()


def paged_nodes(d):
    """Each reads and writes several pages. The sizes are odd, so that rows span pages and last words fall short."""
    x, image, wide = d.tensor((131, 41)), d.tensor((1, 3, 37, 43)), (167, 101)
    narrow, scales = d.tensor(wide, "int8"), np.float32(2.0 ** d.random.integers(-3, 2, (167, 26)))
    blocks, indices = {"axis": 1, "block_size": 4}, d.random.integers(-131, 131, (131, 41))
    nibbles = d.tensor((181, 183), "int8") // 16
    return {
        "Add": ("Add", [x, d.tensor(41)], {}),
        "Add float16": ("Add", [d.tensor((181, 47), "float16"), d.tensor((181, 1), "float16")], {}),
        "Add int64": ("Add", [d.tensor((73, 29), "int64"), d.tensor((73, 29), "int64")], {}),
        "Less": ("Less", [narrow, d.tensor(101, "int8")], {}),
        "Where": ("Where", [d.tensor(x.shape, "bool"), x, d.tensor(41)], {}),
        "Cast to double": ("Cast", [x], {"to": TensorProto.DOUBLE}),
        "Transpose": ("Transpose", [x], {}),
        "Transpose int8": ("Transpose", [narrow], {}),
        "Concat": ("Concat", [x, d.tensor((131, 17))], {"axis": 1}),
        "Slice": ("Slice", [x, [-1, 1], [-999, 999], [0, 1], [-1, 1]], {}),
        "Pad": ("Pad", [x, [2, 1, 3, 0]], {"mode": "reflect"}),
        "Gather": ("Gather", [x, indices[:, 0]], {}),
        "GatherElements": ("GatherElements", [x, indices], {}),
        "ScatterND": ("ScatterND", [d.tensor((1999, 3)), np.arange(0, 1999, 3)[:, None], d.tensor((667, 3))], {}),
        "ReduceSum": ("ReduceSum", [d.tensor((101, 3, 41)), [1]], {}),
        "CumSum": ("CumSum", [x, np.int32(1)], {}),
        "Softmax": ("Softmax", [x], {}),
        "LayerNormalization": ("LayerNormalization", [x, d.tensor(41), d.tensor(41)], {}),
        "MatMul": ("MatMul", [x, d.tensor((41, 33))], {}),
        "Conv": ("Conv", [image, d.tensor((4, 3, 3, 3)), d.tensor(4)], {"pads": [1, 1, 1, 1]}),
        "ConvTranspose": ("ConvTranspose", [image, d.tensor((3, 1, 2, 2))], {"strides": [2, 1]}),
        "MaxPool": ("MaxPool", [image], {"kernel_shape": [2, 2]}),
        "Resize": ("Resize", [image, None, np.float32([1, 1, 2, 0.75])], {"mode": "linear"}),
        "QuantizeLinear": ("QuantizeLinear", [d.tensor(wide), scales, d.tensor(scales.shape, "int8")], blocks),
        "DequantizeLinear": ("DequantizeLinear", [narrow, scales, d.tensor(scales.shape, "int8")], blocks),
        "DequantizeLinear int4": ("DequantizeLinear", [nibbles.astype(ml_dtypes.int4), np.float16(0.5)], {}),
        "Cast to int4": ("Cast", [nibbles], {"to": TensorProto.INT4}),
    }


PAGED_NODES = paged_nodes(Draw(0))


@pytest.mark.sliced(every=7)
@pytest.mark.parametrize("name", PAGED_NODES)
def test_pages_and_a_narrow_grid_change_nothing(cramped, name):
    op, inputs, attributes = PAGED_NODES[name]
    model, inputs = one_node(op, inputs, **attributes)
    assert_close(inspector.run(model, inputs, "webgpu"), inspector.run(model, inputs), name)
    assert cramped.pages_read >= 3 and cramped.pages_written >= 3
    assert max(width for width, _ in cramped.grids) <= WIDEST_GRID
    assert cramped.grids.count((WIDEST_GRID, 1)) >= 3


def test_a_tiled_product_reads_pages_and_takes_a_narrow_grid(cramped):
    """Only a result of one page is tiled."""
    model, inputs = one_node("MatMul", [Draw(0).tensor((105, 67)), Draw(1).tensor((67, 9))])
    assert_close(inspector.run(model, inputs, "webgpu"), inspector.run(model, inputs), "")
    assert (cramped.pages_read, cramped.pages_written, cramped.grids) == (4, 1, [(3, 1), (3, 1), (1, 1)])


def test_a_tensor_of_more_pages_than_bindings_is_refused(gpu, cramped):
    model, inputs = one_node("Neg", [np.ones(gpu.most_bindings * PAGE_BYTES // 4, "float32")])
    with pytest.raises(CannotRunError, match=f"it needs {gpu.most_bindings + 1} bindings"):
        inspector.run(model, inputs, "webgpu")
