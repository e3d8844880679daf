"""Nodes and tensors as the boxes of a scene."""

from collections import Counter

from inspector.drawing.colours import FINDING, MARKS, Palette
from inspector.drawing.scenes import MORE, NODE, TENSOR, Box, Frame, Key, Scene
from inspector.drawing.views import View
from inspector.graph.core import Graph, by_index
from inspector.graph.nodes import Node
from inspector.operators.schemas import formal_names
from inspector.placement.copies import copy_to
from inspector.wording import count, in_digits, printable

_LONGEST_NAME = 30
_MOST_INPUTS_DRAWN = 12


def scene_of(view: View, palette: Palette | None = None) -> Scene:
    graph, scene, palette = view.graph, Scene(view.title), palette or Palette()
    for tensor, mark in view.constants.items():
        add_tensor(scene, graph, tensor, f"{constant_text(graph, tensor)} · ", mark)
    for port, mark in view.ports.items():
        lines = tail(port.name), printable(f"{port.role} {port.place} · {port.declared}", 48), *_words(mark)
        scene.boxes[TENSOR, f"{port.role} {port.name}"] = Box(lines, mark=mark, tooltip=printable(port.name))
    nodes = sorted(view.nodes, key=by_index)
    for node in nodes:
        frame = node.scope or None
        if frame:
            scene.frames[frame] = Frame(tail(frame))
        scene.boxes[NODE, node.name] = node_box(
            graph, node, palette, view.marks.get(node.name), frame, set(view.constants)
        )
    shown_readers = Counter(name for node in nodes for name in set(node.inputs))
    for node in nodes:
        key = NODE, node.name
        for position, tensor in enumerate(dict.fromkeys(filter(None, node.inputs))):
            producer = graph.producer(tensor)
            if producer and (NODE, producer.name) in scene.boxes:
                scene.connect((NODE, producer.name), key, tensor, copy_to(graph, tensor, node))
            elif tensor in view.constants or (graph.constant(tensor) is None and position < _MOST_INPUTS_DRAWN):
                role = "" if graph.scope_of(tensor) is not None else "DANGLING "
                box = add_tensor(scene, graph, tensor, "input " if graph.is_input(tensor) else role)
                scene.connect(box, key, tensor, copy_to(graph, tensor, node))
        owner = NODE, graph.model.bodies[node.scope].owner or ""
        for tensor in filter(graph.is_output, node.outputs):
            scene.connect(key, owner if owner in scene.boxes else add_tensor(scene, graph, tensor, "output "), tensor)
        if hidden := sum(graph.reader_count(name) - shown_readers[name] for name in node.outputs if name):
            scene.boxes[MORE, node.name] = Box((f"… {count(hidden, 'reader')}",), frame=node.scope or None)
            scene.connect(key, (MORE, node.name), next(filter(None, node.outputs)))
    return scene


def node_box(
    graph: Graph, node: Node, palette: Palette, mark: str | None, frame: str | None, unfolded: set[str] | None = None
) -> Box:
    title = f"{node.op} → {node.attrs['to']}" if "to" in node.attrs else node.op
    folded = _folded_constants(graph, node, unfolded or set())
    title += f" ({', '.join(folded[:4])})" if folded else ""
    title += " ▸" if node.subgraphs or (node.domain, node.op) in graph.model.functions else ""
    mark = mark or (FINDING if palette.faults_in(graph, node) else None)
    lines = (title if len(title) <= 36 else f"{title[:35]}…", tail(node.name), palette.remark(graph, node))
    fill = palette.swatch(graph, node).fill
    return Box(lines + _words(mark), fill, mark, frame=frame, tooltip=printable(node.name))


def _folded_constants(graph: Graph, node: Node, unfolded: set[str]) -> list[str]:
    """Behind an omitted input they are named, or the 6 of Clip(x, , 6) would pass for its `min`."""
    texts: list[str] = []
    for slot, name in enumerate(node.inputs):
        if name not in unfolded and graph.constant(name) is not None:
            formal = (formal_names(graph, node)[0][slot] or f"input {slot}") if "" in node.inputs[:slot] else ""
            texts.append(f"{formal} {constant_text(graph, name)}".lstrip())
    return texts


def add_tensor(scene: Scene, graph: Graph, tensor: str, role: str, mark: str | None = None) -> Key:
    lines = (tail(graph.model.written_names.get(tensor, tensor)), printable(f"{role}{graph.type(tensor)}", 48))
    scene.boxes.setdefault((TENSOR, tensor), Box(lines + _words(mark), mark=mark, tooltip=printable(tensor)))
    return TENSOR, tensor


def constant_text(graph: Graph, name: str) -> str:
    tensor = graph.constant(name)
    if tensor is None:
        return "default"
    if tensor.size > 2 or not tensor.is_readable or tensor.element.dtype == object:
        return "×".join(map(str, tensor.shape)) or "constant"
    text = ", ".join(in_digits(v, 4) if isinstance(v, float) else str(v) for v in tensor.array.ravel().tolist())
    return f"[{text}]" if tensor.shape else text


def tail(name: str) -> str:
    """The last scopes of a long name."""
    shown = printable(name, _LONGEST_NAME)
    cut = shown.find("/", 0, _LONGEST_NAME // 2) if len(name) > _LONGEST_NAME else -1
    return shown if cut < 0 else f"…{shown[cut:]}"


def _words(mark: str | None) -> tuple[str, ...]:
    return (MARKS[mark][0],) if mark else ()
