"""The switch between samples, and what the widget says of results that are incomplete."""

import numpy as np
import onnx
import pytest
from playwright.sync_api import expect

import inspector
from inspector.regressions import GALLERY
from inspector.reports.html import comparison_page
from tests.support.browser import evaluated, press, wait_for
from tests.support.models import model
from tests.support.widgets import after_message, at, drawn, settled, shown

pytestmark = pytest.mark.usefixtures("gpu")

GATE = """(float[N] x) => (bool[N] y, float[N] z) { [p] a = Abs(x) [q] b = Abs(x) [sum] z = Add(a, b)
    [narrow] c = Cast<to=6>(x) [test] y = Cast<to=9>(c) }"""
PASSES = "cse,cast@1.25"
ROWS = [[1.0, 2.0], [3.0, 0.0, 4.0], [0.5, -2.0], [5.0], [-0.25, 7.0]]  # truncation makes 0.5 and -0.25 false
SAMPLES = [{"x": row} for row in ROWS]
CHOICE = """(float[2] x, bool c) => (float[2] y) { y = If(c)<
    then_branch = t () => (float[2] p) { [flip] p = Neg(x) },
    else_branch = e () => (float[2] q) { [size] q = Abs(x) }> }"""

KEEPS_SIGNS = inspector.kernel("Abs", nodes="p")(lambda x: x.copy())


def on_sample(widget, index):
    widget.sample = index
    return settled(widget)


def test_a_step_opens_on_the_sample_of_its_verdict():
    with shown(model(GATE), SAMPLES, PASSES) as widget:
        state = at(widget, 2)
        assert (state["sample"], state["_sample"]["index"], state["_showing"]["samples"]) == (2, 2, [2, 4])
        assert (state["_verdict"]["title"], state["_verdict"]["inputs"][0]["text"]) == ("changed", "[0.5, -2.0]")
        on_sample(widget, 3)
        assert (at(widget, 1)["_showing"]["samples"], at(widget, 2)["sample"]) == ([], 2)


def test_everything_shown_belongs_to_the_sample_that_is_picked():
    with shown(model(GATE), SAMPLES, PASSES) as widget:
        at(widget, 2)
        widget.selection, widget._table_query = "sum", {}
        for index, row in enumerate(ROWS):
            state = on_sample(widget, index)
            verdict, sizes = state["_verdict"], {each["node"]: each["cells"][3] for each in state["_table"]["rows"]}
            assert verdict["status"] == ("changed" if index in (2, 4) else "same")
            remarks = [each["title"] for each in verdict["remarks"]]
            assert remarks == ([] if index in (2, 4) else ["a finding on another sample"])
            assert [float(each["text"]) for each in verdict["tables"][0]["inputs"][0]["values"]] in (row, row[::-1])
            assert widget.tensors["cpu"]["z"].tolist() == [2 * abs(value) for value in row]
            assert (sizes["sum"], state["_sweep"]["badges"]) == (f"{4 * len(row)} B", "=x")
        assert on_sample(widget, 99)["sample"] == 4


def test_no_value_of_one_sample_is_ever_sent_under_the_name_of_another():
    with shown(model(GATE), SAMPLES, PASSES) as widget:
        at(widget, 2)
        seen = []
        widget.observe(lambda _: seen.append((widget._sample.get("index"), widget._verdict.get("inputs"))))
        for index in [0, 4, 1, 3, 2, 0, 1]:
            widget.sample = index
        settled(widget)
        types = [(index, inputs[0]["type"]) for index, inputs in seen if inputs and index is not None]
        assert types and all(text == f"float[{len(ROWS[index])}]" for index, text in types)


def test_a_sample_that_shows_it_only_at_the_outputs_gets_that_verdict():
    before = model("(float[1] x) => (float[1] y) { [same] a = Identity(x) y = Floor(a) }")
    after = model("(float[1] x) => (float[1] y) <float k = {0.99999994}> { [same] a = Mul(x, k) y = Floor(a) }")
    trace, given = inspector.diff(before, after), [{"x": [value]} for value in (0.5, 1.0, 1.0)]
    with shown(trace, given) as widget:
        at(widget, 1)
        found = [on_sample(widget, index)["_verdict"]["finding"] for index in range(3)]
        assert found == [bool(trace.check(each).findings) for each in given] == [False, True, True]


def test_a_verdict_on_a_variation_shows_the_values_of_that_variation():
    before, after = (
        model(f"(float[4] x) => (float[4] y) <float top = {{{top}}}> {{ [least] y = Min(x, top) }}") for top in (50, 60)
    )
    trace = inspector.diff(before, after)
    with shown(trace) as widget:
        ordinary = settled(widget)["_sample"]["label"]
        widget.selection = "least"
        assert not (widget.tensors["inputs"]["x"] > 50).any()
        state = at(widget, 1)
        assert state["_verdict"]["finding"] and state["_sample"]["label"] != ordinary
        assert (widget.tensors["inputs"]["x"] > 50).any()


def test_a_comparison_opens_on_the_sample_of_its_finding_and_has_each_ones_errors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with shown(inspector.compare(model(GATE), SAMPLES, kernels=[KEEPS_SIGNS])) as widget:
        state = settled(widget)
        assert (state["sample"], state["_showing"]["samples"]) == (2, [2, 4])
        assert "no error" not in drawn(state)["p"][1][2]
        state = on_sample(widget, 1)
        assert "no error" in drawn(state)["p"][1][2] and state["_sweep"]["conclusion"].startswith("1 finding")
        widget.selection = "p"
        assert widget.tensors["inputs"]["x"].tolist() == ROWS[1]
        assert after_message(widget, do="next finding")["sample"] == 2
        on_sample(widget, 4)
        after_message(widget, do="export", what="repro")
        (inputs,) = tmp_path.glob("*/inputs.npz")
        assert -0.25 in np.load(inputs)["x"]


@pytest.mark.parametrize("node", ["flip", "size"])
def test_a_node_in_a_branch_is_shown_on_the_inputs_that_entered_it(node):
    with shown(inspector.compare(model(CHOICE))) as widget:
        widget.selection = node
        assert "same" in settled(widget)["_node"]["errors"][0] and widget.tensors["webgpu"]


def test_an_incomplete_result_says_what_was_left_out():
    inputs = {"x": [1.0, 2.0], "c": True}
    compared = inspector.compare(model(CHOICE), inputs)
    trace = inspector.diff(model(CHOICE), model(CHOICE.replace("Abs", "Relu")))
    for arguments in [(compared,), (trace, inputs)]:
        with shown(*arguments) as widget:
            sweep = settled(widget)["_sweep"]
            assert sweep["is_open"] and "else_branch" in sweep["left_out"][0]
            assert any(line.startswith("Left out") for line in widget._snapshot().lines)
    assert "Left out: The branch or body" in comparison_page(compared.record)


def test_edited_inputs_do_not_mend_a_step_that_is_broken_by_its_structure():
    with shown(GALLERY["cross-provider"].model, [0, 1, -7, 1000], "cast@1.24") as widget:
        verdict = at(widget, 1)["_verdict"]
        texts = {verdict["inputs"][0]["name"]: "3 4 5 6"}
        result = after_message(widget, do="edit", position=1, inputs=texts)["_edited"]["result"]
        assert verdict["status"] == result["title"] == result["tone"] == "broken"


def test_a_frozen_input_is_drawn_and_is_a_risk_on_inputs_that_fit():
    before, after = (model(f"(float[{size}] x) => (float[N] y) {{ y = Neg(x) }}") for size in ("N", 2))
    with shown(inspector.diff(before, after), [1.0, 2.0]) as widget:
        assert settled(widget)["_sweep"]["risks"] == 1
        state = at(widget, 1)
        assert [drawn(state, side)["input x"][1][1] for side in (0, 1)] == ["input 1 · float[N]", "input 1 · float[2]"]
        assert state["_picture"]["text"]["lines"] == ["- input 1: float[N] x", "+ input 1: float[2] x"]
        assert [each["title"] for each in state["_verdict"]["remarks"]] == ["risk"]


def test_the_keyboard_and_the_buttons_move_through_a_thousand_samples(lab):
    onnx.save(model(GATE), lab.folder / "gate.onnx")
    cell = """import inspector
samples = [{"x": [0.5 if i in (2, 870) else i + 1.0]} for i in range(1000)]
w = inspector.show("gate.onnx", samples, "cast@1.25")
w"""
    with lab.running(lab.write("samples.ipynb", cell)) as page:
        widget = page.locator(".onnx-inspector")
        wait_for(widget, checked="true")
        press(widget, "next finding")
        switch, headline = widget.get_by_label("sample", exact=True), widget.locator(".oi-headline")
        expect(switch.locator("option:checked")).to_have_text("3 of 1,000 ✕")
        wait_for(widget, verdict="changed")
        switch.focus()
        page.keyboard.press("ArrowDown")
        wait_for(widget, verdict="same")
        expect(headline).to_contain_text("a finding on another sample")
        expect(headline.locator(".oi-same")).to_have_count(0)
        page.keyboard.press("]")
        expect(widget.locator(".oi-context").last).to_contain_text("5.0")
        press(widget, "next sample that shows the finding")
        wait_for(widget, verdict="changed")
        assert evaluated(page, "w.sample") == 870
    assert lab.errors == []
