"""Checks steps on each of the user's samples, and on variations of whatever had to be generated."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from inspector.backends.experiment import Experiment
from inspector.backends.ort.runtimes import Ort
from inspector.checking.conversions import with_ranking
from inspector.checking.coverage import with_sample, with_variation
from inspector.checking.report import OutputCheck, Report, output_check
from inspector.checking.sample_check import SampleCheck
from inspector.checking.structure import structure_of
from inspector.checking.trials import trials, witness_inputs
from inspector.checking.validity import refused_by_ort
from inspector.checking.verdict import Verdict
from inspector.evaluation.loop_limits import wary_of_endless_loops
from inspector.inputs.chosen import ChosenInputs
from inspector.progress import checkpoint, tracked
from inspector.rewriting.records import Step, Trace
from inspector.statuses import BROKEN, NOT_RUN, SAME

Progress = Callable[[Verdict], None]  # told of each step's first verdict on each sample, which may still get worse


class Checker:
    def __init__(self, trace: Trace, experiment: Experiment) -> None:
        self._trace, self._experiment = trace, experiment
        self._structure_of = cache(structure_of)
        self._kernels: dict[str, str] = {}

    def report(self, progress: Progress | None = None) -> Report:
        outputs: OutputCheck | None = None

        def check_outputs(sample: SampleCheck, verdicts: Sequence[Verdict]) -> None:
            nonlocal outputs
            found = filter(None, [outputs, output_check(sample.whole_models, verdicts)])
            outputs = max(found, key=lambda each: each.severity, default=None)

        verdicts = self.check(self._trace.steps, progress, check_outputs)
        return Report(self._trace, self._experiment, verdicts, outputs, self._kernels)

    @wary_of_endless_loops()
    def check(
        self,
        steps: Sequence[Step],
        progress: Progress | None = None,
        after_sample: Callable[[SampleCheck, Sequence[Verdict]], None] | None = None,
    ) -> list[Verdict]:
        """For consecutive steps."""
        known: list[Verdict] = []
        for index in self._indices():
            sample = SampleCheck(self._trace, self._experiment.on_sample(index), self._structure_of)
            verdicts = self._on_sample(sample, steps, known, progress)
            if after_sample:
                after_sample(sample, verdicts)
            self._kernels |= sample.values.kernels
            sample.values.forget()  # a verdict holds on to it
            known = list(map(with_sample, known, verdicts)) if known else verdicts
        return self._held_against_ort([with_ranking(each, self._experiment) for each in self._on_variations(known)])

    def _indices(self) -> Iterator[int]:
        count = self._experiment.sample_count
        yield from tracked(range(count), "sample") if count > 1 else [self._experiment.inputs.index]

    def _on_sample(
        self, sample: SampleCheck, steps: Sequence[Step], known: Sequence[Verdict], progress: Progress | None
    ) -> list[Verdict]:
        verdicts = []
        for position, step in enumerate(tracked(steps, "step")):
            checkpoint()
            verdicts.append(sample.judge(step, seeks_witness=not known or known[position].is_unreached))
            if progress:
                progress(verdicts[-1])
        return list(map(_counted, sample.whole_models.settle(verdicts, is_thorough=True)))

    def _on_variations(self, known: list[Verdict]) -> list[Verdict]:
        if self._experiment.inputs.generator is None:
            return known
        for inputs in tracked(trials(self._trace, self._experiment, known), " variations"):
            known[:] = self._tried_on(inputs, known)  # in place, so that `trials` sees what is still left out
        return list(map(self._tried_on_witness, known))

    def _on_made_up(self, inputs: ChosenInputs) -> SampleCheck:
        """These values are chosen to show a step's fault, so other runtimes are not judged on them."""
        ours = tuple(backend for backend in self._experiment.backends if backend.is_ours)
        return SampleCheck(self._trace, replace(self._experiment, inputs=inputs, backends=ours), self._structure_of)

    def _tried_on(self, inputs: ChosenInputs, known: Sequence[Verdict]) -> list[Verdict]:
        sample = self._on_made_up(inputs)

        def quickly(verdict: Verdict) -> Verdict:
            checkpoint()
            if verdict.blames_step or verdict.is_meant_to_change:
                return replace(verdict, is_excused=True)
            if verdict.proved:
                sample.values.note_same(verdict.step)
                return replace(verdict, status=SAME)
            return sample.judge(verdict.step, on_backends=False, seeks_witness=False)

        results = []
        for old, new in zip(known, sample.whole_models.settle(list(map(quickly, known)), is_thorough=False)):
            merged = old if old.is_meant_to_change else with_variation(old, new)
            if merged.live is sample.values:
                merged = _counted(_with_columns(merged, sample.judge(old.step)))
            results.append(merged)
        sample.values.forget()
        return results

    def _tried_on_witness(self, verdict: Verdict) -> Verdict:
        if (inputs := witness_inputs(verdict, self._experiment.inputs)) is None:
            return verdict
        sample = self._on_made_up(inputs)
        confirmed = sample.judge(verdict.step)
        sample.values.forget()
        if confirmed.status in (SAME, NOT_RUN) or (confirmed.is_excused and not confirmed.blames_step):
            return verdict
        return _counted(confirmed if confirmed.is_finding else replace(confirmed, harmful_rounding=True))

    def _held_against_ort(self, verdicts: list[Verdict]) -> list[Verdict]:
        has_column = any(isinstance(backend, Ort) for backend in self._experiment.backends)
        if not has_column or any(each.status == BROKEN for each in verdicts):
            return verdicts
        index, why = refused_by_ort(self._trace) or (None, "")
        return [_counted(each.overruled(BROKEN, why)) if each.step.index == index else each for each in verdicts]


def _counted(verdict: Verdict) -> Verdict:
    is_uncounted = verdict.is_finding and not verdict.samples_showing
    return replace(verdict, samples_showing=(verdict.sample,)) if is_uncounted else verdict


def _with_columns(verdict: Verdict, in_depth: Verdict) -> Verdict:
    witness = verdict.witness or in_depth.witness
    return replace(
        verdict, experiment=in_depth.experiment, columns=in_depth.columns, values=in_depth.values, witness=witness
    )
