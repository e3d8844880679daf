"""Finds sizes for generated inputs that could show a fault, and on which the model runs."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from weakref import WeakKeyDictionary

from inspector.errors import CannotRunError, InspectorError, NoKernelError
from inspector.evaluation.interpreter import Interpreter
from inspector.evaluation.loop_limits import wary_of_endless_loops
from inspector.evaluation.runs import Fallback
from inspector.graph.core import Graph
from inspector.graph.walking import needed_in_main
from inspector.inputs.generated import Fit, InputGenerator
from inspector.inputs.shapes import Sizes


@dataclass(frozen=True)
class _Outcome:
    unrun: int  # nodes
    is_rejected: bool  # or else we only lack a kernel


# A diff, its check and each further sample of the same sizes share one search.
_found: WeakKeyDictionary[Graph, dict[object, Sizes]] = WeakKeyDictionary()


def fitting(fallback: Fallback | None) -> Fit:
    return partial(_fitted, fallback=fallback)


def _fitted(generator: InputGenerator, fallback: Fallback | None) -> Sizes:
    known = _found.setdefault(generator.graph, {})
    dimensions = generator.dimensions
    key = tuple(generator.names), tuple(dimensions.fixed.items()), dimensions.told_total, generator.stage, not fallback
    if key not in known:
        known[key] = _search(generator, fallback)
    return known[key]


@wary_of_endless_loops()
def _search(generator: InputGenerator, fallback: Fallback | None) -> Sizes:
    """The first sizes on which the whole model runs. Failing that, those on which most of it does."""
    plain, candidates = generator.dimensions.plain(generator.stage), generator.dimensions.candidates(generator.stage)
    outcomes: list[tuple[Sizes, _Outcome]] = []

    def outcome_of(sizes: Sizes) -> _Outcome:
        if not any(tried == sizes for tried, _ in outcomes):
            outcomes.append((sizes, _outcome(generator, sizes, fallback)))
        return next(outcome for tried, outcome in outcomes if tried == sizes)

    for sizes in candidates:
        outcome = outcome_of(sizes)
        if not outcome.unrun or (not outcome.is_rejected and outcome.unrun <= outcome_of(plain).unrun):
            return sizes
    return min([plain, *candidates], key=lambda sizes: outcome_of(sizes).unrun)


def _outcome(generator: InputGenerator, sizes: Sizes, fallback: Fallback | None) -> _Outcome:
    """Goes on past a node that fails, with all that does not depend on it."""
    graph = generator.graph
    nodes = needed_in_main(graph, graph.outputs)
    try:
        values = generator.resized(sizes).ordinary()
    except CannotRunError:
        return _Outcome(len(nodes) + 1, is_rejected=True)
    interpreter = Interpreter(graph, fallback=fallback)
    uses = Counter(name for node in nodes for name in graph.reads(node))
    lost: set[str] = set()
    unrun, is_rejected = 0, False
    for node in nodes:
        reads, results = graph.reads(node), None
        if lost.isdisjoint(reads):
            try:
                values.update(results := interpreter.results(node, values))
            except InspectorError as error:
                is_rejected |= not isinstance(error, NoKernelError)
        if results is None:
            lost.update(node.outputs)
            unrun += 1
        uses.subtract(reads)
        for name in reads:
            if not uses[name]:
                values.pop(name, None)
    return _Outcome(unrun, is_rejected)
