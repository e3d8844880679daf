"""Restores the least that reaches the target, and records that as steps with the accuracy and size after each."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from inspector.backends.experiment import Experiment
from inspector.backends.runtime import Runtime
from inspector.graph.core import Graph, Patch
from inspector.graph.nodes import Node
from inspector.placement.partition import place
from inspector.precision.bench import Bench, Score, left_out_by
from inspector.precision.converters import Converter, ConverterTrial, try_converter
from inspector.precision.mixing import Depth, Mixer
from inspector.precision.narrowness import Narrowness
from inspector.precision.ranking import unreached
from inspector.precision.search import Move, Search
from inspector.precision.sites import Pairing, Site, pair
from inspector.precision.survey import survey
from inspector.precision.weights import weight_bytes, weights_of
from inspector.rewriting.driver import run_passes
from inspector.rewriting.proposals import REPAIR, Observed, Pass, as_sweep
from inspector.rewriting.records import Trace
from inspector.statuses import exit_status_of
from inspector.wording import listed, printable

TARGET = 0.9999

_SAMPLES_AT_FIRST = 4
_MOST_STEPS = 8  # each takes a run, for the curve
_MOST_OPS_NAMED = 5


@dataclass(frozen=True)
class Point:
    """The model after some steps."""

    score: Score
    weight_bytes: int
    restored: int  # sites


@dataclass(frozen=True, eq=False, repr=False)
class Fix:
    trace: Trace
    pairing: Pairing
    original: Graph  # as it was given
    experiment: Experiment
    runtime: Runtime | None
    min_cosine: float
    restored: Mapping[Site, Depth]
    curve: Sequence[Point]  # by position in the trace
    left_out: Sequence[str]
    converter: ConverterTrial | None  # `None` if nothing was restored
    runs: int

    @property
    def score(self) -> Score:
        return self.curve[-1].score

    @property
    def is_reached(self) -> bool:
        return self.score.meets(self.min_cosine)

    @property
    def complete(self) -> bool:
        return not self.left_out

    @property
    def exit_status(self) -> int:
        return exit_status_of(not self.is_reached, self.complete)

    @property
    def products(self) -> tuple[int, int]:
        """How many of the narrow ones still are, and how many there were."""
        narrow = [site for site in self.pairing.changed if site.multiplies and site.narrowness != Narrowness.NONE]
        return sum(site not in self.restored for site in narrow), len(narrow)


@dataclass(frozen=True, eq=False)
class Found:
    search: Search
    mixer: Mixer
    moves: Sequence[Move]
    left_out: Sequence[str]


def least_to_restore(converted: Graph, bench: Bench, min_cosine: float) -> Found:
    """It searches on the worst samples, and again with any other that the result then fails on."""
    pairing = pair(bench.original, converted, bench.experiment.inputs.required(), bench.numpy)
    mixer, score = Mixer(pairing, bench.numpy), bench.score(converted)
    samples = score.worst_samples(min_cosine, _SAMPLES_AT_FIRST) if not score.failure else bench.samples[:1]
    owns = survey(mixer, bench, list(dict.fromkeys([*samples, *bench.samples])), with_weights=True)
    search, moves = Search(mixer, bench, owns, min_cosine, score), list[Move]()
    while not score.meets(min_cosine):
        moves = search.least(sorted(samples))
        score = search.score(moves, bench.samples)
        missed = score.worst_samples(min_cosine, 2 * len(samples)) if not score.failure else bench.samples
        if not search.score(moves, sorted(samples)).meets(min_cosine) or set(missed) <= set(samples):
            break
        samples = list(dict.fromkeys([*samples, *missed]))
    return Found(search, mixer, moves, unreached(pairing, owns))


def fix(
    original: Graph,
    converted: Graph,
    experiment: Experiment,
    runtime: Runtime | None,
    min_cosine: float,
    converter: Converter | None,
) -> Fix:
    bench = Bench(original, experiment, runtime)
    found = least_to_restore(converted, bench, min_cosine)
    search, mixer, moves = found.search, found.mixer, found.moves
    size = math.ceil(len(moves) / _MOST_STEPS) or 1
    stages = [moves[:end] for end in range(0, len(moves) + size, size)]
    restored = list(map(search.bridged, stages))
    graphs = [converted, *(place(mixer.mixed(each), converted.model.providers) for each in restored[1:])]
    scores = [search.score(stage, bench.samples) for stage in stages]
    curve = list(map(Point, scores, map(weight_bytes, graphs), map(len, restored)))
    left_out = [*left_out_by(curve[-1].score), *found.left_out]
    provenance = f"restored from {printable(original.model.label)}"
    steps = list(_steps(mixer.pairing, graphs, restored))
    maker = Pass("fix", lambda _: as_sweep(steps), provenance=provenance, sees_functions=True, is_repeatable=False)
    tried = try_converter(mixer.pairing, restored[-1], bench, converter) if moves else None
    return Fix(
        run_passes(converted, [maker]),
        mixer.pairing,
        original,
        experiment,
        runtime,
        min_cosine,
        restored[-1],
        curve,
        left_out,
        tried,
        bench.runs,
    )


def _steps(pairing: Pairing, graphs: Sequence[Graph], restored: Sequence[Mapping[Site, Depth]]) -> Iterator[Observed]:
    for before, after, was, now in zip(graphs, graphs[1:], restored, restored[1:]):
        sites = [site for site in now if was.get(site) != now[site]]
        ops = sorted({printable(site.lead.op) for site in sites})
        kinds = ", ".join(ops[:_MOST_OPS_NAMED]) + (", …" if len(ops) > _MOST_OPS_NAMED else "")
        whole = [site.name for site in sites if now[site] == Depth.WHOLE and weights_of(pairing, site)]
        weights = f" The weights of {listed(whole)} are the original's again." if whole else ""
        why = f"Restored {listed(site.name for site in sites)} ({kinds}).{weights}"
        yield Observed(after, _patch_between(before, after), REPAIR, why)


def _patch_between(before: Graph, after: Graph) -> Patch:
    def wiring(node: Node | None) -> object:
        return node and (node.op, node.inputs, node.outputs, id(node.attrs))

    names = dict.fromkeys(node.name for graph in (before, after) for node in graph.walk())
    nodes = {n: after.nodes.get(n) for n in names if wiring(before.nodes.get(n)) != wiring(after.nodes.get(n))}
    weights = {n: after.initializers.get(n) for n in sorted({*before.initializers} ^ {*after.initializers})}
    return Patch(nodes, weights, {name: known for name, known in after.types.items() if name not in before.types})
