import pytest

import inspector
from inspector.drawing.colours import FINDING, Palette
from inspector.drawing.layout import lay_out
from inspector.drawing.outline import MOST_MEMBERS, Group, Outline
from inspector.drawing.overview import Activity, opening_expansion, overview
from inspector.drawing.views import is_drawn
from tests.support.decoders import quantised_decoder
from tests.support.large_models import layered


def outline_of(model):
    return Outline(inspector.load(model).record, "")


def assert_bounded_and_whole(outline):
    assert max(len(group.members) for group in outline.groups.values()) <= MOST_MEMBERS
    drawn = [node.name for node in outline.graph.order() if is_drawn(outline.graph, node)]
    assert sorted(node.name for node in outline.root.nodes()) == sorted(drawn)


@pytest.mark.parametrize(
    ("name", "scopes"), [("minilm", {"embeddings", "encoder"}), ("piper", {"enc_p", "dp", "flow", "dec"})]
)
def test_a_real_model_opens_on_its_main_scopes(real, name, scopes):
    outline = outline_of(real(name))
    assert_bounded_and_whole(outline)
    assert {member.label for member in outline.root.members if isinstance(member, Group)} >= scopes
    assert len(outline.root.members) <= 12


def test_a_model_without_names_is_cut_where_one_edge_crosses():
    outline = outline_of(layered(5000, named=False))
    assert_bounded_and_whole(outline)
    scene = overview(outline, outline.root, opening_expansion(outline.root), Palette())
    assert 5 < len(scene.boxes) <= 14 and {len(arrow.tensors) for arrow in scene.arrows.values()} == {1}


def test_every_copy_is_on_an_edge(real):
    graph = inspector.load(real("minilm_q8"))
    outline = Outline(graph.record, "")
    scenes = (overview(outline, group, (), Palette()) for group in outline.groups.values())
    marked = {entry for scene in scenes for arrow in scene.arrows.values() for entry in arrow.copies.items()}
    assert marked == {(copy.tensor, copy.to) for copy in graph.copies}


def opened(outline, *also, activity=None):
    return overview(outline, outline.root, (*opening_expansion(outline.root), *also), Palette(), activity)


@pytest.fixture(scope="module")
def decoder():
    return outline_of(quantised_decoder(layers=30))


def test_a_decoder_opens_as_all_its_layers_in_rows(decoder):
    scene = opened(decoder)
    layers = [key for key, box in scene.boxes.items() if box.lines[0].startswith("layers.")]
    assert [scene.boxes[key].lines[0] for key in layers] == [f"layers.{i}" for i in range(30)]
    assert {("past_key_values.*", "60 inputs"), ("present.*", "60 outputs")} < {b.lines for b in scene.boxes.values()}
    assert len(scene.boxes) < 42 and len(scene.arrows) < 42
    layout = lay_out([scene])
    corners = [layout.boxes[key][1::-1] for key in layers]
    assert corners == sorted(corners) and len({top for top, _ in corners}) == 5  # as one reads
    assert layout.size[0] < 1500 and layout.size[1] < 800


def test_a_merged_arrow_keeps_every_tensor_and_copy(decoder):
    labelled = [arrow for arrow in opened(decoder).arrows.values() if arrow.label]
    assert sorted((arrow.label, len(arrow.tensors), len(arrow.copies)) for arrow in labelled) == [
        ("from each of 30", 60, 0),
        ("to each of 30", 2, 1),
        ("to each of 30", 60, 0),
    ]


def test_an_expanded_layer_parts_the_stack(decoder):
    (key,) = (key for key, group in decoder.groups.items() if group.label == "layers.14")
    scene = opened(decoder, key)
    assert {arrow.label.partition(" each of ")[2] for arrow in scene.arrows.values()} == {"", "14", "15"}
    assert lay_out([scene]).arrows.keys() == scene.arrows.keys()


def test_a_cache_with_a_finding_has_a_box_of_its_own(decoder):
    scene = opened(decoder, activity=Activity(ports={"present.7.key"}))
    ((layer, port),) = (ends for ends, arrow in scene.arrows.items() if "present.7.key" in arrow.tensors)
    assert (scene.boxes[layer].lines[0], scene.boxes[port].mark) == ("layers.7", FINDING)
