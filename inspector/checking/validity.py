"""Whether a step leaves a model that a runtime refuses. A flaw that the model had before is not the step's."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator

from inspector.backends.ort.runtimes import ORT_CPU
from inspector.backends.runtime import OFF, Use
from inspector.checking.region import swaps_in_wide_node
from inspector.errors import InspectorError
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import UNKNOWN
from inspector.graph.writing import serialised, to_proto
from inspector.operators.conformity import why_invalid
from inspector.operators.inference import infer_outputs, why_shapes_clash
from inspector.rewriting.records import Step, Trace
from inspector.wording import quoted

_NAMES_AND_NUMBERS = re.compile(r"\([^()]*\)|'[^']*'+|\"[^\"]*\"|\d+")


def made_invalid(step: Step) -> str | None:
    if step.after.model.flaw and not step.before.model.flaw:
        return step.after.model.flaw
    return _malformed(step) or _dangling(step) or _mistyped(step) or _against_operator(step) or _lost_function(step)


def refused_by_ort(trace: Trace) -> tuple[int, str] | None:
    """If ONNX Runtime's CPU loads the first graph and not the last: the index of the step to blame, and why."""
    try:
        last = _refusal(trace.steps[-1].after) if trace.steps else None
        if last is None or _refusal(trace.start):
            return None

        def is_refused_alike(step: Step) -> bool:
            """A graph half way through a diff is of our making, and may be refused for another reason."""
            return _gist(_refusal(step.after) or "") == _gist(last)

        index = bisect_left(trace.steps, True, hi=len(trace.steps) - 1, key=is_refused_alike)
    except InspectorError:  # it is not installed, or the model is too large to hand over
        return None
    return index, f"The model loaded before, and no longer does. {last}"


def _refusal(graph: Graph) -> str | None:
    ORT_CPU.require()
    fault = ORT_CPU.but(level=OFF).session(serialised(to_proto(graph)), use=Use(is_one_of_many=True)).fault
    return str(ORT_CPU.error_of(fault)) if fault else None


def _gist(refusal: str) -> str:
    return _NAMES_AND_NUMBERS.sub("", refusal)[:200]


def _malformed(step: Step) -> str | None:
    return _newly_invalid(step, [node for node in step.patch.nodes.values() if node and node.flaw])


def _against_operator(step: Step) -> str | None:
    """A reader that is only rewired is left to the run, which names the tensor whose shape has changed."""
    touched = [node for node in _touched(step, step.after) if swaps_in_wide_node(step, node.name) is None]
    written = [node for node in touched if not _is_only_rewired(step, node)]
    return _newly_invalid(step, touched) or _newly_invalid(step, written, why_shapes_clash)


def _is_only_rewired(step: Step, node: Node) -> bool:
    old = step.before.nodes.get(node.name)
    return old is not None and old.inputs != node.inputs and (old.op, old.attrs) == (node.op, node.attrs)


def _newly_invalid(
    step: Step, nodes: list[Node], rule: Callable[[Graph, Node], str | None] = why_invalid
) -> str | None:
    flawed = [(node, why) for node in nodes if (why := rule(step.after, node))]
    known = {rule(step.before, node) for node in _touched(step, step.before)} if flawed else ()
    return next((f"{quoted(node.name)} is invalid: {why}." for node, why in flawed if why not in known), None)


def _touched(step: Step, graph: Graph) -> Iterator[Node]:
    yield from filter(None, map(graph.nodes.get, step.patch.nodes))
    for name in step.patch.types:
        if step.before.dtype(name) != step.after.dtype(name):
            yield from graph.readers(name)


def _lost_function(step: Step) -> str | None:
    before, after = step.before.model, step.after.model
    if before is not after and (lost := before.functions - after.functions):
        for node in step.after.walk():
            if (node.domain, node.op) in lost:
                return f"{quoted(node.name)} calls the function {quoted(node.op)}, which the model no longer has."
    return None


def _dangling(step: Step) -> str | None:
    before, after = step.before, step.after
    old_nodes = filter(None, map(before.nodes.get, step.patch.nodes))
    for name in [*(name for node in old_nodes for name in node.outputs if name), *step.patch.initializers]:
        if after.scope_of(name) is None:
            if readers := after.readers(name):
                return f"{quoted(readers[0].name)} still reads {quoted(name)}, a dangling name that nothing defines."
            if after.is_output(name) and before.scope_of(name) in after.scopes():
                return f"The output {quoted(name)} is a dangling name that nothing defines."
    for node in filter(None, step.patch.nodes.values()):
        swaps = swaps_in_wide_node(step, node.name)
        for name in node.inputs if swaps is None else [new for _, new in swaps]:
            if name and not before.is_read_by(name, node) and not after.is_visible(name, node.scope):
                return f"{quoted(node.name)} reads {quoted(name)}, a dangling name that nothing in its scope defines."
    return None


def _mistyped(step: Step) -> str | None:
    for name, declared in step.patch.types.items():
        node = step.after.producer(name)
        given = infer_outputs(step.after, node).get(name, UNKNOWN).element if node else None
        if not step.patch.nodes:  # only the declaration changes
            given = given or step.before.dtype(name)
        if node and given not in (None, declared.element):
            return (
                f"A type error: {quoted(name)} is declared {declared.element}, but {quoted(node.name)} gives {given}."
            )
    return None
