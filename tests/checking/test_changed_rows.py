import numpy as np
import onnx
import onnxruntime
import pytest

import inspector
from inspector.checking.changed_rows import reaching_changed_rows
from inspector.checking.region import region_of
from inspector.evaluation.fitting import fitting
from inspector.inputs.chosen import choose_inputs
from tests.support.models import model

CONSTANTS = "<float scale = {0.5}, int64 zero = {0}, int64 one = {1}, int64[1] start = {0}>"


def with_table(inputs, nodes, table):
    proto = model(f"({inputs}) => (y) {CONSTANTS} {{ {nodes} }}")
    proto.graph.initializer.append(onnx.numpy_helper.from_array(table, "t"))
    return proto


def gaps_on_ort(before, after):
    trace = inspector.diff(before, after).record
    inputs = choose_inputs(trace.start, None, None, fitting(None))
    samples = [each for step in trace.steps for each in reaching_changed_rows(region_of(step), inputs)]
    sessions = [onnxruntime.InferenceSession(each.SerializeToString()) for each in (before, after)]
    results = ([session.run(None, dict(each.values))[0] for session in sessions] for each in samples)
    return [np.abs(old.astype(float) - new).max() for old, new in results]


@pytest.mark.parametrize(
    ("inputs", "nodes", "dtype", "shape", "place"),
    [
        ("int64[b,n] i", "y = Gather(t, i)", "float32", (30_000, 4), (12_345, 2)),
        ("int32 i", "y = Gather<axis=1>(t, i)", "float32", (4, 3000), (1, 1234)),
        ("int64[n] i", "d = DequantizeLinear(t, scale) y = Gather(d, i)", "int8", (3000, 4), (1234, 0)),
        ("int64[n] i", "d = Cast<to=1>(t) e = Transpose(d) y = Gather(e, i)", "float16", (4, 3000), (0, 1234)),
        ("int64[n] i", "j = Add(i, one) y = Gather(t, j)", "float32", (3000, 4), (1234, 0)),
        ("int64[2,4] i", "y = GatherElements(t, i)", "float32", (3000, 4), (1234, 3)),
        ("int64[n,2] i", "y = GatherND(t, i)", "float32", (300, 40), (123, 31)),
        (
            "float[b,n] x",
            "s = Shape(x) n = Gather(s, one) p = Range(zero, n, one) y = Gather(t, p)",
            "float32",
            (512, 4),
            (300, 1),
        ),
        ("float[b,n] x", "n = Shape<start=1>(x) y = Slice(t, start, n)", "float32", (512, 4), (300, 1)),
    ],
)
def test_one_changed_element_is_reached(inputs, nodes, dtype, shape, place):
    table = np.ones(shape, dtype)
    before = with_table(inputs, nodes, table)
    table[place] = 9
    (gap,) = gaps_on_ort(before, with_table(inputs, nodes, table))
    assert gap >= 4


def test_a_zeroed_row_stands_out_from_a_table_that_was_rounded():
    table = np.random.default_rng(0).normal(size=(3000, 8)).astype(np.float32)
    before = with_table("int64[2] i", "y = Gather(t, i)", table)
    table[1234] = 0
    after = with_table("int64[2] i", "h = Gather(t, i) y = Cast<to=1>(h)", table.astype(np.float16))
    assert gaps_on_ort(before, after)[0] > 0.5


def test_an_unchanged_table_asks_for_no_run():
    table = np.ones((300, 4), np.float32)
    before = with_table("int64[2] i", "u = Identity(t) y = Gather(u, i)", table)
    assert gaps_on_ort(before, with_table("int64[2] i", "y = Gather(t, i)", table)) == []
