"""All that the widget says of one node."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from inspector.backends.columns import own_results, why_no_own_results
from inspector.drawing.boxes import tail
from inspector.drawing.text_diff import value_text
from inspector.drawing.values import Payload
from inspector.errors import CannotRunError, InspectorError
from inspector.evaluation.dispatch import OUR_NUMPY, own_kernel
from inspector.evaluation.functions import is_call
from inspector.evaluation.live_values import LiveValues
from inspector.evaluation.runs import Failure, Fragment
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN, Node
from inspector.graph.types import Value
from inspector.kernels.registry import NUMPY
from inspector.kernels.webgpu.device import recorded_shaders
from inspector.operators.schemas import attrs_with_defaults
from inspector.placement.copies import copy_to
from inspector.placement.providers import CPU, provider_of
from inspector.rewriting.records import Trace
from inspector.widgets.navigation import OVERVIEW, graphs_along
from inspector.widgets.session import Session
from inspector.wording import printable, quoted

_MOST_LISTED = 24
_MOST_SHADERS = 3

Pairs = dict[str, dict[str, Value]]


def facts(session: Session, position: int, calls: tuple[str, ...], name: str) -> Payload:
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
        "place": f"On {provider_of(node.provider).label}: {printable(node.reason.text, 400)}."
        if node.reason
        else "A constant.",
        "absent": not calls and name not in session.trace.graph_at(position).nodes,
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


def _tensors(graph: Graph, node: Node) -> Iterator[Payload]:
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
        yield f"{found.status}{f': {measured}' if measured else ''}. {found.why}"
        yield from (outcome.why for outcome in found.columns.values())


def run(session: Session, position: int, calls: tuple[str, ...], name: str) -> tuple[Payload, Pairs]:
    """Runs the node on every back end, on the values that reach it on numpy. Also gives the kernels' sources."""
    graphs = graphs_along(session, position, calls, name)
    graph, node = graphs[-1], graphs[-1].nodes[name]
    try:
        inputs = _reaching(session, position, graphs, [*calls, name])
    except InspectorError as error:
        return {"remarks": [f"It was not run. {error}"], "sources": []}, {}
    remarks, sources, results = [], list[list[str]](), dict[str, Mapping[str, Value]]()
    for backend in (session.experiment.reference, *session.experiment.backends):
        with recorded_shaders() as shaders:
            ran = backend.run(Fragment.of_node(graph, node), inputs)
        if isinstance(ran, Failure) or not (own := own_results(backend, ran)):
            why = ran.error if isinstance(ran, Failure) else why_no_own_results(backend)
            remarks.append(f"{backend.label} was not run. {why}")
        elif any(each.origin == "assigned" for each in ran.exits.values()):
            remarks.append(f"The values of {backend.label} are not shown, as we cannot see whether a shader ran.")
        elif backend.name == CPU:
            results[label := ran.kernels.get(name, OUR_NUMPY)] = own
            sources += _numpy_source(graph, node, label)
        else:
            results[backend.label] = own
            texts = list(dict.fromkeys(shaders))[:_MOST_SHADERS]
            sources += [[f"WGSL that ran ({i})", text] for i, text in enumerate(texts, 1)]
    if node.scope != MAIN:
        remarks.append("From the first run of its subgraph.")
    pairs = _output_pairs(node, results)
    with suppress(InspectorError):
        pairs |= {f"input {printable(n, 60)}": {"value": on_host(v)} for n, v in list(inputs.items())[:_MOST_LISTED]}
    return {"remarks": remarks, "sources": sources}, pairs


def _output_pairs(node: Node, results: Mapping[str, Mapping[str, Value]]) -> Pairs:
    """The explorer shows two values at a time, so each further back end is paired with the first."""
    pairs: Pairs = {}
    for tensor in list(filter(None, node.outputs))[:_MOST_LISTED]:
        heading = f"output {printable(tensor, 60)}"
        if values := [(label, outputs[tensor]) for label, outputs in results.items() if tensor in outputs]:
            pairs[heading] = dict(values[:2])
            pairs |= {f"{heading}, on {label}": dict([values[0], (label, value)]) for label, value in values[2:]}
    return pairs


def _reaching(session: Session, position: int, graphs: list[Graph], names: list[str]) -> dict[str, Value]:
    """The inputs of the last node, by way of the inputs of each call."""
    live, at = session.node_values, session.position_with(names[0], position)
    inputs: dict[str, Any] = {}
    for depth, (graph, name) in enumerate(zip(graphs, names)):
        node = graph.nodes[name]
        if depth:
            live, at = LiveValues(Trace(graph), inputs, session.experiment.reference.fallback), 0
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
