import pytest

import inspector
from inspector.drawing.colours import Palette
from inspector.drawing.outline import MOST_MEMBERS, Group, Outline
from inspector.drawing.overview import opening_expansion, overview
from inspector.drawing.views import is_drawn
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
