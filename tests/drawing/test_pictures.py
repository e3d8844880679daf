from xml.etree import ElementTree

import pytest

import inspector
from inspector.drawing import svg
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
    assert 10 < inspector.load(real("piper"))._repr_svg_().count('id="v0n') < 100


def test_a_dead_layout_worker_is_replaced():
    graph = inspector.load(model(TO_BOOL))
    first = graph._repr_svg_()
    svg._layouts._process.kill()
    assert texts(graph._repr_svg_()) == texts(first)
