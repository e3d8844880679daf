"""Whatever keeps a command from exit status 0 is on the screen and on the page, and nothing there denies it."""

import re
from dataclasses import replace

import numpy as np
import onnx
import pytest
from playwright.sync_api import expect

import inspector
from inspector.reports.html import comparison_page, report_page
from inspector.widgets import session
from inspector.widgets.verdict_panel import verdict_of
from tests.support.browser import press, wait_for
from tests.support.models import model
from tests.support.widgets import after_message, at, drawn, settled, shown

pytestmark = pytest.mark.usefixtures("gpu")

CLIP = "(float[N] x) => (float[N] y) <float top = {6.0}> { [cap] y = Min(x, top) }"
CHOICE = """(float[2] x, bool c) => (float[2] y) { [choose] y = If(c)<
    then_branch = t () => (float[2] p) { [flip] p = Neg(x) },
    else_branch = e () => (float[2] q) { [size] q = Abs(x) }> }"""
MASKED = """(float[B,S] scores, int64[B,S] attention_mask) => (float[B,S] y) {
    f = Cast<to=1>(attention_mask) kept = Mul(scores, f) y = Softmax(kept) }"""
UNMASKED = "(float[B,S] scores, int64[B,S] attention_mask) => (float[B,S] y) { y = Softmax(scores) }"
THEN, ELSE = ({"x": [1.0, -2.0], "c": c} for c in (True, False))
SMALL, PAIR, LARGE, EMPTY = ({"x": np.array(x, np.float32)} for x in ([1], [1, 2], [7], []))


def edited(text, old, new):
    return inspector.diff(model(text), model(text.replace(old, new)))


CASES = {
    "a later sample": (CLIP, "6.0", "8.0", [SMALL, LARGE, PAIR]),
    "only empty tensors": (CLIP, "6.0", "8.0", [EMPTY, EMPTY]),
    "a branch not taken": (CHOICE, "Abs", "Relu", [THEN, THEN]),
    "a branch taken once": (CHOICE, "Abs", "Relu", [THEN, ELSE]),
    "a frozen input": (CLIP, "[N]", "[1]", [SMALL, PAIR]),
    "an invalid model": (CLIP, "x, top", "x, gone", [SMALL, PAIR]),
}


@pytest.mark.parametrize("case", CASES)
def test_no_sample_gives_an_all_clear_that_the_report_does_not(case):
    *texts, samples = CASES[case]
    trace = edited(*texts)
    report = trace.check(samples)
    with shown(trace, samples) as widget:
        sweep = at(widget, 1)["_sweep"]
        assert sweep["badges"] == {1: "x", 3: "?"}[report.exit_status]
        assert repr(report).endswith(sweep["conclusion"])
        for index in range(len(samples)):
            widget.sample = index
            verdict = settled(widget)["_verdict"]
            assert {verdict["tone"], verdict["title"]}.isdisjoint({"same", "rounding"})
            assert "not shown reachable" not in " ".join(verdict["details"])
            assert verdict["status"] != "not-run" or not verdict["rows"]
    heading = re.search("<h1>(.*)</h1>", report_page(report.record))[1]
    assert sweep["conclusion"] in heading and ("Incomplete" in heading) == (report.exit_status == 3)


def test_a_sample_that_does_not_reach_a_sound_step_names_one_that_does():
    with shown(edited(CHOICE, "q = Abs(x)", "n = Neg(x) q = Max(x, n)"), [THEN, ELSE]) as widget:
        assert (at(widget, 1)["_verdict"]["title"], widget.sample) == ("same", 1)
        widget.sample = 0
        verdict = settled(widget)["_verdict"]
        assert verdict["title"] == "not-run on this sample"
        assert [each["text"] for each in verdict["remarks"]] == ["On your sample 2: It gives the same bits."]


def test_no_badge_speaks_of_the_first_sample_alone():
    with shown(edited(CLIP, "6.0", "8.0"), [SMALL, LARGE]) as widget:
        known = widget._open.session
        fresh, seen = session.Session(known.traced, known.experiment), []
        fresh.check_all(lambda *_: seen.append(fresh.badges[0]))
        assert seen == [".", "x"]


def test_rounding_of_unknown_effect_is_not_shown_as_harmless():
    (sound,) = edited(CLIP, "6.0", "6.0000005").check(LARGE).record.verdicts
    verdict = replace(sound, has_unknown_effect=True)
    assert (session._badge(sound), session._badge(verdict)) == ("~", "?")
    assert verdict_of(verdict, verdict, verdict.values(), is_final=True)["tone"] == "not-run"


def test_the_conclusion_names_the_inputs_that_show_the_finding():
    with shown(edited(CLIP, "6.0", "8.0"), [SMALL, LARGE, LARGE]) as widget:
        assert settled(widget)["_sweep"]["findings"][0]["text"].endswith("on your sample 2, and on 1 other.")
    with shown(inspector.diff(model(MASKED), model(UNMASKED))) as widget:
        assert "`attention_mask` padded" in settled(widget)["_sweep"]["findings"][0]["text"]


def test_the_overview_marks_a_finding_in_a_branch_or_at_an_input():
    with shown(edited(CHOICE, "Abs", "Relu"), ELSE) as widget:
        assert "✕ finding" in drawn(settled(widget))["choose"][1]
    with shown(edited(CLIP, "[N] x", "[1] x"), PAIR) as widget:
        assert [name for name, (_, lines) in drawn(settled(widget)).items() if "✕ finding" in lines] == ["x"]


def test_an_if_counts_the_nodes_in_it_that_were_not_compared():
    compared = inspector.compare(model(CHOICE), [THEN, THEN])
    with shown(compared) as widget:
        state = settled(widget)
        assert drawn(state)["choose"][1][2].endswith("no error · 1 not compared")
        assert state["_sweep"]["first_left_out"] == {"node": "size"}
    assert "Incomplete.</h1>" in comparison_page(compared.record)


def test_edited_inputs_that_test_nothing_are_not_the_same():
    without_if = inspector.diff(model(CHOICE), model("(float[2] x, bool c) => (float[2] y) { y = Neg(x) }"))
    for trace, inputs in [(edited(CLIP, "6.0", "8.0"), EMPTY), (without_if, THEN)]:
        with shown(trace, inputs) as widget:
            texts = {each["name"]: each["text"] for each in at(widget, 1)["_verdict"]["inputs"]}
            assert after_message(widget, do="edit", position=1, inputs=texts)["_edited"]["result"]["title"] == "not-run"


def test_a_dangling_name_is_spelt_as_in_the_file():
    with shown(edited(CLIP, "x, top", "x, gone"), SMALL) as widget:
        widget.selection = "cap"
        state = at(widget, 1)
        assert state["_picture"]["text"]["lines"][-1].endswith("Min(x, gone)")
        assert state["_node"]["tensors"][1]["name"] == "gone"


def test_the_page_lists_a_risk_with_its_step():
    page = report_page(edited(CLIP, "[N] x", "[1] x").check(SMALL).record)
    assert "Risk: The input" in page.partition("The steps")[2]


def test_the_screen_leads_to_what_was_left_out_and_names_a_variation(lab):
    texts = {"choice": CHOICE, "other": CHOICE.replace("Abs", "Relu"), "masked": MASKED, "unmasked": UNMASKED}
    for name, text in texts.items():
        onnx.save(model(text), lab.folder / f"{name}.onnx")
    cells = [
        f"import inspector\ninspector.show(inspector.diff('choice.onnx', 'other.onnx'), {THEN})",
        "inspector.show(inspector.diff('masked.onnx', 'unmasked.onnx'))",
    ]
    with lab.running(lab.write("left_out.ipynb", *cells), height=2400) as page:
        untaken, masked = (page.locator(".onnx-inspector").nth(i) for i in (0, 1))
        press(untaken, "go to the first that was left out")
        wait_for(untaken, step=1, verdict="not-run")
        wait_for(masked, checked="true")
        expect(masked.locator(".oi-variation")).to_be_hidden()
        height = masked.locator(".oi-title").bounding_box()["height"]
        press(masked, "next finding")
        expect(masked.locator(".oi-variation")).to_contain_text("attention_mask padded")
        expect(masked.locator(".oi-counts")).to_contain_text("on a variation")
        assert masked.locator(".oi-title").bounding_box()["height"] == height
    assert lab.errors == []
