"""Weights that are quantised in blocks: numpy, WGSL and the installed ONNX Runtime, on seeded random nodes."""

import tracemalloc
from functools import partial

import ml_dtypes
import numpy as np
import pytest
from onnx import helper, numpy_helper
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, RuntimeException

import inspector
from inspector.backends.backend import backend_named
from inspector.errors import InspectorError
from inspector.kernels.registry import NUMPY
from inspector.kernels.webgpu import device
from inspector.kernels.webgpu.launch import LONGEST_LOOP
from tests.kernels.test_against_ort import assert_close, cramped  # noqa: F401
from tests.support import ort
from tests.support.nodes import one_node


def node_of(op, inputs, fed=(0,), **attributes):
    """All but the inputs in `fed` are initializers, as numpy cannot feed ONNX Runtime a type of 4 bits."""
    model, values = one_node(op, inputs, domain="com.microsoft", **attributes)
    feeds = {f"x{slot}": values.pop(f"x{slot}") for slot in fed if inputs[slot] is not None}
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in values.items())
    declared = [each for each in model.graph.input if each.name in feeds]
    model.graph.ClearField("input")
    model.graph.input.extend(declared)
    return model, feeds


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def floats(random, shape, dtype):
    return random.standard_normal(shape).astype(dtype)


def codes(random, shape):
    return random.integers(0, 256, shape, np.uint8)


def nbits(random, dtype):
    bits, block_size = pick(random, 2, 4, 4, 8), pick(random, 16, 32, 128)
    depth, columns = pick(random, 5, 16, 48, 77, 160, 272), pick(random, 1, 3, 7, 30, 261)
    blocks = -(-depth // block_size)
    a = floats(random, (*pick(random, (), (1,), (2,), (9,), (2, 3), (3, 1, 7)), depth), dtype)
    weights, scales = codes(random, (columns, blocks, block_size * bits // 8)), floats(random, (columns, blocks), dtype)
    packed, plain = codes(random, (columns, -(-blocks * bits // 8))), random.uniform(0, 2**bits, scales.shape)
    zero_points = pick(random, None, packed, packed, plain.astype(dtype))
    groups = pick(random, None, None, None, random.integers(0, blocks, depth, np.int32))
    if random.random() < 0.3:
        scales, zero_points = scales.ravel(), None if zero_points is None else zero_points.ravel()
    inputs = [a, weights, scales, zero_points, groups, pick(random, None, floats(random, columns, dtype))]
    return node_of("MatMulNBits", inputs, K=depth, N=columns, bits=bits, block_size=block_size)


def gather(random, dtype):
    kind = pick(random, np.uint8, np.uint8, ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.float8_e4m3fn)
    rank, block_size = pick(random, 2, 3), pick(random, 16, 32)
    bits, gather_axis, quantize_axis = 4, int(random.integers(-rank, rank)), int(random.integers(-rank, rank))
    if kind is np.uint8:
        bits, gather_axis, quantize_axis = pick(random, 2, 4, 8), 0, pick(random, -1, rank - 1)
    shape, per_byte = random.integers(1, 6, rank), 8 // bits if kind is np.uint8 else 1
    shape[quantize_axis] = pick(random, 3, 16, 21, 70)
    blocked = shape.copy()
    blocked[quantize_axis] = -(-shape[quantize_axis] * per_byte // block_size)
    data, zero_points = codes(random, shape), codes(random, (*blocked[:-1], -(-blocked[-1] // per_byte)))
    if kind is ml_dtypes.float8_e4m3fn:
        data, zero_points, block_size = floats(random, shape, kind), None, pick(random, 0, block_size)
        blocked[pick(random, *range(rank))] = 1
        blocked[quantize_axis] = -(-shape[quantize_axis] // block_size) if block_size else 1
    elif kind is not np.uint8:
        data, zero_points = ((x & 15).view(kind) for x in (data, zero_points))
    reach = shape[gather_axis] + 1  # so that some are out of range
    indices = random.integers(-reach, reach, pick(random, (), (5,), (2, 3)), pick(random, np.int32, np.int64))
    inputs = [data, indices, floats(random, blocked, dtype), pick(random, None, zero_points)]
    axes = {"gather_axis": gather_axis, "quantize_axis": quantize_axis}
    return node_of("GatherBlockQuantized", inputs, fed=(1,), bits=bits, block_size=block_size, **axes)


def bnb4(random, dtype):
    depth, columns, block_size = pick(random, 5, 16, 77), pick(random, 1, 3, 32, 45), pick(random, 16, 32, 256)
    turned = pick(random, 0, 1)
    a = floats(random, (*pick(random, (), (1,), (9,), (2, 3)), depth if turned else columns), dtype)
    inputs = [a, codes(random, -(-depth * columns // 2)), floats(random, -(-depth * columns // block_size), dtype)]
    attributes = {"block_size": block_size, "quant_type": pick(random, 0, 1), "transB": turned}
    return node_of("MatMulBnb4", inputs, K=depth, N=columns, **attributes)


def projection(random, depth, columns, dtype, has_bias):
    scales, bias = floats(random, (columns, depth // 32), dtype) / 16, floats(random, columns, dtype)
    return [codes(random, (columns, depth // 32, 16)), scales, bias if has_bias else None]


def normalised(random, depth, dtype):
    shape = (1, pick(random, 1, 3), depth)
    return [
        floats(random, shape, dtype),
        pick(random, None, floats(random, shape, dtype)),
        floats(random, depth, dtype),
    ]


def mlp(random, dtype):
    depth, columns = pick(random, 32, 96), pick(random, 8, 20)
    a, skip, scale = normalised(random, depth, dtype)
    inputs = [a, skip, scale if skip is not None else pick(random, None, scale)]
    inputs += [x for _ in range(2) for x in projection(random, depth, columns, dtype, pick(random, False, True))]
    attributes = {"activation": "silu", "block_size": 32, "bits": 4, **pick(random, {}, {"epsilon": 0.5})}
    return node_of("MatMulNBitsMlp", inputs, (0, 1), outputs=1 + (skip is not None), K=depth, N=columns, **attributes)


def qkv(random, dtype, has_bias=False):
    depth, queries, keys = pick(random, 32, 96), pick(random, 16, 24), pick(random, 8, 16)
    inputs = normalised(random, depth, dtype)
    inputs += [x for columns in (queries, keys, keys) for x in projection(random, depth, columns, dtype, has_bias)]
    attributes = {"K": depth, "Nq": queries, "Nkv": keys, "bits": 4, **pick(random, {}, {"epsilon": 0.5})}
    return node_of("MatMulNBitsQkv", inputs, (0, 1), outputs=3 + (inputs[1] is not None), block_size=32, **attributes)


def on_both_sides(model, inputs, context=""):
    """numpy's results, once WGSL has agreed."""
    on_cpu = inspector.run(model, inputs)
    assert on_cpu.notes == ()
    assert_close(inspector.run(model, inputs, "webgpu"), on_cpu, context)
    return on_cpu


def weights_of(model):
    return {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}


def ort_drops_zero_points(model):
    """Beside g_idx, it takes packed ones to be 8."""
    weights = weights_of(model)
    return model.graph.node[0].op_type == "MatMulNBits" and {"x3", "x4"} <= {*weights} and weights["x3"].itemsize == 1


@pytest.mark.sliced(every=3)
@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(("make", "draws"), [(nbits, 24), (gather, 24), (bnb4, 8)])
def test_three_implementations_agree(gpu, make, draws, dtype):
    judged = 0
    for seed in range(draws):
        model, inputs = make(np.random.default_rng([seed, dtype == "float16"]), dtype)
        context = f"seed {seed}: {helper.printable_node(model.graph.node[0])}"
        on_cpu = on_both_sides(model, inputs, context)
        assert inspector.compare(model, inputs).faults == [], context
        if ort_drops_zero_points(model):
            continue
        try:
            expected = (bnb4_by_ort if make is bnb4 else ort.run)(model, inputs)
        except (Fail, RuntimeException) as error:
            assert "support" in str(error), context
            continue
        assert_close(on_cpu, expected, context)
        judged += 1
    assert judged >= draws // 2


def bnb4_by_ort(model, inputs):
    """It has no kernel for float16, and with transB=0 it reads beyond its input. So it only dequantises."""
    attributes = {each.name: each.i for each in model.graph.node[0].attribute}
    (weights, scales), a = weights_of(model).values(), inputs["x0"]
    identity = [np.eye(attributes["K"], dtype="float32"), weights, np.float32(scales)]
    matrix = ort.run(*node_of("MatMulBnb4", identity, **attributes | {"transB": 1}))["y0"]
    return {"y0": (a @ (matrix if attributes["transB"] else matrix.T)).astype(a.dtype)}


@pytest.mark.slow
@pytest.mark.parametrize("make", [mlp, qkv])
def test_the_fusions_agree_with_ort_on_webgpu(gpu, make):
    for seed in range(6):
        model, inputs = make(np.random.default_rng(seed), "float32")
        expected = backend_named("ort-webgpu").outputs(inspector.load(model).record, inputs)
        assert_close(on_both_sides(model, inputs), expected, f"seed {seed}")


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_qkv_adds_its_biases(gpu, dtype):
    """ONNX Runtime takes none."""
    biased, plain = (qkv(np.random.default_rng(0), dtype, has_bias) for has_bias in (True, False))
    biases, without = weights_of(biased[0]), inspector.run(*plain)
    expected = {f"y{i}": without[f"y{i}"] + biases[f"x{5 + 3 * i}"] for i in range(3)}
    assert_close(on_both_sides(*biased), expected, "")


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("is_packed", [True, False])
def test_g_idx_chooses_scales_and_zero_points(gpu, bits, is_packed):
    """By arithmetic, as ONNX Runtime refuses or misreads most of these."""
    random = np.random.default_rng(bits)
    values, zeros = random.integers(0, 2**bits, (5, 64)), random.integers(0, 2**bits, (5, 4))
    a, scales, groups = floats(random, (3, 61), "float32"), floats(random, (5, 4), "float32"), np.arange(61) % 4

    def packed(x):
        return (x.reshape(5, -1, 8 // bits) << np.arange(0, 8, bits)).sum(-1).astype(np.uint8)

    inputs = [a, packed(values).ravel(), scales, packed(zeros) if is_packed else np.float32(zeros), np.int32(groups)]
    expected = a @ ((values[:, :61] - zeros[:, groups]) * scales[:, groups]).T
    actual = on_both_sides(*node_of("MatMulNBits", inputs, K=61, N=5, bits=bits, block_size=16))
    assert_close(actual, {"y0": np.float32(expected)}, "")


def plain_nbits(a, columns=12, block_size=32, scale=1, **attributes):
    random, blocks = np.random.default_rng(0), -(-a.shape[-1] // block_size)
    inputs = [a, codes(random, (columns, blocks, block_size // 2)), floats(random, (columns, blocks), a.dtype) * scale]
    return node_of("MatMulNBits", inputs, K=a.shape[-1], N=columns, block_size=block_size, **attributes)


@pytest.mark.sliced(every=3)
@pytest.mark.parametrize(
    ("shape", "columns"), [((3, 2 * LONGEST_LOOP + 64), 9), ((1, LONGEST_LOOP + 3), 9), ((2, 256), 700), ((0, 64), 9)]
)
def test_deep_wide_and_empty_products(gpu, shape, columns):
    model, inputs = plain_nbits(floats(np.random.default_rng(1), shape, "float32"), columns)
    assert_close(on_both_sides(model, inputs), ort.run(model, inputs), "")


def test_omitted_weights_leave_the_bias(gpu):
    inputs = [np.full((2, 32), np.nan, "f"), np.zeros((0, 1, 16), "u1"), np.zeros(0, "f"), None, None, np.ones(3, "f")]
    model, inputs = node_of("MatMulNBits", inputs, K=32, N=3, block_size=32)
    assert_close(on_both_sides(model, inputs), ort.run(model, inputs), "")


def test_results_beyond_one_page(cramped):  # noqa: F811
    model, inputs = plain_nbits(floats(np.random.default_rng(1), (11, 64), "float32"), 401)
    assert_close(inspector.run(model, inputs, "webgpu"), ort.run(model, inputs), "")
    assert cramped.pages_read >= 2 and cramped.pages_written >= 3


@pytest.mark.sliced(every=4)
@pytest.mark.parametrize("size", [1e-30, 1e15, np.inf, np.nan])
@pytest.mark.parametrize("make", [nbits, bnb4, mlp, qkv])
def test_extreme_inputs_show_no_fault(gpu, make, size):
    model, inputs = make(np.random.default_rng(3), "float32")
    inputs["x0"][..., slice(None) if np.isfinite(size) else 0] *= np.float32(size)
    assert inspector.compare(model, inputs).faults == []


@pytest.mark.parametrize("make", [nbits, gather, bnb4, mlp, qkv])
def test_memory_layout_changes_nothing(make):
    model, inputs = make(np.random.default_rng(4), "float32")
    node, values = model.graph.node[0], weights_of(model) | inputs
    kernel = NUMPY.find(node.domain, node.op_type, 1)
    attributes = {**inspector.load(model).record.nodes["n"].attrs, "outputs": 1}
    call = partial(kernel.function, **{name: attributes[name] for name in kernel.parameters & {*attributes}})
    turned = {name: np.array(value, order="F") for name, value in values.items()}
    np.testing.assert_array_equal(call(*map(turned.get, node.input)), call(*map(values.get, node.input)))


@pytest.mark.parametrize("level", [0, 4])
def test_scales_that_are_a_little_off_are_found(level):
    a = floats(np.random.default_rng(1), (4, 576), "float32")
    (model, inputs), (spoiled, _) = (plain_nbits(a, scale=scale, accuracy_level=level) for scale in (1, 1.01))
    assert len(inspector.diff(model, spoiled).check(inputs).findings) == 1


@pytest.mark.slow
def test_ort_may_round_to_int8_but_not_lose_the_result(gpu):
    a = floats(np.random.default_rng(1), (4, 64), "float32")
    model, inputs = plain_nbits(a, 40, accuracy_level=4)
    assert inspector.compare(model, inputs, on="ort-cpu").ort_faults == []
    weights, scales = map(np.copy, weights_of(model).values())
    a[:, :2], weights[:, 0, 0] = 1000, 0x88  # two giants, whose weights are 0
    model, inputs = node_of("MatMulNBits", [a, weights, scales], K=64, N=40, block_size=32, accuracy_level=4)
    assert inspector.compare(model, inputs, on="ort-cpu").ort_faults == ["n"]


def test_a_large_table_is_uploaded_in_pieces(gpu):
    random, rows = np.random.default_rng(0), 70_001
    table = [codes(random, (rows, 63)), np.array([0, 66_576, -1]), floats(random, (rows, 1), "float32")]
    model, inputs = node_of("GatherBlockQuantized", table, fed=(1,))
    assert table[0].nbytes > device._STAGED_BYTES and table[0].nbytes % 4
    assert_close(on_both_sides(model, inputs), ort.run(model, inputs), "")


def test_no_whole_matrix_is_dequantised(gpu):
    random, (rows, depth) = np.random.default_rng(0), (2048, 2048)
    table = [codes(random, (rows, depth // 2)), np.array([1, 7]), floats(random, (rows, depth // 128), "float32")]
    product = plain_nbits(floats(random, (1, depth), "float32"), rows)
    for model, inputs in (product, node_of("GatherBlockQuantized", table, fed=(1,))):
        graph = inspector.load(model)
        inspector.compare(graph, inputs)  # for its imports
        tracemalloc.start()
        inspector.compare(graph, inputs)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 2 * rows * depth  # half of the matrix in float


@pytest.mark.parametrize("on", ["cpu", "webgpu"])
@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"K": 48}, "cannot multiply"),
        ({"N": 4}, "its weights have the shape"),
        ({"block_size": 24}, "its block size is 24"),
        ({"bits": 9}, "its weights have 9 bits"),
        ({"g_idx": np.full(32, 1, np.int32)}, "its g_idx names a block"),
    ],
)
def test_invalid_nodes_are_rejected(gpu, on, change, why):
    attributes = {"K": 32, "N": 3, "block_size": 32} | change
    inputs = [np.ones(32, "f"), np.ones((3, 1, 16), "u1"), np.ones(3, "f"), None, attributes.pop("g_idx", None)]
    with pytest.raises(InspectorError, match=why):
        inspector.run(*node_of("MatMulNBits", inputs, **attributes), on)
