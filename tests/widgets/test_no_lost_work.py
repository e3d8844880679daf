"""Keys, typing, the camera, and the widget's life in a notebook, in real JupyterLab."""

import json
import re

import nbformat
import pytest
from nbclient import NotebookClient
from nbconvert import HTMLExporter
from playwright.sync_api import expect

from tests.support.browser import (
    CLOSE_NOTEBOOK,
    box,
    evaluated,
    group,
    open_notebook,
    press,
    showing,
    wait_for,
)
from tests.support.models import NESTED_INPUTS, model, nested

GATE = """(float[4] x) => (bool[4] y, float[4] z) { [p] a = Neg(x) [q] b = Neg(x) [sum] z = Add(a, b)
    [narrow] c = Cast<to=6>(x) [test] y = Cast<to=9>(c) }"""
TWO_STEPS = ", {'x': [0.5, 0.0, 2.0, -3.0]}, 'cse,cast@1.25'"
NOTEBOOK = "jupyterapp.shell.currentWidget"


def saved(page, path):
    page.evaluate(f"() => {NOTEBOOK}.context.save()")
    return json.loads(path.read_text("utf-8"))


def layers():
    body = " ".join(f'["layer{i // 12}/n{i}"] t{i + 1} = Sin(t{i})' for i in range(72))
    return model(f"(float[2] t0) => (float[2] t72) {{ {body} }}")


def test_our_keys_work_wherever_the_focus_is_and_only_chords_reach_the_notebook(lab):
    name = lab.write("keys.ipynb", showing(lab, model(GATE), "keys", TWO_STEPS), "1")
    with lab.running(name) as page:
        widget = page.locator(".onnx-inspector")
        wait_for(widget, checked="true")
        for clicked in [
            widget.get_by_label("step", exact=True),
            widget.get_by_label("first"),
            widget.get_by_label("step 1: same"),
            causes := widget.get_by_label("causes"),
            widget.locator(".oi-frame").first,
            widget.get_by_label("colour by"),
        ]:
            clicked.focus() if "select" in clicked.evaluate("(it) => it.localName") else clicked.click(
                position={"x": 4, "y": 4}
            )
            if clicked is causes:  # else Tab may land on a button of the old panel, which is about to go
                expect(widget.locator(".oi-results")).to_contain_text("Predicted from the kernel tables")
            for key in ["b", "m", "x", "d", "d", "Tab", "Shift+Tab"]:
                page.keyboard.press(key)
            for key, position in [("End", 2), ("ArrowLeft", 1), ("Home", 0)]:
                page.keyboard.press(key)
                wait_for(widget, step=position)
        widget.get_by_label("search").press_sequentially("bmnot")
        expect(widget.get_by_label("search")).to_have_value("bmnot")
        expect(page.locator(".jp-CodeCell")).to_have_count(2)

        widget.locator(".oi-frame").first.click(position={"x": 4, "y": 4})
        assert 'outputs": []' in (lab.folder / name).read_text("utf-8")
        page.keyboard.press("ControlOrMeta+s")
        page.wait_for_function(f"!{NOTEBOOK}.model.dirty")
        assert json.loads((lab.folder / name).read_text("utf-8"))["cells"][0]["outputs"]
        page.keyboard.press("Escape")  # which hands the keyboard back
        page.keyboard.press("b")
        expect(page.locator(".jp-CodeCell")).to_have_count(3)


def test_the_editor_keeps_what_is_typed_and_never_passes_an_old_result_for_a_new_one(lab):
    with lab.running(lab.write("editor.ipynb", showing(lab, model(GATE), "editor", TWO_STEPS))) as page:
        widget = page.locator(".onnx-inspector")
        field, after = widget.get_by_label("values of x"), widget.locator('td[data-cell="after webgpu"] span')
        wait_for(widget, checked="true")
        press(widget, "last")
        widget.get_by_text("edit inputs").click()
        field.fill(".5, 0, 3")
        field.press("Enter")
        expect(after).to_have_text(["True ✕", "False", "True"])
        page.keyboard.type(" nan")  # the field has been redrawn, and has kept the focus and the caret
        expect(field).to_have_value(".5, 0, 3 nan")
        expect(widget.locator(".oi-step-values")).to_have_class(re.compile("oi-stale"))
        page.keyboard.type("a")
        field.press("Enter")
        expect(widget.locator(".oi-editor .oi-problem")).to_contain_text("nana is no number")
        expect(after).to_have_count(0)
        for name in ["bits", "diff", "back", "next", "values"]:
            press(widget, name)
        expect(field).to_have_value(".5, 0, 3 nana")
        press(widget, "back to the real values")
        expect(field).to_have_value("[0.5, 0.0, 2.0, -3.0]")
        expect(after).to_have_count(4)


def test_no_click_is_lost_to_a_redraw_or_to_the_order_of_messages(lab):
    with lab.running(lab.write("pressed.ipynb", showing(lab, model(GATE), "pressed", TWO_STEPS))) as page:
        widget = page.locator(".onnx-inspector")
        wait_for(widget, checked="true")
        widget.get_by_label("step 2: a finding").hover()
        page.mouse.down()
        evaluated(page, "setattr(w, 'position', 1)")
        page.mouse.up()
        wait_for(widget, step=2)

        press(widget, "causes")  # each move now asks for them, ahead of its own message
        widget.evaluate(
            "(widget) => ['first', 'next'].forEach((name) => widget.querySelector(`[title=${name}]`).click())"
        )
        wait_for(widget, step=1)
        expect(widget.locator(".oi-results")).to_contain_text("Predicted from the kernel tables")


def test_the_camera_stays_and_lists_take_keys_to_their_end(lab):
    with lab.running(lab.write("camera.ipynb", showing(lab, layers(), "camera")), width=900) as page:
        widget = page.locator(".onnx-inspector")
        wait_for(widget, checked="true")
        press(widget, "zoom in")
        corner = widget.get_by_label("expand layer2").bounding_box()
        press(widget, "expand layer2")
        assert widget.get_by_label("collapse layer2").bounding_box() == pytest.approx(corner, abs=1)
        press(widget, "collapse layer2")
        expect(group(widget, "layer2")).to_be_visible()
        assert widget.get_by_label("expand layer2").bounding_box() == pytest.approx(corner, abs=1)

        page.keyboard.press("/")
        page.keyboard.type("sin")
        expect(widget.locator(".oi-hits .oi-more")).to_have_text("… 22 more")
        for key in ["PageDown"] * 6 + ["Enter"]:
            page.keyboard.press(key)
        expect(widget.locator(".oi-hits button")).to_have_count(72)
        for key in ["PageDown"] * 3 + ["ArrowUp", "Enter"]:
            page.keyboard.press(key)
        expect(widget.locator(".oi-selected")).to_contain_text("layer5/n70")

        page.keyboard.press("t")
        widget.get_by_label("row of layer0/n0").click()
        for key in ["ArrowDown", "ArrowDown", "Enter"]:
            page.keyboard.press(key)
        expect(widget.locator(".oi-selected")).to_contain_text("layer0/n2")


def test_the_table_and_the_plot_lead_to_the_worst_node(lab, real):
    path = real("minilm_f16")
    code = f"import inspector\nw = inspector.show({str(path)!r})\nw"
    with lab.running(lab.write("worst.ipynb", code), height=2000) as page:
        widget = page.locator(".onnx-inspector")
        wait_for(widget, step=0)
        expect(widget.locator(".oi-node-table")).to_be_hidden()
        widget.get_by_label("colour by").select_option("own error")
        errors = evaluated(page, f"{{n: e.own for n, e in inspector.compare({str(path)!r}).nodes.items() if e.own}}")
        worst, second = sorted(errors, key=errors.get, reverse=True)[:2]
        expect(widget.locator(".oi-node-rows tr[data-node]").first).to_have_attribute("data-node", worst)
        widget.get_by_label(f"row of {worst}", exact=True).click()
        expect(box(widget, worst)).to_have_class("oi-selected")
        widget.locator(f'.oi-own[data-node="{second}"]').click(force=True)
        expect(box(widget, second)).to_have_class("oi-selected")
        assert evaluated(page, "[w.selection, list(w.tensors)]") == [second, ["inputs", "cpu", "webgpu"]]
        widget.get_by_label("filter by operator").select_option("Softmax")
        expect(widget.locator(".oi-table-status")).to_contain_text("6 of ")
        evaluated(page, f"w.colour_by({{{second!r}: 2.5}}, label='ms')")
        expect(box(widget, second)).to_contain_text("2.5 ms")
        expect(widget.get_by_label("colour by")).to_have_value("ms")


CUT_OFF = """(widget) => {
    const edge = widget.getBoundingClientRect();
    const controls = [...widget.querySelectorAll("button, input, select")].filter((it) => it.checkVisibility());
    return controls.filter((it) => {
        const {left, right} = it.getBoundingClientRect();
        return left < edge.left || right > edge.right;
    }).map((it) => it.ariaLabel);
}"""


def test_no_control_is_cut_off_at_900_pixels_with_the_file_browser_open(lab):
    code = showing(lab, nested(), "narrow", f", {NESTED_INPUTS}, 'cse,cast@1.25'")
    with lab.running(lab.write("narrow.ipynb", code), width=900) as page:
        widget = page.locator(".onnx-inspector")
        page.evaluate("jupyterapp.shell.expandLeft()")
        widget.get_by_label("colour by").select_option("own error")
        press(widget, "last")
        widget.get_by_text("edit inputs").click()
        widget.get_by_label("search").fill("call")
        for part in (".oi-plot svg", ".oi-hits button", "tr[data-node]"):
            widget.locator(part).first.wait_for()
        assert widget.bounding_box()["width"] < 500 and widget.evaluate(CUT_OFF) == []
        assert widget.evaluate("(widget) => widget.scrollWidth <= widget.clientWidth")
        page.evaluate("jupyterapp.shell.collapseLeft()")


STUCK = """import threading, inspector
@inspector.kernel("Neg")
def stuck(x):
    while threading.main_thread().is_alive():
        threading.Event().wait(0.05)
    return -x
inspector.show(inspector.load("restart.onnx", kernels=stuck), passes="cse")"""


def test_after_a_restart_nothing_is_said_to_be_under_way(lab):
    showing(lab, model(GATE), "restart")
    with lab.running(lab.write("restart.ipynb", STUCK)) as page:
        widget = page.locator(".onnx-inspector")
        expect(widget.locator(".oi-banner")).to_have_text("Checking…")
        page.evaluate(f"() => {NOTEBOOK}.sessionContext.restartKernel()")
        expect(widget.locator(".oi-kernel")).to_contain_text("Run the cell again")
        expect(widget).not_to_contain_text(re.compile("checking", re.IGNORECASE))
        expect(widget.get_by_label("next", exact=True)).to_be_disabled()


def test_the_still_follows_after_a_reload_and_stands_alone_without_a_kernel(lab):
    name = lab.write("still.ipynb", showing(lab, model(GATE), "still", TWO_STEPS), "inspector.cast_matrix()")
    with lab.running(name, height=2400) as page:
        widget, stills = page.locator(".onnx-inspector").first, page.get_by_alt_text("A still picture")
        expect(page.locator(".oi-matrix")).to_be_visible()
        saved(page, lab.folder / name)
        page.reload()
        page.wait_for_function("window.jupyterapp !== undefined")
        page.evaluate("() => jupyterapp.restored")
        open_notebook(page, name)
        press(widget, "last")
        page.wait_for_function(f"{NOTEBOOK}.model.toString().includes('Step 2: changed')")
        expect(stills.first).to_be_hidden()
        outputs = [cell["outputs"][1]["data"] for cell in saved(page, lab.folder / name)["cells"]]
        assert "✕ removed" in "".join(outputs[0]["image/svg+xml"]) and "kept, although proved" in "".join(
            outputs[1]["image/svg+xml"]
        )

        page.evaluate(CLOSE_NOTEBOOK)
        open_notebook(page, name)
        expect(page.get_by_text("model not found")).to_have_count(2)
        for i in (0, 1):
            expect(page.get_by_text("model not found").nth(i)).to_be_hidden()
            expect(stills.nth(i)).to_be_visible()
        expect(stills.first).to_have_attribute("alt", re.compile("Step 2: changed"))
        lab.errors.clear()  # JupyterLab logs that the widgets are gone


@pytest.mark.slow
def test_nbconvert_gets_the_picture_and_the_verdict(gpu, tmp_path):
    code = "from inspector.regressions import GALLERY\nGALLERY['float-int-bool'].show()"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": str(tmp_path)}}).execute()
    page, _ = HTMLExporter().from_notebook_node(notebook)
    (words,) = re.findall(r'<img alt="A still picture of the inspector. ([^"]*)" src="data:image/svg', page)
    assert "1 finding." in words and "It changes 2 of the 4 values of y" in words
