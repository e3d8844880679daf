"""Where drivers are known to go wrong: edge values, long loops and large tensors."""

import gc
import math

import ml_dtypes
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
    "Acos": np.arccos,
    "Acosh": np.arccosh,
    "Asin": np.arcsin,
    "Asinh": np.arcsinh,
    "Atan": np.arctan,
    "Atanh": np.arctanh,
    "Cos": np.cos,
    "Cosh": np.cosh,
    "Elu": lambda x: np.where(x < 0, np.expm1(x), x),
    "Erf": np.vectorize(math.erf),
    "Exp": np.exp,
    "Expm1": np.expm1,
    "Log": np.log,
    "Log1p": np.log1p,
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Sign": np.sign,
    "Sin": np.sin,
    "Sinh": np.sinh,
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Softsign": lambda x: x / (1 + np.abs(x)),
    "Sqrt": np.sqrt,
    "Tan": np.tan,
    "Tanh": np.tanh,
}


@pytest.mark.sliced(every=3)
@pytest.mark.parametrize("on", ["cpu", "webgpu"])
@pytest.mark.parametrize("op", EXACT)
def test_functions_are_within_8_epsilons_everywhere(gpu, op, on):
    around_one, near_overflow = 1 + np.arange(-300, 300) * 2.0**-24, np.linspace(87, 90, 301)
    sizes = np.concatenate([np.linspace(0, 12, 10_001), around_one, near_overflow]).astype("float32")
    x = np.concatenate([many_values(FLOAT), sizes, -sizes])
    with np.errstate(all="ignore"):
        x = x[~((x != 0) & (np.abs(x) < 1.2e-38))]
        expected = EXACT[op](x.astype("float64")).astype("float32")
    np.testing.assert_allclose(result(on, op, x, opset=29), expected, rtol=8 * 2.0**-23, atol=1.2e-38)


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


@pytest.mark.parametrize("on", ["cpu", "webgpu"])
@pytest.mark.parametrize("name", ["float", "float16", "bfloat16"])
def test_an_omitted_bound_of_clip_is_finite(gpu, name, on):
    x = np.array([-np.inf, 1, np.inf], ElementType.named(name).dtype)
    largest = float(ml_dtypes.finfo(x.dtype).max)
    assert result(on, "Clip", x, x[1]).tolist() == [1, 1, largest]
    assert result(on, "Clip", x, None, x[1]).tolist() == [-largest, 1, 1]
    assert result(on, "Clip", x, x[0], x[2]).tolist() == x.tolist()


def test_before_opset_11_the_omitted_bounds_of_clip_are_floats(gpu):
    largest = float(np.finfo("float32").max)
    assert result("cpu", "Clip", np.float64([-1e300, 1e300]), opset=10).tolist() == [-largest, largest]
    for on in ("cpu", "webgpu"):
        assert result(on, "Clip", np.float32([-np.inf, np.inf]), min=0.0, opset=10).tolist() == [0, largest]
        assert result(on, "Clip", np.float16([-np.inf, np.inf]), min=0.0, opset=10).tolist() == [0, np.inf]


@pytest.mark.parametrize("on", ["cpu", "webgpu"])
def test_a_large_integer_exponent_keeps_its_parity(gpu, on):
    exponents = np.int64([2**24 + 1, 2**24 + 2, 2**53 + 1, -(2**62) - 1])
    assert result(on, "Pow", np.float32(-1), exponents).tolist() == [-1, 1, -1, -1]
    assert result(on, "Pow", np.int64(-1), exponents).tolist() == [-1, 1, -1, -1]
    assert result(on, "Pow", np.float16(-2), exponents).tolist() == [-np.inf, np.inf, -np.inf, 0]
    assert result(on, "Pow", np.int64(3), np.uint64(2**63 + 1)) == pow(3, 2**63 + 1, 2**64)


@pytest.mark.parametrize("on", ["cpu", "webgpu"])
def test_a_negative_exponent_does_not_round_the_other_integer_powers(gpu, on):
    assert result(on, "Pow", np.int64(3), np.int32([39, -1])).tolist() == [3**39, 0]


@pytest.mark.parametrize("on", ["cpu", "webgpu"])
def test_zero_to_a_denormal_power_is_not_infinite(gpu, on):
    assert set(result(on, "Pow", np.float32([0, -0.0]), np.float32(1e-39)).tolist()) <= {0, 1}


def test_a_double_exponent_that_would_lose_its_parity_is_refused(gpu):
    assert result("webgpu", "Pow", np.float32(-2), np.float64(3)) == -8
    with pytest.raises(inspector.InspectorError, match="needs double"):
        result("webgpu", "Pow", np.float32(-1), np.float64(2**24 + 1))


@pytest.mark.sliced(every=3)
@pytest.mark.parametrize("fmod", [0, 1])
@pytest.mark.parametrize("name", ["float", "float16", "int64", "uint64", "int32", "int8"])
def test_a_remainder_is_exact(gpu, name, fmod):
    x = edge_values(ElementType.named(name))
    if name == "float":
        x = x[~((x != 0) & (np.abs(x) < 1.2e-38))]
    on_cpu, on_gpu = (result(on, "Mod", x[:, None], x, fmod=fmod, opset=28) for on in ("cpu", "webgpu"))
    may_be_flushed = (name == "float") & (on_cpu != 0) & (np.abs(on_cpu) < 1.2e-38)
    assert not (different_bits(on_cpu, on_gpu) & ~may_be_flushed).any()


@pytest.mark.parametrize("on", ["cpu", "webgpu"])
@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64", "uint64"])
def test_a_shift_beyond_the_width_leaves_the_sign(gpu, dtype, on):
    info = np.iinfo(dtype)
    x, amounts = [info.min, info.max, 5], [0, 1, info.bits - 1, info.bits, 64, info.max, info.min, info.min // 2]
    counts = [n if 0 <= n < info.bits else info.bits for n in amounts]
    inputs = np.array(x, dtype)[:, None], np.array(amounts, dtype)
    left, right = (result(on, "BitShift", *inputs, direction=way, opset=28).tolist() for way in ("LEFT", "RIGHT"))
    assert left == [[((v << n) - info.min) % 2**info.bits + info.min for n in counts] for v in x]
    assert right == [[v >> n for n in counts] for v in x]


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
