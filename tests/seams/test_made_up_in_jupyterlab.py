from pathlib import Path

import onnx
from playwright.sync_api import expect

from tests.support.browser import press, wait_for
from tests.support.models import model

HALVES = "(float[2] x) => (float[2] y) { [p] a = custom.Halve(x) [q] b = custom.Halve(x) y = Add(a, b) }"


def test_a_made_up_operator_and_back_end_are_on_the_screen(lab):
    onnx.save(model(HALVES), lab.folder / "halves.onnx")
    files = [str(Path(__file__).with_name(f"made_up_{part}.py")) for part in ("operator", "backend")]
    code = f"import inspector, runpy\nfor file in {files!r}: runpy.run_path(file)\n"
    code += "inspector.show('halves.onnx', {'x': [3.0, 8.0]}, on='abacus')"
    with lab.running(lab.write("made-up.ipynb", code)) as page:
        widget = page.locator(".onnx-inspector")
        expect(widget.locator(".oi-next-step")).to_contain_text("where Abacus parts from numpy")
        press(widget, "next finding")
        wait_for(widget, step=1, verdict="same")
        expect(widget.locator(".oi-panels")).to_contain_text("Halve")
        expect(widget.locator(".oi-banner")).to_contain_text("Going from numpy to Abacus 0.1 changes")
        expect(widget.locator(".oi-two-by-two")).to_contain_text("Abacus")
        for column, values in [("cpu", ["1.5", "4.0"]), ("webgpu", ["1.5", "4.0"]), ("abacus", ["1.0 ≠", "4.0"])]:
            expect(widget.locator(f'td[data-cell="after {column}"] span')).to_have_text(values)
