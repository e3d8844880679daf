import pytest
from playwright.sync_api import expect

from tests.support.browser import evaluated, press, wait_for
from tests.support.models import case


def cell(widget, name):
    return widget.locator(f'td[data-cell="{name}"] span').all_inner_texts()


def test_next_finding_leads_to_the_planted_gate(lab, real):
    path = real("minilm_gated")
    show = f"inspector.show({str(path)!r}, inputs={str(path.with_suffix('.npz'))!r}, passes=['cse', %r])"
    with lab.running(lab.write("gated.ipynb", f"import inspector\n{show % 'cast@1.25'}", show % "cast")) as page:
        faulty, fixed = (page.locator(".onnx-inspector").nth(i) for i in (0, 1))
        wait_for(faulty, step=0)
        press(faulty, "next finding")
        wait_for(faulty, verdict="changed")
        expect(faulty.locator(".oi-caption")).to_contain_text("Removed gate/Cast:")
        expect(faulty).to_contain_text("Before and after differ on both numpy and WebGPU.")
        expect(faulty.locator(".oi-adapter")).not_to_contain_text("none")
        for column in ("cpu", "webgpu"):
            assert (cell(faulty, f"before {column}"), cell(faulty, f"after {column}")) == (
                ["False"] * 5,
                ["True ✕"] * 5,
            )

        wait_for(fixed, checked="true")
        expect(fixed.locator(".oi-progress")).to_have_text("No finding.")
        expect(fixed.locator(".oi-refusals")).to_contain_text("gate/Cast and gate/Cast_1: gate 3, the bool gate")
        assert page.locator('[data-mime-type="application/vnd.jupyter.stderr"]').count() == 0


def test_the_tour(lab):
    with lab.running("inspector-notebooks/tour.ipynb", height=3200) as page:
        faulty, fixed = (page.locator(".onnx-inspector").nth(i) for i in (0, 1))
        diagnosed, last = (page.locator(".onnx-inspector").nth(i) for i in (2, 3))
        for widget in (faulty, fixed, diagnosed, last):  # until then outputs still arrive, and move the page
            wait_for(widget, checked="true")
        assert evaluated(page, "'true'")
        expect(diagnosed.locator(".oi-cause")).to_contain_text("rewrite by DoubleQDQPairsRemover")
        expect(fixed).to_contain_text("bool gate")
        expect(faulty.locator(".oi-title")).to_contain_text("WebGPU")
        for name, position in [("next", 1), ("last", 2), ("back", 1), ("first", 0)]:
            press(faulty, name)
            wait_for(faulty, step=position)
        faulty.get_by_label("step", exact=True).fill("2")
        wait_for(faulty, step=2, verdict="changed")

        sheet = faulty.locator(".oi-sheet").first
        start = sheet.bounding_box()
        faulty.get_by_role("button", name="zoom in").first.click()
        zoomed = sheet.bounding_box()
        frame = faulty.locator(".oi-frame").first
        frame.drag_to(frame, source_position={"x": 20, "y": 20}, target_position={"x": 90, "y": 20})
        assert zoomed["width"] == pytest.approx(1.3 * start["width"], abs=1)
        assert sheet.bounding_box()["x"] == pytest.approx(zoomed["x"] + 70, abs=1)

        faulty.get_by_text("edit inputs").click()
        field = faulty.get_by_label("values of score")
        field.fill("[0.25, 3]")
        field.press("Enter")
        expect(faulty.locator('td[data-cell="after webgpu"] span')).to_have_text(["True ✕", "True"], timeout=60_000)
        field.fill("banana")
        field.press("Enter")
        expect(faulty.locator(".oi-editor")).to_contain_text("banana is no number", timeout=60_000)


def test_a_diagnosis_opens_on_its_cause_and_hands_it_over(lab):
    with lab.running("inspector-notebooks/job-wrong-on-this-runtime.ipynb", height=3600) as page:
        widget = page.locator(".onnx-inspector").first
        wait_for(widget, checked="true", mode="around")
        assert evaluated(page, "'true'")
        expect(widget.locator(".oi-cause")).to_contain_text("kernel at stem")
        expect(widget.locator(".oi-results")).to_contain_text("ORT WebGPU session gives")
        widget.locator(".oi-diagnosis summary").click()
        expect(widget.locator(".oi-cure")).to_contain_text("'preferredLayout': 'NCHW'")

        press(widget, "show the graph that the session runs")
        wait_for(widget, mode="overview")
        expect(widget.locator(".oi-sheet")).to_contain_text("Transpose")
        press(widget, "go to cause 1")
        wait_for(widget, step=0, mode="around")
        press(widget, "export repro of cause 1")
        expect(widget.locator(".oi-exported")).to_contain_text("Its script fails with ONNX Runtime")


def test_names_from_a_model_stay_text_everywhere(lab):
    code = f"""
import inspector, onnx
proto = onnx.parser.parse_model(open({str(case("file-awkward-names").model)!r}, encoding="utf-8").read())
proto.graph.name = "<b>model</b>"
twin = proto.graph.node.add()
twin.CopyFrom(proto.graph.node[0])
twin.name, twin.output[0] = "<img src=x onerror=alert(1)>", "<script>x</script>"
proto.graph.node[1].input[0] = twin.output[0]
inspector.show(proto, providers="cpu")"""
    with lab.running(lab.write("names.ipynb", code)) as page:
        widget = page.locator(".onnx-inspector")

        def shows(part, text):
            expect(widget.locator(part)).to_contain_text(text)
            assert widget.locator("img, script, b").count() == 0

        shows(".oi-panels", "<lambda> & <b>")
        shows(".oi-crumbs", "<b>model</b>")
        press(widget, "next")
        shows(".oi-caption", "<img src=x onerror=alert(1)>")
        shows(".oi-two-by-two caption", "<script>x</script>")
        press(widget, "diff")
        shows(".oi-results", "[<img src=x onerror=alert(1)>] float <script>x</script>")
        widget.get_by_label("search").fill("<script")
        shows(".oi-hits", "<img src=x onerror=alert(1)>")
        widget.get_by_label("search").press("Enter")
        shows(".oi-node-panel", "<script>x</script>")
        shows(".oi-explorer", "output <script>x</script>")
        press(widget, "first")
        press(widget, "causes")
        shows(".oi-causes", "<")


def test_the_gallery_switches_between_faulty_and_fixed(lab):
    shows = [f"GALLERY[{name!r}].show()" for name in ("float-int-bool", "dequantize-tail")]
    with lab.running(
        lab.write("gallery.ipynb", "from inspector.regressions import GALLERY", *shows), height=2400
    ) as page:
        for widget in (page.locator(".onnx-inspector").nth(i) for i in (0, 1)):
            expect(widget.locator(".oi-progress")).to_contain_text("1 finding")
            press(widget, "next finding")
            press(widget, "fixed")
            expect(widget.locator(".oi-progress")).to_contain_text("No ")
            expect(widget.locator(".oi-banner")).not_to_contain_text("changes")
            press(widget, "faulty")
            expect(widget.locator(".oi-banner")).to_contain_text("changes")
            expect(widget.get_by_role("alert", include_hidden=True)).to_be_empty()


def test_the_matrix_of_chains_is_clickable(lab):
    with lab.running(lab.write("matrix.ipynb", "import inspector\ninspector.cast_matrix()")) as page:
        widget = page.locator(".onnx-inspector")
        press(widget, "float→int32→bool")
        expect(widget.locator(".oi-banner")).to_contain_text("-0.1 gives False before")
        chain = widget.get_by_label("float→int32→bool")
        expect(chain).to_have_class("oi-kept")
        press(widget, "1.25")
        expect(chain).to_have_class("oi-unsafe")
        expect(widget.locator(".oi-banner")).to_contain_text("ONNX Runtime 1.25: fused, but has a witness.")
        press(widget, "from int8")
        expect(widget.get_by_label("int8→int32→bool", exact=True)).to_have_class("oi-fused")
        expect(widget.locator(".oi-banner")).to_have_text("Click a chain from int8, or choose another source type.")
        page.keyboard.press("b")
        page.wait_for_function("jupyterapp.shell.currentWidget.model.toString().includes('The chains from int8')")
        assert page.locator(".jp-Cell").count() == 1
