import json

import numpy as np
import pytest

import inspector
from inspector.cli import main
from tests.support import converting as c
from tests.support.models import cases, model


@pytest.mark.parametrize("case", cases("tool-*"), ids=str)
def test_a_tools_fault_is_blamed_on_its_culprit(gpu, case, capsys):
    def diff(name):
        paths = [case.folder / "model.onnx", case.folder / name, "--inputs", case.folder / "inputs.npz"]
        return main(["diff", *map(str, paths), "--json"]), json.loads(capsys.readouterr().out)

    status, printed = diff("after.onnx")
    blamed = {name for finding in printed["finding_details"] for name in finding["nodes"]}
    assert (status, bool(blamed & set(case.facts["culprit"]["diff"]))) == (1, True)
    for step in (step for step in printed["steps"] if step["culprits"]):
        assert set(step["culprits"][:3]) & set(case.facts["culprit"]["diff"])
    assert diff("fixed.onnx")[0] == 0


@pytest.mark.parametrize("inputs", [None, c.samples_for(c.weighted(c.MLP), 2)], ids=["generated", "given"])
@pytest.mark.parametrize("convert", [c.to_float16, c.to_static, c.to_dynamic, c.to_four_bits])
def test_a_sound_conversion_is_one_step_that_rounds(gpu, convert, inputs):
    original = c.weighted(c.MLP)
    report = inspector.diff(original, convert(original)).check(inputs)
    report.assert_ok()
    assert [each.status for each in report if each.culprits] == ["rounding"]


def test_a_converter_as_a_pass(gpu):
    original = c.weighted(c.NORM)
    (finding,) = inspector.trace(original, [c.to_float16]).check(c.samples_for(original)).findings
    assert finding.culprits[0] == "square"


def test_a_tolerance_of_the_users_comes_before_the_budget(gpu):
    original = c.weighted(c.MLP)
    trace = inspector.diff(original, c.to_dynamic(original))
    assert trace.check(c.samples_for(original), output_rtol=1e-4).exit_status == 1


def test_a_round_trip_of_casts_is_no_conversion(gpu):
    before = model("(float[4] x) => (float[4] y) { y = Neg(x) }")
    after = model("(float[4] x) => (float[4] y) { a = Cast<to=17>(x) b = Cast<to=1>(a) y = Neg(b) }")
    assert inspector.diff(before, after).check({"x": np.float32([1.06, 2.1, 3.1, 4.2])}).exit_status == 1


def test_the_repro_of_a_conversion_is_not_cut_down_to_its_noise(gpu, tmp_path):
    (case,) = cases("tool-quantise-*")
    (finding,) = inspector.diff(case.folder / "model.onnx", case.folder / "after.onnx").check(case.inputs).findings
    finding.repro(tmp_path / "repro")
    assert np.load(tmp_path / "repro/inputs.npz")["x"].shape == case.inputs["x"].shape
