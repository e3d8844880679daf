"""`python -m tests.take_pictures` makes the manual's pictures from the real widget."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.browser import lab_in, press, wait_for
from tests.support.real_models import fetch

ASSETS = Path(__file__).parent.parent / "assets"


@contextmanager
def pictured(lab, picture, model, passes=None, down_to=None, reference=None, on=None, **window):
    path = fetch(model, lab.folder)
    given = f"{path.name!r}, {path.with_suffix('.npz').name!r}"
    subject = f"inspector.compare({given}, reference={reference!r})" if reference else f"{given}, {passes!r}"
    subject = f"inspector.diagnose({given}, on={on!r})" if on else subject
    code = f"import inspector\ninspector.show({subject})"
    with lab.running(lab.write(f"{picture}.ipynb", code), height=1800, **window) as page:
        widget = page.locator(".onnx-inspector")
        wait_for(widget, checked="true")
        yield widget
        page.mouse.move(0, 0)
        page.wait_for_timeout(1000)
        area, last = widget.bounding_box(), widget.locator(down_to or ".oi-results").bounding_box()
        area["height"] = last["y"] + last["height"] + 5 - area["y"]
        page.screenshot(path=ASSETS / f"{picture}.png", clip=area)


with tempfile.TemporaryDirectory() as folder, lab_in(Path(folder)) as lab:
    with pictured(lab, "diagnosis", "minilm_pairs", on="ort-cpu", down_to=".oi-details") as widget:
        wait_for(widget, verdict="changed")
    with pictured(lab, "step", "minilm_gated", "cse,cast@1.25", down_to=".oi-details") as widget:
        press(widget, "next finding")
        wait_for(widget, verdict="changed")
    with pictured(lab, "overview", "piper", theme="JupyterLab Dark", down_to=".oi-exports"):
        pass
    with pictured(lab, "node", "minilm_f16", down_to=".oi-explorer") as widget:
        widget.get_by_label("colour by").select_option("own error")
        widget.locator(".oi-plot svg").wait_for()
        widget.locator(".oi-node-rows:not(.oi-stale) tr", has_text="MatMul").first.click()
        widget.locator(".oi-heat").wait_for()
    with pictured(lab, "harm", "t5_f16", reference="t5.onnx", down_to=".oi-ranking") as widget:
        widget.locator(".oi-spread").wait_for()
