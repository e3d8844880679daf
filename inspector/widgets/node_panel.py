"""All that the widget says of one node."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from inspector.drawing.boxes import tail
from inspector.drawing.text_diff import value_text
from inspector.errors import CannotRunError, InspectorError
from inspector.evaluation.dispatch import OUR_NUMPY, own_kernel
from inspector.evaluation.functions import is_call
from inspector.evaluation.interpreter import Interpreter
from inspector.evaluation.live_values import LiveValues
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN, Node
from inspector.graph.types import Value
from inspector.kernels.registry import NUMPY
from inspector.kernels.webgpu.adapter import device
from inspector.kernels.webgpu.device import recorded_shaders
from inspector.operators.schemas import attrs_with_defaults
from inspector.placement.copies import copy_to
from inspector.placement.providers import CPU, LABELS, WEBGPU
from inspector.rewriting.driver import run_passes
from inspector.widgets.places import OVERVIEW, Screen, graphs_along
from inspector.widgets.session import Session
from inspector.wording import printable, quoted

_MOST_LISTED = 24
_MOST_SHADERS = 3

Pairs = dict[str, dict[str, Value]]


def facts(session: Session, position: int, calls: tuple[str, ...], name: str) -> Screen:
    graph = graphs_along(session, position, calls, name)[-1]
    node = graph.nodes[name]
    attrs = attrs_with_defaults(graph, node)
    bodies = [(tail(scope.rpartition("/")[2]), calls, scope) for scope in node.subgraphs]
    bodies += [(f"{tail(node.op)}()", (*calls, name), MAIN)] if is_call(graph, node) else []
    touches = [] if calls else session.touches.get(name, [])
    return {
        "name": name,
        "label": printable(name),
        "op": printable(".".join(filter(None, [node.domain, node.op]))),
        "place": f"On {LABELS[node.provider]}: {printable(node.reason.text, 400)}." if node.reason else "A constant.",
        "absent": not calls and name not in session.history.graph_at(position).nodes,
        "attributes": [[printable(key), value_text(value), key not in node.attrs] for key, value in attrs.items()],
        "tensors": list(_tensors(graph, node)),
        "steps": touches[:_MOST_LISTED],
        "touched": len(touches),
        "next_touch": next((each for each in touches if each > position), next(iter(touches), None)),
        "bodies": [
            {"label": label, "place": {"mode": OVERVIEW, "calls": c, "scope": scope}} for label, c, scope in bodies
        ],
        "errors": list(_errors(session, name)),
    }


def _tensors(graph: Graph, node: Node) -> Iterator[Screen]:
    for role, names in [("in", node.inputs), ("out", node.outputs)]:
        for name in list(filter(None, names))[:_MOST_LISTED]:
            constant, other = (
                graph.constant(name),
                graph.producer(name) if role == "in" else next(iter(graph.readers(name)), None),
            )
            copy = copy_to(graph, name, node) if role == "in" else None
            known = value_text(constant) if constant else printable(str(graph.type(name)))
            remark = f"copied to the {copy}" if copy else "constant" if constant else ""
            yield {
                "role": role,
                "name": printable(name),
                "type": known,
                "remark": remark,
                "node": other and not constant and other.name,
            }


def _errors(session: Session, name: str) -> Iterator[str]:
    if found := session.comparison and session.comparison.nodes.get(name):
        measures = {
            "own error": found.own,
            "error of its inputs": found.incoming,
            "accumulated error": found.accumulated,
        }
        measured = ", ".join(f"{label} {error:.1e}" for label, error in measures.items() if error is not None)
        yield f"{found.status}{f': {measured}' * bool(measured)}. {found.why}"
        yield from (outcome.why for outcome in found.ort.values())


def run(session: Session, position: int, calls: tuple[str, ...], name: str) -> tuple[Screen, Pairs]:
    """Runs the node on both back ends, on the values that reach it on numpy. Also gives the kernels' sources."""
    graphs = graphs_along(session, position, calls, name)
    graph, node = graphs[-1], graphs[-1].nodes[name]
    try:
        inputs = _reaching(session, position, graphs, [*calls, name])
    except InspectorError as error:
        return {"remarks": [f"It was not run. {error}"], "sources": []}, {}
    remarks, sources, results = [], list[list[str]](), dict[str, Mapping[str, Value]]()
    for on in (CPU, WEBGPU):
        interpreter = Interpreter(graph, on)
        try:
            with recorded_shaders() as shaders:
                if on == WEBGPU:
                    device()
                outputs = {tensor: on_host(value) for tensor, value in interpreter.results(node, inputs).items()}
            if on == WEBGPU and not shaders:
                raise CannotRunError("The node only handles shapes, constants or empty tensors, which needs no shader.")
        except InspectorError as error:
            remarks.append(f"{'WebGPU' if on == WEBGPU else 'numpy'} was not run. {error}")
            continue
        label = interpreter.kernels.get(name, OUR_NUMPY)
        results["WebGPU" if on == WEBGPU else label] = outputs
        sources += [
            [f"WGSL that ran ({i})", text] for i, text in enumerate(list(dict.fromkeys(shaders))[:_MOST_SHADERS], 1)
        ]
        sources += _numpy_source(graph, node, label) if on == CPU else []
    pairs: Pairs = {
        f"output {printable(tensor, 60)}": {label: outputs[tensor] for label, outputs in results.items()}
        for tensor in list(filter(None, node.outputs))[: _MOST_LISTED * bool(results)]
    }
    with suppress(InspectorError):
        pairs |= {f"input {printable(n, 60)}": {"value": on_host(v)} for n, v in list(inputs.items())[:_MOST_LISTED]}
    return {
        "remarks": remarks + ["From the first run of its subgraph."] * (node.scope != MAIN),
        "sources": sources,
    }, pairs


def _reaching(session: Session, position: int, graphs: list[Graph], names: list[str]) -> dict[str, Value]:
    """The inputs of the last node, by way of the inputs of each call."""
    live, history = session.node_values, session.history
    at = next(
        each
        for each in [position, max(0, position - 1), 0, *session.touches.get(names[0], ())]
        if history.graph_at(each) is graphs[0]
    )
    inputs: dict[str, Any] = {}
    for depth, (graph, name) in enumerate(zip(graphs, names)):
        node = graph.nodes[name]
        live, at = (LiveValues(run_passes(graph, []), inputs), 0) if depth else (live, at)
        if not (samples := live.samples(at, node.scope, graph.reads(node))):
            raise CannotRunError(f"On these inputs the branch or body {quoted(node.scope)} is not taken.")
        inputs = dict(samples[0])
    return inputs


def _numpy_source(graph: Graph, node: Node, label: str) -> list[list[str]]:
    ours = NUMPY.find(node.domain, node.op, graph.model.opsets.get(node.domain, 0)) if label == OUR_NUMPY else None
    if kernel := own_kernel(graph, node, on_gpu=False) or ours:
        with suppress(OSError, TypeError):
            # Many operators share one wrapper, and differ in what it closes over.
            closed = inspect.getclosurevars(kernel.function).nonlocals.items()
            notes = "".join(f"# {name}: {_described(value)}\n" for name, value in closed if callable(value))
            return [["numpy kernel that ran", notes + inspect.cleandoc("\n" + inspect.getsource(kernel.function))]]
    return []


def _described(function: Any) -> str:
    if getattr(function, "__name__", "") == "<lambda>":
        return " ".join(inspect.getsource(function).split())
    return f"{getattr(function, '__module__', 'numpy')}.{getattr(function, '__name__', function)}"
