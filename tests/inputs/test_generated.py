import numpy as np
import onnxruntime
import pytest

import inspector
from inspector.evaluation.fitting import fitting
from inspector.inputs.chosen import choose_inputs
from inspector.inputs.variations import variations
from tests.support.models import model


def generated(proto, given=None):
    return choose_inputs(inspector.load(proto).record, given, None, fitting(None))


def on_ort(proto, sample):
    return onnxruntime.InferenceSession(proto.SerializeToString()).run(None, dict(sample.values))


def shapes_that_ort_takes(text, given=None):
    sample = generated(proto := model(text), given)
    on_ort(proto, sample)
    return [value.shape for value in sample.values.values()]


def test_each_dimension_has_its_own_size_above_1():
    x, w = shapes_that_ort_takes("(float[batch,2,h,w] x, float[?,?] w) => (y, z) { y = Neg(x) z = Neg(w) }")
    assert len({*x, *w}) == 6 and min(*x, *w) > 1


@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        ("(float[b,3,n] x) => (y) <int64[3] s = {1,3,16}> { y = Reshape(x, s) }", [(1, 3, 16)]),
        ("(float[?,?] x, float[?,?] w) => (y) { y = Add(x, w) }", [(2, 16), (2, 16)]),
        ("(float[b,n] x, float[b,m] w) => (y) { y = Add(x, w) }", [(2, 16), (2, 16)]),
        ("(float[b,1,h,w] x) => (y) { y = SpaceToDepth<blocksize=8>(x) }", [(2, 1, 16, 8)]),
        ("(float[b,1,h,w] x) => (y) { y = SpaceToDepth<blocksize=32>(x) }", [(2, 1, 32, 32)]),
    ],
)
def test_sizes_fall_back_to_those_on_which_the_model_runs(text, shapes):
    assert shapes_that_ort_takes(text) == shapes


@pytest.mark.parametrize("total", ['"past_n + n"', "total_n"])
def test_a_sum_of_dimensions_is_kept(total):
    text = f"(float[n] x, float[past_n] p, float[{total}] t) => (y) {{ c = Concat<axis=0>(p, x) y = Add(c, t) }}"
    assert shapes_that_ort_takes(text) == [(16,), (13,), (29,)]
    assert shapes_that_ort_takes(text, {"x": np.ones(2), "t": np.ones(7)}) == [(2,), (7,), (5,)]


def test_sizes_are_not_searched_until_they_are_needed():
    asked = []
    graph = inspector.load(model("(float[n] x) => (y) { y = Neg(x) }")).record
    sample = choose_inputs(graph, None, None, lambda generator: asked.append(generator) or {"n": 3})
    assert (list(sample.values), asked) == (["x"], [])
    assert (sample.label, sample.values["x"].shape, len(asked)) == ("generated inputs (n=3)", (3,), 1)


@pytest.mark.parametrize(
    ("declared", "masking"),
    [
        ("int64[b,n] m", "f = Cast<to=1>(m) i = Sub(one, f) a = Mul(i, low) s = Add(x, a)"),
        ("float[b,n] m", "i = Sub(one, m) a = Mul(i, low) s = Add(x, a)"),
        ("bool[b,n] m", "s = Where(m, x, low)"),
        ("bool[b,n] m", "s = Where(m, low, x)"),
        ("int64[b,n] m", "h = Equal(m, zero) s = Where(h, low, x)"),
        ("float[b,n] mask", "s = Add(x, mask)"),
    ],
)
def test_masks_hide_nothing_at_first_and_then_either_end(declared, masking):
    constants = "<float one = {1}, float low = {-10000}, int64 zero = {0}>"
    proto = model(f"(float[b,n] x, {declared}) => (y) {constants} {{ {masking} y = Softmax(s) }}")
    sample = generated(proto)
    (weights,) = on_ort(proto, sample)
    assert weights.min() > 0 and np.ptp(weights) > 0.01
    right, left = (on_ort(proto, each)[0] > 0 for each in variations(sample) if "padded" in each.label)
    assert right[:, 0].all() and not right[:, -1].any() and len(set(right.sum(axis=1))) == 2
    assert np.array_equal(left, right[:, ::-1])
    name = declared.split()[1]
    assert all(np.array_equal(edges[name], sample.values[name]) for edges in sample.generator.edges(3))


@pytest.mark.parametrize("nodes", ["s = Mul(x, low)", "c = Greater(x, zero) s = Where(c, x, low)"])
def test_data_is_not_taken_for_a_mask(nodes):
    proto = model(f"(float[8] x) => (y) <float low = {{-10000}}, float zero = {{0}}> {{ {nodes} y = Softmax(s) }}")
    assert len(set(generated(proto).values["x"])) == 8


def test_variations_change_one_thing_each_and_are_valid():
    proto = model(
        "(float[n] x, int64[2] i, bool c, float gain, int64[2] shape) => (y, g, r)"
        "<float gain = {1}, int64[2] shape = {2,3}, float[6] t = {1,2,3,4,5,6}>"
        "{ m = Mul(x, gain) y = Where(c, m, x) g = Gather(t, i) r = Reshape(t, shape) }"
    )
    sample, changed = generated(proto), {}
    for each in variations(sample):
        on_ort(proto, each)
        names = [name for name, value in each.values.items() if not np.array_equal(value, sample.values.get(name))]
        changed[each.label.partition(", with ")[2]] = (names, each.is_extreme)
    assert changed.pop("the smallest sizes")[0][0] == changed.pop("longer sizes")[0][0] == "x"
    assert changed == {
        "`c` flipped": (["c"], False),
        "the default of `gain` overridden": (["gain"], False),
        "the default of `shape` overridden": (["shape"], False),
        "negative indices in `i`": (["i"], False),
        **{f"`x` scaled by {scale}": (["x"], True) for scale in ("0.1", "0.001", "30")},
    }


def test_what_the_user_gave_is_never_varied():
    proto = model("(float[n] x, float[n] w, float gain) => (y) <float gain = {1}> { y = Sum(x, w, gain) }")
    varied = list(variations(generated(proto, {"x": [1, 2], "gain": 3})))
    assert [(each.values["x"].tolist(), each.values["gain"]) for each in varied] == [([1, 2], 3)] * 3
    assert list(variations(generated(proto, {"x": [1], "w": [1]}))) == []
