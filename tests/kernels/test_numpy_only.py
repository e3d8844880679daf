"""The kernels that have no shader to be held against, against the installed ONNX Runtime."""

import numpy as np
import pytest

import inspector
from tests.kernels.random_nodes import Draw
from tests.kernels.test_against_ort import assert_close
from tests.support import ort
from tests.support.models import model
from tests.support.nodes import one_node


@pytest.mark.parametrize(("op", "gates", "activations"), [("RNN", 1, ["Relu"]), ("GRU", 3, ["Sigmoid", "Softsign"])])
def test_recurrent_layers(op, gates, activations):
    for seed in range(40):
        d = Draw(seed)
        steps, batch, size, hidden = d.numbers(4, 1, 5)
        direction = d.pick(["forward", "reverse", "bidirectional"])
        n, rows = 1 + (direction == "bidirectional"), gates * hidden
        shapes = [(steps, batch, size), (n, rows, size), (n, rows, hidden), (n, 2 * rows), (n, batch, hidden)]
        x, w, r, bias, h = (d.tensor(shape) / 4 for shape in shapes)
        optional = [d.pick([None, each]) for each in (bias, np.int32(d.numbers(batch, 1, steps)), h)]
        extra = d.pick([{}, {"activations": activations * n}, {"clip": 0.5}])
        extra |= {"linear_before_reset": seed % 2} if op == "GRU" else {}
        proto, inputs = one_node(op, [x, w, r, *optional], hidden_size=hidden, direction=direction, outputs=2, **extra)
        assert_close(inspector.run(proto, inputs), ort.run(proto, inputs), f"seed {seed}: {direction} {extra}")


@pytest.mark.parametrize("opset", [11, 13])
@pytest.mark.parametrize("axis", ["", "<axis=0>", "<axis=1>", "<axis=-1>"])
@pytest.mark.parametrize("op", ["LogSoftmax", "Hardmax"])
def test_the_axis_has_the_meaning_of_its_opset(op, axis, opset):
    proto = model(f"(float[2,3,4] x) => (float[2,3,4] y) {{ y = {op}{axis}(x) }}", opset=opset)
    inputs = {"x": 20 * Draw(opset).tensor((2, 3, 4))}
    assert_close(inspector.run(proto, inputs), ort.run(proto, inputs), op)


@pytest.mark.parametrize("opset", [15, 16])
def test_roi_align_has_the_default_of_its_opset(opset):
    text = """(float[1,1,4,4] x) => (float[1,1,2,2] y) <float[1,4] box = {0, 0, 3, 3}, int64[1] image = {0}> {
        y = RoiAlign<output_height=2, output_width=2>(x, box, image) }"""
    proto, inputs = model(text, opset=opset), {"x": Draw(0).tensor((1, 1, 4, 4))}
    assert_close(inspector.run(proto, inputs), ort.run(proto, inputs), "RoiAlign")
