"""The model's outputs have the last word: they are compared across steps, and a change is traced to its step."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby

from inspector.backends.experiment import Experiment
from inspector.checking.budgets import budget_for, within_budget
from inspector.checking.verdict import Verdict
from inspector.errors import InspectorError, NodeFailedError
from inspector.evaluation.live_values import LiveValues
from inspector.evaluation.values import on_host
from inspector.graph.types import Value
from inspector.inputs.given import as_taken_by
from inspector.numerics.differences import Difference, compare_all
from inspector.numerics.outputs import OldOutputs
from inspector.statuses import BROKEN, CHANGED, NOT_RUN, ROUNDING, SAME

_MOST_BISECTIONS = 16
_MOST_KEPT = 3  # sets of outputs: a bisection's start, and what it is held against


class WholeModels:
    def __init__(self, live: LiveValues, experiment: Experiment) -> None:
        self._live, self._trace, self._experiment = live, live.trace, experiment
        self._kept: dict[int, dict[str, Value]] = {}
        self._latest_old: OldOutputs | None = None

    def difference(self, start: int, end: int) -> Difference:
        """The whole model after `start` steps, against the whole model after `end`."""
        old = self._outputs(start)
        try:
            new = self._outputs(end)
        except NodeFailedError as error:
            return Difference("", CHANGED, f"whether they can be computed at all. {str(error).rstrip('.')}")
        if not old.keys() <= new.keys():  # one more output takes nothing from a caller
            return Difference("", CHANGED, "which outputs there are")
        if budget := budget_for(self._trace.steps[start:end], self._experiment.tolerances):
            before, after = self._trace.graph_at(start), self._trace.graph_at(end)
            return within_budget(before, old, after, new, budget, self._experiment)
        tolerance = partial(self._old(start).tolerance, self._experiment.tolerances, self._trace.graph_at(end))
        return compare_all(old, new, tolerance)

    def settle(self, verdicts: Sequence[Verdict], is_thorough: bool) -> list[Verdict]:
        """If `is_thorough`, the outputs are compared also where every region keeps its bits, unless all is proved."""
        settled = {each.step.index: each for each in verdicts}
        is_thorough = is_thorough and not any(each.blames_step for each in verdicts)
        for stretch in self._stretches(verdicts):
            if any(each.status != SAME or (is_thorough and not each.proved) for each in stretch):
                settled.update((found.step.index, found) for found in self._settle_stretch(stretch))
        return list(settled.values())

    def _stretches(self, verdicts: Sequence[Verdict]) -> Iterator[list[Verdict]]:
        """A step that is known to move the outputs ends a stretch, or it would hide the others."""

        def ends_stretch(verdict: Verdict) -> bool:
            is_unseen = self._experiment.inputs.is_extreme and verdict.is_open
            return verdict.status in (CHANGED, BROKEN) or verdict.is_excused or is_unseen

        return (list(group) for ends, group in groupby(verdicts, ends_stretch) if not ends)

    def _settle_stretch(self, stretch: list[Verdict]) -> list[Verdict]:
        found: list[Verdict] = []
        try:
            while stretch and len(found) < _MOST_BISECTIONS:
                start = stretch[0].step.index
                if self.difference(start, stretch[-1].step.index + 1).status != CHANGED:
                    return found
                low, high = 0, len(stretch) - 1
                while low < high:
                    middle = (low + high) // 2
                    crossed = self.difference(start, stretch[middle].step.index + 1).status == CHANGED
                    low, high = (low, middle) if crossed else (middle + 1, high)
                found.append(self._blame(stretch[low], start))
                stretch = stretch[low + 1 :]
            obstacle = f"{_MOST_BISECTIONS} earlier steps already put the outputs out of tolerance."
        except InspectorError as error:
            obstacle = str(error)
        return found + [_unsettled(each, obstacle) for each in stretch if each.status == ROUNDING]

    def _blame(self, suspect: Verdict, start: int) -> Verdict:
        index = suspect.step.index
        own = self.difference(index, index + 1)
        if own.status == CHANGED:
            return suspect.overruled(CHANGED, f"At the model's outputs, it changes {own.text}.")
        text = self.difference(start, index + 1).text
        why = f"Accumulated rounding: no one step is at fault, but steps {start + 1} to {index + 1} change {text}."
        return replace(suspect.overruled(ROUNDING, why), harmful_rounding=True)

    def _old(self, position: int) -> OldOutputs:
        """The latest is kept, with what was measured of it."""
        graph = self._trace.graph_at(position)
        if self._latest_old is None or self._latest_old.graph is not graph:
            inputs = as_taken_by(graph, {n: v for n, v in self._experiment.inputs.values.items() if graph.is_input(n)})
            fallback = self._experiment.reference.fallback
            self._latest_old = OldOutputs(graph, inputs, self._outputs(position), self._live.kernels, fallback)
        return self._latest_old

    def _outputs(self, position: int) -> dict[str, Value]:
        outputs = self._kept.pop(position, None) or self._run(position)
        self._kept = dict([*self._kept.items(), (position, outputs)][-_MOST_KEPT:])
        return outputs

    def _run(self, position: int) -> dict[str, Value]:
        graph = self._trace.graph_at(position)
        # What is kept from step to step is right only if the patches tell all, and those of another tool may not.
        live = self._live if graph.model is self._trace.start.model is self._last_model else self._live.afresh()
        values = live.at(position, graph.outputs)
        self._live.kernels |= live.kernels
        return {name: on_host(value) for name, value in values.items()}

    @cached_property
    def _last_model(self) -> object:
        return self._trace.graph_at(len(self._trace.steps)).model


def _unsettled(verdict: Verdict, obstacle: str) -> Verdict:
    why = f"{verdict.why} Its effect on the model's outputs is unknown. {obstacle}"
    return replace(verdict, status=NOT_RUN if verdict.awaits_outputs else ROUNDING, why=why, has_unknown_effect=True)
