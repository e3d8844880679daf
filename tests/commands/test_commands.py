import json

import onnx
import pytest

from inspector.cli import main
from tests.support.models import TO_BOOL, model


@pytest.fixture
def saved(tmp_path):
    def save(text):
        onnx.save(model(text), tmp_path / "model.onnx")
        return str(tmp_path / "model.onnx")

    return save


def test_check_names_the_planted_gate_and_the_newest_rules_refuse_it(gpu, real, capsys):
    path = real("minilm_gated")
    command = ["check", str(path), "--inputs", str(path.with_suffix(".npz")), "--passes"]

    assert main([*command, "cse,cast@1.25"]) == 1
    said = capsys.readouterr().out
    assert said.count("FINDING") == 1
    assert "Removed `gate/Cast`" in said
    assert "WebGPU agrees with numpy, before and after" in said

    assert main([*command, "cse,cast"]) == 0
    said = capsys.readouterr().out
    assert "kept `gate/Cast` and `gate/Cast_1`: gate 3, the bool gate" in said
    assert said.endswith("No finding.\n")


def test_check_as_json(saved, capsys):
    assert main(["check", saved(TO_BOOL), "--passes", "cast@1.25", "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert (report["format"], report["findings"], report["inputs"]) == (1, [0], "generated inputs")
    assert (report["steps"][0]["status"], report["steps"][0]["removed"]) == ("changed", ["narrow"])


def test_a_step_neither_run_nor_proved_exits_3(saved):
    text = "(float[4] w) => (bool[4] y) <float[4] x> { x = custom.Op(w) a = Cast<to=6>(x) y = Cast<to=9>(a) }"
    assert main(["check", saved(text), "--passes", "cast@1.25"]) == 3


def test_a_missing_adapter_is_said_and_changes_no_status(saved, no_adapter, capsys):
    assert main(["check", saved("(float[2] x) => (float[2] y) { p = Neg(x) q = Neg(x) y = Add(p, q) }")]) == 0
    assert "WebGPU was not run on 1 step. No WebGPU adapter" in capsys.readouterr().out
    assert main(["doctor", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["adapter"] is None


def test_steps_lists_rewrites_and_refusals(saved, capsys):
    assert main(["steps", saved(TO_BOOL), "--passes", "cast,cast@1.25"]) == 0
    said = capsys.readouterr().out
    assert "step 1 (cast@1.25): Removed `narrow`" in said
    assert "refused: cast kept `narrow` and `test`" in said


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "nowhere.onnx"],
        ["lab", "nowhere.onnx"],
        ["steps", "MODEL", "--passes", "fold"],
        ["check", "MODEL", "--providers", "cuda"],
        ["check", "MODEL", "--inputs", "MODEL"],
        ["check", "MODEL", "--dim", "n=many"],
        ["check", "MODEL", "--rtol", "-1"],
        ["chekc"],
    ],
)
def test_bad_input_is_one_line_and_status_2(saved, capsys, arguments):
    assert main([saved(TO_BOOL) if word == "MODEL" else word for word in arguments]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), err[:11]) == ("", 1, "inspector: ")
