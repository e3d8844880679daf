"""The further inputs that steps are tried on, where the user left inputs to be generated."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from inspector.backends.experiment import Experiment
from inspector.checking.changed_rows import reaching_changed_rows
from inspector.checking.far_positions import beyond_windows
from inspector.checking.proofs import only_gains_precision
from inspector.checking.verdict import Verdict
from inspector.evaluation.steering import steered_into
from inspector.graph.core import Graph
from inspector.inputs.chosen import ChosenInputs
from inspector.inputs.variations import variations
from inspector.rewriting.records import Trace

_NODE_RUNS_FOR_EDGES = 2000  # small models get many sets of edge values, large ones a single set


def trials(trace: Trace, experiment: Experiment, verdicts: Sequence[Verdict]) -> Iterator[ChosenInputs]:
    """`verdicts` is read anew after each. They end once every step is proved or a finding."""

    def is_needed(_: ChosenInputs) -> bool:
        return not all(each.proved or each.is_finding or each.is_meant_to_change for each in verdicts)

    return takewhile(is_needed, _every_trial(trace, experiment, verdicts)) if is_needed(experiment.inputs) else iter(())


def witness_inputs(verdict: Verdict, inputs: ChosenInputs) -> ChosenInputs | None:
    """If the witness sets only inputs of the model that we are free to choose."""
    witness, region, generator = verdict.witness, verdict.region, inputs.generator
    if verdict.is_finding or not witness or not region or not generator:
        return None
    # Where it only gains precision the model's outputs decide, and edge values have been tried on them.
    if not all(map(generator.is_free, witness.inputs)) or only_gains_precision(region):
        return None
    return replace(inputs, values={**inputs.values, **witness.inputs}, label="the witness", is_extreme=True)


def _every_trial(trace: Trace, experiment: Experiment, verdicts: Sequence[Verdict]) -> Iterator[ChosenInputs]:
    bases = [experiment.inputs]
    for steered in _steered(experiment, verdicts):
        bases.append(steered)
        yield steered
    for verdict in verdicts:
        if verdict.region and not verdict.proved and not verdict.is_finding:
            yield from reaching_changed_rows(verdict.region, verdict.experiment.inputs)
            yield from beyond_windows(verdict.region, verdict.experiment.inputs)
    rounds = max(1, _NODE_RUNS_FOR_EDGES // max(1, len(trace.start.nodes)))
    for base in bases:
        yield from variations(base)
        yield from _with_edge_values(base, rounds)


def _with_edge_values(inputs: ChosenInputs, most_rounds: int) -> Iterator[ChosenInputs]:
    if generator := inputs.generator:
        label = generator.label_with("edge values") if generator.given else "generated edge values"
        for edges in generator.edges(most_rounds):
            yield replace(inputs, values={**inputs.values, **edges}, label=label, is_extreme=True)


def _steered(experiment: Experiment, verdicts: Sequence[Verdict]) -> Iterator[ChosenInputs]:
    """Into each branch that is still left out."""
    tried: set[str] = set()
    for verdict in verdicts:
        for graph, scope in _missed(verdict):
            if scope not in tried and scope in graph.model.bodies:
                tried.add(scope)
                yield from filter(None, [steered_into(graph, scope, experiment.inputs, experiment.reference.fallback)])


def _missed(verdict: Verdict) -> list[tuple[Graph, str]]:
    if not verdict.is_open or not verdict.region:
        return []
    if verdict.unentered:
        return [(verdict.region.sides[row].graph, scope) for row, scope in sorted(verdict.unentered.scopes)]
    return [(verdict.step.before, verdict.region.scope)] if verdict.region.scope else []
