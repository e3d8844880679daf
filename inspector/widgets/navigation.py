"""Where in the model the user is looking, and the picture of that."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from inspector.drawing.boxes import scene_of, tail
from inspector.drawing.colours import KEPT, MARKS, PROVIDER, Palette
from inspector.drawing.outline import Group
from inspector.drawing.overview import MOST_BOXES, Activity, opening_expansion, overview, visible
from inspector.drawing.scenes import GROUP, NODE, Scene
from inspector.drawing.svg import COPY_COLOUR, drawn
from inspector.drawing.values import Payload
from inspector.drawing.views import MOST_NODES, neighbourhood, step_views
from inspector.evaluation.functions import body_of, is_call
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN
from inspector.widgets.session import Session
from inspector.wording import count, quoted

STEP, OVERVIEW, AROUND, REFUSAL, INSIDE = "step", "overview", "around", "refusal", "inside"


@dataclass(frozen=True)
class Place:
    """The browser sends these fields back to go somewhere."""

    mode: str = STEP
    calls: tuple[str, ...] = ()  # the function calls that were entered
    scope: str = MAIN
    focus: str = ""  # the key of a group
    expanded: tuple[str, ...] | None = None
    node: str = ""  # the centre of a neighbourhood
    hops: int = 2
    opened: tuple[str, ...] = ()
    refusal: int = 0

    @staticmethod
    def of(fields: Mapping[str, Any]) -> "Place":
        frozen: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
        return Place(**frozen)


def graphs_along(session: Session, position: int, calls: tuple[str, ...], name: str | None = None) -> list[Graph]:
    """The model's graph, and the body of each call. The first is one that has the named node, or the first call."""
    wanted = calls[0] if calls else name
    graphs = [session.trace.graph_at(session.position_with(wanted, position) if wanted else position)]
    for call in calls:
        graphs.append(body_of(graphs[-1], graphs[-1].nodes[call]))
    return graphs


def calls_to(session: Session, position: int, name: str) -> tuple[str, ...] | None:
    """The function calls that a node lies in, whose names start its own. `None` if there is no such node."""
    graph, calls = session.trace.graph_at(session.position_with(name, position)), tuple[str, ...]()
    while name not in graph.nodes:
        outer = filter(None, (graph.nodes.get(name[:end]) for end, letter in enumerate(name) if letter == "/"))
        if not (call := next((node for node in outer if is_call(graph, node)), None)):
            return None
        calls, graph = (*calls, call.name), body_of(graph, call)
    return calls


def picture(session: Session, position: int, place: Place, colouring: str) -> Payload:
    palette = Palette(colouring, session.comparison.nodes if session.comparison else None)
    place = replace(place, mode=OVERVIEW) if place.mode == STEP and not position else place
    place = _entered(session, position, place) if place.mode == INSIDE else place
    crumbs: list[Payload] = []
    if place.mode == STEP:
        step = session.trace.steps[position - 1]
        views, caption = step_views(step), f"{step.pass_name}: {step.why}"
        scenes, graphs = [scene_of(view, palette) for view in views], [view.graph for view in views]
    elif place.mode == REFUSAL:
        refusal = session.trace.refusals[place.refusal]
        view = neighbourhood(session.trace.graph_at(refusal.position), dict.fromkeys(refusal.nodes, KEPT), 1)
        scenes, graphs, caption = [scene_of(view, palette)], [view.graph], f"Refused: {refusal}"
    elif place.mode == AROUND:
        along = graphs_along(session, position, place.calls, place.node)
        view, graphs = neighbourhood(along[-1], {place.node: None}, place.hops, place.opened), along[-1:]
        cut = f", cut off at {MOST_NODES} nodes" if len(view.nodes) == MOST_NODES else ""
        scenes, caption = [scene_of(view, palette)], f"{count(place.hops, 'hop')} around {quoted(place.node)}{cut}."
        scope = view.graph.nodes[place.node].scope
        home = session.outline(view.graph, scope).home.get(place.node)
        crumbs = list(_crumbs(along, replace(place, scope=scope), home))
    else:
        owner = session.trace.graph_at(position).model.bodies.get(place.scope) if not place.calls else None
        along = graphs_along(session, position, place.calls, owner.owner if owner else None)
        outline, graphs = session.outline(along[-1], place.scope), along[-1:]
        focus = outline.groups.get(place.focus, outline.root)
        place = replace(place, expanded=_bounded(focus, place.expanded))
        activity = Activity() if place.calls else Activity(session.touches, set(session.finding_positions))
        scenes = [overview(outline, focus, place.expanded or (), palette, activity)]
        when = f"after step {position}" if position else "as loaded"
        caption, crumbs = (
            f"The model {when}. Click a box to select it, double-click to enter it.",
            list(_crumbs(along, place, focus)),
        )
    return {
        "position": position,
        "place": vars(place),
        "colouring": colouring,
        "caption": caption,
        "crumbs": crumbs,
        "panels": [_panel(scene, svg) for scene, svg in zip(scenes, drawn(*scenes))],
        "legend": _legend(scenes, graphs, palette, session, place),
    }


def _entered(session: Session, position: int, place: Place) -> Place:
    """A node's first subgraph or its function, or else its neighbourhood."""
    graph = graphs_along(session, position, place.calls, place.node)[-1]
    node = graph.nodes[place.node]
    if node.subgraphs:
        return Place(OVERVIEW, place.calls, node.subgraphs[0])
    return Place(OVERVIEW, (*place.calls, node.name)) if is_call(graph, node) else replace(place, mode=AROUND)


def shows(screen: Payload, name: str) -> bool:
    return any([NODE, name] in panel["boxes"] for panel in screen.get("panels", ()))


def _bounded(focus: Group, expanded: tuple[str, ...] | None) -> tuple[str, ...]:
    """What was expanded first is collapsed again, unless a later expansion lies in it."""
    kept = list(opening_expansion(focus) if expanded is None else expanded)
    for key in list(kept):
        if sum(1 for _ in visible(focus, kept)) > MOST_BOXES and not f"{kept[-1]}.".startswith(f"{key}."):
            kept.remove(key)
    return tuple(kept)


def _crumbs(graphs: list[Graph], place: Place, focus: Group | None) -> Iterator[Payload]:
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


def _legend(
    scenes: list[Scene], graphs: list[Graph], palette: Palette, session: Session, place: Place
) -> list[Payload]:
    """The providers are in the heading. The rest is listed if it is in the picture."""
    swatches = set()
    for scene, graph in zip(scenes, graphs) if palette.colouring != PROVIDER else ():
        for kind, name in scene.boxes:
            inside = session.outline(graph, place.scope).groups[name].nodes() if kind == GROUP else ()
            swatches |= {palette.swatch(graph, node) for node in ([graph.nodes[name]] if kind == NODE else inside)}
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
