"""Faults that a batch of 1, a mask of ones and random indices would hide. ONNX Runtime confirms each."""

import numpy as np
import onnxruntime
import pytest
from onnx import numpy_helper

import inspector
from tests.support.models import model

ATTENTION = """(float[1,n,32] x, int64[1,n] mask) => (y) <float one = {1}, float low = {-1e4}> {
    t = Transpose<perm = [0, 2, 1]>(x) s = MatMul(x, t) %s p = Softmax(a) y = MatMul(p, x) }"""
MASKING = "m = Cast<to = 1>(mask) i = Sub(one, m) b = Mul(i, low) a = Add(s, b)"
FLATTENING = "(float[b,3,n] x) => (y) <int64[2] rows = {0, -1}, int64[2] row = {1, -1}> { r = %s y = Softmax(r) }"
POOLING = "(float[1,1,n] x) => (y) { y = MaxPool<kernel_shape = [2], strides = [2], ceil_mode = %d>(x) }"
SQUARE = "(float[b,h,w] x) => (y) <int64[3] swap = {0, 2, 1}> { s = Shape(x) %s y = Reshape(x, t) }"


def embedding(zeroed):
    table = np.random.default_rng(0).normal(size=(5000, 4)).astype(np.float32)
    table[zeroed] = 0
    proto = model("(int64[b,n] ids) => (y) { e = Gather(table, ids) y = Tanh(e) }")
    proto.graph.initializer.append(numpy_helper.from_array(table, "table"))
    return proto


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (model(ATTENTION % MASKING), model(ATTENTION % "a = Identity(s)")),
        (model(FLATTENING % "Reshape(x, rows)"), model(FLATTENING % "Flatten<axis = 0>(x)")),
        (model(FLATTENING % "Reshape(x, rows)"), model(FLATTENING % "Reshape(x, row)")),
        (model(SQUARE % "t = Gather(s, swap)"), model(SQUARE % "t = Identity(s)")),
        (embedding([]), embedding([4321])),
        (model(POOLING % 0), model(POOLING % 1)),
    ],
    ids=["mask", "flatten", "batch", "two sizes", "row", "odd length"],
)
def test_the_fault_is_found_on_inputs_that_show_it_in_ort(before, after):
    (finding,) = inspector.diff(before, after, providers="cpu").check().findings
    inputs = dict(finding.record.experiment.inputs.values)
    old, new = (onnxruntime.InferenceSession(each.SerializeToString()).run(None, inputs)[0] for each in (before, after))
    assert old.shape != new.shape or np.abs(old - new).max() > 0.01
