"""One level of an outline as a scene."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from inspector.drawing.boxes import add_tensor, node_box, tail
from inspector.drawing.colours import FINDING, Palette
from inspector.drawing.outline import MOST_MEMBERS, Group, Outline
from inspector.drawing.scenes import GROUP, MORE, NODE, TENSOR, Box, Frame, Key, Scene
from inspector.drawing.stacks import FEWEST_IN_A_SERIES, fold_stacks, stem
from inspector.evaluation.functions import every_node
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.placement.copies import copy_to
from inspector.placement.providers import nodes_by_provider
from inspector.wording import count, printable

MOST_BOXES = 120
_MOST_OPENING_BOXES = 12
_MOST_AT_THE_EDGE = 12


@dataclass(frozen=True)
class Activity:
    touches: Mapping[str, Sequence[int]] = field(default_factory=dict)  # the steps that touch each node
    findings: Collection[int] = ()  # of those steps
    ports: Collection[str] = ()  # the model's inputs and outputs that a finding changes

    def steps_at(self, graph: Graph, node: Node) -> Iterator[int]:
        """Also those in its subgraphs."""
        inside = [each for scope in node.subgraphs for _, each in every_node(graph, scope)]
        return (step for each in [node, *inside] for step in self.touches.get(each.name, ()))


def opening_expansion(focus: Group) -> tuple[str, ...]:
    """A small group whole. Of a larger one, the largest members for as long as the picture stays small.

    A stack of layers that is most of the model is opened too, as its rows take little room.
    """
    sizes = {group: sum(1 for _ in group.nodes()) for group in [focus, *_groups(focus)]}
    most = MOST_MEMBERS if sizes[focus] <= MOST_MEMBERS else _MOST_OPENING_BOXES
    closed, boxes, expanded = list(_groups(focus)), len(focus.members), []
    while closed:
        largest = max(closed, key=sizes.__getitem__)
        is_main_stack = 2 * sizes[largest] > sizes[focus] and _holds_stack(largest)
        if (boxes := boxes + len(largest.members) - 1) > (MOST_MEMBERS + most if is_main_stack else most):
            break
        closed.remove(largest)
        expanded.append(largest.key)
        sizes |= {group: sum(1 for _ in group.nodes()) for group in _groups(largest)}
        closed += _groups(largest)
    return tuple(expanded)


def visible(group: Group, expanded: Collection[str]) -> Iterator[tuple[Group, Group | Node]]:
    """Each box, with the group that it lies in."""
    for member in group.members:
        if isinstance(member, Group) and member.key in expanded:
            yield from visible(member, expanded)
        else:
            yield group, member


def overview(
    outline: Outline, focus: Group, expanded: Collection[str], palette: Palette, activity: Activity | None = None
) -> Scene:
    graph, scene, activity = outline.graph, Scene(), activity or Activity()
    shown_as: dict[str, Key] = {}
    for holder, member in visible(focus, expanded):
        frame = None if holder is focus else holder.key
        for group in holder.lineage()[len(focus.lineage()) :]:
            outer = group.parent.key if group.parent and group.parent is not focus else None
            scene.frames[group.key] = Frame(tail(group.label), outer, is_group=True)
        if isinstance(member, Group):
            nodes = list(member.nodes())
            scene.boxes[GROUP, member.key] = replace(_group_box(outline, member, nodes, palette, activity), frame=frame)
            shown_as.update((node.name, (GROUP, member.key)) for node in nodes)
        else:
            guilty = any(step in activity.findings for step in activity.steps_at(graph, member))
            scene.boxes[NODE, member.name] = node_box(graph, member, palette, FINDING if guilty else None, frame)
            shown_as[member.name] = NODE, member.name
    _connect(scene, outline, focus, shown_as, activity.ports)
    fold_stacks(scene)
    return scene


def _groups(group: Group) -> Iterator[Group]:
    return (member for member in group.members if isinstance(member, Group))


def _holds_stack(group: Group) -> bool:
    return max(Counter(stem(each.label) for each in _groups(group)).values(), default=0) >= FEWEST_IN_A_SERIES


def _group_box(outline: Outline, group: Group, nodes: list[Node], palette: Palette, activity: Activity) -> Box:
    graph = outline.graph
    split = " · ".join(f"{provider.label} {size:,}" for provider, size in nodes_by_provider(nodes).items())
    steps = {step for node in nodes for step in activity.steps_at(graph, node)}
    findings = sum(step in activity.findings for step in steps) + sum(palette.faults_in(graph, n) for n in nodes)
    lines = [tail(group.label), " · ".join(filter(None, [count(len(nodes), "node"), split]))]
    if palette.measure:
        lines.append(palette.worst_remark(graph, nodes))
    if steps or findings:
        parts = [count(len(steps), "step") if steps else "", f"✕ {count(findings, 'finding')}" if findings else ""]
        lines.append(" · ".join(filter(None, parts)))
    swatches = sorted(Counter(palette.swatch(graph, node) for node in nodes).items())
    ops = ", ".join(f"{op} × {number:,}" for op, number in Counter(node.op for node in nodes).most_common(6))
    bar = tuple((swatch.fill, number) for swatch, number in swatches)
    fill = swatches[-1][0].fill if palette.measure else "#f6f6f6"
    return Box(tuple(lines), fill, FINDING if findings else None, bar, tooltip=f"{printable(group.label)}: {ops}")


def _connect(
    scene: Scene, outline: Outline, focus: Group, shown_as: Mapping[str, Key], at_fault: Collection[str]
) -> None:
    graph, around = outline.graph, focus.lineage()
    room, series = Counter[str](), _series_of_ports(graph, shown_as)

    def at_the_edge(direction: str, name: str, label: str) -> Key:
        """A box for what lies outside. There may be hundreds, and then one stands for the rest."""
        key = MORE, f"{direction} {name}"
        if key not in scene.boxes:
            room[direction] += 1
            key, label = (key, label) if room[direction] <= _MOST_AT_THE_EDGE else ((MORE, f"{direction} "), "others")
            scene.boxes[key] = Box((f"{direction} {label}",))
        return key

    def outside(direction: str, node: Node) -> Key:
        apart = [group for group in outline.home[node.name].lineage() if group not in around]
        return at_the_edge(
            direction, apart[0].key if apart else node.name, tail(apart[0].label if apart else node.name)
        )

    def terminal(direction: str, tensor: str, role: str) -> Key:
        if (size := series[role, stem(tensor)]) >= FEWEST_IN_A_SERIES and tensor not in at_fault:
            key = TENSOR, f"{role}{stem(tensor)}"
            scene.boxes[key] = Box((tail(stem(tensor)), count(size, role.strip())))
            return key
        room[role] += ("tensor", tensor) not in scene.boxes
        is_drawn = ("tensor", tensor) in scene.boxes or room[role] <= _MOST_AT_THE_EDGE
        mark = FINDING if tensor in at_fault else None
        return add_tensor(scene, graph, tensor, role, mark) if is_drawn else at_the_edge(direction, "", "others")

    for name, key in shown_as.items():
        node = graph.nodes[name]
        for tensor in graph.reads(node):
            producer = graph.producer(tensor)
            if producer and producer.name in outline.home:
                source = shown_as.get(producer.name) or outside("from", producer)
            elif graph.constant(tensor) is not None:
                continue
            elif tensor in graph.initializers:
                if len(graph.inputs) > _MOST_AT_THE_EDGE:  # some exporters list every weight as an input
                    continue
                source = terminal("from", tensor, "optional input ")
            else:
                source = terminal("from", tensor, "input " if graph.is_input(tensor) else "outer ")
            if source != key:
                scene.connect(source, key, tensor, copy_to(graph, tensor, node))
        for tensor in filter(None, node.outputs):
            if graph.is_output(tensor):
                scene.connect(key, terminal("to", tensor, "output "), tensor)
            for reader in _readers_beyond(outline, focus, tensor, shown_as):
                scene.connect(key, outside("to", reader), tensor, copy_to(graph, tensor, reader))


def _series_of_ports(graph: Graph, shown: Iterable[str]) -> Counter[tuple[str, str]]:
    """A decoder has four caches for each of its layers."""
    nodes = [graph.nodes[name] for name in shown]
    read = {name for node in nodes for name in graph.reads(node) if name not in graph.initializers}
    inputs = (("input ", stem(name)) for name in read if graph.is_input(name))
    outputs = (("output ", stem(name)) for node in nodes for name in node.outputs if graph.is_output(name))
    return Counter([*inputs, *outputs])


def _readers_beyond(outline: Outline, focus: Group, tensor: str, shown_as: Collection[str]) -> Iterable[Node]:
    if focus is outline.root:
        return ()
    readers = (outline.graph.lifted(reader, outline.scope) for reader in outline.graph.readers(tensor))
    return (reader for reader in readers if reader.name not in shown_as and reader.name in outline.home)
