"""Runs the untouched session on each sample. Where it is wrong: narrows, works around the cause, and looks again."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from inspector import limits
from inspector.backends.experiment import Experiment
from inspector.backends.runtime import ModelFile, Runtime
from inspector.diagnosing.causes import PRECISION, Cause, Culprit, Narrowed
from inspector.diagnosing.cures import workaround_for
from inspector.diagnosing.diagnosis import Diagnosis
from inspector.diagnosing.distances import FURTHEST
from inspector.diagnosing.expectations import Expectation
from inspector.diagnosing.narrowing import confirm_and_narrow, narrow
from inspector.diagnosing.prostheses import with_numpys_values
from inspector.diagnosing.releases import history_of, releases_between
from inspector.diagnosing.trials import Subject, Trial
from inspector.errors import CannotRunError
from inspector.graph.core import Graph
from inspector.progress import tracked
from inspector.statuses import AGREES, DIFFERS, FAILS, NOT_RUN, ROUNDING, SAME, SessionStatus
from inspector.wording import listed

_SAMPLES_IN_A_SESSION = 16
_MOST_CAUSES = 8
_LEAST_SECONDS, _TIMES_NUMPY = 60, 100  # of a session that hangs
_WORST_LAST = (AGREES, ROUNDING, NOT_RUN, DIFFERS, FAILS)
_SEEN_BEHIND = "It was seen with another cause worked around."  # which may have brought it about


def diagnose(
    graph: Graph, file: ModelFile, experiment: Experiment, runtime: Runtime, seconds: float | None, span: str | None
) -> Diagnosis:
    releases = None if span is None else releases_between(runtime, span)
    found = Diagnosis(graph, experiment, runtime, file)
    try:
        _Rounds(found, seconds).run()
    except CannotRunError as error:
        found.left_out.append(str(error))
    if found.left_out and found.status in (AGREES, ROUNDING):
        found.status = NOT_RUN
    found.causes.sort(key=lambda cause: -cause.harm)
    found.left_out, found.notes = list(dict.fromkeys(found.left_out)), list(dict.fromkeys(found.notes))
    if releases and found.trial:
        found.history = history_of(found.trial, found.status in (DIFFERS, FAILS), releases)
    return found


class _Rounds:
    def __init__(self, found: Diagnosis, seconds: float | None) -> None:
        self._found, self._experiment, self._index = found, found.experiment, 0
        started, self._first = time.monotonic(), self._expectation(0)
        patience = _LEAST_SECONDS + _TIMES_NUMPY * (time.monotonic() - started)
        self._subject = Subject(found.graph, found.runtime, seconds or min(patience, limits.SECONDS.value), found.file)

    def run(self) -> None:
        found, count = self._found, self._experiment.sample_count
        trials, unseen = self._trials(0), 0  # the samples before the last workaround
        for self._index in tracked(range(count), "sample") if count > 1 else [0]:
            trial = next(trials)
            if trial.is_right:
                self._note(trial, AGREES, _agreement(trial))
                continue
            if not self._settle(trial):
                found.notes += ["The samples after that one were not looked at."] if self._index + 1 < count else []
                return
            if self._subject is not trial.subject:
                trials, unseen = self._trials(self._index + 1), self._index
        found.is_cured = found.cure is not None and not found.left_out and self._stay_right(unseen)

    def _stay_right(self, count: int) -> bool:
        """A workaround may spoil the samples before the one that needed it. That is no cause of the user's session."""
        for trial in islice(self._trials(0), count):
            if not trial.is_right and not _only_rounds(trial):
                self._found.notes.append(f"With the workarounds, an earlier sample is wrong. {_symptom(trial)}")
                return False
        return True

    def _expectation(self, index: int) -> Expectation:
        experiment = self._experiment.on_sample(index)
        expectation = Expectation(self._found.graph, experiment.inputs.required(), experiment)
        if expectation.limit:  # a session has no such limit, and would hang or take the machine's memory
            raise expectation.limit
        return expectation

    def _trials(self, start: int) -> Iterator[Trial]:
        """Samples share a session, as they do for the user: a fault may need an earlier run."""
        count = self._experiment.sample_count
        for first in range(start - start % _SAMPLES_IN_A_SESSION, count, _SAMPLES_IN_A_SESSION):
            indices = range(first, min(count, first + _SAMPLES_IN_A_SESSION))
            samples = [self._experiment.on_sample(index).inputs.required() for index in indices]
            seen = self._subject.run(samples)
            for position, index in islice(enumerate(indices), max(start - first, 0), None):
                expectation = self._expectation(index) if index else self._first
                trial = Trial(self._subject, samples[position], expectation, tuple(samples[:position]))
                if position < len(seen.outputs):
                    yield trial.having_seen(replace(seen, outputs=[seen.outputs[position]], fault=None))
                else:  # a crash does not say on which sample it came
                    yield trial.having_seen(seen) if len(samples) == 1 else trial

    def _settle(self, first: Trial) -> bool:
        """Whether nothing but rounding is left of it, with the workarounds."""
        found, symptom = self._found, _symptom(first)
        trial: Trial | None = first
        is_whole = True  # every cause so far has a workaround
        while trial and not trial.is_right and len(found.causes) < _MOST_CAUSES:
            is_first = trial is first
            try:
                trial, narrowed = confirm_and_narrow(trial) if is_first else (trial, narrow(trial))
            except CannotRunError as error:  # the symptom was seen, and stands
                narrowed = Narrowed(ruled_out=[f"Narrowing could not go on. {error}"])
            if is_first:
                status: SessionStatus = ROUNDING if narrowed.rounding else FAILS if first.fault else DIFFERS
                self._note(first, NOT_RUN if narrowed.undefined else status, f"{symptom} {narrowed.rounding or ''}")
                found.amplifier = found.amplifier or narrowed.amplifier
            found.left_out += [narrowed.undefined] if narrowed.undefined else []
            if narrowed.rounding or narrowed.undefined:
                return is_whole
            if not narrowed.culprits:
                behind = [] if is_first else [f"Behind those causes, something is left. {_symptom(trial)}"]
                found.ruled_out += [*behind, *narrowed.ruled_out]
                return False
            is_behind, seen_in = not is_first or found.cure is not None, trial
            for culprit in narrowed.culprits:
                culprit = replace(culprit, why=f"{culprit.why} {_SEEN_BEHIND}") if is_behind else culprit
                culprit = replace(culprit, has_company=len(narrowed.culprits) > 1)
                trial, is_whole = self._add(culprit, trial, is_whole, trial is not seen_in) if trial else (None, False)
        if trial is None:
            found.notes.append("A cause without a workaround may hide others.")
        return is_whole and trial is not None and trial.is_right

    def _add(self, culprit: Culprit, trial: Trial, is_whole: bool, is_later: bool) -> tuple[Trial | None, bool]:
        """Gives the trial in which to look for the next cause. `is_later`: it was seen in an earlier one."""
        found, workaround = self._found, None
        if is_later and is_whole and (trial.is_right or (not trial.fault and culprit.is_gone(trial))):
            workaround = found.cure
        elif is_whole or not trial.is_right:
            workaround = workaround_for(culprit, trial, found.runtime, _only_rounds)
        after = workaround.trial if workaround else None
        if not workaround and culprit.kind != PRECISION:  # that lies in no one node
            after = with_numpys_values(trial, culprit.alike or culprit.nodes)
        harm = 2 * FURTHEST if trial.fault else culprit.harm or (trial.apart_from(after) if after else trial.error)
        names = tuple(node.name for node in culprit.nodes if node.name in found.graph.nodes)
        if workaround and not is_whole:  # it was not run on the user's whole model
            workaround = None
        found.causes.append(Cause(culprit, names, workaround, harm, self._index))
        if workaround:
            found.cure, self._subject = workaround, workaround.trial.subject
        return after, workaround is not None

    def _note(self, trial: Trial, status: SessionStatus, sentence: str) -> None:
        found, expectation = self._found, trial.expectation
        found.left_out += expectation.obstacles[:1]
        if borrowed := trial.borrowed_among(expectation.kernels):
            found.left_out.append(f"We have no kernel for {listed(borrowed)}, so the runtime was held against itself.")
        if status in (AGREES, ROUNDING) and trial.seen.complaints:
            found.left_out.append(
                "The device rejected some of the session's work, so the outputs may be right by luck."
            )
        if not trial.fault and (idle := trial.runtime.why_idle(trial.seen)):
            sentence = f"{sentence.strip()} {idle}"
        is_worst = not found.trial or _WORST_LAST.index(status) > _WORST_LAST.index(found.status)
        if is_worst and not found.cure:
            found.status, found.symptom, found.trial = status, sentence.strip(), trial


def _only_rounds(trial: Trial) -> bool:
    _, narrowed = confirm_and_narrow(trial)
    return bool(narrowed.rounding)


def _symptom(trial: Trial) -> str:
    label = trial.experiment.inputs.label
    if trial.fault:
        return (
            f"The session {trial.fault}." if trial.fault.stage == "load" else f"On {label}, the session {trial.fault}."
        )
    return f"On {label}, going from numpy to the session changes {trial.difference and trial.difference.text}."


def _agreement(trial: Trial) -> str:
    expectation, label = trial.expectation, trial.experiment.inputs.label
    if not expectation.comparable or trial.borrowed_among(expectation.kernels):
        return f"On {label}, the session runs."
    difference = expectation.difference(trial.outputs)
    how = "has numpy's bits" if difference.status == SAME else f"agrees with numpy: {difference.text}"
    where = f" in {listed(expectation.comparable)}" if expectation.obstacles else ""
    wide = " That is with float in the place of float16, which would be too narrow." * expectation.is_too_narrow
    return f"On {label}{where}, the session {how}.{wide}"
