"""Still pictures of a graph and of a step."""

from collections.abc import Sequence

from inspector.drawing.boxes import scene_of
from inspector.drawing.colours import FINDING, Palette
from inspector.drawing.outline import Outline
from inspector.drawing.overview import opening_expansion, overview
from inspector.drawing.svg import picture
from inspector.drawing.views import neighbourhood, step_views
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN
from inspector.rewriting.records import Step


def graph_picture(graph: Graph, caption: Sequence[str] = ()) -> str:
    outline = Outline(graph, MAIN)
    return picture(overview(outline, outline.root, opening_expansion(outline.root), Palette()), caption=caption)


def step_picture(step: Step, caption: Sequence[str] = ()) -> str:
    return picture(*map(scene_of, step_views(step)), caption=caption)


def picture_around(graph: Graph, names: Sequence[str], caption: Sequence[str] = ()) -> str:
    return picture(scene_of(neighbourhood(graph, dict.fromkeys(names, FINDING), hops=1)), caption=caption)
