"""Small models, ONNX Runtime's own converters for them, and ways to spoil what those make."""

import logging
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from tests.support.models import model

MLP = """(float[n,64] x) => (float[n,32] y) {
    [first] a = MatMul(x, w1) [bias] b = Add(a, b1) [act] c = Relu(b)
    [second] d = MatMul(c, w2) [squash] e = Tanh(d) [skip] f = Add(e, c) [third] y = MatMul(f, w3) }"""
CNN = """(float[1,8,12,12] x) => (float[1,40] y) {
    [stem] a = Conv<pads=[1,1,1,1]>(x, k1, c1) [act] b = Relu(a)
    [pool] c = MaxPool<kernel_shape=[2,2], strides=[2,2]>(b)
    [body] d = Conv<pads=[1,1,1,1]>(c, k2) [skip] e = Add(d, c) [act2] f = Relu(e)
    [mean] g = GlobalAveragePool(f) [flat] h = Flatten(g) [head] y = Gemm<transB=1>(h, k3, c3) }"""
# The squares overflow float16, so their mean is infinite and the result is 0.
NORM = """(float[n,64] x) => (float[n,32] y) <float two = {2}, float tiny = {0.000001}, float gain = {400}> {
    [first] a = MatMul(x, w1) [grow] b = Mul(a, gain) [square] c = Pow(b, two)
    [mean] d = ReduceMean<axes=[-1]>(c) [guard] e = Add(d, tiny) [root] f = Sqrt(e) [divide] g = Div(b, f)
    [third] y = MatMul(g, w3) }"""
SHAPES = {"w1": (64, 64), "b1": (64,), "w2": (64, 64), "w3": (64, 32)}
SHAPES |= {"k1": (32, 8, 3, 3), "c1": (32,), "k2": (32, 32, 3, 3), "k3": (40, 32), "c3": (40,)}


def weighted(text, opset=17):
    """With a seeded weight for each name of `SHAPES` that the text has."""
    proto, draw = model(text, opset), np.random.default_rng(0)
    del proto.opset_import[1:]
    for name, shape in SHAPES.items():
        if f" {name}" in text:
            terms = np.prod(shape[1:]) if name.startswith("k") else shape[0]
            values = draw.normal(0, terms**-0.5, shape).astype("float32")
            proto.graph.initializer.append(numpy_helper.from_array(values, name))
    return proto


def samples_for(proto, count=1, seed=1):
    draw = np.random.default_rng(seed)
    shape = [dim.dim_value or 8 for dim in proto.graph.input[0].type.tensor_type.shape.dim]
    return [{"x": draw.normal(size=shape).astype("float32")} for _ in range(count)]


def copy_of(proto):
    return onnx.ModelProto.FromString(proto.SerializeToString())


def to_float16(proto, **options):
    from onnxruntime.transformers.float16 import convert_float_to_float16

    return convert_float_to_float16(copy_of(proto), **{"keep_io_types": True, **options})


def _through_files(proto, convert):
    logging.disable(logging.WARNING)
    try:
        with tempfile.TemporaryDirectory() as folder:
            onnx.save(proto, source := Path(folder, "in.onnx"))
            convert(source, target := Path(folder, "out.onnx"))
            return onnx.load(target)
    finally:
        logging.disable(logging.NOTSET)


def to_static(proto, samples=None, operators=False, **options):
    from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

    class Reader(CalibrationDataReader):
        pending = iter(samples or samples_for(proto, 8))

        def get_next(self):
            return next(self.pending, None)

    options |= {"quant_format": QuantFormat.QOperator, "activation_type": QuantType.QUInt8} if operators else {}
    return _through_files(proto, lambda source, target: quantize_static(source, target, Reader(), **options))


def to_dynamic(proto, **options):
    from onnxruntime.quantization import quantize_dynamic

    return _through_files(proto, lambda source, target: quantize_dynamic(source, target, **options))


def to_four_bits(proto, **options):
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    def convert(source, target):
        quantiser = MatMulNBitsQuantizer(str(source), block_size=32, is_symmetric=True, **options)
        quantiser.process()
        onnx.save(quantiser.model.model, target)

    return _through_files(proto, convert)


def with_weight(proto, name, change):
    proto = copy_of(proto)
    (tensor,) = (each for each in proto.graph.initializer if each.name == name)
    old = numpy_helper.to_array(tensor)
    tensor.CopyFrom(numpy_helper.from_array(np.asarray(change(old.copy())).astype(old.dtype), name))
    return proto


def renamed(proto, rename=lambda number, name: f"v{number}"):
    """Every node and every tensor but the inputs and outputs."""
    proto, names = copy_of(proto), {}
    graph = proto.graph
    kept = {"", *(value.name for value in [*graph.input, *graph.output])}

    def new(name):
        return name if name in kept else names.setdefault(name, rename(len(names), name))

    for position, node in enumerate(graph.node):
        node.name, node.output[:] = f"n{position}", list(map(new, node.output))
    for tensor in graph.initializer:
        tensor.name = new(tensor.name)
    for node in graph.node:
        node.input[:] = list(map(new, node.input))
    del graph.value_info[:]
    return proto


def narrow_products(path):
    """For each MatMul, whether it computes in float16."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(path), strict_mode=True).graph
    halves = {each.name for each in graph.value_info if each.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16}
    return [node.output[0] in halves for node in graph.node if node.op_type == "MatMul"]


def cosine(a, b):
    a, b = (np.asarray(each, np.float64).ravel() for each in (a, b))
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)
