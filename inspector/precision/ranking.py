"""Ranks the sites by harm: how far the model's outputs move if that site alone is narrow."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from inspector.backends.experiment import Experiment
from inspector.backends.runtime import Runtime
from inspector.findings import Finding
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN
from inspector.precision.bench import Bench, Score, left_out_by
from inspector.precision.causes import NOT_OF_NARROWING
from inspector.precision.closeness import LOST, cosine_text
from inspector.precision.matching import paired_outputs
from inspector.precision.mixing import Depth, Mixer
from inspector.precision.narrowness import Narrowness
from inspector.precision.profiles import Profile, profiles
from inspector.precision.sites import Pairing, Site, pair
from inspector.precision.survey import Own, survey
from inspector.precision.yardsticks import own_budgets
from inspector.progress import tracked
from inspector.statuses import exit_status_of
from inspector.wording import count, listed, printable, quoted

_MOST_TRIED_AT_ONCE = 48  # of a model with no more sites, each is tried
_TRIED_FIRST, _MOST_SPLITS = 24, 18
_SURE_PLACES = 3
_WORST_SAMPLES = 3
_MOST_OF_IT = 0.7  # of the error, which is half of its square
_COMPENSATED = 2  # times the whole error: then other sites undo what this one does, as when scales are moved
_NO_WORSE = 1.1  # likewise, if the model is worse without it


@dataclass(frozen=True, eq=False)
class Culprit:
    site: Site
    alone: Score  # the model in which only this site is narrow
    profile: Profile
    is_fault: bool = False  # it computes something else, which the budget for noise does not cover

    @property
    def name(self) -> str:
        return self.site.name

    @property
    def sentence(self) -> str:
        cause = self.profile.cause
        return f"{quoted(self.name)} ({printable(self.site.lead.op)}): {cause.kind}. {cause.why}"


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    pairing: Pairing
    experiment: Experiment
    runtime: Runtime | None
    min_cosine: float
    score: Score  # of the converted model
    floor: Score  # with every site restored
    culprits: Sequence[Culprit]  # the most harmful first
    untried: int  # sites that were narrowed only in company
    untried_harm: float  # of the worst such company
    first_restored: Score | None  # the converted model, but for the first culprit
    unreached: Sequence[str]  # what the samples left out

    @property
    def graph(self) -> Graph:
        return self.pairing.converted

    @property
    def is_miscalibrated(self) -> bool:
        """Fixed ranges are made for real data, so generated inputs may well leave them."""
        are_generated = not self.experiment.inputs.are_users and not self.score.meets(self.min_cosine)
        return are_generated and any(each.profile.cause.kind == "saturated range" for each in self.culprits[:1])

    @property
    def left_out(self) -> list[str]:
        advice = "Generated inputs leave the ranges that the model was calibrated for. Give real ones."
        return [advice, *self.unreached] if self.is_miscalibrated else list(self.unreached)

    @property
    def complete(self) -> bool:
        return not self.left_out

    @property
    def exit_status(self) -> int:
        return exit_status_of(bool(self.findings), self.complete)

    @property
    def verdict(self) -> str:
        """On the outputs."""
        worst, samples = self.score.worst(self.min_cosine), self.experiment.sample_count
        label = self.experiment.on_sample(worst.sample).inputs.label
        opening = (
            f"On {label}{f', the worst of {samples:,}' if samples > 1 else ''}, {self.score.text(self.min_cosine)}."
        )
        if self.score.failure or worst.damage:
            return opening
        side = "within" if self.score.meets(self.min_cosine) else "outside"
        return (
            f"{opening} That is {side} the budget, a cosine of {cosine_text(max(self.min_cosine, worst.own_budget))}."
        )

    @cached_property
    def findings(self) -> list[Finding[Culprit]]:
        if self.is_miscalibrated:
            return []
        if self.score.meets(self.min_cosine):
            return [self._of_fault(each) for each in self.culprits if each.is_fault][:1]
        samples = tuple(self.score.samples_missing(self.min_cosine)) or (0,)
        if not self.floor.meets(self.min_cosine) and self.score.harm <= _COMPENSATED * self.floor.harm:
            why = f"{self.verdict} No node is to blame: with all of them restored, {self.floor.text(self.min_cosine)}."
            next_step = "Keep the original's types for the inputs and outputs, and for what a loop carries."
            return [Finding("precision", (), (), why, next_step, samples_showing=samples)]
        blamed = tuple(self.culprits[:_SURE_PLACES])
        why = f"{self.verdict} {self.blame}" if blamed else self.verdict
        next_step = "`fix` restores as few nodes as it can."
        if not (self.score.failure or self.score.worst(self.min_cosine).damage):
            next_step += " If this much noise will do, lower the least cosine."
        return [
            Finding("precision", tuple(each.name for each in blamed), blamed, why, next_step, samples_showing=samples)
        ]

    @property
    def blame(self) -> str:
        first = self.culprits[0]
        if (
            first.is_fault
            or first.alone.harm >= self.score.harm / _COMPENSATED
            or not first.alone.meets(self.min_cosine)
        ):
            return f"The most harmful node is {first.sentence}"
        return f"No node was seen to do that alone. The most harmful of those tried is {first.sentence}"

    def _of_fault(self, culprit: Culprit) -> Finding[Culprit]:
        why = f"{self.verdict} But not all of that error is rounding: {culprit.sentence}"
        next_step, sample = (
            "Compare that node in the two models, or restore it with `fix`.",
            culprit.alone.worst(1).sample,
        )
        return Finding("precision", (culprit.name,), (culprit,), why, next_step, samples_showing=(sample,))


def rank(
    original: Graph, converted: Graph, experiment: Experiment, runtime: Runtime | None, min_cosine: float | None
) -> Ranking:
    bench = Bench(original, experiment, runtime)
    pairing = pair(original, converted, experiment.inputs.required(), bench.numpy)
    origins = paired_outputs(original, converted)
    bench.budgets = {origins[n]: least for n, least in own_budgets(converted, experiment).items() if n in origins}
    mixer, score = Mixer(pairing, bench.numpy), bench.score(converted)
    left_out, budget = left_out_by(score), min_cosine or pairing.narrowness.budget
    owns = survey(mixer, bench, bench.samples)
    trials = _Trials(mixer, bench, owns, score.worst_samples(budget, _WORST_SAMPLES))
    floor = trials.narrowing([])
    alone, companies = trials.search() if score.harm else ({}, [])
    harmful = (site for site in pairing.changed if site in alone and alone[site].harm > floor.harm)
    ranked = sorted(harmful, key=lambda site: -alone[site].harm)
    looked_at = profiles(mixer, bench, ranked)
    restoring = cache(lambda site: bench.score(mixer.mixed({site: Depth.WHOLE}), trials.samples))

    def is_fault(site: Site) -> bool:
        ordinary = site.narrowness.own_error / (2 if looked_at[site].cause.kind == "altered constant" else 1)
        is_far = owns[site].error > ordinary or alone[site].harm >= _MOST_OF_IT * score.harm
        is_seen = is_far and alone[site].harm > Narrowness.NONE.own_error
        if not is_seen or looked_at[site].cause.kind not in NOT_OF_NARROWING:
            return False
        return alone[site].harm <= _COMPENSATED * score.harm and restoring(site).harm <= _NO_WORSE * score.harm

    culprits = [Culprit(site, alone[site], looked_at[site], is_fault(site)) for site in ranked]
    culprits.sort(key=lambda each: (each.alone.meets(budget), each.alone.meets(budget) and not each.is_fault))
    return Ranking(
        pairing,
        experiment,
        runtime,
        budget,
        score,
        floor,
        culprits,
        sum(len(sites) for _, sites in companies),
        max((harm for harm, _ in companies), default=0.0),
        restoring(culprits[0].site) if culprits else None,
        [*left_out, *unreached(pairing, owns)],
    )


def unreached(pairing: Pairing, owns: Mapping[Site, Own]) -> list[str]:
    names = [site.name for site in pairing.changed if site not in owns and site.lead.scope != MAIN]
    missed = f"No sample reaches {count(len(names), 'converted node')} in a branch or a loop: {listed(names)}."
    return [f"{missed} Give inputs that enter there."] if names else []


class _Trials:
    def __init__(self, mixer: Mixer, bench: Bench, owns: Mapping[Site, Own], samples: Sequence[int]) -> None:
        self._mixer, self._bench, self._owns, self.samples = mixer, bench, owns, samples
        self._pairing = mixer.pairing

    def narrowing(self, sites: Iterable[Site]) -> Score:
        """An input that is out of range comes from its own converted writer, which may well have clamped it."""
        narrow, pending = set[Site](), list(sites)
        while pending:
            if (site := pending.pop()) not in narrow:
                narrow.add(site)
                pending += self._upstream(site)
        restored = {site: Depth.WHOLE for site in self._pairing.changed if site not in narrow}
        return self._bench.score(self._mixer.mixed(restored, skips_casts=False), self.samples)

    def _upstream(self, site: Site) -> Iterator[Site]:
        writers = map(self._pairing.writers.get, self._owns[site].lost_inputs if site in self._owns else ())
        return (writer for writer in writers if writer and writer.is_changed)

    def search(self) -> tuple[dict[Site, Score], list[tuple[float, list[Site]]]]:
        """Those with the largest errors of their own are tried alone. The rest are halved, lest one of them hides."""
        owns = self._owns
        # One that only passes an overflow on is not its cause.
        sites = [
            s for s in self._pairing.changed if s in owns and not (owns[s].error >= LOST and any(self._upstream(s)))
        ]
        first = len(sites) if len(sites) <= _MOST_TRIED_AT_ONCE else _TRIED_FIRST
        likely = sorted(sites, key=lambda site: -owns[site].suspicion)[:first]
        rewritten = (site for site in sites if site.narrowness == Narrowness.NONE and site not in likely)
        likely += [site for site in rewritten if owns[site].error > Narrowness.NONE.own_error][:_TRIED_FIRST]
        alone = {site: self.narrowing([site]) for site in tracked(likely, "node")}
        companies: list[tuple[float, int, list[Site]]] = []

        def measure(company: list[Site]) -> None:
            if len(company) == 1:
                alone[company[0]] = self.narrowing(company)
            elif company:
                heapq.heappush(companies, (-self.narrowing(company).harm, sites.index(company[0]), company))

        measure([site for site in sites if site not in alone])
        for _ in tracked(range(_MOST_SPLITS), "split"):
            bar = min(heapq.nlargest(_SURE_PLACES, (each.harm for each in alone.values())), default=0.0)
            if not companies or -companies[0][0] <= bar:
                break
            company = heapq.heappop(companies)[2]
            measure(company[: len(company) // 2])
            measure(company[len(company) // 2 :])
        return alone, [(-harm, company) for harm, _, company in companies]
