"""Parts of a model as models of their own, and the smallest that keeps a symptom."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile

from onnx import helper

from inspector.diagnosing.allowances import excess
from inspector.diagnosing.distances import Values
from inspector.diagnosing.expectations import computes_in_float16
from inspector.diagnosing.trials import Trial
from inspector.errors import InspectorError
from inspector.evaluation.interpreter import Interpreter
from inspector.evaluation.runs import Fragment
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.extraction import submodel
from inspector.graph.nodes import MAIN, Node
from inspector.graph.reduction import Sample, Shown, fewest_nodes, sample_of, widening
from inspector.graph.types import Value
from inspector.numerics.differences import Difference
from inspector.placement.providers import CPU

MOST_NODES_TOGETHER = 24  # a larger part is no cause, and its amplified rounding could pass for a fault
_MOST_NEIGHBOURS = 16
_MOST_RUNS = 16  # of one subgraph: its first ones, and its last


def part_of(trial: Trial, nodes: Sequence[Node], values: Values) -> Trial:
    return Trial.of(sample_of(trial.graph, nodes, lambda names: {n: on_host(values[n]) for n in names}), trial)


def subgraphs_of(trial: Trial, node: Node, values: Values) -> Iterator[Trial]:
    """Each on what it reads in one of its runs, when the node has these values."""
    graph = trial.graph
    runs: dict[str, list[Values]] = {}

    def keep(scope: str, inner: Mapping[str, Value], _: object) -> None:
        if scope in node.subgraphs and graph.order(scope):
            leaving = {name: name for name in graph.model.bodies[scope].outputs}
            names = Fragment(graph, tuple(graph.order(scope)), leaving).inputs
            runs.setdefault(scope, [])[_MOST_RUNS - 1 :] = [
                {n: on_host(interpreter.read(n, dict(inner))) for n in names}
            ]

    interpreter = Interpreter(graph, CPU, trial.experiment.reference.fallback, keep)
    interpreter.results(node, dict(values))
    for scope, samples in runs.items():
        written = {name for inner in graph.order(scope) for name in inner.outputs}
        outputs = [(name, name) for name in dict.fromkeys(graph.model.bodies[scope].outputs) if name in written]
        for inputs in samples:
            model = submodel(graph, graph.order(scope), inputs, outputs)
            yield Trial.of(Sample(model, {each.name: inputs[each.name] for each in model.graph.input}), trial)


def beyond_rounding(part: Trial, strictly: bool = False) -> Difference | None:
    """By the tolerance for nodes, in which the rounding of this very part is measured."""
    if part.fault or (computes_in_float16(part.graph) and part.is_right):
        return None
    expected = part.experiment.reference.compute(Fragment.whole(part.graph), part.inputs)
    found = excess(part, expected, part.outputs, strictly)
    return None if found and part.expectation.is_random(found.tensor) else found


@dataclass(frozen=True)
class Oracle:
    """Does a smaller model have the symptom of `trial`?"""

    trial: Trial
    is_own: Callable[[Trial], bool] = lambda _: True  # whether it has it for the same cause
    judge: Callable[[Trial], Difference | None] = beyond_rounding

    def __call__(self, sample: Sample) -> Shown | None:
        with suppress(InspectorError):  # this part is no valid model
            part, fault = Trial.of(sample, self.trial), self.trial.fault
            expected = dict(part.expectation.outputs)
            if part.seen.lack != self.trial.seen.lack:
                return None
            if fault and fault.is_like(part.fault) and self.is_own(part):
                return Shown(sample, expected, {}, f"{part.runtime} {part.fault}.")
            if not fault and (found := self.judge(part)) and self.is_own(part):
                worst = (found.tensor, found.examples[0]) if found.examples else None
                why = f"Going from numpy to {part.runtime} changes {found.text}."
                return Shown(sample, expected, dict(part.outputs), why, worst=worst)
        return None


def smallest_part(oracle: Oracle, seeds: Sequence[Node] = ()) -> Shown | None:
    """It is sought around the seeds first. Where it is one If or Loop, it is sought inside that too."""
    graph, values = oracle.trial.graph, oracle.trial.arrays
    for nodes in widening(graph, seeds):
        computing = [node for node in nodes if node.constant is None]
        for judge in (oracle, lambda sample: oracle(_with_declared_shapes(graph, sample))):
            with suppress(InspectorError):  # numpy cannot compute what this part reads
                if shown := fewest_nodes(graph, computing, values, judge):
                    return _inside(oracle, shown, seeds) or shown
    return None


def shows_near(oracle: Oracle, seeds: Sequence[Node]) -> bool:
    """In a part too small to amplify rounding much."""
    graph, most = oracle.trial.graph, len(seeds) + _MOST_NEIGHBOURS
    for nodes in takewhile(lambda each: len(each) <= most, widening(graph, seeds)):
        with suppress(InspectorError):
            sample = sample_of(graph, nodes, oracle.trial.arrays)
            if oracle(sample) or oracle(_with_declared_shapes(graph, sample)):
                return True
    return False


def nodes_of(shown: Shown, graph: Graph) -> list[Node]:
    """Those of `graph` that a part of it holds."""
    found = (graph.nodes.get(proto.name) for proto in shown.sample.model.graph.node)
    return [node for node in found if node and node.constant is None]


def _inside(oracle: Oracle, shown: Shown, seeds: Sequence[Node]) -> Shown | None:
    (first, *others), trial = nodes_of(shown, oracle.trial.graph), oracle.trial
    if others or not first.subgraphs:
        return None
    for inner in subgraphs_of(trial, first, shown.sample.inputs):
        fails_alike = trial.fault.is_like(inner.fault) if trial.fault else not inner.fault
        within = [inner.graph.nodes[node.name] for node in seeds if node.name in inner.graph.nodes]
        if fails_alike and (found := smallest_part(replace(oracle, trial=inner), within)):
            return found
    return None


def _with_declared_shapes(graph: Graph, sample: Sample) -> Sample:
    """Some faults need sizes that are unknown as the model loads."""
    for value in sample.model.graph.input:
        if (known := graph.type(value.name)).element and graph.scope_of(value.name) == MAIN:
            value.type.CopyFrom(helper.make_tensor_type_proto(known.element, known.shape))
    return sample
