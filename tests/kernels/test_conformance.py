"""ONNX's own node tests, on each set of our kernels."""

import re
import warnings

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
# What our shaders refuse, and so do not claim.
UNCLAIMED = re.compile(r"in double|no form on the device|→float8e8m0|the indices, is not covered|reduction 'mean'")


def operators(graph):
    inner = (operators(attribute.g) for node in graph.node for attribute in node.attribute if attribute.HasField("g"))
    return {node.op_type for node in graph.node}.union(*inner)


def covered(kernels):
    ours = {kernel.op for kernel in kernels} | STEERED
    return [case for case in ALL_CASES if operators(case.model.graph) <= ours and not LEFT_OUT.fullmatch(case.name)]


with warnings.catch_warnings(action="ignore"):
    ALL_CASES = collect_testcases(None)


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


@pytest.mark.parametrize("case", covered(NUMPY), ids=lambda case: case.name)
def test_on_numpy(case):
    assert_passes(case, "cpu")


@pytest.mark.parametrize("case", covered(WGSL), ids=lambda case: case.name)
def test_in_wgsl(gpu, case):
    try:
        assert_passes(case, "webgpu")
    except NoShaderError as refusal:
        assert UNCLAIMED.search(str(refusal))


def test_the_pooling_case_that_is_left_out_agrees_with_ort():
    (case,) = (each for each in ALL_CASES if "averagepool" in each.name and LEFT_OUT.fullmatch(each.name))
    inputs = {"x": case.data_sets[0][0][0]}
    assert_close(inspector.run(case.model, inputs)["y"], ort.run(case.model, inputs)["y"], case)


@pytest.mark.parametrize("kernels", [NUMPY, WGSL], ids=["numpy", "wgsl"])
def test_every_opset_from_7_on_has_a_kernel_for_all_its_attributes(kernels):
    for op in {kernel.op for kernel in kernels if not kernel.domain}:
        for opset in range(7, onnx.defs.onnx_opset_version() + 1):
            if onnx.defs.has(op, opset):
                assert kernels.find("", op, opset).uncovered(onnx.defs.get_schema(op, opset).attributes) == [], op
