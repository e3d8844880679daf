import onnx
import pytest

import inspector
from inspector.cli import main
from inspector.commands import stepping
from inspector.files import write_new
from tests.support.models import TO_BOOL, model


@pytest.fixture
def check(tmp_path):
    onnx.save(model(TO_BOOL), tmp_path / "m.onnx")
    return ["check", str(tmp_path / "m.onnx"), "--passes", "cast@1.25"]


@pytest.mark.parametrize("flag", ["--html", "--repro"])
def test_a_destination_that_exists_is_refused_before_the_work(check, flag, tmp_path, capsys):
    (mine := tmp_path / "mine").write_text("mine")
    assert (main([*check, flag, str(mine)]), capsys.readouterr().out, mine.read_text()) == (2, "", "mine")


def test_a_file_that_has_appeared_meanwhile_is_kept(tmp_path):
    (mine := tmp_path / "mine").write_text("mine")
    with pytest.raises(inspector.InspectorError, match="exists"):
        write_new(mine, "ours")
    assert mine.read_text() == "mine"


def test_a_fault_of_ours_is_not_taken_for_a_finding(check, monkeypatch, capsys):
    monkeypatch.setattr(stepping, "placed_model", lambda _: 1 / 0)
    assert (main(check), "ZeroDivisionError" in capsys.readouterr().err) == (70, True)
