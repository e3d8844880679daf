"""Where in the model the user is looking, and the picture of that."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from inspector.drawing.boxes import scene_of, tail
from inspector.drawing.colours import KEPT, MARKS, PROVIDER, Palette
from inspector.drawing.outline import Group
from inspector.drawing.overview import MOST_BOXES, Activity, opening_expansion, overview, visible
from inspector.drawing.ports import changed_ports
from inspector.drawing.scenes import GROUP, NODE, Scene
from inspector.drawing.svg import COPY_COLOUR, drawn
from inspector.drawing.values import Payload
from inspector.drawing.views import MOST_NODES, View, neighbourhood, step_views, with_readers
from inspector.errors import InspectorError
from inspector.evaluation.functions import body_of
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN
from inspector.operators.functions import is_call
from inspector.widgets.locating import located, when
from inspector.widgets.session import Session
from inspector.wording import count, quoted

STEP, OVERVIEW, AROUND, REFUSAL, INSIDE = "step", "overview", "around", "refusal", "inside"


@dataclass(frozen=True)
class Place:
    """The browser sends these fields back to go somewhere."""

    mode: str = STEP
    calls: tuple[str, ...] = ()  # the function calls that an overview lies in
    scope: str = MAIN
    focus: str = ""  # the key of a group
    expanded: tuple[str, ...] | None = None
    node: str = ""  # the centre of a neighbourhood
    hops: int = 2
    opened: tuple[str, ...] = ()  # the nodes whose further readers were asked for
    refusal: int = 0

    @staticmethod
    def of(fields: Mapping[str, Any]) -> "Place":
        frozen: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
        return Place(**frozen)


@dataclass(frozen=True)
class _Part:
    """One side of a picture."""

    scene: Scene
    graph: Graph
    position: int  # of the model that it shows
    palette: Palette


@dataclass(frozen=True)
class _Sight:
    place: Place
    caption: str
    parts: Sequence[_Part] = ()
    crumbs: Sequence[Payload] = field(default_factory=list)


def picture(session: Session, position: int, place: Place, palette_at: Callable[[int], Palette]) -> Payload:
    """What cannot be drawn, such as a graph with a cycle, gives no panels and a caption that says why."""
    place = replace(place, mode=OVERVIEW) if place.mode == STEP and not position else place
    try:
        place = _entered(session, position, place) if place.mode == INSIDE else place
        look = {STEP: _step, REFUSAL: _refusal, AROUND: _around, OVERVIEW: _overview}[place.mode]
        sight = look(session, position, place, palette_at)
        svgs = drawn(*(part.scene for part in sight.parts))
    except InspectorError as error:
        home = _crumbs([session.trace.start], Place(), None)
        sight, svgs = _Sight(place, f"This cannot be drawn. {error}", crumbs=list(home)), []
    return {
        "position": position,
        "shows": [part.position for part in sight.parts],
        "place": vars(sight.place),
        "colouring": palette_at(position).colouring,
        "caption": sight.caption,
        "crumbs": sight.crumbs,
        "panels": [_panel(part.scene, svg) for part, svg in zip(sight.parts, svgs)],
        "legend": _legend(session, sight),
    }


def _step(session: Session, position: int, place: Place, palette_at: Callable[[int], Palette]) -> _Sight:
    step = session.trace.steps[position - 1]
    views = [with_readers(view, place.opened) for view in step_views(step)]
    parts = [_part(view, at, palette_at(at)) for view, at in zip(views, (position - 1, position))]
    return _Sight(place, f"{step.pass_name}: {step.why}{_if_full(*views)}", parts)


def _refusal(session: Session, position: int, place: Place, palette_at: Callable[[int], Palette]) -> _Sight:
    refusal = session.trace.refusals[place.refusal]
    near = neighbourhood(session.trace.graph_at(refusal.position), dict.fromkeys(refusal.nodes, KEPT), 1)
    view = with_readers(near, place.opened)
    part = _part(view, refusal.position, palette_at(refusal.position))
    return _Sight(place, f"Refused, with the model {when(refusal.position)}: {refusal}{_if_full(view)}", [part])


def _around(session: Session, position: int, place: Place, palette_at: Callable[[int], Palette]) -> _Sight:
    found = located(session, position, place.node)
    place = replace(place, calls=found.calls, scope=found.node.scope)
    view = with_readers(neighbourhood(found.graph, {place.node: None}, place.hops), place.opened)
    caption = f"{count(place.hops, 'hop')} around {quoted(place.node)}.{_if_absent(position, found.position)}"
    crumbs = _crumbs(found.graphs, place, session.outline(found.graph, place.scope).home.get(place.node))
    part = _part(view, found.position, palette_at(found.position))
    return _Sight(place, caption + _if_full(view), [part], list(crumbs))


def _overview(session: Session, position: int, place: Place, palette_at: Callable[[int], Palette]) -> _Sight:
    at, graphs = _graphs_down_to(session, position, place)
    outline, palette = session.outline(graphs[-1], place.scope), palette_at(at)
    focus = outline.groups.get(place.focus, outline.root)
    place = replace(place, expanded=_bounded(focus, place.expanded))
    activity = Activity() if place.calls else _activity(session)
    part = _Part(overview(outline, focus, place.expanded or (), palette, activity), graphs[-1], at, palette)
    caption = _if_absent(position, at).strip() or f"The model {when(position)}."
    return _Sight(place, caption, [part], list(_crumbs(graphs, place, focus)))


def _activity(session: Session) -> Activity:
    positions = session.finding_positions
    sides = (side for position in positions for side in changed_ports(session.trace.steps[position - 1]))
    return Activity(session.touches, set(positions), {port.name for side in sides for port in side})


def _graphs_down_to(session: Session, position: int, place: Place) -> tuple[int, Sequence[Graph]]:
    """The model's graph and the body of each call, at the nearest position that has the place."""
    if place.calls:
        call = located(session, position, place.calls[-1])
        return call.position, [*call.graphs, body_of(call.graph, call.node)]
    for at in (position, max(0, position - 1), 0):
        if body := session.trace.graph_at(at).model.bodies.get(place.scope):
            at = located(session, at, body.owner).position if body.owner else at
            return at, [session.trace.graph_at(at)]
    raise InspectorError(f"The model has no subgraph {quoted(place.scope)} here. Go to its overview.")


def _entered(session: Session, position: int, place: Place) -> Place:
    """A node's first subgraph or its function, or else its neighbourhood."""
    found = located(session, position, place.node)
    if found.node.subgraphs:
        return Place(OVERVIEW, found.calls, found.node.subgraphs[0])
    if is_call(found.graph, found.node):
        return Place(OVERVIEW, (*found.calls, place.node))
    return replace(place, mode=AROUND)


def _part(view: View, position: int, palette: Palette) -> _Part:
    return _Part(scene_of(view, palette), view.graph, position, palette)


def _if_absent(position: int, shown: int) -> str:
    return "" if shown == position else f" It is not in the model {when(position)}: this is the model {when(shown)}."


def _if_full(*views: View) -> str:
    is_full = any(len(view.nodes) >= MOST_NODES for view in views)
    return f" The picture is full at {MOST_NODES} nodes: double-click one to go on from there." if is_full else ""


def shows(screen: Payload, name: str) -> bool:
    return any([NODE, name] in panel["boxes"] for panel in screen.get("panels", ()))


def _bounded(focus: Group, expanded: tuple[str, ...] | None) -> tuple[str, ...]:
    """What was expanded first is collapsed again, unless a later expansion lies in it."""
    kept = list(opening_expansion(focus) if expanded is None else expanded)
    for key in list(kept):
        if sum(1 for _ in visible(focus, kept)) > MOST_BOXES and not f"{kept[-1]}.".startswith(f"{key}."):
            kept.remove(key)
    return tuple(kept)


def _crumbs(graphs: Sequence[Graph], place: Place, focus: Group | None) -> Iterator[Payload]:
    def crumb(label: str, depth: int, scope: str = MAIN, key: str = "") -> Payload:
        return {
            "label": tail(label),
            "place": {"mode": OVERVIEW, "calls": place.calls[:depth], "scope": scope, "focus": key},
        }

    depth = len(place.calls)
    yield crumb(graphs[0].model.label, 0)
    yield from (crumb(f"{graphs[i].nodes[call].op}()", i + 1) for i, call in enumerate(place.calls))
    yield from (crumb(scope, depth, scope) for scope in graphs[-1].model.bodies[place.scope].path[1:])
    yield from (crumb(group.label, depth, place.scope, group.key) for group in (focus.lineage()[1:] if focus else ()))


def _panel(scene: Scene, svg: str) -> Payload:
    return {
        "title": scene.title,
        "svg": svg,
        "boxes": [list(key) for key in scene.boxes],
        "marked": [i for i, box in enumerate(scene.boxes.values()) if box.mark],
        "frames": [key if frame.is_group else None for key, frame in scene.frames.items()],
    }


def _legend(session: Session, sight: _Sight) -> list[Payload]:
    """The providers are in the heading, and a scale is listed whole. The rest is listed if it is in the picture."""
    scenes = [part.scene for part in sight.parts]
    swatches = set()
    for part in (each for each in sight.parts if each.palette.colouring != PROVIDER):
        swatches |= set(part.palette.measure.classes if part.palette.measure else ())
        for kind, name in part.scene.boxes:
            inside = session.outline(part.graph, sight.place.scope).groups[name].nodes() if kind == GROUP else ()
            nodes = [part.graph.nodes[name]] if kind == NODE else inside
            swatches |= {part.palette.swatch(part.graph, node) for node in nodes}
    marks = {box.mark for scene in scenes for box in scene.boxes.values()}
    legend = [{"label": swatch.label, "style": {"background": swatch.fill}} for swatch in sorted(swatches)]
    legend += [
        {"label": words, "style": {"border": f"2px {line} {colour}"}}
        for mark, (words, colour, line) in MARKS.items()
        if mark in marks
    ]
    if any(arrow.copies for scene in scenes for arrow in scene.arrows.values()):
        legend.append({"label": "⇄ copy to host or device", "style": {"background": COPY_COLOUR}})
    return legend
