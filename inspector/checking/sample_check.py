"""One set of model inputs, and what the steps of a trace do to it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from inspector.backends.experiment import Experiment
from inspector.checking.region import Region
from inspector.checking.sentences import explain, why_it_breaks
from inspector.checking.structure import structure_of
from inspector.checking.two_by_two import TwoByTwo, run_region, worst_by_column
from inspector.checking.verdict import Verdict
from inspector.checking.witnesses import find_witness
from inspector.errors import CannotRunError, InspectorError
from inspector.evaluation.control_flow import Flow
from inspector.evaluation.dispatch import REFERENCE
from inspector.evaluation.values import on_host
from inspector.graph.nodes import MAIN
from inspector.graph.types import Value
from inspector.numerics.differences import Difference, compare_all
from inspector.rewriting.records import Step, Trace
from inspector.statuses import BROKEN, CHANGED, NOT_RUN, ROUNDING, SAME
from inspector.wording import quoted

_LARGEST_KEPT = 1 << 16  # bytes of values per verdict
_MOST_BISECTIONS = 16
_WORST_LAST = (SAME, ROUNDING, NOT_RUN, CHANGED, BROKEN)


class SampleCheck:
    def __init__(self, trace: Trace, experiment: Experiment) -> None:
        self.values = experiment.values_along(trace)
        self._trace, self._experiment = trace, experiment
        self._output_tolerance = cache(lambda at, name: experiment.tolerances.for_output(trace.graph_at(at), name))

    def judge(self, step: Step, in_depth: bool = True) -> Verdict:
        """From the region alone. `in_depth` adds the other back ends, and the search for a witness."""
        experiment = self._experiment if in_depth else self._experiment.on_numpy_alone
        structure = structure_of(step)
        if (region := structure.region) is None:
            return Verdict(step, experiment, self.values, None, BROKEN, structure.broken or "")
        run = partial(self._runs, step, region, structure.proved, experiment)
        results = run()
        result = _worst(results)
        status, why = explain(region, result)
        if structure.broken:
            status, why = BROKEN, why_it_breaks(step, structure)
        elif structure.changed:
            status, why = CHANGED, structure.changed
        wants_witness = in_depth and not structure.proved and not structure.changed
        return Verdict(
            step,
            experiment,
            self.values,
            region,
            status,
            why,
            proved=structure.proved,
            values=(lambda: result) if result.nbytes <= _LARGEST_KEPT else (lambda: _worst(run())),
            columns=worst_by_column(results),
            reference_nodes=tuple(name for name, kernel in result.kernels.items() if kernel == REFERENCE),
            own_kernels=result.own_kernels,
            witness=find_witness(region, result.inputs, experiment) if wants_witness else None,
            largest_error=result.difference.largest if result.difference else 0.0,
            awaits_outputs=status == ROUNDING and result.status == CHANGED,
            parting=result.parting,
            lacks_kernel=structure.lacks_kernel,
        )

    def compare_outputs(self, start: int, end: int) -> Difference:
        """The whole model after `start` steps, against the whole model after `end`."""
        old, new = (self._outputs(position) for position in (start, end))
        if old.keys() != new.keys():
            return Difference("", CHANGED, "which outputs there are")
        return compare_all(old, new, lambda n: self._output_tolerance(start, n) | self._output_tolerance(end, n))

    def settle(self, verdicts: Sequence[Verdict]) -> list[Verdict]:
        """Holds rounding against the model's outputs. A faulty step ends a stretch, or it would hide the others."""
        settled = {each.step.index: each for each in verdicts}
        stretch: list[Verdict] = []
        for each in [*verdicts, None]:
            if each is not None and each.status not in (CHANGED, BROKEN):
                stretch += [each] if each.status != SAME else []
            elif stretch:
                settled.update((found.step.index, found) for found in self._settle_stretch(stretch))
                stretch = []
        return list(settled.values())

    def _settle_stretch(self, suspects: list[Verdict]) -> list[Verdict]:
        found: list[Verdict] = []
        try:
            while suspects and len(found) < _MOST_BISECTIONS:
                start = suspects[0].step.index
                if self.compare_outputs(start, suspects[-1].step.index + 1).status != CHANGED:
                    return found
                low, high = 0, len(suspects) - 1
                while low < high:
                    middle = (low + high) // 2
                    crossed = self.compare_outputs(start, suspects[middle].step.index + 1).status == CHANGED
                    low, high = (low, middle) if crossed else (middle + 1, high)
                found.append(self._blame(suspects[low], start))
                suspects = suspects[low + 1 :]
            obstacle = f"{_MOST_BISECTIONS} earlier steps already put the outputs out of tolerance."
        except InspectorError as error:
            obstacle = str(error)
        return found + [_unsettled(each, obstacle) for each in suspects if each.status == ROUNDING]

    def _blame(self, suspect: Verdict, start: int) -> Verdict:
        index = suspect.step.index
        own = self.compare_outputs(index, index + 1)
        if own.status == CHANGED:
            return replace(suspect, status=CHANGED, why=f"At the model's outputs, it changes {own.text}.")
        text = self.compare_outputs(start, index + 1).text
        why = f"Accumulated rounding: no one step is at fault, but steps {start + 1} to {index + 1} change {text}."
        return replace(suspect, harmful_rounding=True, why=why)

    def _outputs(self, position: int) -> dict[str, Value]:
        values = self.values.at(position, self._trace.graph_at(position).outputs)
        return {name: on_host(value) for name, value in values.items()}

    def _runs(self, step: Step, region: Region, proved: bool, experiment: Experiment) -> list[TwoByTwo]:
        """One for each sampled trip through the region."""
        remark = ""
        try:
            if region.scope is None:
                raise CannotRunError("The step spans subgraphs that never run together.")
            trips = self.values.samples(step.index, region.scope, region.inputs)
            if not trips and proved:
                trips = self.values.samples(step.index, region.scope, region.inputs, force=True)
                remark = f"The model does not enter {quoted(region.scope)} on these inputs, so it was made to."
        except InspectorError as error:
            return [TwoByTwo(why=str(error))]
        if not trips:
            return [TwoByTwo(why=self._why_not_entered(step, region.scope))]
        # On inputs that we made up, a result that ONNX leaves undefined anyway is not held against a step.
        results = (run_region(region, trip, experiment, defined_only=not experiment.inputs.are_users) for trip in trips)
        return [replace(result, why=result.why or remark) for result in results]

    @staticmethod
    def _why_not_entered(step: Step, scope: str) -> str:
        bodies = step.before.model.bodies
        owners = [step.before.nodes[bodies[each].owner or ""] for each in bodies[scope].path if each != MAIN]
        if opaque := [owner for owner in owners if not Flow.steers(owner)]:
            return f"We cannot look inside {opaque[0].op} while it runs."
        return f"On these inputs the branch or body {quoted(scope)} is not taken."


def _unsettled(verdict: Verdict, obstacle: str) -> Verdict:
    why = f"{verdict.why} Its effect on the model's outputs is unknown. {obstacle}"
    return replace(verdict, status=NOT_RUN if verdict.awaits_outputs else ROUNDING, why=why)


def _worst(results: Sequence[TwoByTwo]) -> TwoByTwo:
    def badness(result: TwoByTwo) -> tuple[int, bool]:
        return _WORST_LAST.index(result.status), any(outcome.is_finding for outcome in result.outcomes.values())

    return max(results, key=badness)
