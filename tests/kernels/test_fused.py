"""Fused activations and other layouts, as the installed ONNX Runtime writes and runs them."""

import numpy as np
import pytest
from onnx import helper

import inspector
from inspector.errors import InspectorError
from inspector.kernels import block_size
from inspector.kernels.registry import NUMPY, UnsupportedError
from inspector.operators.operator import MICROSOFT, NCHWC, NHWC
from tests.kernels.test_against_ort import assert_close
from tests.support import ort
from tests.support.models import model
from tests.support.nodes import one_node
from tests.support.optimised import every_tensor_on_ort, operators_in, optimised, with_weights

ON_ORTS_CPU = {
    "Relu": [],
    "Tanh": [],
    "Sigmoid": [],
    "LeakyRelu": [0.3],
    "Clip": [-0.5, 1.5],
    "HardSigmoid": [0.3, 0.4],
}


def normal(*shape, dtype="float32"):
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


def fusing(activation, parameters):
    return {"activation": activation} | ({"activation_params": parameters} if parameters else {})


def assert_runs_as(proto, inputs, expected, sides=("cpu",)):
    for side in sides:
        actual = inspector.run(proto, inputs, side)
        assert actual.notes == ()
        assert_close(actual, expected, side)


@pytest.mark.sliced(every=3)
@pytest.mark.parametrize("activation", ON_ORTS_CPU)
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_fused_conv(gpu, activation, rank):
    x, w = normal(2, 6, *[7, 9, 5][:rank]), normal(4, 3, *[3, 2, 1][:rank]) / 3
    geometry = {"group": 2, "strides": [2, 1, 1][:rank], "pads": [1] * rank + [0] * rank}
    z = normal(*ort.run(*one_node("Conv", [x, w], **geometry))["y0"].shape)
    for others in [], [normal(4)], [None, z], [normal(4), z]:
        node = one_node(
            "FusedConv", [x, w, *others], domain=MICROSOFT, **geometry, **fusing(activation, ON_ORTS_CPU[activation])
        )
        assert_runs_as(*node, ort.run(*node), ["cpu", "webgpu"])


@pytest.mark.parametrize(("size", "dtype"), [(1e4, "float32"), (1e-20, "float32"), (30, "float16")])
@pytest.mark.parametrize("domain", [MICROSOFT, NHWC])
def test_terms_that_cancel_before_an_activation_are_no_fault(gpu, size, dtype, domain):
    x = (size * (1 + 1e-4 * normal(1, 64, 64, 2))).astype(dtype)
    w = np.resize([1, -1], (3, 64, 1, 1)).astype(dtype)
    x = np.moveaxis(x, 1, -1) if domain == NHWC else x
    node = one_node("Conv" if domain == NHWC else "FusedConv", [x, w], domain=domain, activation="Tanh")
    comparison = inspector.compare(*node)
    assert comparison.faults == [] and inspector.run(*node, "webgpu")["y0"].dtype == dtype


def test_float16_is_rounded_only_after_the_activation(gpu):
    x, w = np.float16([[[300]]]), np.float16([[[-300]]])
    for domain, op in [(MICROSOFT, "FusedConv"), (NHWC, "Conv")]:
        node = one_node(op, [x, w], domain=domain, **fusing("LeakyRelu", [0.125]))
        assert [inspector.run(*node, side)["y0"].item() for side in ("cpu", "webgpu")] == [np.float16(-11250)] * 2


def test_an_activation_with_too_few_parameters_is_rejected():
    with pytest.raises(InspectorError, match="Clip takes 2"):
        inspector.run(
            *one_node("FusedConv", [normal(1, 1, 2), normal(1, 1, 1)], domain=MICROSOFT, **fusing("Clip", [0.0]))
        )


@pytest.mark.sliced(every=3)
@pytest.mark.parametrize(
    "activation",
    [
        *("Relu", "Tanh", "Sigmoid", "Softplus", "Softsign", "LeakyRelu", "LeakyRelu<alpha=0.4>", "Elu<alpha=0.7>"),
        *("HardSigmoid<alpha=0.3, beta=0.4>", "Selu<alpha=1.2, gamma=0.9>", "ThresholdedRelu<alpha=0.2>"),
    ],
)
def test_fused_gemm(activation, tmp_path):
    text = f"(float[5,3] a) => (y) {{ g = Gemm<alpha=0.5, beta=2.0, transA=1, transB=1>(a, b, c) y = {activation}(g) }}"
    fused = optimised(with_weights(model(text, 17), b=normal(7, 5), c=normal(7)), tmp_path)
    assert operators_in(fused) == {(MICROSOFT, "FusedGemm")}
    assert_runs_as(fused, {"a": normal(5, 3)}, ort.run(fused, {"a": normal(5, 3)}))


WINDOW = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1]}
PLAIN = {
    "Conv": ([normal(6, 4, 3, 2), normal(6)], WINDOW | {"group": 2}),
    "ConvTranspose": ([normal(8, 3, 3, 2), normal(3)], WINDOW),
    "BatchNormalization": ([normal(8), normal(8) + 1, normal(8) / 2, abs(normal(8))], {}),
    "InstanceNormalization": ([normal(8), normal(8) + 1], {}),
    "AveragePool": ([], WINDOW | {"count_include_pad": 1}),
    "MaxPool": ([], WINDOW | {"ceil_mode": 1}),
    "GlobalAveragePool": ([], {}),
    "GlobalMaxPool": ([], {}),
    "DepthToSpace": ([], {"blocksize": 2, "mode": "CRD"}),
    "SpaceToDepth": ([], {"blocksize": 3}),
    "GridSample": ([normal(2, 4, 5, 2)], {}),
    "LRN": ([], {"size": 3}),
}


@pytest.mark.sliced(every=3)
@pytest.mark.parametrize("op", PLAIN)
def test_channels_last_is_the_plain_operator_between_two_transposes(gpu, op):
    x, (others, attributes) = normal(2, 8, 9, 6), PLAIN[op]
    expected = np.moveaxis(ort.run(*one_node(op, [x, *others], **attributes))["y0"], 1, -1)
    proto, inputs = one_node(op, [np.moveaxis(x, 1, -1), *others], domain=NHWC, **attributes)
    proto.opset_import.append(helper.make_opsetid(NHWC, 21))
    assert_runs_as(proto, inputs, {"y0": expected}, ["cpu", "webgpu"])


@pytest.mark.sliced(every=3)
@pytest.mark.parametrize(
    ("call", "activation", "parameters"),
    [
        *((f"{name}(c)", name, []) for name in ["HardSwish", "Softplus", "Erf", "Gelu"]),
        *((f"{name}<alpha=0.4>(c)", name, [0.4]) for name in ["Elu", "ThresholdedRelu"]),
        ("com.microsoft.QuickGelu<alpha=1.3>(c)", "QuickGelu", [1.3]),
        ('Gelu<approximate="tanh">(c)', "Gelu", [1.0]),
        ("com.microsoft.FastGelu(c)", "FastGelu", []),
    ],
)
def test_the_activations_that_only_webgpu_fuses(gpu, call, activation, parameters):
    x, w = normal(1, 9, 5, 4), normal(3, 9, 2, 2) / 3
    apart = with_weights(model(f"(float[1,9,5,4] x) => (y) {{ c = Conv(x, w) y = {call} }}"), w=w)
    expected = np.moveaxis(ort.run(apart, {"x": x})["y"], 1, -1)
    node = one_node("Conv", [np.moveaxis(x, 1, -1), w], domain=NHWC, **fusing(activation, parameters))
    assert_runs_as(*node, {"y0": expected}, ["cpu", "webgpu"])


def test_nhwc_fused_conv_has_the_channels_of_its_addend_last_too():
    x, w, b, z = normal(2, 3, 5, 6), normal(4, 3, 2, 2), normal(4), normal(2, 4, 4, 5)
    expected = ort.run(*one_node("FusedConv", [x, w, b, z], domain=MICROSOFT, activation="Relu"))["y0"]
    node = one_node(
        "NhwcFusedConv", [np.moveaxis(x, 1, -1), w, b, np.moveaxis(z, 1, -1)], domain=MICROSOFT, activation="Relu"
    )
    assert_runs_as(*node, {"y0": np.moveaxis(expected, 1, -1)})


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_orts_layer_normalization_of_older_opsets(gpu, dtype):
    inputs = [normal(*shape, dtype=dtype) for shape in [(2, 3, 7), (7,), (7,)]]
    node = one_node("LayerNormalization", inputs, opset=11, axis=-1, epsilon=1e-3)
    assert_runs_as(*node, ort.run(*node), ["cpu", "webgpu"])


def test_copies_change_nothing(gpu):
    proto, x = model("(int64[3] x) => (y) { d = MemcpyFromHost(x) y = MemcpyToHost(d) }"), np.int64([1, -2, 2**40])
    assert_runs_as(proto, {"x": x}, {"y": x}, ["cpu", "webgpu"])


def network():
    """Every form of NCHWc convolution, pool and move."""
    text = """(float[2,3,13,11] x, float[2,5,4,20] last) => (y1, y2, y3, y4, y5, y6, y7)
    <float[4] s = {1, 1, 2, 3}> {
        a = Conv<pads=[1,1,1,1]>(x, colours, b)   r = Relu(a)
        d = Conv<group=32, pads=[2,0,2,1], dilations=[2,1]>(r, depthwise)
        g = Conv<group=2, pads=[1,1,1,1]>(d, grouped, b)   t = Add(g, r)   u = Tanh(t)
        n = BatchNormalization(u, b, b, b, variance)
        m = MaxPool<kernel_shape=[3,2], strides=[2,2], ceil_mode=1>(n)
        p = AveragePool<kernel_shape=[2,3], pads=[1,1,0,1], count_include_pad=1>(m)
        q = AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], ceil_mode=1>(p)
        o = Conv(q, odd)   y1 = Transpose<perm=[0,2,3,1]>(o)
        y2 = GlobalAveragePool(p)   y3 = GlobalMaxPool(p)
        y4 = Resize<mode="nearest", nearest_mode="floor", coordinate_transformation_mode="asymmetric">(q, "", s)
        y5 = Resize<mode="linear">(q, "", s)
        y6 = Resize<mode="linear", coordinate_transformation_mode="align_corners">(p, "", s)
        f = Transpose<perm=[0,3,1,2]>(last)   h = Conv(f, padded)   y7 = LeakyRelu<alpha=0.2>(h)
    }"""
    shapes = {"colours": (32, 3, 3, 3), "depthwise": (32, 1, 3, 2), "grouped": (32, 16, 3, 3), "b": (32,)}
    shapes |= {"odd": (21, 32, 1, 1), "padded": (7, 20, 2, 2)}
    weights = {name: normal(*shape) / 5 for name, shape in shapes.items()}
    return with_weights(model(text, 17), **weights, variance=abs(normal(32)) + 1)


def has_blocks(proto):
    return any(domain == NCHWC for domain, _ in operators_in(proto))


def test_every_tensor_in_blocks_is_as_ort_holds_it(tmp_path):
    if not has_blocks(blocked := optimised(network(), tmp_path)):
        pytest.skip("ONNX Runtime has no NCHWc layout on this processor.")
    written = {op for domain, op in operators_in(blocked) if domain == NCHWC}
    assert written == {kernel.op for kernel in NUMPY if kernel.domain == NCHWC}
    inputs = {"x": normal(2, 3, 13, 11), "last": normal(2, 5, 4, 20)}
    exposed, expected = every_tensor_on_ort(blocked, inputs)
    assert_runs_as(exposed, inputs, expected)


@pytest.mark.parametrize("size", [8, 16])
def test_the_block_is_of_the_size_that_ort_tells(monkeypatch, size):
    monkeypatch.setattr(block_size, "_measured", lambda: size)
    x = np.float32(np.arange(40).reshape(1, 20, 1, 2))
    y = NUMPY.find(NCHWC, "ReorderInput", 1).function(x)
    assert y.shape[1] == {8: 24, 16: 32}[size]
    assert y.ravel()[: 2 * size + 1].tolist() == [*range(0, 2 * size, 2), *range(1, 2 * size, 2), 2 * size]


@pytest.mark.parametrize(("size", "why"), [(None, "no such layout"), (16, "another processor")])
def test_blocks_of_an_unknown_size_are_refused(monkeypatch, size, why):
    monkeypatch.setattr(block_size, "_measured", lambda: size)
    with pytest.raises(UnsupportedError, match=why):
        NUMPY.find(NCHWC, "GlobalMaxPool", 1).function(normal(1, 24, 2, 2))
