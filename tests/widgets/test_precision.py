"""The squares of this norm overflow float16, so `square` is the node to blame."""

import numpy as np
import onnx
import pytest
from playwright.sync_api import expect

import inspector
from tests.support import converting as c
from tests.support.browser import evaluated, press, wait_for
from tests.support.widgets import after_message, at, drawn, settled, shown


@pytest.fixture(scope="module")
def norm():
    original = c.weighted(c.NORM)
    return c.to_float16(original), c.samples_for(original, 2), original


def test_a_ranking_opens_coloured_by_harm(norm):
    converted, samples, original = norm
    result = inspector.compare(converted, samples, reference=original)
    with shown(result) as widget:
        state = settled(widget)
        (table,), nodes = state["_rankings"]["tables"], drawn(state)
        assert [row["name"] for row in table["rows"]] == result.ranking
        assert table["rows"][0]["cells"][:2] == ["1", "overflow"]  # the output is all zeros
        assert nodes["square"][0] != nodes["third"][0]
        assert [each["text"] for each in state["_sweep"]["findings"]] == result.findings
        assert after_message(widget, do="next finding")["selection"] == "square"


def test_the_histograms_count_every_element_and_show_the_overflow(norm):
    converted, samples, original = norm
    with shown(inspector.compare(converted, samples[0], reference=original)) as widget:
        spread = settled(widget)["_rankings"]["tables"][0]["rows"][0]["spread"]
    weights = onnx.numpy_helper.to_array(next(each for each in original.graph.initializer if each.name == "w1"))
    too_large = int(np.sum(np.square(400 * samples[0]["x"] @ weights) >= 65520))
    assert [(sum(bins), bins[-1]) for bins in spread["counts"]] == [(8 * 64, 0), (8 * 64, too_large)]
    assert "float16" in spread["range"]


def test_the_ranking_of_a_diff_belongs_to_the_step_that_converts(gpu, norm):
    converted, samples, original = norm
    with shown(inspector.diff(original, converted), samples) as widget:
        (table,) = at(widget, 1)["_rankings"]["tables"]
        assert (table["position"], table["rows"][0]["name"]) == (1, "square")


@pytest.mark.parametrize(("target", "tone"), [(0.9999, "same"), (1, "changed")])
def test_a_fix_is_green_only_if_it_reached_its_target(gpu, target, tone):
    original = c.weighted(c.NORM)
    fixed = inspector.fix(c.to_float16(original, keep_io_types=False), None, original, min_cosine=target)
    with shown(fixed) as widget:
        panel = settled(widget)["_header"]["fix"]
    points, line = panel["curve"]["points"], panel["curve"]["target"]
    assert (panel["tone"], len(points), points[0]["y"]) == (tone, len(fixed) + 1, 0)
    assert (points[-1]["y"] >= line) == fixed.reached


def test_expected_tensors_are_listed_with_the_departing_first():
    text = '<ir_version: 10, opset_import: ["": 21]> g (float[2] x) => (float[2] y) { [a] n = Neg(x) [b] y = Abs(n) }'
    with shown(inspector.compare(text, {"x": [1, 2]}, reference={"n": [-1, -2], "y": [1, 3]})) as widget:
        rows = settled(widget)["_rankings"]["tables"][0]["rows"]
    assert [(row["name"], row["cells"][0]) for row in rows] == [("y", "✕ departs"), ("n", "agrees")]


def test_from_the_ranking_to_the_fix_in_jupyterlab(lab, norm):
    converted, samples, original = (c.copy_of(norm[0]), norm[1], c.copy_of(norm[2]))
    for proto, name in [(converted, "norm_f16.onnx"), (original, "norm.onnx")]:
        next(node for node in proto.graph.node if node.name == "square").name = "<b>square</b>"
        onnx.save(proto, lab.folder / name)
    np.savez(lab.folder / "norm.npz", **samples[0])
    given = "'norm_f16.onnx', 'norm.npz', reference='norm.onnx'"
    cells = [f"(w{i} := inspector.show(inspector.{job}({given})))" for i, job in enumerate(["compare", "fix"])]
    with lab.running(lab.write("precision.ipynb", "import inspector", *cells), height=3000) as page:
        ranked, fixed = (page.locator(".onnx-inspector").nth(i) for i in (0, 1))
        for widget in (ranked, fixed):
            wait_for(widget, checked="true")
        expect(ranked.locator(".oi-ranked-node")).to_contain_text("<b>square</b> (Pow): overflow")
        expect(ranked.locator(".oi-spread-bars .oi-band")).to_be_visible()
        assert ranked.locator(".oi-ranked b").count() == 0
        press(ranked, "show third")
        expect(ranked.locator(".oi-ranked-node")).to_contain_text("third (MatMul): rounding")
        expect(ranked.locator(".oi-results")).to_contain_text("MatMul")
        assert evaluated(page, "w0.selection") == "third"

        expect(fixed.locator(".oi-fix")).to_contain_text("Fixed by restoring 4 nodes.")
        fixed.locator('.oi-curve [data-position="4"]').click()
        wait_for(fixed, step=4)
        expect(fixed).to_contain_text("After this step, y has a cosine of 0.9999")
        fixed.locator(".oi-fix summary").click()
        expect(fixed.locator(".oi-cure")).to_contain_text("node_block_list = ['<b>square</b>', 'mean'")
