"""Views as DOT. Identifiers are generated, and a name from a model is only ever the text of a label."""

from collections import Counter
from collections.abc import Sequence

import graphviz

from inspector.drawing.views import ADDED, KEPT, REMOVED, REWIRED, SELECTED, View
from inspector.graph.core import by_index
from inspector.graph.nodes import MAIN, Node
from inspector.placement.providers import CPU, LABELS, WEBGPU
from inspector.wording import count, printable

# Tints of Okabe and Ito's blue and orange. The provider is written in each node too.
FILLS = {WEBGPU: "#bfe1f6", CPU: "#fbdfa6", None: "#e6e6e6"}
MARKS = {
    REMOVED: ("✕ removed", "#c0182c", "dashed"),
    ADDED: ("+ added", "#00784f", "solid"),
    REWIRED: ("↪ rewired", "#7a3fb0", "solid"),
    KEPT: ("! kept", "#222222", "solid"),
    SELECTED: ("● selected", "#222222", "solid"),
}
_INK, _FAINT = "#1a1a1a", "#777777"
_FONT = "Helvetica,Arial,sans-serif"


def to_dot(views: Sequence[View], caption: str = "") -> str:
    """A node's SVG element gets the id `v<view>n<position in view.nodes>`."""
    dot = graphviz.Digraph(
        graph_attr={"bgcolor": "transparent" if not caption else "white", "nodesep": "0.2", "ranksep": "0.24"}
        | {"pad": "0.12", "fontname": _FONT, "fontsize": "11", "label": _text(caption, 160), "labelloc": "t"},
        node_attr={"fontname": _FONT, "fontsize": "11", "fontcolor": _INK, "height": "0.2", "margin": "0.12,0.05"},
        edge_attr={"color": _FAINT, "arrowsize": "0.6"},
    )
    for number, view in enumerate(views):
        with dot.subgraph(name=f"cluster_v{number}") as panel:
            panel.attr(label=view.title if len(views) > 1 else "", color=_FAINT if len(views) > 1 else "transparent")
            _draw(panel, view, f"v{number}")
    return dot.source


def _draw(dot: graphviz.Digraph, view: View, prefix: str) -> None:
    graph = view.graph
    ids = {node.name: f"{prefix}n{i}" for i, node in enumerate(view.nodes)}
    boxes: dict[str, str] = {}

    def box(tensor: str, role: str, mark: str | None = None) -> str:
        if tensor not in boxes:
            boxes[tensor] = f"{prefix}t{len(boxes)}"
            lines = [_text(_tail(graph.model.written_names.get(tensor, tensor))), _text(f"{role}{graph.type(tensor)}")]
            dot.node(
                boxes[tensor], **_styled(lines, mark, "#ffffff", "filled"), shape="box", tooltip=_text(tensor, 200)
            )
        return boxes[tensor]

    for tensor, mark in view.constants.items():
        box(tensor, f"{_constant(view, tensor)} · ", mark)
    nodes = sorted(view.nodes, key=by_index)
    for scope in dict.fromkeys(node.scope for node in nodes):
        members = [node for node in nodes if node.scope == scope]
        with dot.subgraph(name=None if scope == MAIN else f"cluster_{ids[members[0].name]}") as group:
            if scope != MAIN:
                group.attr(label=_text(_tail(scope)), style="dashed,rounded", color=_FAINT, fontcolor=_FAINT)
            for node in members:
                style = _styled(_lines(view, node), view.marks.get(node.name), FILLS[node.provider], "filled,rounded")
                group.node(ids[node.name], **style, shape="box", id=ids[node.name], tooltip=_text(node.name, 200))
    shown_readers = Counter(name for node in nodes for name in set(node.inputs))
    for node in nodes:
        for tensor in dict.fromkeys(filter(None, node.inputs)):
            producer = graph.producer(tensor)
            if producer and producer.name in ids:
                dot.edge(ids[producer.name], ids[node.name], tooltip=_text(tensor, 200))
            elif tensor in view.constants or graph.constant(tensor) is None:
                role = "" if producer else "input " if graph.is_input(tensor) else "DANGLING "
                dot.edge(box(tensor, role), ids[node.name], tooltip=_text(tensor, 200))
        for tensor in filter(None, node.outputs):
            owner = graph.model.bodies[node.scope].owner
            if graph.is_output(tensor) and owner in ids:
                dot.edge(ids[node.name], ids[owner], style="dashed", tooltip=_text(tensor, 200))
            elif graph.is_output(tensor):
                dot.edge(ids[node.name], box(tensor, "output "), tooltip=_text(tensor, 200))
        if hidden := sum(graph.reader_count(name) - shown_readers[name] for name in node.outputs if name):
            more = f"{ids[node.name]}more"
            dot.node(more, f"… {count(hidden, 'reader')}", shape="plain", fontcolor=_FAINT, fontsize="10", tooltip=" ")
            dot.edge(ids[node.name], more, style="dotted", arrowhead="none", tooltip=" ")


def _lines(view: View, node: Node) -> list[str]:
    graph = view.graph
    title = f"{node.op} → {node.attrs['to']}" if "to" in node.attrs else node.op
    folded = [name for name in node.inputs if name not in view.constants and graph.constant(name) is not None]
    constants = f" ({', '.join(_constant(view, name) for name in folded)})" if folded else ""
    result = next((graph.dtype(name) for name in node.outputs if name), None)
    place = "constant" if node.constant is not None else LABELS[node.provider]
    return [_text(title + constants, 40), _text(_tail(node.name)), _text(f"{place} · {result or '?'}")]


def _constant(view: View, name: str) -> str:
    tensor = view.graph.constant(name)
    if tensor is None:
        return "default"
    if tensor.size > 2 or tensor.is_external or tensor.element.dtype == object:
        return "×".join(map(str, tensor.shape)) or "constant"
    text = ", ".join(
        f"{value:.4g}" if isinstance(value, float) else str(value) for value in tensor.array.ravel().tolist()
    )
    return f"[{text}]" if tensor.shape else text


def _styled(lines: list[str], mark: str | None, fill: str, style: str) -> dict[str, str]:
    words, colour, outline = MARKS[mark] if mark else ("", _FAINT, "solid")
    label = graphviz.nohtml("\\n".join(filter(None, [*lines, words])))
    width = "2.6" if mark else "0.8"
    return {"label": label, "fillcolor": fill, "color": colour, "penwidth": width, "style": f"{style},{outline}"}


def _tail(name: str) -> str:
    """The last scopes of a long name."""
    return printable(name, 30)


def _text(text: str, most: int = 48) -> str:
    """Graphviz reads backslashes and entities in labels."""
    shown = printable(text, most).replace("\\", "\\\\").replace("&", "&amp;")
    return graphviz.nohtml(shown.replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;"))
