"""From a step that is a finding to the smallest case that shows it."""

from collections.abc import Iterator, Sequence
from functools import partial

from onnx import helper

from inspector.checking.region import Region
from inspector.checking.structure import merged_draws
from inspector.checking.verdict import Verdict
from inspector.drawing.pictures import step_picture
from inspector.errors import InspectorError
from inspector.evaluation.live_values import LiveValues
from inspector.findings import Finding
from inspector.graph.extraction import submodel
from inspector.graph.reduction import Sample, Shown, Values, fewest_elements, fewest_nodes, sample_of, widening
from inspector.graph.types import Array
from inspector.numerics.differences import relative_error
from inspector.numerics.tolerances import Tolerances
from inspector.operators.schemas import is_random
from inspector.placement.providers import CPU
from inspector.repros.case import Case, as_arrays, computed_from
from inspector.repros.column_cases import region_case
from inspector.repros.oracles import PassOracle
from inspector.rewriting.records import Trace
from inspector.statuses import BROKEN, CHANGED

_TIGHTEST = 1e-6
_NOT_REDUCED = "A conversion is not reduced. The script tests a plain tolerance, which ordinary noise may exceed too."


def step_case(finding: Finding[Verdict]) -> Case:
    verdict = finding.evidence[0]
    trace = verdict.live.trace
    step, region = verdict.step, verdict.region
    if not verdict.is_finding or region is None:
        raise InspectorError(f"Step {step.index + 1} has no finding that a repro could show. Take one of `findings`.")
    if finding.kind == "backend":
        return region_case(finding, region)
    result, is_broken = verdict.values(), verdict.status == BROKEN
    title = f"{step.pass_name} {'breaks' if is_broken else 'changes'} a model"
    tolerance = Tolerances().at_outputs_in(
        map(step.after.dtype, [*region.after.producers, *region.after.exits.values()])
    )
    if result.status == CHANGED and not verdict.awaits_outputs:
        column = result.shown_on.name if result.shown_on else CPU
        error = max(map(relative_error, *(result.cells[row, column].values() for row in ("before", "after"))))
        tolerance = min(tolerance, max(error / 4, _TIGHTEST))
    # ORT runs all its passes, whichever of them we blame.
    earlier = trace.passes[: trace.passes.index(step.maker)]
    passes = [*(each for each in earlier if each.tool == step.maker.tool == "ort"), step.maker]
    for providers in dict.fromkeys([(CPU,), step.before.model.providers]):
        reference = verdict.experiment.reference
        oracle = PassOracle(
            step.after.model, reference, providers, tolerance, passes, step.pass_name, is_broken, result.shown_on
        )
        if shown := next(filter(None, _attempts(trace, verdict, region, oracle)), None):
            distinct = _draws(region) if merged_draws(region) else ()
            if not verdict.is_meant_to_change:  # a smaller case might show nothing but ordinary noise
                shown = _comparing(shown, distinct, oracle) if distinct else fewest_elements(shown, oracle)
            sentences = [f"The rewrite was {step.maker.provenance}.", step.why, shown.why]
            sentences += [_NOT_REDUCED] if verdict.is_meant_to_change else []
            if any(node.name not in trace.start.nodes for node in shown.sample.model.graph.node if node.name):
                sentences.append("The model holds nodes that earlier steps made.")
            picture = step_picture(step, [title])
            said = finding.sentence
            return Case(said, shown, title, sentences, picture, tolerance, providers[0], step.maker, distinct)
    raise InspectorError(f"No part of the model shows step {step.index + 1} on its own. Save `before` and `after`.")


def _attempts(trace: Trace, verdict: Verdict, region: Region, oracle: PassOracle) -> Iterator[Shown | None]:
    """The user's own nodes are preferred to those that earlier steps made, and few nodes to many."""
    step, live, inputs = verdict.step, verdict.live, as_arrays(verdict.values().inputs)
    if step.maker.is_repeatable and not verdict.is_meant_to_change:
        start = trace.start
        names = [*(node.name for side in region.sides.values() for node in side.nodes), *step.patch.nodes]
        touched = list(filter(None, map(step.before.nodes.get, names)))
        own = (
            start.nodes.get(n.name) or next(filter(None, map(start.producer, n.outputs + n.inputs)), None)
            for n in touched
        )
        for graph, position, seeds in [(start, 0, list(filter(None, own))), (step.before, step.index, touched)]:
            values: Values = partial(_values_at, live, position)
            for tried, nodes in enumerate(widening(graph, (node for node in seeds if node.constant is None))):
                if tried == 0 and region.scope and region.before.nodes and inputs:  # inside an If or Loop
                    inside = partial(computed_from, oracle.reference, step.before, inputs)
                    yield fewest_nodes(step.before, region.before.nodes, inside, oracle)
                yield fewest_nodes(graph, nodes, values, oracle)
    sides = [
        submodel(s.graph, s.nodes, inputs, [(f"out{i}", t) for i, t in enumerate(s.exits.values())])
        for s in region.sides.values()
    ]
    yield oracle(Sample(sides[0], inputs, sides[1]))
    given = _values_at(live, step.index, [name for name in step.before.inputs if name not in step.before.initializers])
    whole = [submodel(g, g.order(), given, [(name, name) for name in g.outputs]) for g in (trace.start, step.after)]
    yield oracle(Sample(whole[0], given, whole[1]))


def _values_at(live: LiveValues, position: int, names: Sequence[str]) -> dict[str, Array]:
    return as_arrays(live.at(position, names))


def _draws(region: Region) -> list[str]:
    sides = region.sides.values()
    return list(dict.fromkeys(n.outputs[0] for side in sides for n in side.nodes if is_random(side.graph, n)))[:2]


def _comparing(shown: Shown, draws: Sequence[str], oracle: PassOracle) -> Shown:
    """No other runtime draws our numbers. So the model gives both draws, and the script checks that they differ."""
    graph = oracle.graph_of(shown.sample.model)
    nodes = list(filter(None, map(graph.producer, draws)))
    sample = sample_of(graph, nodes, partial(computed_from, oracle.reference, graph, shown.sample.inputs))
    for i, (value, name) in enumerate(zip(sample.model.graph.output, draws)):
        value.name = f"draw{i}"  # ORT never merges a graph output
        sample.model.graph.node.append(helper.make_node("Flatten", [name], [value.name], axis=0))
    return oracle(sample) or shown
