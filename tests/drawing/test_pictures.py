from xml.etree import ElementTree

import pytest

import inspector
from inspector.drawing import layout
from inspector.drawing.boxes import scene_of
from inspector.drawing.svg import drawn
from inspector.drawing.views import step_views
from tests.support.models import TO_BOOL, model


def texts(picture):
    return [element.text for element in ElementTree.fromstring(picture).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize(
    "name", ["onnx::Mul_7", "<unk>", "ends with \\", 'say "hi" \\N', "<script>x</script>", "&amp; {a|b}", "größe 层"]
)
def test_a_name_stays_text(name):
    proto = model("(float[2] x) => (float[2] y) { y = Neg(x) }")
    proto.graph.node[0].name = name
    proto.graph.node[0].output[0] = proto.graph.output[0].name = name
    assert texts(inspector.load(proto)._repr_svg_()).count(name) == 2


def test_control_characters_and_huge_names_are_tamed():
    proto = model("(float[2] x) => (float[2] y) { y = Neg(x) }")
    proto.graph.node[0].name = "n" * 30_000 + "\x01\x00end"
    assert any(text.endswith("\ufffd\ufffdend") for text in texts(inspector.load(proto)._repr_svg_()))


def test_a_step_marks_its_change_in_words():
    shown = texts(inspector.trace(model(TO_BOOL), ["cast@1.25"])[0]._repr_svg_())
    assert {"before", "after", "✕ removed", "↪ rewired", "WebGPU · bool"} <= set(shown)


def test_a_large_model_opens_on_a_bounded_view(real):
    assert 5 < inspector.load(real("piper"))._repr_svg_().count("data-box") < 20


def test_a_dead_layout_worker_is_replaced():
    graph = inspector.load(model(TO_BOOL))
    first = graph._repr_svg_()
    layout.helper._process.kill()
    layout._placed.cache_clear()
    assert texts(graph._repr_svg_()) == texts(first)


def test_what_a_step_keeps_has_one_place_before_and_after(real):
    for step in inspector.trace(real("minilm_gated"), ["cse", "cast@1.25"])[::13]:
        scenes = [scene_of(view) for view in step_views(step.record)]
        rectangles = (ElementTree.fromstring(svg).findall("*[@data-box]/{*}rect") for svg in drawn(*scenes))
        before, after = (
            {key: (r.get("x"), r.get("y")) for key, r in zip(s.boxes, rs)} for s, rs in zip(scenes, rectangles)
        )
        assert (
            before.keys() != after.keys()
            and len(before.items() & after.items()) == len(before.keys() & after.keys()) > 0
        )
