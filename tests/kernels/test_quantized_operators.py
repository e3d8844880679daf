"""The QLinear family and the dynamic quantisation fusions, against the installed ONNX Runtime."""

import numpy as np
import pytest
from onnx import helper

import inspector
from inspector.backends.numpy import Numpy
from inspector.errors import InspectorError
from inspector.evaluation.runs import Fragment
from inspector.numerics.differences import compare_all
from inspector.numerics.tolerances import Tolerances
from inspector.operators.operator import MICROSOFT
from tests.kernels.test_against_ort import assert_close
from tests.support import ort
from tests.support.nodes import one_node


class Draw:
    def __init__(self, seed):
        self.random, self.dtype = np.random.default_rng(seed), ("uint8", "int8")[seed % 2]

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def sizes(self, count, low=1, high=8):
        return self.random.integers(low, high, count).tolist()

    def levels(self, shape=()):
        ends = np.iinfo(self.dtype)
        return np.asarray(self.random.integers(ends.min, ends.max + 1, shape), self.dtype)

    def scale(self, about, shape=()):
        return np.asarray(about * self.random.uniform(0.5, 2, shape), np.float32)

    def tensor(self, shape, optional=False):
        return [self.levels(shape), self.scale(0.03), self.pick(None, self.levels()) if optional else self.levels()]

    def result(self, about, optional=False):
        middle = np.asarray(self.random.integers(-30, 30) + 128 * (self.dtype == "uint8"), self.dtype)
        return [self.scale(about), self.pick(None, middle) if optional else middle]

    def weights(self, shape, per=(), one_zero_point=False):
        """Of 7 bits, as without VNNI two products of 8 bits saturate a sum of 16."""
        dtype, per = self.pick("int8", self.dtype), self.pick((), per)
        middle = 128 * (dtype == "uint8")
        zero_point = np.broadcast_to(self.random.integers(-5, 6, () if one_zero_point else per) + middle, per)
        return [
            (self.random.integers(-63, 64, shape) + middle).astype(dtype),
            self.scale(0.01, per),
            zero_point.astype(dtype),
        ]

    def window(self, rank):
        kernel = self.sizes(rank, 1, 4)
        pads = [int(self.random.integers(size)) for size in 2 * kernel]
        padding = self.pick({"pads": pads}, {"pads": pads}, {"auto_pad": "VALID"})
        return {"kernel_shape": kernel, "strides": self.sizes(rank, 1, 3), **padding}

    def image(self, channels, rank, channels_last):
        batch, spatial = self.pick(1, 2), self.sizes(rank, 5, 10)
        return (batch, *spatial, channels) if channels_last else (batch, channels, *spatial)


def conv(d, **layout):
    rank, group, (depth, count) = d.pick(1, 2, 2, 3), d.pick(1, 1, 3), d.sizes(2, 1, 6)
    window, filters = d.window(rank), group * count
    x = d.tensor(d.image(group * depth, rank, layout.get("channels_last")))
    w = d.weights((filters, depth, *window["kernel_shape"]), (filters,), one_zero_point=True)
    bias = d.pick(None, d.random.integers(-9000, 9000, filters).astype("int32"))
    return [*x, *w, *d.result(0.1), bias], {**window, **layout, "group": group, "dilations": d.sizes(rank, 1, 3)}


def matmul(d):
    m, k, n = d.sizes(3, 1, 20)
    a, b = d.pick((m, k), (2, m, k), (3, 1, m, k), (k,)), d.pick((k, n), (k, n), (2, k, n), (k,))
    return [*d.tensor(a), *d.weights(b, (n,) if len(b) == 2 else (2, 1, n) if len(b) == 3 else ()), *d.result(0.1)], {}


def gemm(d):
    (m, k, n), turn_a, turn_b = d.sizes(3, 1, 20), d.pick(0, 1), d.pick(0, 1)
    c = d.pick(None, d.random.integers(-9000, 9000, d.pick((n,), (m, n), (m, 1), ())).astype("int32"))
    inputs = [*d.tensor((k, m) if turn_a else (m, k)), *d.weights((n, k) if turn_b else (k, n), (n,)), c]
    return inputs + d.pick([], d.result(0.1)), {"transA": turn_a, "transB": turn_b, "alpha": d.pick(1.0, 0.25, -1.7)}


def to_float(d):
    m, k, n = d.sizes(3, 1, 20)
    (a, a_scale, a_zero), (b, b_scale, b_zero) = d.tensor((2, m, k), optional=True), d.weights((k, n), (n,))
    if (bias := d.pick(None, d.scale(1, n))) is None:
        a_scale = d.pick(a_scale, d.scale(0.03, (2, m, 1)))
    return [a, b, a_scale, b_scale, a_zero, d.pick(None, b_zero), bias], {}


def dynamic(d):
    m, k, n = d.sizes(3, 1, 20)
    a, (b, scale, zero) = d.random.normal(d.pick(0, 5), 1, d.pick((m, k), (2, m, k))), d.weights((k, n), (n,))
    return [np.float32(a), b, scale, d.pick(None, zero), d.pick(None, d.scale(1, n))], {}


def binary(d):
    shape = d.sizes(3, 3, 14)
    shapes = [shape, d.pick(shape, shape[1:], [shape[1], 1], [])][:: d.pick(1, -1)]
    return [*d.tensor(shapes[0]), *d.tensor(shapes[1]), *d.result(0.1)], {}


def where(d):
    shape = d.sizes(3)
    return [d.random.random(shape[1:]) < 0.5, *d.tensor(shape), *d.tensor(d.pick(shape, ())), *d.result(0.05)], {}


def concat(d):
    axis, shape = d.pick(0, 1, -1), d.sizes(3)
    shapes = [np.where(np.arange(3) == axis % 3, size, shape) for size in d.sizes(d.pick(2, 3))]
    return [*d.result(0.05), *(each for shape in shapes for each in d.tensor(shape))], {"axis": axis}


def softmax(d):
    """ONNX Runtime rounds 1 / scale down to a whole number, so it is one here."""
    result = [np.float32(1 / 256), np.asarray(np.iinfo(d.dtype).min, d.dtype)]
    return [*d.tensor(d.sizes(3, 3, 12)), *result], {"opset": d.pick(11, 13), "axis": d.pick(0, 1, -1)}


def average_pool(d):
    rank, last = d.pick(1, 2, 3), d.pick(0, 1)
    attributes = d.window(rank) | d.pick({}, {"count_include_pad": 1})
    if "pads" in attributes and "count_include_pad" not in attributes:
        attributes["ceil_mode"] = d.pick(0, 1)
    return [*d.tensor(d.image(3, rank, last)), *d.result(0.03)], {**attributes, "channels_last": last}


def global_average_pool(d):
    last = d.pick(0, 1)
    return [*d.tensor(d.image(19, d.pick(1, 2, 3), last)), *d.result(0.03)], {"channels_last": last}


def max_pool(d):
    rank = d.pick(1, 2, 3)
    return [d.levels(d.image(5, rank, True))], d.window(rank)


def per_axis(d, x):
    per = d.pick((), (5,))
    return [x, d.scale(0.02, per), d.levels(per)], {"axis": -1} if per else {}


MAKERS = {
    ("", "QLinearConv"): conv,
    ("", "QLinearMatMul"): matmul,
    (MICROSOFT, "QLinearConv"): lambda d: conv(d, channels_last=d.pick(0, 1, 1)),
    (MICROSOFT, "QGemm"): gemm,
    (MICROSOFT, "MatMulIntegerToFloat"): to_float,
    (MICROSOFT, "DynamicQuantizeMatMul"): dynamic,
    (MICROSOFT, "QLinearAdd"): binary,
    (MICROSOFT, "QLinearMul"): binary,
    (MICROSOFT, "QLinearWhere"): where,
    (MICROSOFT, "QLinearConcat"): concat,
    (MICROSOFT, "QLinearSigmoid"): lambda d: ([*d.tensor(d.sizes(3), True), *d.result(0.008, True)], {}),
    (MICROSOFT, "QLinearLeakyRelu"): lambda d: (
        [*d.tensor(d.sizes(3), True), *d.result(0.05, True)],
        d.pick({}, {"alpha": 0.3}),
    ),
    (MICROSOFT, "QLinearSoftmax"): softmax,
    (MICROSOFT, "QLinearAveragePool"): average_pool,
    (MICROSOFT, "QLinearGlobalAveragePool"): global_average_pool,
    (MICROSOFT, "NhwcMaxPool"): max_pool,
    (MICROSOFT, "QuantizeLinear"): lambda d: per_axis(d, np.float32(d.random.normal(size=(3, 5)))),
    (MICROSOFT, "DequantizeLinear"): lambda d: per_axis(d, d.levels((3, 5))),
}


@pytest.mark.sliced(every=3)
@pytest.mark.parametrize(("domain", "op"), MAKERS)
def test_numpy_agrees_with_ort_and_blames_it_for_nothing(domain, op):
    moved = total = 0
    for seed in range(30):
        inputs, attributes = MAKERS[domain, op](Draw(seed))
        model, feeds = one_node(op, inputs, domain=domain)
        model.graph.node[0].attribute.extend(helper.make_attribute(*each) for each in attributes.items())
        ours = Numpy().compute(Fragment.whole(inspector.load(model).record), feeds)
        theirs, context = ort.run(model, feeds), f"seed {seed}: {attributes}"
        assert ours.kernels == {"n": "numpy"}
        assert compare_all(ours.results, theirs, tolerance_for(ours)).status != "changed", context
        if theirs["y0"].dtype.kind == "f":
            assert_close(ours.results, theirs, context)
        else:
            gaps = np.abs(ours.results["y0"].astype(int) - theirs["y0"])
            assert gaps.max() <= 1, context
            moved, total = moved + gaps.sum(), total + gaps.size
    assert moved <= total / 1000


def tolerance_for(run):
    return lambda name: Tolerances().for_other_runtime(run, name, None)


@pytest.mark.parametrize(("axes", "keepdims"), [([1], 1), ([0, -1], 0)])
def test_a_quantised_mean_is_its_three_parts(axes, keepdims):
    """ONNX Runtime has its schema, but no kernel."""
    (x, scale, zero), result = Draw(0).tensor((3, 4, 5)), Draw(0).result(0.03)
    parts = [
        ("DequantizeLinear", [scale, zero], {}),
        ("ReduceMean", [axes], {"keepdims": keepdims}),
        ("QuantizeLinear", result, {}),
    ]
    expected = x
    for op, others, attributes in parts:
        expected = ort.run(*one_node(op, [expected, *others], **attributes))["y0"]
    node = one_node("QLinearReduceMean", [x, scale, zero, *result], domain=MICROSOFT, axes=axes, keepdims=keepdims)
    np.testing.assert_array_equal(inspector.run(*node)["y0"], expected, strict=True)


def test_each_row_and_column_may_have_a_scale_and_a_zero_point():
    a = [np.uint8([[3, 5], [7, 9]]), np.float32([1, 2]), np.uint8([1, 6])]
    b = [np.int8([[1, 2], [3, 4]]), np.float32([1, 0.5]), np.int8([0, 1])]
    y = inspector.run(*one_node("QLinearMatMul", [*a, *b, np.float32(1), np.uint8(100)]))["y0"]
    assert y.tolist() == [[114, 107], [120, 110]]


def test_empty_tensors_pass():
    d = Draw(0)
    products = (
        [*d.tensor((0, 3)), *d.weights((3, 2)), *d.result(1)],
        [*d.tensor((2, 0)), *d.weights((0, 2)), *d.result(1)],
    )
    assert [inspector.run(*one_node("QLinearMatMul", each))["y0"].shape for each in products] == [(0, 2), (2, 2)]


def test_scales_that_fit_no_axis_are_rejected():
    d = Draw(0)
    inputs = [*d.tensor((2, 3)), d.levels((3, 4)), d.scale(1, 3), d.levels(), *d.result(1)]
    with pytest.raises(InspectorError, match=r"\[3\] do not fit"):
        inspector.run(*one_node("QLinearMatMul", inputs))
