"""All that the widget says of one node."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from inspector.backends.backend import Backend
from inspector.backends.columns import own_results, why_no_own_results
from inspector.backends.runtime import Runtime
from inspector.comparing.nodes import FLOAT32, NodeComparison
from inspector.diagnosing.mismatches import Mismatch
from inspector.drawing.boxes import tail
from inspector.drawing.colours import ACCUMULATED_ERROR
from inspector.drawing.text_diff import input_text, value_text
from inspector.drawing.values import Payload
from inspector.errors import CannotRunError, InspectorError
from inspector.evaluation.dispatch import OUR_NUMPY, own_kernel
from inspector.evaluation.functions import name_in_file
from inspector.evaluation.live_values import LiveValues
from inspector.evaluation.runs import Failure, Fragment
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN, Node
from inspector.graph.types import Value
from inspector.kernels.registry import NUMPY
from inspector.kernels.webgpu.device import recorded_shaders
from inspector.operators.functions import is_call
from inspector.operators.schemas import attrs_with_defaults, formal_names
from inspector.placement.copies import copy_to
from inspector.placement.kernel_tables import missing_kernel
from inspector.placement.providers import CPU, provider_of
from inspector.rewriting.records import Trace
from inspector.widgets.explorers import Pairs
from inspector.widgets.locating import Location, when
from inspector.widgets.navigation import OVERVIEW
from inspector.widgets.node_errors import NodeErrors
from inspector.widgets.sample_view import SampleView
from inspector.widgets.session import Session
from inspector.wording import exact, listed, number, printable, quoted

_MOST_SHADERS = 3


@dataclass
class NodeRun:
    """One node on every back end."""

    node: Node
    inputs: Mapping[str, Value] | None = None  # `None` if they could not be computed
    results: dict[str, Mapping[str, Value]] = field(default_factory=dict)  # by the name of a back end
    labels: dict[str, str] = field(default_factory=dict)  # likewise
    remarks: list[str] = field(default_factory=list)
    sources: list[list[str]] = field(default_factory=list)  # of the kernels that ran, each after its title
    in_float32: Mapping[str, Value] = field(default_factory=dict)  # its outputs, if float16 parts from float32 here


def facts(session: Session, sample: SampleView, position: int, found: Location) -> Payload:
    graph, node, calls = found.graph, found.node, found.calls
    attrs, in_file = attrs_with_defaults(graph, node), name_in_file(graph, node)
    bodies = [(tail(scope.rpartition("/")[2]), calls, scope) for scope in node.subgraphs]
    bodies += [(f"{tail(node.op)}()", (*calls, node.name), MAIN)] if is_call(graph, node) else []
    touches = [] if calls else session.touches.get(node.name, [])
    findings = errors.findings if (errors := sample.errors.get(found.position)) else []
    return {
        "position": position,
        "name": node.name,
        "label": printable(node.name),
        "in_file": printable(in_file) if in_file != node.name else "",
        "op": printable(".".join(filter(None, [node.domain, node.op]))),
        "place": _place(graph, node),
        "origin": _origin(position, found, touches),
        "attributes": [[printable(key), value_text(value), key not in node.attrs] for key, value in attrs.items()],
        "tensors": list(_tensors(graph, node)),
        "steps": touches,
        "next_touch": next((each for each in touches if each > position), next(iter(touches), None)),
        "bodies": [
            {"label": label, "place": {"mode": OVERVIEW, "calls": c, "scope": scope}} for label, c, scope in bodies
        ],
        "findings": [each.sentence for each in findings if node.name in each.nodes and each.kind != "backend"],
        "errors": list(_errors(errors, node.name)),
    }


def _place(graph: Graph, node: Node) -> str:
    if is_call(graph, node):
        return "A call of the model's own function. The nodes inside it have their own providers."
    if node.reason is None:
        return "A constant."
    label = provider_of(node.provider).label
    is_predicted = node.reason.cause == "kernel" and not node.reason.is_from_saved_graph
    if node.provider and is_predicted and (missing := missing_kernel(graph, node, node.provider)):
        return f"A step has left it on {label}, although {printable(missing.text, 400)}."
    return f"On {label}: {printable(node.reason.text, 400)}."


def _origin(position: int, found: Location, touches: list[int]) -> str:
    if found.position != position:
        return f"It is not in the model {when(position)}. All of this is from the model {when(found.position)}."
    return "This is the node after the step. Go back one step for how it was." if position in touches else ""


def _tensors(graph: Graph, node: Node) -> Iterator[Payload]:
    """An omitted one keeps its row, as the place says what each is."""
    for role, names, formals in zip(("in", "out"), (node.inputs, node.outputs), formal_names(graph, node)):
        for name, formal in zip(names, formals):
            row = {"role": f"{role} {formal}".strip(), "name": input_text(graph, name)}
            if not name:
                yield row | {"type": "", "remark": "omitted", "node": None}
                continue
            constant = graph.constant(name)
            other = graph.producer(name) if role == "in" else next(iter(graph.readers(name)), None)
            copy = copy_to(graph, name, node) if role == "in" else None
            yield row | {
                "type": value_text(constant) if constant else printable(str(graph.type(name))),
                "remark": f"copied to the {copy}" if copy else "constant" if constant else "",
                "node": other.name if other and not constant else None,
            }


def _compared(sample: SampleView, found: Location) -> NodeComparison | None:
    errors = sample.errors.get(found.position)
    return errors.nodes.get(found.node.name) if errors else None


def _errors(errors: NodeErrors | None, name: str) -> Iterator[str]:
    if errors and (found := errors.nodes.get(name)):
        measures = {"own error": found.own}
        if name in errors.measures[ACCUMULATED_ERROR].numbers:
            measures |= {"error of its inputs": found.incoming, "accumulated error": found.accumulated}
        measured = ", ".join(f"{label} {number(error)}" for label, error in measures.items() if error is not None)
        yield f"numpy against WebGPU: {found.status}{f', with {measured}' if measured else ''}. {found.why}"
        yield from (outcome.why for outcome in found.columns.values())


def run(session: Session, sample: SampleView, found: Location) -> NodeRun:
    """On the values that reach the node on numpy; or, where a diagnosis blames it, on those that it had there."""
    graph, node, compared = found.graph, found.node, _compared(sample, found)
    cause, backends = session.cause_at(node.name), [sample.experiment.reference, *sample.experiment.backends]
    wrong = cause.culprit.mismatch if cause and cause.sample == sample.which.sample else None
    if wrong and session.diagnosis:
        return _as_in_session(wrong, backends, session.diagnosis.runtime)
    ran = NodeRun(node)
    if compared and compared.is_at_fault and "inputs" in compared.values:  # in a loop, the first trip may be sound
        inputs = compared.values["inputs"]
        ran.remarks += ["From the run of its subgraph in which it is at fault."] if node.scope != MAIN else []
    else:
        try:
            inputs = _reaching(sample, found)
        except InspectorError as error:
            return NodeRun(node, remarks=[f"It was not run. {error}"])
        ran.remarks += ["From the first run of its subgraph."] if node.scope != MAIN else []
    ran.inputs, ran.in_float32 = inputs, compared.values.get(FLOAT32, {}) if compared else {}
    _run_on(backends, fragment := Fragment.of_node(graph, node), inputs, ran)
    if session.diagnosis:
        _call_ours(backends[1:], ran)
        ran.remarks.append(f"{session.diagnosis.runtime.label} gets this node alone here, not the whole model.")
        _run_on([session.diagnosis.runtime], fragment, inputs, ran)
    return ran


def _call_ours(backends: Sequence[Backend], ran: NodeRun) -> None:
    """Beside a runtime, a bare "WebGPU" would pass for that runtime's."""
    ran.labels |= {each.name: f"our {each.label}" for each in backends if each.name in ran.labels}


def _as_in_session(wrong: Mismatch, backends: Sequence[Backend], runtime: Runtime) -> NodeRun:
    """The runtime's values go second, so that they are the first to be seen beside numpy's."""
    said = f"These are the inputs that its {printable(wrong.node.op)} had in the session, and what it gave there."
    ran, (reference, *others) = NodeRun(wrong.node, wrong.inputs, remarks=[said]), backends
    _run_on([reference], wrong.expected.fragment, wrong.inputs, ran)
    runtime = wrong.source_in(runtime)
    ran.results[runtime.name], ran.labels[runtime.name] = wrong.actual, f"{runtime.label} session"
    _run_on(others, wrong.expected.fragment, wrong.inputs, ran)
    _call_ours(others, ran)
    tensor = wrong.difference.tensor
    for index in wrong.difference.examples[:1]:
        place = list(map(int, np.unravel_index(index, wrong.actual[tensor].shape)))
        given = (f"{ran.labels[n]} gives {exact(v[tensor].flat[index])}" for n, v in ran.results.items() if tensor in v)
        ran.remarks.append(f"At {place} of {quoted(tensor)}, {', '.join(given)}.")
    return ran


def _run_on(backends: Sequence[Backend], fragment: Fragment, inputs: Mapping[str, Value], ran: NodeRun) -> None:
    graph, node = fragment.graph, fragment.nodes[-1]
    for backend in backends:
        with recorded_shaders() as shaders:
            result = backend.run(fragment, inputs)
        if isinstance(result, Failure) or not (own := own_results(backend, result)):
            why = result.error if isinstance(result, Failure) else why_no_own_results(backend)
            ran.remarks.append(f"{backend.label} was not run. {why}")
        elif backend.name == CPU:
            ran.results[CPU], ran.labels[CPU] = own, result.kernels.get(node.name, OUR_NUMPY)
            ran.sources += _numpy_source(graph, node, ran.labels[CPU])
        else:
            ran.results[backend.name], ran.labels[backend.name] = own, backend.label
            texts = list(dict.fromkeys(shaders))[:_MOST_SHADERS]
            ran.sources += [[f"WGSL that ran ({i})", text] for i, text in enumerate(texts, 1)]
            if on_the_host := [name for name in result.exits if name not in own]:
                ran.remarks.append(f"{backend.label} did not compute {listed(on_the_host)}, which stayed on the host.")


def pairs_of(ran: NodeRun) -> Pairs:
    """The explorer shows two values at a time, so each further back end is paired with the first."""
    pairs: Pairs = {}
    for tensor in filter(None, ran.node.outputs):
        heading = f"output {printable(tensor, 60)}"
        if tensor in ran.in_float32 and CPU in ran.results:
            both = {"as written": ran.results[CPU][tensor], "all in float32": ran.in_float32[tensor]}
            pairs[f"{heading}, on numpy against float32"] = both
        if values := [(ran.labels[name], each[tensor]) for name, each in ran.results.items() if tensor in each]:
            pairs[heading] = dict(values[:2])
            pairs |= {f"{heading}, on {label}": dict([values[0], (label, value)]) for label, value in values[2:]}
    return pairs | {f"input {printable(name, 60)}": {"value": value} for name, value in (ran.inputs or {}).items()}


def _reaching(sample: SampleView, found: Location) -> dict[str, Value]:
    """The node's inputs, by way of the inputs of each call that it lies in."""
    live, at = sample.node_values, found.position
    inputs: dict[str, Any] = {}
    for depth, (graph, name) in enumerate(zip(found.graphs, [*found.calls, found.node.name])):
        node = graph.nodes[name]
        if depth:
            live, at = LiveValues(Trace(graph), inputs, sample.experiment.reference.fallback), 0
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
