"""Lays views out, with the Graphviz inside pygraphviz's wheel."""

import threading

from inspector.drawing.dot import to_dot
from inspector.drawing.views import View

_graphviz = threading.Lock()  # it keeps global state


def to_svg(*views: View, caption: str = "") -> str:
    import pygraphviz  # large, and not needed until something is drawn

    source = to_dot(views, caption)
    with _graphviz:
        graph = pygraphviz.AGraph(string=source)
        graph.layout("dot")
        svg = graph.draw(format="svg").decode()
    return svg[svg.index("<svg") :]
