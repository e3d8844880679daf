"""The widgets' Python: what Python or the browser sets, and what is then synced to the browser."""

import onnx
import pytest

import inspector
from inspector.regressions import GALLERY
from tests.support.models import model
from tests.support.widgets import after_message, boxes, settled

SMALL = """(float[4] x) => (bool[4] y, float[4] z) { [p] a = Neg(x) [q] b = Neg(x) [sum] z = Add(a, b)
    [narrow] c = Cast<to=6>(a) [test] y = Cast<to=9>(c) }"""
INPUTS = {"x": [0.5, 0.0, 2.0, -3.0]}


@pytest.fixture
def widget(gpu):
    shown = inspector.show(model(SMALL), INPUTS, "cse,cast@1.25")
    assert settled(shown)["_failures"] == {}
    yield shown
    shown.close()


def test_it_opens_on_the_model_as_loaded_and_checks_every_step(widget):
    state = settled(widget)
    assert (state["position"], state["selection"], state["_header"]["steps"]) == (0, None, 2)
    assert boxes(state) == [{"p", "q", "sum", "narrow", "test"}]
    assert state["_sweep"]["badges"] == "=x"
    assert [finding["position"] for finding in state["_sweep"]["findings"]] == [2]


@pytest.mark.parametrize(("position", "status", "removed"), [(1, "same", "q"), (2, "changed", "narrow")])
def test_a_position_brings_its_picture_and_verdict(widget, position, status, removed):
    widget.position = position
    state = settled(widget)
    before, after = boxes(state)
    assert (removed in before, removed in after) == (True, False)
    assert (state["_verdict"]["position"], state["_verdict"]["status"]) == (position, status)


def test_the_position_stays_within_the_trace(widget):
    for asked, taken in [(99, 2), (-1, 0)]:
        widget.position = asked
        assert settled(widget)["_picture"]["position"] == taken


def test_a_selected_node_is_described_and_run_on_both_back_ends(widget):
    widget.selection = "sum"
    node = settled(widget)["_node"]
    assert (node["name"], node["op"], node["remarks"]) == ("sum", "Add", [])
    assert [title for title, _ in node["sources"]] == ["numpy kernel that ran", "WGSL that ran (1)"]
    with pytest.raises(inspector.InspectorError, match="has no node 'summ'"):
        widget.selection = "summ"


def test_the_browser_can_search_and_ask_for_the_next_finding(widget):
    hits = after_message(widget, do="search", query="neg", most=20)["_hits"]["hits"]
    assert [hit["node"] for hit in hits] == ["p", "q"]
    assert after_message(widget, do="next finding")["position"] == 2


def test_edited_inputs_get_a_verdict_of_their_own(widget):
    widget.position = 2
    settled(widget)
    for text, status in [("[1, 0, 2, 3]", "same"), ("[0.25, 0, 2, 3]", "changed")]:
        state = after_message(widget, do="edit", position=2, inputs={"a": text})
        assert state["_edited"]["result"]["title"] == status
    edited = after_message(widget, do="edit", position=2, inputs={"a": "banana"})["_edited"]
    assert "`banana` is no number" in edited["problems"]["a"] and "result" not in edited


def test_an_export_is_the_graph_at_that_position(widget, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    widget.position = 2
    notice = after_message(widget, do="export", what="onnx")["_exports"][0]["text"]
    (written,) = tmp_path.iterdir()
    assert written.name in notice
    assert [node.name for node in onnx.load(written).graph.node] == ["p", "sum", "test"]


def test_a_comparison_leads_to_the_faulty_node(gpu):
    widget = inspector.show(GALLERY["dequantize-tail"].check())
    settled(widget)
    assert after_message(widget, do="next finding")["selection"] == "dequantize"
    widget.close()


def test_the_matrix_has_every_chain_and_knows_which_release_is_unsafe():
    matrix = inspector.cast_matrix().get_state()["_matrix"]
    assert len(matrix["chains"]) == len(matrix["types"]) ** 3
    assert "unsafe" in {release["label"]: release["kinds"] for release in matrix["releases"]}["1.25"]


def test_a_step_that_awaits_the_outputs_has_no_badge_yet(gpu):
    text = "(float16[1] x) => (y) { a = Mul(x, x) b = Mul(a, a) y = Sqrt(b) }"
    widget = inspector.show(model(text), [300.0], providers="cpu")
    settled(widget)
    session, badges = widget._presenter.session, []
    session.badges = ["."] * len(session.badges)
    session.check_all(lambda checked, _: badges.append(session.badges[checked - 1]))
    awaiting = [verdict.step.index for verdict in session.report.verdicts if verdict.awaits_outputs]
    assert awaiting and {badges[index] for index in awaiting} == {"."}
    widget.close()
