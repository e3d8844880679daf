"""Finding one's way, in real JupyterLab."""

import json
import re
from xml.etree import ElementTree

import onnx
from playwright.sync_api import expect

from tests.support.browser import box, command, evaluated, group, press, showing, wait_for
from tests.support.models import model

SMALL = """(float[4] x) => (bool[4] y, float[4] z) { [p] a = Neg(x) [q] b = Neg(x) [sum] z = Add(a, b)
    [narrow] c = Cast<to=6>(a) [test] y = Cast<to=9>(c) }"""


def test_overview_search_and_node_panel_on_a_real_model(lab, real):
    path = real("minilm_gated")
    code = f"import inspector\ninspector.show({str(path)!r}, passes='cse,cast@1.25')"
    with lab.running(lab.write("real.ipynb", code), height=2000) as page:
        widget = page.locator(".onnx-inspector")
        expect(group(widget, "gate")).to_contain_text("3 nodes · WebGPU 3")
        expect(group(widget, "gate")).to_contain_text("1 step · ✕ 1 finding")
        expect(widget.locator("[data-copy]")).to_contain_text("⇄ device")
        press(widget, "expand gate")
        expect(box(widget, "gate/Where")).to_contain_text("Where (0)")  # its constant is folded in
        press(widget, "collapse gate")
        expect(box(widget, "gate/Where")).to_have_count(0)
        group(widget, "encoder").dblclick()
        group(widget, "layer.0").dblclick()
        expect(widget.locator(".oi-crumbs")).to_have_text(re.compile("minilm_gated.onnx›encoder›layer.0"))
        press(widget, "show minilm_gated.onnx")

        widget.get_by_label("colour by").select_option("element type")
        expect(widget.locator(".oi-legend")).to_contain_text("int64")
        widget.get_by_label("colour by").select_option("own error")
        expect(widget.locator(".oi-legend")).to_contain_text("not compared")
        expect(group(widget, "encoder")).to_contain_text("worst: error ")

        for query, hits in [("softmax", "6 hits"), ("gate_narrow", "1 hit"), ("cpu unsqueeze layer.5", "8 hits")]:
            widget.get_by_label("search").fill(query)
            expect(widget.locator(".oi-hits > div")).to_have_text(hits)
        widget.get_by_label("search").fill("layer.3 softmax")
        press(widget, "go to /encoder/layer.3/attention/self/Softmax")
        expect(widget.locator(".oi-selected")).to_contain_text("Softmax")
        near = widget.locator('[data-kind="node"]').count()
        press(widget, "one hop more")
        expect(widget.locator(".oi-caption")).to_contain_text("3 hops")
        assert widget.locator('[data-kind="node"]').count() > near

        expect(widget.locator(".oi-node-panel")).to_contain_text("On WebGPU: ORT has a WebGPU kernel for Softmax")
        expect(widget.locator(".oi-node-panel")).to_contain_text("own error")
        expect(widget.locator(".oi-attributes td")).to_have_text(["axis", "3"])
        expect(widget.locator(".oi-explorer")).to_contain_text("numpy: float[2,12,16,16] · WebGPU: float[2,12,16,16]")
        expect(widget.locator(".oi-source").first).to_contain_text("def ")
        expect(widget.locator(".oi-source").last).to_contain_text("@compute")
        expect(widget.locator(".oi-bars span")).to_have_count(32)
        expect(widget.locator(".oi-worst tr")).to_have_count(7)
        widget.get_by_label("index on axis 1").fill("11")
        widget.get_by_label("index on axis 1").blur()
        wait_for(widget.locator(".oi-explorer"), slice="0,11")

        press(widget, "causes")
        expect(widget.locator(".oi-causes")).to_contain_text("does not take int64")
        expect(widget.get_by_role("alert", include_hidden=True)).to_be_empty()


def test_bodies_and_functions_can_be_entered(lab):
    proto = model("""(float[2] x) => (float[2] y) <int64 n = {3}> { [call] f = custom.Size(x)
        [loop] y = Loop(n, "", f)<body = b (int64 i, bool c, float[2] s) => (bool d, float[2] t) {
            d = Identity(c) [inner] t = Neg(s) }> }""")
    proto.functions.append(
        onnx.parser.parse_function('<domain: "custom", opset_import: ["": 21]> Size (p) => (q) { q = Abs(p) }')
    )
    with lab.running(lab.write("bodies.ipynb", showing(lab, proto, "bodies", ", {'x': [-1.5, 0.0]}"))) as page:
        widget = page.locator(".onnx-inspector")
        for outer, inner, values in [("loop", "inner", ["-1.5", "-0.0"]), ("call", "call/Abs_0", ["1.5", "0.0"])]:
            box(widget, outer).dblclick()
            box(widget, inner).click()
            expect(widget.locator(".oi-node-panel code").first).to_have_text(inner)
            expect(widget.locator(".oi-small").first.locator("td span")).to_have_text(values)
            press(widget, "show bodies.onnx")


def test_timeline_keyboard_text_diff_and_digits(lab):
    code = showing(lab, model(SMALL), "small", ", {'x': [0.1, 0.0, 2.0, -3.0]}, 'cse,cast,cast@1.25'")
    with lab.running(lab.write("timeline.ipynb", code), width=900, theme="JupyterLab Dark") as page:
        widget = page.locator(".onnx-inspector")
        wait_for(widget, checked="true")
        expect(widget.locator(".oi-timeline button")).to_have_text(["cse ▸ nodes × 1✓", "cast@1.25 ▸ fused Casts × 1✕"])
        expect(widget.locator(".oi-badge")).to_have_text(["✓", "✕"])
        press(widget, "refusals")
        press(widget, "show the bool gate refusal")
        expect(box(widget, "narrow")).to_contain_text("! kept")
        wait_for(widget, step=1)  # the refusal was made after that step
        press(widget, "findings")
        expect(widget.locator(".oi-timeline")).to_contain_text("Removed narrow")
        for key, position in [
            ("ArrowLeft", 0),
            ("ArrowRight", 1),
            ("End", 2),
            ("ArrowLeft", 1),
            ("Home", 0),
            ("n", 2),
            ("Home", 0),
        ]:
            page.keyboard.press(key)
            wait_for(widget, step=position)
        assert page.locator(".jp-Cell").count() == 1

        box(widget, "narrow").click()
        press(widget, "run to the next step that touches it")
        wait_for(widget, step=2, verdict="changed")
        before, after = (box(widget, "p").nth(i).bounding_box() for i in (0, 1))
        frames = [widget.locator(".oi-frame").nth(i).bounding_box() for i in (0, 1)]
        assert (round(before["x"] - frames[0]["x"]), before["y"]) == (round(after["x"] - frames[1]["x"]), after["y"])
        for digits, text in [
            ("exact", "-0.100000001490116119384765625"),
            ("bits", "1 01111011 10011001100110011001101"),
        ]:
            press(widget, digits)
            expect(widget.locator(".oi-two-by-two")).to_contain_text(text)
        press(widget, "diff")
        expect(widget.locator(".oi-diff").first).to_contain_text("+ [test] bool y = Cast<to = bool>(a)")
        expect(widget.locator(".oi-rule .oi-rounding")).to_contain_text("Rewrite(")
        assert widget.evaluate("(widget) => widget.scrollWidth <= widget.clientWidth")


SLOW = """import threading, inspector
go_on = threading.Event()
@inspector.kernel("Neg")
def slow(x):
    go_on.wait(600)
    return -x
w = inspector.show(inspector.load("slow.onnx", kernels=slow), {"x": [0.5] * 4}, "cse,cast@1.25")
w"""


def test_the_screen_moves_while_values_are_stuck_and_never_shows_a_stale_verdict(lab):
    onnx.save(model(SMALL), lab.folder / "slow.onnx")
    with lab.running(lab.write("slow.ipynb", SLOW)) as page:
        widget = page.locator(".onnx-inspector")
        for position in (1, 2):
            press(widget, "next")
            wait_for(widget, step=position)
        expect(widget.locator(".oi-banner")).to_have_text("Checking…")
        widget.evaluate("""(widget) => new MutationObserver(() => (window.seen ??= []).push(widget.dataset.verdict))
            .observe(widget, {attributeFilter: ["data-verdict"]})""")
        evaluated(page, "go_on.set()")
        wait_for(widget, verdict="changed", checked="true")
        assert "same" not in page.evaluate("seen")


def test_two_widgets_python_and_a_cell_that_runs_again(lab):
    first = showing(lab, model(SMALL), "two", ", passes='cse,cast@1.25'")
    with lab.running(
        lab.write("two.ipynb", first, first.replace("w = ", "v = ").removesuffix("w") + "v"), height=2400
    ) as page:
        one, other = (page.locator(".onnx-inspector").nth(i) for i in (0, 1))
        wait_for(other, checked="true")
        press(one, "last")
        wait_for(one, verdict="changed")
        box(other, "sum").click()
        expect(other.locator(".oi-node-panel")).to_contain_text("Add")
        assert evaluated(page, "[w.position, w.selection, v.position, v.selection]") == [2, None, 0, "sum"]
        evaluated(page, "[setattr(v, 'position', 1), setattr(v, 'selection', 'p')]")
        wait_for(other, step=1)
        expect(other.locator(".oi-node-panel")).to_contain_text("Neg")
        wait_for(one, step=2)

        gc, threading = "__import__('gc')", "__import__('threading')"
        kinds = "('SampleCheck', 'LiveValues', 'DeviceTensor', 'Graph')"
        census = f"[{gc}.collect() * 0, *(sum(type(o).__name__ == k for o in {gc}.get_objects()) for k in {kinds})]"
        counts = []
        for _ in range(3):
            other.evaluate("(widget) => widget.classList.add('old')")
            command(page, "notebook:run-all-cells")
            for i in (0, 1):
                expect(page.locator(".old")).to_have_count(0)
                wait_for(page.locator(".onnx-inspector").nth(i), checked="true")
            evaluated(page, f"[t.join() for t in {threading}.enumerate() if t.name == 'inspector']")
            counts.append(evaluated(page, census))
        assert counts[0] == counts[2] and counts[0][2] == 2  # one running model for each widget


def test_exports_and_the_saved_notebook(lab):
    with lab.running(
        lab.write("shared.ipynb", showing(lab, model(SMALL), "shared", ", passes='cse,cast@1.25'"))
    ) as page:
        widget = page.locator(".onnx-inspector")
        press(widget, "last")
        wait_for(widget, verdict="changed", checked="true")
        for what in ("repro", "SVG", "ONNX", "ONNX"):
            press(widget, f"export {what}")
        for name in ("2.svg", "2.onnx", "2-2.onnx", "2-repro"):  # asked for at once, so none may cancel another
            expect(widget.get_by_role("log")).to_contain_text(f"shared-step-{name}")
        assert "Step 2: changed" in "".join(ElementTree.parse(lab.folder / "shared-step-2.svg").getroot().itertext())
        assert [node.name for node in onnx.load(lab.folder / "shared-step-2.onnx").graph.node] == ["p", "sum", "test"]
        assert len(onnx.load(lab.folder / "shared-step-2-repro/model.onnx").graph.node) == 2

        expect(page.get_by_alt_text("A still picture")).to_be_hidden()
        page.wait_for_function("jupyterapp.shell.currentWidget.model.toString().includes('Step 2: changed')")
        page.evaluate("() => jupyterapp.shell.currentWidget.context.save()")
    still = json.loads((lab.folder / "shared.ipynb").read_text("utf-8"))["cells"][0]["outputs"][1]["data"]
    assert "Step 2: changed" in "".join(still["image/svg+xml"]) and "✕ removed" in "".join(still["image/svg+xml"])


def test_a_comparison_opens_coloured_by_error_and_leads_to_the_node(lab):
    code = "import inspector.regressions\ninspector.show(inspector.regressions.GALLERY['dequantize-blocked'].check())"
    with lab.running(lab.write("compare.ipynb", code)) as page:
        widget = page.locator(".onnx-inspector")
        expect(widget.locator(".oi-legend")).to_contain_text("above 0.01finding")
        expect(widget).to_contain_text("cannot show a bug in ONNX Runtime's shaders")
        press(widget, "next finding")
        expect(widget.locator(".oi-explorer")).to_contain_text("4 of 8 differ")
        expect(widget.locator(".oi-source").last).to_contain_text("A reconstruction, wrong on purpose")


def test_a_pass_that_raises_shows_its_error_beside_the_steps_so_far(lab):
    with lab.running(
        lab.write("raises.ipynb", showing(lab, model(SMALL), "raises", ", passes=['cse', lambda m: 1 / 0]"))
    ) as page:
        widget = page.locator(".onnx-inspector")
        expect(widget.get_by_role("alert")).to_contain_text("stopped at step 2. It raised ZeroDivisionError")
        expect(widget.locator(".oi-counter")).to_have_text("step 0 of 1")
        wait_for(widget, checked="true")
        press(widget, "findings")
        expect(widget.locator(".oi-banner")).to_have_text("A pass failed, so the check is incomplete.")
        expect(widget).not_to_contain_text("No finding")
