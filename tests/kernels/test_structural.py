"""Operators that select, scatter, sample or recur, against ONNX Runtime and against arithmetic."""

import numpy as np
import pytest

import inspector
from inspector.errors import CannotRunError, NodeFailedError
from inspector.kernels.webgpu.launch import LONGEST_LOOP
from tests.kernels.random_nodes import Draw
from tests.kernels.structural_nodes import MAKERS
from tests.kernels.test_against_ort import NoOrtKernel, assert_close
from tests.support import ort
from tests.support.nodes import one_node

NUMPY_ONLY = ["OneHot", "Compress", "ReverseSequence", "EyeLike", "Unique", "Upsample"]
ROUNDING = ["Einsum", "GridSample", "DFT", "GRU", "CausalConvWithState", "EngramGate"]
MICROSOFT = {"domain": "com.microsoft"}


@pytest.fixture(params=["cpu", "webgpu"])
def run(request):
    """Runs one node on each set of kernels, and gives its results in order."""
    if request.param == "webgpu":
        request.getfixturevalue("gpu")

    def results(op, inputs, **attributes):
        found = inspector.run(*one_node(op, inputs, **attributes), request.param)
        assert found.notes == ()
        return [found[name] for name in sorted(found)]

    return results


def drawn(op, seeds):
    for seed in seeds:
        inputs, attributes = MAKERS[op](Draw(seed), op)
        yield *one_node(op, inputs, **attributes), f"seed {seed}: {attributes}"


def floats_changed(inputs, change):
    return {name: np.asarray(change(x), x.dtype) if x.dtype.kind == "f" else x for name, x in inputs.items()}


@pytest.mark.sliced(every=3)
@pytest.mark.parametrize("op", MAKERS)
def test_numpy_agrees_with_ort_in_any_memory_layout(op):
    judged = 0
    for model, inputs, context in drawn(op, range(30)):
        on_cpu = inspector.run(model, inputs)
        assert on_cpu.notes == ()
        turned = inspector.run(model, {name: np.array(x, order="F") for name, x in inputs.items()})
        assert all(turned[name].tobytes() == on_cpu[name].tobytes() for name in on_cpu), context
        try:
            assert_close(on_cpu, ort.run(model, inputs), context)
            judged += 1
        except NoOrtKernel:
            pass
    assert judged >= 15


@pytest.mark.sliced(every=9)
@pytest.mark.parametrize("op", [op for op in MAKERS if op not in NUMPY_ONLY])
def test_the_shaders_agree_with_numpy(gpu, op):
    for model, inputs, context in drawn(op, range(6 if op in ("RNN", "GRU", "LSTM") else 14)):
        assert_close(inspector.run(model, inputs, "webgpu"), inspector.run(model, inputs), context)


@pytest.mark.sliced(every=7)
@pytest.mark.parametrize("op", [*ROUNDING, "ScatterElements"])
def test_rounding_is_no_fault(gpu, op):
    changes = [
        lambda x: 40 * x,
        lambda x: x / 4096,
        lambda x: x + 100 * np.sign(x),
        lambda x: np.where(x > 3, np.inf, x),
    ]
    for model, inputs, context in drawn(op, range(3)):
        for change in changes:
            assert inspector.compare(model, floats_changed(inputs, change)).faults == [], context


@pytest.mark.sliced(every=7)
@pytest.mark.parametrize("op", ROUNDING)
def test_a_result_that_is_off_by_a_thousandth_is_a_fault(gpu, op):
    model, inputs, _ = next(each for each in drawn(op, range(9)) if each[1]["x0"].dtype == np.float32)
    (node,) = model.graph.node
    right = tuple(inspector.run(model, inputs).values())

    @inspector.kernel(op, domain=node.domain)
    def spoilt(*inputs, **attributes):
        return tuple(result * np.float32(1.001) for result in right)

    assert inspector.compare(model, inputs, kernels=[spoilt]).faults == ["n"]


@pytest.mark.parametrize("k", [50, 50_021])
def test_top_k_of_a_vocabulary(run, k):
    logits = Draw(0).tensor((1, 50_021), "float16")  # with many ties
    expected = ort.run(*one_node("TopK", [logits, [k]], outputs=2))
    np.testing.assert_equal(run("TopK", [logits, [k]], outputs=2), list(expected.values()))


def test_top_k_may_sort_when_it_need_not(run):
    values, indices = run("TopK", [np.uint64([5, 2**63, 7, 2**40]), [3]], outputs=2, sorted=0)
    assert sorted(zip(indices.tolist(), values.tolist())) == [(1, 2**63), (2, 7), (3, 2**40)]


def test_more_updates_of_one_element_than_a_loop_takes_are_rounded_once(run):
    count = 2 * LONGEST_LOOP + 16
    inputs = [np.float16([0, 3]), np.zeros(count, np.int64), np.ones(count, np.float16)]
    assert run("ScatterElements", inputs, reduction="add")[0].tolist() == [count, 3]


@pytest.mark.parametrize(
    ("dtype", "data", "updates", "mean"),
    [
        ("int8", -128, [-128, 2], -85),
        ("uint32", 2**32 - 1, [2**32 - 1, 0], 2863311530),
        ("float32", 3e38, [3e38, 0], 2e38),
    ],
)
def test_a_scattered_mean_rounds_down_and_does_not_overflow(run, dtype, data, updates, mean):
    inputs = [np.array([data, 7], dtype), [0, -2], np.array(updates, dtype)]
    (y,) = run("ScatterElements", inputs, reduction="mean", opset=29)
    np.testing.assert_allclose(y, np.array([mean, 7], dtype), rtol=1e-6 if dtype == "float32" else 0, strict=True)


@pytest.mark.parametrize(
    ("equation", "shapes", "spelt_out"),
    [
        ("aB", [(2, 3)], "aB->Ba"),
        ("ii", [(3, 3)], "ii->"),
        (",i", [(), (3,)], ",i->i"),
        ("ij,jk", [(2, 0), (0, 3)], "ij,jk->ik"),
        ("ij,jk", [(0, 2), (2, 3)], "ij,jk->ik"),
        ("ij,j", [(2, 1), (3,)], "ij,j->i"),
        ("...i->i", [(2, 4, 3)], "abi->i"),
        ("...i,...i", [(2, 4, 3), (4, 3)], "abi,bi->ab"),
        ("i,i", [(LONGEST_LOOP + 9,)] * 2, "i,i->"),
    ],
)
def test_einsum_where_ort_is_no_judge(run, equation, shapes, spelt_out):
    inputs = [np.round(Draw(seed).tensor(shape)) for seed, shape in enumerate(shapes)]
    np.testing.assert_array_equal(
        run("Einsum", inputs, equation=equation)[0], np.einsum(spelt_out, *inputs), strict=True
    )


@pytest.mark.parametrize(("padding", "expected"), [("zeros", [0, 0, 0, 0.5]), ("border", [4, 1, 4, 1])])
def test_a_grid_may_point_anywhere(run, padding, expected):
    grid = np.float32([np.inf, -1e30, 1e8, np.nan]).reshape(1, 4, 1)
    assert run("GridSample", [np.float32([[[1, 2, 4]]]), grid], padding_mode=padding)[0].ravel().tolist() == expected


def test_a_float16_grid_is_not_scaled_in_float16(run):
    ramp = np.arange(2000).reshape(1, 1, -1) % 2
    (y,) = run("GridSample", [ramp.astype(np.float16), np.float16([[[0.75 + 2**-11]]])])
    assert y.item() == np.float16(1 - (1000 * (1.75 + 2**-11) - 0.5) % 1)


@pytest.mark.parametrize("length", [1, 521, 16_000, 65_537])
def test_a_long_dft_keeps_its_phases(run, length):
    """An impulse gives the roots of unity. The two primes are too large for one pass."""
    x, at = np.zeros((1, length, 1), np.float32), length * 2 // 3
    x[0, at] = 1
    angles = -2 * np.pi * (at * np.arange(length) % length) / length
    np.testing.assert_allclose(run("DFT", [x])[0][0], np.stack([np.cos(angles), np.sin(angles)], 1), atol=2e-6)


@pytest.mark.parametrize("length", [4, 5, 13])
def test_a_one_sided_spectrum_is_cut_or_padded(run, length):
    x = Draw(0).tensor((1, 5, 2))
    k = np.arange(min(5, length // 2 + 1))
    copies = np.where((k == 0) | (2 * k == length), 1, 2)
    waves = copies * (x[0, k] @ [1, 1j]) * np.exp(2j * np.pi * k * np.arange(length)[:, None] / length)
    (y,) = run("DFT", [x, np.int64(length)], inverse=1, onesided=1)
    np.testing.assert_allclose(y.ravel(), waves.sum(1).real / length, atol=1e-6)


@pytest.mark.parametrize("op", ["RNN", "GRU", "LSTM"])
def test_the_batch_may_come_first(run, op):
    for seed in range(3):
        inputs, attributes = MAKERS[op](Draw(seed), op)
        y, *last = ort.run(*one_node(op, inputs, **attributes)).values()
        turned = [x if x is None or slot in range(1, 5) else x.swapaxes(0, 1) for slot, x in enumerate(inputs)]
        expected = [y.transpose(2, 0, 1, 3), *(part.swapaxes(0, 1) for part in last)]
        assert_close(run(op, turned, layout=1, **attributes), dict(enumerate(expected)), f"seed {seed}")


@pytest.mark.parametrize(("steps", "states"), [([5, 6], [[0, 0], [4, 5], [5, 6]]), ([], [[0, 0], [0, 0], [3, 4]])])
def test_a_window_of_states(run, steps, states):
    past = np.float32([9, 9, 9, 9, 3, 4]).reshape(3, 1, 1, 2)
    inputs = [np.float32([[steps]]), np.float32([[[100, 10, 1]]]), None, past]
    y, present = run("CausalConvWithState", inputs, state_window=3, outputs=2, **MICROSOFT)
    assert (y.ravel().tolist(), present.reshape(3, 2).tolist()) == ([345, 456][: len(steps)], states)


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "shapes"),
    [
        ("TopK", [ones(2, 0), [0]], {}, [(2, 0)] * 2),
        ("TopK", [ones(0, 3), [2]], {}, [(0, 2)] * 2),
        ("DFT", [ones(0, 4, 1)], {}, [(0, 4, 2)]),
        ("DFT", [ones(1, 0, 1), np.int64(3)], {}, [(1, 3, 2)]),
        ("GridSample", [ones(1, 2, 3, 3), ones(1, 0, 2, 2)], {}, [(1, 2, 0, 2)]),
        ("DepthToSpace", [ones(0, 4, 1, 1)], {"blocksize": 2}, [(0, 1, 2, 2)]),
        ("TensorScatter", [ones(2, 0, 3), ones(2, 0, 3)], {"opset": 24, "mode": "circular"}, [(2, 0, 3)]),
        ("GRU", [ones(0, 2, 1), ones(1, 3, 1), ones(1, 3, 1)], {}, [(0, 1, 2, 1), (1, 2, 1)]),
        ("RNN", [ones(2, 0, 1), ones(1, 1, 1), ones(1, 1, 1)], {}, [(2, 1, 0, 1), (1, 0, 1)]),
        ("EngramGate", [*[ones(1, 0, 2, 3)] * 2, ones(1, 0, 3), *[ones(2, 3)] * 2], MICROSOFT, [(1, 0, 2, 3)]),
        (
            "NGramHashMapping",
            [np.ones((2, 0), np.int64), [3, 5], [7], None, None, None, np.ones((2, 0), np.int32)],
            {"max_ngram_size": 2, "n_head_per_ngram": 1, "pad_id": 0, **MICROSOFT},
            [(2, 0, 1), (2, 1)],
        ),
    ],
)
def test_empty_tensors(run, op, inputs, attributes, shapes):
    assert [y.shape for y in run(op, inputs, outputs=len(shapes), **attributes)] == shapes


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "cause"),
    [
        ("Tile", [ones(2, 2), [2]], {}, "cannot tile"),
        ("Trilu", [ones(2)], {}, "no matrix"),
        ("SpaceToDepth", [ones(1, 1, 2, 3)], {"blocksize": 2}, "blocks of 2"),
        ("TopK", [ones(2), [3]], {"outputs": 2}, "top 3 of 2"),
        ("ScatterElements", [ones(2), [2], ones(1)], {}, "out of bounds"),
        ("ScatterElements", [ones(2), [0, 1], ones(1)], {}, "the indices ask for"),
        ("TensorScatter", [ones(1, 3, 1), ones(1, 2, 1), [2]], {"opset": 24}, "do not fit a cache of 3"),
        ("Einsum", [ones(2), ones(3)], {"equation": "i,i"}, "do not agree"),
        ("Einsum", [ones(1, 3)], {"equation": "ii"}, "do not agree"),
        ("Einsum", [ones(2)], {"equation": "i->j"}, "that no input has"),
        ("GridSample", [ones(1, 1, 2, 2)] * 2, {"mode": "bilinear"}, "no mode from opset 20"),
        ("GridSample", [ones(1, 1, 2, 2), ones(1, 1, 2, 3)], {}, "does not fit"),
        ("DFT", [ones(1, 4, 2)], {"onesided": 1}, "takes a real signal"),
        ("GRU", [ones(1, 1, 1), ones(1, 3, 1), ones(1, 3, 1), ones(1, 3)], {}, "its bias"),
        ("RNN", [*[ones(1, 1, 1)] * 3, None, np.int32([2])], {}, "sequence lengths from 0 to 1"),
        ("CausalConvWithState", [ones(1, 2, 3), ones(1, 1, 2)], {"outputs": 2, **MICROSOFT}, "2 channels"),
    ],
)
def test_invalid_inputs_are_rejected_with_their_cause(run, op, inputs, attributes, cause):
    with pytest.raises(NodeFailedError, match=cause):
        run(op, inputs, **attributes)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "why"),
    [
        ("GridSample", [np.ones((1, 1, 2), np.int32), ones(1, 1, 1)], {}, "interpolates int32"),
        ("ScatterND", [[1], [[0]], [2]], {"reduction": "mean", "opset": 29}, "may overflow"),
    ],
)
def test_the_shaders_refuse_what_they_cannot_compute_exactly(gpu, op, inputs, attributes, why):
    with pytest.raises(CannotRunError, match=why):
        inspector.run(*one_node(op, inputs, **attributes), "webgpu")
