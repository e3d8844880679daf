"""Sequences and optionals, against the installed ONNX Runtime."""

import numpy as np
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument

import inspector
from inspector.errors import NodeFailedError
from tests.kernels.random_nodes import Draw
from tests.support import ort
from tests.support.models import model
from tests.support.nodes import one_node

X = {"x": np.arange(6, dtype=np.float32).reshape(3, 2)}


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    for got, wanted in zip(actual, expected, strict=True) if isinstance(expected, list) else [(actual, expected)]:
        np.testing.assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize(
    ("result", "nodes"),
    [
        ("float[1,2]", "y = SequenceAt(s, i)"),
        ("seq(float)", "y = SequenceErase(s, i)"),
        ("seq(float)", "y = SequenceInsert(s, x, i)"),
        ("seq(float)", "t = SequenceErase(s) y = SequenceInsert(t, x)"),
        ("int64", "e = SequenceEmpty() t = SequenceInsert(e, x, i) y = SequenceLength(t)"),
        ("float[]", "t = SequenceInsert(s, x, i) y = ConcatFromSequence<axis=-2>(t)"),
        ("float[]", "a = SequenceAt(s, i) t = SequenceConstruct(a, a) y = ConcatFromSequence<axis=-1, new_axis=1>(t)"),
        ("seq(float)", "o = Optional(s) t = OptionalGetElement(o) y = SequenceErase(t, i)"),
        ("bool", "o = Optional(s) y = OptionalHasElement(o)"),
        ("bool", "o = Optional<type=float[2]>() y = OptionalHasElement(o)"),
    ],
)
def test_every_position_is_taken_or_rejected_as_by_ort(result, nodes):
    proto = model(f"(float[3,2] x, int32 i) => ({result} y) {{ s = SplitToSequence(x) {nodes} }}")
    graph, session, judged = inspector.load(proto), ort.session(proto), 0
    for position in range(-4, 5):
        inputs = X | {"i": np.array(position, np.int32)}
        try:
            (expected,) = session.run(None, inputs)
        except (Fail, InvalidArgument):
            with pytest.raises(NodeFailedError, match="out of bounds"):
                inspector.run(graph, inputs)
        else:
            outputs = inspector.run(graph, inputs)
            assert_same(outputs["y"], expected)
            assert outputs.notes == ()
            judged += 1
    assert judged


def test_a_tensor_is_split_as_by_ort():
    for seed in range(60):
        d = Draw(seed)
        x = d.tensor(d.shape(1), d.pick(["float32", "float16", "int64"]))
        axis = d.number(-x.ndim, x.ndim - 1)
        uneven = np.diff([0, *sorted(d.numbers(2, 0, x.shape[axis])), x.shape[axis]])
        split = d.pick([None, np.int32(d.number(1, 4)), uneven])
        keepdims = d.number(0, 1)
        actual = inspector.run(*one_node("SplitToSequence", [x, split], axis=axis, keepdims=keepdims))
        # The specification ignores `keepdims` beside `split`. ONNX Runtime does not if that is a scalar.
        expected = ort.run(*one_node("SplitToSequence", [x, split], axis=axis, keepdims=keepdims or split is not None))
        assert_same(actual["y0"], expected["y0"])


def test_a_sequence_that_is_read_twice_stays_as_it_was():
    text = """(float[3,2] x) => (seq(float) longer, seq(float) shorter, seq(float) s) {
        s = SplitToSequence(x) longer = SequenceInsert(s, x) shorter = SequenceErase(s) }"""
    assert list(map(len, inspector.run(model(text), X).values())) == [4, 2, 3]


@pytest.mark.parametrize(
    ("nodes", "why"),
    [
        ("o = Optional<type=float[2]>() y = OptionalGetElement(o)", "the optional is empty"),
        ("e = SequenceEmpty() y = ConcatFromSequence<axis=0>(e)", "the sequence is empty"),
        ("y = ConcatFromSequence<axis=0>(x)", "not a sequence"),
        ("n = Constant<value_ints=[1, 1]>() s = SplitToSequence(x, n) y = ConcatFromSequence<axis=0>(s)", "split 3"),
    ],
)
def test_invalid_inputs_are_rejected(nodes, why):
    with pytest.raises(NodeFailedError, match=why):
        inspector.run(model(f"(float[3,2] x) => (float[] y) {{ {nodes} }}"), X)
