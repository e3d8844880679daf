"""ONNX's own node tests, on each set of our kernels.

`conformance.csv` pins what each set does with each case. After adding an operator, renew it and read its diff:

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
from inspector.errors import NoKernelError
from inspector.evaluation.dispatch import OUR_NUMPY, NoShaderError
from inspector.evaluation.interpreter import Interpreter
from inspector.graph.types import ElementType
from inspector.kernels.registry import NUMPY, WGSL
from tests.support import ort

SIDES = {"numpy": "cpu", "wgsl": "webgpu"}
# Cases whose expected values a faithful run of the graph need not give. docs/kernels.md has the reasons.
ROUNDED_OTHERWISE = (
    r"test_attention_.*_bf16(_expanded)?|test_attention_4d_causal_fp16_expanded|test_dft_inverse(_opset19)?"
)
LEFT_OUT = re.compile(
    r"test_bernoulli.*|test_training_dropout(_default)?(_mask)?"
    r"|test_logsoftmax_small_log_probability_.*_expanded(_ver18)?"
    r"|test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True|" + ROUNDED_OTHERWISE
)
PINS = Path(__file__).with_name("conformance.csv")

with warnings.catch_warnings(action="ignore"):
    CASES = {case.name: case for case in collect_testcases(None)}


def pinned(side):
    return {row["case"]: row[side] for row in csv.DictReader(PINS.read_text("utf-8").splitlines())}


def plain(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return [plain(part) for part in value] if isinstance(value, list) else value if value is None else np.asarray(value)


def feeds(case, inputs):
    return {declared.name: plain(value) for declared, value in zip(case.model.graph.input, inputs)}


def outcome(case, side):
    """A wrong result is no outcome: it fails, so that it cannot be pinned."""
    if LEFT_OUT.fullmatch(case.name):
        return "left out"
    interpreter = Interpreter(inspector.load(case.model).record, SIDES[side])
    for inputs, expected in case.data_sets:
        try:
            outputs = interpreter.outputs(feeds(case, inputs))
        except NoKernelError:
            return "no kernel"
        except NoShaderError as error:
            return error.lack
        for actual, wanted in zip(outputs.values(), map(plain, expected), strict=True):
            if casts_floats_to_integers(case, inputs, wanted):
                assert actual.shape == wanted.shape
                defined = in_range(plain(inputs[0]), wanted.dtype)
                assert defined.any()
                actual, wanted = actual[defined], wanted[defined]
            assert_close(actual, wanted, case)
    return "borrowed" if side == "numpy" and set(interpreter.kernels.values()) - {OUR_NUMPY} else "passes"


def casts_floats_to_integers(case, inputs, wanted):
    if not {node.op_type for node in case.model.graph.node} <= {"Cast", "CastLike"}:
        return False
    return ElementType.of(plain(inputs[0]).dtype).is_floating and "int" in wanted.dtype.name


def in_range(floats, integer_type):
    """ONNX leaves the cast of any other float undefined. A case has there whatever the installed ml_dtypes gives."""
    limits, whole = ml_dtypes.iinfo(integer_type), np.trunc(floats.astype("float64"))
    return (int(limits.min) <= whole) & (whole <= int(limits.max))


def assert_close(actual, wanted, case):
    if isinstance(wanted, list):
        return [assert_close(*pair, case) for pair in zip(actual, wanted, strict=True)]
    if not isinstance(wanted, np.ndarray):
        return np.testing.assert_equal(actual, wanted)
    assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape)
    element = ElementType.of(wanted.dtype)
    if not element.is_floating:
        return np.testing.assert_array_equal(actual, wanted)
    return np.testing.assert_allclose(actual.astype("float64"), wanted.astype("float64"), case.rtol, case.atol)


def test_every_case_is_pinned_and_most_pass():
    assert pinned("numpy").keys() == CASES.keys()
    assert list(pinned("numpy").values()).count("passes") >= 1800


@pytest.mark.sliced(every=2)
@pytest.mark.parametrize(("name", "pin"), pinned("numpy").items())
def test_on_numpy(name, pin):
    assert outcome(CASES[name], "numpy") == pin


@pytest.mark.sliced(every=17)
@pytest.mark.parametrize(("name", "pin"), pinned("wgsl").items())
def test_in_wgsl(gpu, name, pin):
    assert outcome(CASES[name], "wgsl") == pin


def test_the_pooling_case_that_is_left_out_agrees_with_ort():
    (case,) = (case for name, case in CASES.items() if "averagepool" in name and LEFT_OUT.fullmatch(name))
    inputs = feeds(case, case.data_sets[0][0])
    assert_close(inspector.run(case.model, inputs)["y"], ort.run(case.model, inputs)["y"], case)


@pytest.mark.parametrize("name", [name for name in CASES if re.fullmatch(ROUNDED_OTHERWISE, name)])
def test_the_cases_that_round_otherwise_miss_by_two_steps_of_their_largest_value_at_most(name):
    ((inputs, expected),) = CASES[name].data_sets
    outputs = inspector.run(CASES[name].model, feeds(CASES[name], inputs))
    for actual, wanted in zip(outputs.values(), map(plain, expected), strict=True):
        step = float(ml_dtypes.finfo(wanted.dtype).eps) * float(np.abs(wanted).max())
        np.testing.assert_allclose(actual.astype("float64"), wanted.astype("float64"), rtol=0, atol=2 * step)


@pytest.mark.parametrize("kernels", [NUMPY, WGSL], ids=["numpy", "wgsl"])
def test_every_opset_from_7_on_has_a_kernel_for_all_its_attributes(kernels):
    for op in {kernel.op for kernel in kernels if not kernel.domain}:
        for opset in range(7, onnx.defs.onnx_opset_version() + 1):
            if onnx.defs.has(op, opset):
                assert kernels.find("", op, opset).uncovered(onnx.defs.get_schema(op, opset).attributes) == [], op


if __name__ == "__main__":
    rows = [[name, *(outcome(CASES[name], side) for side in SIDES)] for name in sorted(CASES)]
    with PINS.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([["case", *SIDES], *rows])
