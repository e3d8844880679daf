"""ONNX's own node tests, on each set of our kernels.

`conformance.csv` pins the cases that each set claims. After adding an operator, renew it and read its diff:

    python -m tests.kernels.test_conformance
"""

import csv
import re
import warnings
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

import inspector
from inspector.evaluation.dispatch import NoShaderError
from inspector.graph.types import ElementType
from inspector.kernels.registry import NUMPY, WGSL
from tests.support import ort

STEERED = {"Constant", "If", "Loop", "Scan"}

# Cases whose expected values a faithful run of the graph need not give. docs/kernels.md has the reasons.
LEFT_OUT = re.compile(
    r"test_bernoulli.*|test_training_dropout(_default)?(_mask)?"
    r"|test_logsoftmax_small_log_probability_.*_expanded.*"
    r"|test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
)
# The cases whose operators all have shaders and which those refuse, with the reason that they must give.
REFUSED_IN_WGSL = {
    f"test_{name}": reason
    for reason, names in {
        "WGSL has no arithmetic in double": """
            cumsum_1d cumsum_1d_exclusive cumsum_1d_reverse cumsum_1d_reverse_exclusive
            cumsum_2d_axis_0 cumsum_2d_axis_1 cumsum_2d_negative_axis
            flexattention_double_expanded_ver26 geglu_double_expanded max_float64 min_float64
            groupedmatmul_float64_int32_expanded groupedmatmul_float64_int64_expanded
            logsoftmax_tied_maxima_expanded logsoftmax_tied_maxima_expanded_ver18
            mvn_epsilon_expanded_ver13 mvn_epsilon_expanded_ver18
            reduce_log_sum_exp_empty_set_expanded reduce_log_sum_exp_float16_large_sum_expanded
            reduce_log_sum_exp_keepdims_example_expanded reduce_log_sum_exp_keepdims_random_expanded
            reduce_log_sum_exp_do_not_keepdims_example_expanded reduce_log_sum_exp_do_not_keepdims_random_expanded
            reduce_log_sum_exp_default_axes_keepdims_example_expanded
            reduce_log_sum_exp_default_axes_keepdims_random_expanded
            reduce_log_sum_exp_negative_axes_keepdims_example_expanded
            reduce_log_sum_exp_negative_axes_keepdims_random_expanded""",
        "string has no form on the device": "equal_string equal_string_broadcast",
        "sequences and optionals have no form on the device": "identity_sequence identity_opt",
        "→float8e8m0 is not covered": "cast_e8m0_FLOAT_to_FLOAT8E8M0 cast_e8m0_FLOAT16_to_FLOAT8E8M0",
        "the indices, is not covered": """
            maxpool_with_argmax_2d_precomputed_pads maxpool_with_argmax_2d_precomputed_strides""",
        "the reduction 'mean' is not covered": "scatternd_mean scatternd_mean_integer",
    }.items()
    for name in names.split()
}
PINS = Path(__file__).with_name("conformance.csv")

with warnings.catch_warnings(action="ignore"):
    CASES = {case.name: case for case in collect_testcases(None)}


def operators(graph):
    inner = (operators(attribute.g) for node in graph.node for attribute in node.attribute if attribute.HasField("g"))
    return {node.op_type for node in graph.node}.union(*inner)


def claims(kernels, refused=()):
    ours = {kernel.op for kernel in kernels} | STEERED
    return {
        name: "left out" if LEFT_OUT.fullmatch(name) else "refused" if name in refused else "passes"
        for name, case in CASES.items()
        if operators(case.model.graph) <= ours
    }


def todays_rows():
    numpy, wgsl = claims(NUMPY), claims(WGSL, REFUSED_IN_WGSL)
    return [
        {"case": name, "numpy": numpy.get(name, "no kernel"), "wgsl": wgsl.get(name, "no kernel")}
        for name in sorted(numpy | wgsl)
    ]


def pinned_rows():
    return list(csv.DictReader(PINS.read_text("utf-8").splitlines()))


def pinned(side, claim):
    return [row["case"] for row in pinned_rows() if row[side] == claim]


def plain(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return [plain(part) for part in value] if isinstance(value, list) else value if value is None else np.asarray(value)


def assert_passes(case, on):
    graph = inspector.load(case.model)
    for inputs, expected in case.data_sets:
        outputs = inspector.run(graph, {v.name: plain(x) for v, x in zip(case.model.graph.input, inputs)}, on)
        assert outputs.notes == ()
        for actual, wanted in zip(outputs.values(), map(plain, expected), strict=True):
            if casts_floats_to_integers(case, inputs, wanted):
                assert actual.shape == wanted.shape
                defined = in_range(plain(inputs[0]), wanted.dtype)
                assert defined.any()
                actual, wanted = actual[defined], wanted[defined]
            assert_close(actual, wanted, case)


def casts_floats_to_integers(case, inputs, wanted):
    if not operators(case.model.graph) <= {"Cast", "CastLike"}:
        return False
    return ElementType.of(plain(inputs[0]).dtype).is_floating and "int" in wanted.dtype.name


def in_range(floats, integer_type):
    """ONNX leaves the cast of any other float undefined. A case has there whatever the installed ml_dtypes gives."""
    limits, whole = ml_dtypes.iinfo(integer_type), np.trunc(floats.astype("float64"))
    return (int(limits.min) <= whole) & (whole <= int(limits.max))


def assert_close(actual, wanted, case):
    if not isinstance(wanted, np.ndarray):
        return np.testing.assert_equal(actual, wanted)
    assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape)
    element = ElementType.of(wanted.dtype)
    if not element.is_floating:
        return np.testing.assert_array_equal(actual, wanted)
    return np.testing.assert_allclose(actual.astype("float64"), wanted.astype("float64"), case.rtol, case.atol)


def test_each_set_claims_exactly_the_pinned_cases():
    assert {row["case"]: row for row in todays_rows()} == {row["case"]: row for row in pinned_rows()}
    assert pinned("wgsl", "refused") == sorted(REFUSED_IN_WGSL)


@pytest.mark.parametrize("name", pinned("numpy", "passes"))
def test_on_numpy(name):
    assert_passes(CASES[name], "cpu")


@pytest.mark.sliced(every=7)
@pytest.mark.parametrize("name", pinned("wgsl", "passes"))
def test_in_wgsl(gpu, name):
    assert_passes(CASES[name], "webgpu")


@pytest.mark.sliced(every=7)
@pytest.mark.parametrize("name", REFUSED_IN_WGSL)
def test_refused_in_wgsl(gpu, name):
    with pytest.raises(NoShaderError, match=re.escape(REFUSED_IN_WGSL[name])):
        assert_passes(CASES[name], "webgpu")


def test_the_pooling_case_that_is_left_out_agrees_with_ort():
    (case,) = (CASES[name] for name in pinned("numpy", "left out") if "averagepool" in name)
    inputs = {"x": case.data_sets[0][0][0]}
    assert_close(inspector.run(case.model, inputs)["y"], ort.run(case.model, inputs)["y"], case)


@pytest.mark.parametrize("kernels", [NUMPY, WGSL], ids=["numpy", "wgsl"])
def test_every_opset_from_7_on_has_a_kernel_for_all_its_attributes(kernels):
    for op in {kernel.op for kernel in kernels if not kernel.domain}:
        for opset in range(7, onnx.defs.onnx_opset_version() + 1):
            if onnx.defs.has(op, opset):
                assert kernels.find("", op, opset).uncovered(onnx.defs.get_schema(op, opset).attributes) == [], op


if __name__ == "__main__":
    with PINS.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["case", "numpy", "wgsl"], lineterminator="\n")
        writer.writeheader()
        writer.writerows(todays_rows())
