"""The inferred types of ONNX Runtime's own operators, against what it really gives."""

import re

import numpy as np
import onnx
import pytest

from inspector.graph.types import ElementType, TensorType
from inspector.operators.inference import read
from tests.support import ort
from tests.support.decoders import decoder_inputs, quantised_decoder
from tests.support.models import model

# An input is its element type and shape: f for float, h for float16, u and i for 8 bits, n and l for 32 and 64.
ELEMENTS = {"f": "float", "h": "float16", "u": "uint8", "i": "int8", "n": "int32", "l": "int64", "b": "bool"}
Q = "f[], u[]"  # a scale and a zero point
NODES = [
    "y = FastGelu(f[2,3,4], f[4])",
    "y = BiasGelu(f[2,3,4], f[4])",
    "y = QuickGelu(f[5])",
    "y, r = .SimplifiedLayerNormalization<axis=1>(f[2,3,4], f[3,4])",
    "y = .SimplifiedLayerNormalization(h[2,3,4], h[4])",
    "y, m, r = .LayerNormalization<axis=-2>(f[2,3,4], f[3,4])",
    'y, "", "", s = SkipLayerNormalization(f[2,3,4], f[3,4], f[4])',
    'y, "", "", s = SkipSimplifiedLayerNormalization(h[2,3,4], h[2,3,4], h[4])',
    "y, m, s = EmbedLayerNormalization(n[2,3], n[2,3], f[9,4], f[9,4], f[2,4], f[4], f[4], n[2,3])",
    "y = MatMulNBits<K=32, N=5, block_size=16>(f[2,3,32], u[5,2,8], f[5,2])",
    "y = MatMulBnb4<K=32, N=5, block_size=16, quant_type=1>(f[2,3,32], u[80], f[10])",
    "y = GatherBlockQuantized<bits=4, block_size=16>(u[7,16], l[2,3], h[7,2])",
    "y = GatherBlockQuantized<bits=8, block_size=16>(u[7,32], n[3], f[7,2])",
    "y = RotaryEmbedding(f[2,3,8], l[2,3], f[9,2], f[9,2])",
    "y = Attention<num_heads=2, qkv_hidden_sizes=[4,4,6]>(f[2,3,5], f[5,14], f[14])",
    'y, p = Attention<num_heads=2>(f[2,3,5], f[5,12], f[12], "", f[2,2,2,7,2])',
    "y = QAttention<num_heads=2>(u[2,3,4], u[4,12], f[12], f[], f[])",
    "y = MultiHeadAttention<num_heads=2>(f[2,3,4], f[2,5,4], f[2,5,6])",
    "y = MultiHeadAttention<num_heads=2>(f[2,3,4], f[2,2,5,2], f[2,2,5,2])",
    "y = FusedMatMul<transA=1>(f[2,4,3], f[4,5])",
    "y = FusedMatMul<transB=1, transBatchA=1>(f[3,2,4], f[2,5,4])",
    "y = FusedMatMul<transA=1, transBatchA=1, transBatchB=1>(f[4,2,3], f[4,2,5])",
    "y = FusedMatMul<transA=1>(f[4], f[4,5])",
    'y = FusedGemm<transB=1, activation="Relu">(f[3,4], f[5,4])',
    'y = FusedConv<strides=[2,1], pads=[1,0,2,1], activation="Relu">(f[1,3,9,8], f[5,3,3,2])',
    "y = DynamicQuantizeMatMul(f[2,3,4], i[4,5], f[])",
    "y = MatMulIntegerToFloat(u[2,3,4], i[4,5], f[], f[])",
    'y, h, c = DynamicQuantizeLSTM<hidden_size=3, direction="bidirectional">'
    '(f[5,1,4], i[2,4,12], i[2,3,12], "", "", "", "", "", f[2], i[2], f[2], i[2])',
    f"y = QGemm<transA=1>(u[4,3], {Q}, u[4,5], {Q})",
    f'y = QGemm(u[3,4], {Q}, u[4,5], {Q}, "", {Q})',
    f"y = QLinearAdd(u[2,1,4], {Q}, u[3,1], {Q}, {Q})",
    f"y = QLinearWhere(b[5,1,1], u[3,1], {Q}, u[4], {Q}, {Q})",
    f"y = QLinearConcat<axis=-1>({Q}, u[2,3], {Q}, u[2,4], {Q})",
    f"y = QLinearSoftmax<opset=13>(u[2,3], {Q}, {Q})",
    f"y = QLinearGlobalAveragePool<channels_last=1>(u[1,5,6,3], {Q}, {Q})",
    f"y = QLinearAveragePool<kernel_shape=[2,3], channels_last=1>(u[1,5,6,3], {Q}, {Q})",
    f"y = QLinearConv<channels_last=1, strides=[2,2]>(u[1,9,8,3], {Q}, u[5,3,3,2], {Q}, {Q})",
    'y = NhwcMaxPool<kernel_shape=[3,2], strides=[2,2], auto_pad="SAME_UPPER">(u[1,9,8,3])',
    "y = QuantizeLinear(f[2,3], f[], i[])",
    "y = DequantizeLinear(i[2,3], f[], i[])",
]


def one_node(text):
    """A model, and inputs that are all 1. An operator is of com.microsoft, unless it starts with a dot."""
    declared, feed = [], {}

    def named(match):
        name, element = f"x{len(feed)}", ElementType.named(ELEMENTS[match[1]])
        declared.append(f"{element}[{match[2]}] {name}".replace("[]", ""))
        feed[name] = np.ones([int(size) for size in match[2].split(",") if size], element.dtype)
        return name

    outputs, call = text.split(" = ", 1)
    call = re.sub(r"\b([fhuinlb])\[([\d,]*)\]", named, call[1:] if call[0] == "." else f"com.microsoft.{call}")
    results = ", ".join(name for name in outputs.split(", ") if name != '""')
    return model(f"({', '.join(declared)}) => ({results}) {{ {outputs} = {call} }}", opset=16), feed


@pytest.mark.parametrize("text", NODES)
def test_a_result_has_the_type_and_the_shape_that_are_inferred(text):
    proto, feed = one_node(text)
    graph = read(proto)
    for name, value in ort.run(proto, feed).items():
        assert graph.type(name) == TensorType(ElementType.of(value.dtype), value.shape), name


@pytest.mark.parametrize("text", NODES)
def test_inputs_of_any_rank_are_no_error(text):
    proto, _ = one_node(text)
    for rank in (0, 1, 6):
        for value in proto.graph.input:
            value.type.CopyFrom(onnx.helper.make_tensor_type_proto(value.type.tensor_type.elem_type, [3] * rank))
        del proto.graph.node[0].attribute[rank:]
        assert read(proto).dtype("y")


def assert_nothing_contradicts_a_run(proto, feed):
    """Of every tensor, with nothing declared but the inputs. Gives the graph."""
    del proto.graph.value_info[:], proto.graph.output[:]
    proto.graph.output.extend(onnx.ValueInfoProto(name=n) for node in proto.graph.node for n in node.output if n)
    graph, sizes = read(proto), {}
    for name, value in (feed | ort.run(proto, feed)).items():
        known = graph.type(name)
        assert known.element == ElementType.of(value.dtype) and len(known.shape) == value.ndim, name
        for dim, size in zip(known.shape, value.shape):
            assert dim is None or size == (dim if isinstance(dim, int) else sizes.setdefault(dim, size)), name
    return graph


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_every_tensor_of_a_quantised_decoder(dtype):
    proto = quantised_decoder(dtype=dtype)
    graph = assert_nothing_contradicts_a_run(proto, decoder_inputs(proto, past=7, new=1, batch=3))
    assert graph.type("logits").shape == ("batch_size", "sequence_length", 96)


def test_every_tensor_of_what_ort_makes_of_a_convolutional_model(tmp_path):
    proto = model("""(float[n,16,11,9] x) => (float[n,?,?,?] y, float[n,?,?,?] z) <float[4] twice = {1,1,2,2}> {
        c = Conv<pads=[1,1,1,1]>(x, w) r = Relu(c) p = MaxPool<kernel_shape=[3,3], strides=[2,2], ceil_mode=1>(r)
        y = Resize<mode="nearest", coordinate_transformation_mode="asymmetric", nearest_mode="floor">(r, "", twice)
        z = GlobalAveragePool(p) }""")
    proto.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((20, 16, 3, 3), np.float32), "w"))
    ort.session(proto, tmp_path / "fused.onnx", "ORT_ENABLE_ALL")
    fused = onnx.load(tmp_path / "fused.onnx")
    graph = assert_nothing_contradicts_a_run(fused, {"x": np.ones((2, 16, 11, 9), np.float32)})
    assert any(node.domain for node in fused.graph.node) and graph.type("y").shape == ("n", 20, 22, 18)


def test_a_copy_for_channels_last_has_the_shape_of_the_plain_operator():
    proto = model("""(float[n,9,8,3] x, float[5,3,3,2] w) => (y) {
        c = com.ms.internal.nhwc.Conv<strides=[2,2]>(x, w) d = com.ms.internal.nhwc.DepthToSpace<blocksize=1>(c)
        y = com.ms.internal.nhwc.MaxPool<kernel_shape=[4,4]>(d) }""")
    assert [read(proto).type(name).shape for name in "cy"] == [("n", 4, 4, 5), ("n", 1, 1, 5)]
