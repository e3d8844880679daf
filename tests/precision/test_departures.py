"""The expected tensors are numpy's own arithmetic."""

import numpy as np
import onnx
import pytest

import inspector
from inspector.cli import main
from tests.support import converting as c

MODEL = c.weighted(c.MLP)
WEIGHTS = {each.name: onnx.numpy_helper.to_array(each).astype(np.float64) for each in MODEL.graph.initializer}
SAMPLES = c.samples_for(MODEL, 3)


def by_hand(sample, squash=np.tanh):
    found = {"c": np.maximum(sample["x"] @ WEIGHTS["w1"] + WEIGHTS["b1"], 0)}
    found["d"] = found["c"] @ WEIGHTS["w2"]
    found["e"] = squash(found["d"])
    return {"y": (found["e"] + found["c"]) @ WEIGHTS["w3"], **found}


@pytest.mark.parametrize("on", [None, "ort-cpu"])
def test_the_first_tensor_to_depart(on):
    result = inspector.compare(MODEL, SAMPLES[0], reference=by_hand(SAMPLES[0], np.sin), on=on)
    assert (result.first_departure, result.ranking, result.exit_status) == ("e", ["squash", "third"], 1)
    assert "Only `squash`" in result.findings[0]


@pytest.mark.parametrize("convert", [c.copy_of, c.to_float16, c.to_dynamic])
def test_rounding_is_no_departure(convert):
    inspector.compare(convert(MODEL), SAMPLES, reference=list(map(by_hand, SAMPLES))).assert_ok()


def test_a_small_fault_in_float_departs():
    expected = by_hand(SAMPLES[0], lambda x: 1.01 * np.tanh(x))
    assert inspector.compare(MODEL, SAMPLES[0], reference=expected).first_departure == "e"


def test_no_one_node_is_named_where_several_lie_between():
    expected = {name: value for name, value in by_hand(SAMPLES[0], np.sin).items() if name in ("c", "y")}
    (finding,) = inspector.compare(MODEL, SAMPLES[0], reference=expected).record.findings
    assert set(finding.nodes) == {"second", "squash", "skip", "third"}


def test_the_sample_that_departs():
    expected = [by_hand(SAMPLES[0]), by_hand(SAMPLES[1]), by_hand(SAMPLES[2], np.sin)]
    assert inspector.compare(MODEL, SAMPLES, reference=expected).record.findings[0].samples_showing == (2,)


def test_a_name_that_the_model_lacks_earns_no_all_clear():
    assert inspector.compare(MODEL, SAMPLES[0], reference={**by_hand(SAMPLES[0]), "fc9": 1}).exit_status == 3


@pytest.mark.parametrize(
    ("inputs", "reference", "message"),
    [
        (SAMPLES[0], {"yy": 1}, "Did you mean 'y'"),
        (SAMPLES[0], {}, "No expected tensor"),
        (SAMPLES[0], {"y": [[1], [1, 2]]}, "is no array"),
        (None, {"y": 1}, "only for the inputs"),
        (SAMPLES, {"y": 1}, "one set of tensors for each"),
    ],
)
def test_bad_input(inputs, reference, message):
    with pytest.raises(inspector.InspectorError, match=message):
        inspector.compare(MODEL, inputs, reference=reference)


def test_the_command_takes_the_inputs_from_the_same_file(tmp_path, capsys):
    onnx.save(MODEL, tmp_path / "model.onnx")
    np.savez(tmp_path / "all.npz", **SAMPLES[0], **by_hand(SAMPLES[0], np.sin))
    assert main(["compare", str(tmp_path / "model.onnx"), "--reference", str(tmp_path / "all.npz")]) == 1
    assert "The first tensor to depart is `e`" in capsys.readouterr().out
