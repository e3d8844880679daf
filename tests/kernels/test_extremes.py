"""Where drivers are known to go wrong: edge values, long loops and large tensors."""

import gc
import math

import numpy as np
import pytest

import inspector
from inspector.casts.edges import edge_values
from inspector.casts.semantics import different_bits
from inspector.graph.types import FLOAT, NUMERIC, ElementType
from inspector.kernels.webgpu.movement import copy
from inspector.kernels.webgpu.tensors import DeviceTensor
from tests.casts.test_chains import many_values
from tests.support.models import cases
from tests.support.nodes import one_node


def result(on, op, *inputs, **attributes):
    return inspector.run(*one_node(op, inputs, **attributes), on)["y0"]


@pytest.mark.parametrize("on", ["cpu", "webgpu"])
@pytest.mark.parametrize("each", cases("kernel-*", "cast-*", "ort-pass-*"), ids=str)
def test_a_case_gives_its_expected_values(gpu, each, on):
    each.assert_expected(inspector.run(each.model, each.inputs, on))


@pytest.mark.sliced(every=4)
@pytest.mark.parametrize("source", NUMERIC, ids=str)
def test_cast_has_numpys_bits_between_all_13_types(gpu, source):
    x = many_values(source)
    for target in NUMERIC:
        on_cpu, on_gpu = (result(on, "Cast", x, to=target) for on in ("cpu", "webgpu"))
        assert not different_bits(on_cpu, on_gpu).any(), target


SMALL_FLOATS = [
    "float8e4m3fn",
    "float8e4m3fnuz",
    "float8e5m2",
    "float8e5m2fnuz",
    "float4e2m1",
    "float6e2m3",
    "float6e3m2",
]


@pytest.mark.parametrize("name", SMALL_FLOATS)
@pytest.mark.parametrize(("opset", "saturate"), [(28, 1), (28, 0), (23, 1)])
def test_small_floats_round_as_ml_dtypes_does(gpu, name, opset, saturate):
    small, halves = ElementType.named(name), many_values(ElementType.named("float16"))
    x = halves if "8" in name else halves[~np.isnan(halves)]
    on_cpu, on_gpu = (result(on, "Cast", x, to=small, saturate=saturate, opset=opset) for on in ("cpu", "webgpu"))
    assert not different_bits(on_cpu, on_gpu).any()
    assert not different_bits(result("webgpu", "Cast", on_cpu, to=FLOAT, opset=28), on_cpu.astype("float32")).any()


EXACT = {
    "Atan": np.arctan,
    "Cos": np.cos,
    "Erf": np.vectorize(math.erf),
    "Exp": np.exp,
    "Log": np.log,
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Sin": np.sin,
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Sqrt": np.sqrt,
    "Tanh": np.tanh,
}


@pytest.mark.parametrize("on", ["cpu", "webgpu"])
@pytest.mark.parametrize("op", EXACT)
def test_functions_are_within_8_epsilons_everywhere(gpu, op, on):
    x = np.concatenate([many_values(FLOAT), np.linspace(-12, 12, 20_001, dtype="float32")])
    with np.errstate(all="ignore"):
        x = x[~((x != 0) & (np.abs(x) < 1.2e-38))]
        expected = EXACT[op](x.astype("float64")).astype("float32")
    np.testing.assert_allclose(result(on, op, x), expected, rtol=8 * 2.0**-23, atol=1.2e-38)


def test_sqrt_is_correctly_rounded(gpu):
    """A Floor or a Cast after the root of a square makes a whole step of one ULP."""
    squares = np.arange(4097, dtype="float32") ** 2
    from_1_to_4 = np.arange(0x3F800000, 0x40800000, 61, dtype="uint32").view("float32")
    x = np.concatenate([many_values(FLOAT), squares, np.nextafter(squares, np.float32(0)), from_1_to_4])
    assert not different_bits(result("cpu", "Sqrt", x), result("webgpu", "Sqrt", x)).any()


@pytest.mark.parametrize("op", ["Sqrt", "Log", "Reciprocal", "Ceil", "Floor", "Mul", "Div", "Pow", "Max", "Less"])
def test_denormals_are_all_kept_or_all_flushed(gpu, op):
    """`compare` allows for either, but not for a mixture."""
    tiny = np.float32([1e-41, -1e-41, 1e-38, -1e-38])
    x = np.concatenate([tiny, np.float32([0, 0.5, -0.5, 2, -2, np.inf])])
    inputs = [x[:, None], x] if op in ("Mul", "Div", "Pow", "Max", "Less") else [tiny]
    assert inspector.compare(*one_node(op, inputs)).faults == []


@pytest.mark.parametrize("op", ["Add", "Sub", "Mul", "Div", "Max", "Min", "Pow", "Less", "Equal", "GreaterOrEqual"])
@pytest.mark.parametrize("name", ["float", "float16", "int64", "uint64", "int32", "int8", "uint8"])
def test_every_pair_of_edge_values(gpu, op, name):
    x = edge_values(ElementType.named(name))
    if name == "float":  # a GPU may flush denormals, and `compare` allows for inputs or results, not both
        x = x[~((x != 0) & (np.abs(x) < 1.2e-38))]
    other = np.arange(40).astype(x.dtype) if op == "Pow" and "int" in name else x
    model, inputs = one_node(op, [x[:, None], other])
    on_cpu, on_gpu = (inspector.run(model, inputs, on)["y0"] for on in ("cpu", "webgpu"))
    if on_cpu.dtype.kind == "f":
        closeness = 0 if op != "Pow" else 1e-3 if name == "float16" else 3e-5
        np.testing.assert_allclose(on_gpu, on_cpu, rtol=closeness, atol=1.2e-38)
    else:
        np.testing.assert_array_equal(on_gpu, on_cpu)


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_sums_longer_than_a_drivers_loop_limit(gpu, dtype):
    ones = np.ones(70_001, dtype)
    assert result("webgpu", "ReduceSum", ones).tolist() == [70_001]
    assert result("webgpu", "CumSum", ones, np.int32(0))[-1] == 70_001
    assert result("webgpu", "MatMul", ones, ones) == 70_001
    assert (result("webgpu", "MatMul", np.tile(ones, (4, 1)), np.tile(ones[:, None], 8)) == 70_001).all()


@pytest.mark.slow
def test_a_tensor_beyond_one_binding_and_one_dispatch_dimension(gpu):
    size = min(gpu.page_bytes, 128 << 20) // 4 + 1001
    x = np.arange(size, dtype="int32")
    assert size > 65_535 * 64
    assert np.array_equal(result("webgpu", "Slice", x, [-1], [-size - 1], [0], [-1]), x[::-1])


def test_a_buffer_that_dies_in_a_reference_cycle_can_be_reused(gpu):
    cycle = [copy(DeviceTensor.of(np.arange(1000, dtype="int32")))]
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert result("webgpu", "Neg", np.arange(1000, dtype="int32"))[-1] == -999


@pytest.mark.parametrize("on", ["cpu", "webgpu"])
def test_a_bad_index_is_an_error_and_not_a_plausible_number(gpu, on):
    for op, indices in [("Gather", [3]), ("GatherElements", [-4]), ("GatherND", [[3]])]:
        with pytest.raises(inspector.InspectorError, match="out of bounds"):
            result(on, op, np.float32([1, 2, 3]), indices)
