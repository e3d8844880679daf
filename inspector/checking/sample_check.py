"""One set of model inputs, and what the steps of a trace do to it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from inspector.backends.columns import DIFFERS, Runtime, worst_outcome
from inspector.checking.proofs import is_proved, only_gains_precision
from inspector.checking.region import Region, region_of
from inspector.checking.structure import lost_outputs, merged_draws, why_broken
from inspector.checking.two_by_two import TwoByTwo, run_region
from inspector.checking.verdict import Judgement
from inspector.checking.witnesses import find_witness
from inspector.errors import CannotRunError, InspectorError
from inspector.evaluation.control_flow import Flow
from inspector.evaluation.dispatch import REFERENCE
from inspector.evaluation.live_values import LiveValues
from inspector.evaluation.values import on_host
from inspector.graph.nodes import MAIN
from inspector.graph.types import Value
from inspector.numerics.differences import BROKEN, CHANGED, NOT_RUN, ROUNDING, SAME, Difference, compare_all
from inspector.numerics.tolerances import Tolerances
from inspector.rewriting.driver import Change, History
from inspector.wording import quoted

_LARGEST_KEPT = 1 << 16  # bytes of values per verdict
_MOST_BISECTIONS = 16
_WORST_LAST = (SAME, ROUNDING, NOT_RUN, CHANGED, BROKEN)


class SampleCheck:
    def __init__(
        self,
        history: History,
        inputs: Mapping[str, Value],
        label: str,
        tolerances: Tolerances,
        invented: bool = False,
        runtimes: Sequence[Runtime] = (),
    ) -> None:
        """On `invented` inputs, a result that ONNX leaves undefined anyway is not held against a step."""
        self.label = label
        self.values = LiveValues(history, inputs)
        self._history, self._tolerances, self._invented = history, tolerances, invented
        self._runtimes = runtimes
        self._output_tolerance = cache(lambda at, name: tolerances.for_output(history.graph_at(at), name))

    def judge(self, change: Change, in_depth: bool = True) -> Judgement:
        """From the region alone. `in_depth` adds the WebGPU column and the search for a witness."""
        try:
            region = region_of(change)
        except InspectorError as error:
            return Judgement(
                change, None, BROKEN, str(error), NOT_RUN, TwoByTwo.webgpu_why, False, self.label, TwoByTwo
            )
        broken, plain_fault = why_broken(change), merged_draws(region) or lost_outputs(change)
        proved = not broken and not plain_fault and is_proved(region)
        run = partial(self._run, change, region, proved, in_depth)
        result = run()
        status, why = explain(region, result)
        if broken or plain_fault:
            status, why = (BROKEN, f"The graph can no longer run. {broken}") if broken else (CHANGED, plain_fault or "")
        searched = in_depth and not proved and not plain_fault
        return Judgement(
            change,
            region,
            status,
            why,
            result.webgpu,
            result.webgpu_why,
            proved,
            self.label,
            (lambda: result) if result.nbytes <= _LARGEST_KEPT else run,
            tuple(name for name, kernel in result.kernels.items() if kernel == REFERENCE),
            result.own_kernels,
            find_witness(region, result.inputs, self._tolerances) if searched else None,
            result.difference.largest if result.difference else 0.0,
            awaits_outputs=status == ROUNDING and result.status == CHANGED,
            others={
                key: replace(worst_outcome([o for (_, k), o in result.others.items() if k == key]), values={})
                for _, key in result.others
            },
            live=self.values,
            parting=result.parting,
        )

    def compare_outputs(self, start: int, end: int) -> Difference:
        """The whole model after `start` steps, against the whole model after `end`."""
        old, new = (self._outputs(position) for position in (start, end))
        if old.keys() != new.keys():
            return Difference("", CHANGED, "which outputs there are")
        return compare_all(old, new, lambda n: self._output_tolerance(start, n) | self._output_tolerance(end, n))

    def settle(self, judgements: Sequence[Judgement]) -> list[Judgement]:
        """Holds rounding against the model's outputs. A faulty step ends a stretch, or it would hide the others."""
        settled = {each.change.index: each for each in judgements}
        stretch: list[Judgement] = []
        for each in [*judgements, None]:
            if each is not None and each.status not in (CHANGED, BROKEN):
                stretch += [each] if each.status != SAME else []
            elif stretch:
                settled.update((found.change.index, found) for found in self._settle_stretch(stretch))
                stretch = []
        return list(settled.values())

    def _settle_stretch(self, suspects: list[Judgement]) -> list[Judgement]:
        found: list[Judgement] = []
        try:
            while suspects and len(found) < _MOST_BISECTIONS:
                start = suspects[0].change.index
                if self.compare_outputs(start, suspects[-1].change.index + 1).status != CHANGED:
                    return found
                low, high = 0, len(suspects) - 1
                while low < high:
                    middle = (low + high) // 2
                    crossed = self.compare_outputs(start, suspects[middle].change.index + 1).status == CHANGED
                    low, high = (low, middle) if crossed else (middle + 1, high)
                found.append(self._blame(suspects[low], start))
                suspects = suspects[low + 1 :]
            obstacle = f"{_MOST_BISECTIONS} earlier steps already put the outputs out of tolerance."
        except InspectorError as error:
            obstacle = str(error)
        return found + [_unsettled(each, obstacle) for each in suspects if each.status == ROUNDING]

    def _blame(self, suspect: Judgement, start: int) -> Judgement:
        index = suspect.change.index
        own = self.compare_outputs(index, index + 1)
        if own.status == CHANGED:
            return replace(suspect, status=CHANGED, why=f"At the model's outputs, it changes {own.text}.")
        text = self.compare_outputs(start, index + 1).text
        why = f"Accumulated rounding: no one step is at fault, but steps {start + 1} to {index + 1} change {text}."
        return replace(suspect, harmful_rounding=True, why=why)

    def _outputs(self, position: int) -> dict[str, Value]:
        values = self.values.at(position, self._history.graph_at(position).outputs)
        return {name: on_host(value) for name, value in values.items()}

    def _run(self, change: Change, region: Region, proved: bool, gpu: bool) -> TwoByTwo:
        """The worst of the sampled runs of the region."""
        remark = ""
        try:
            if region.scope is None:
                raise CannotRunError("The step spans subgraphs that never run together.")
            samples = self.values.samples(change.index, region.scope, region.inputs)
            if not samples and proved:
                samples = self.values.samples(change.index, region.scope, region.inputs, force=True)
                remark = f"The model does not enter {quoted(region.scope)} on these inputs, so it was made to."
        except InspectorError as error:
            return TwoByTwo(why=str(error))
        if not samples:
            return TwoByTwo(why=self._why_not_entered(change, region.scope))
        results = [
            run_region(region, sample, self._tolerances, gpu, self._invented, self._runtimes) for sample in samples
        ]
        result = max(results, key=lambda each: (_WORST_LAST.index(each.status), each.webgpu == DIFFERS))
        column = max(results, key=lambda each: (each.webgpu == DIFFERS, each.webgpu == NOT_RUN))
        others = {cell: worst_outcome([r.others[cell] for r in results if cell in r.others]) for cell in result.others}
        result = replace(result, why=result.why or remark, others=others)
        return replace(result, webgpu=column.webgpu, webgpu_why=column.webgpu_why)

    @staticmethod
    def _why_not_entered(change: Change, scope: str) -> str:
        bodies = change.before.model.bodies
        owners = [change.before.nodes[bodies[each].owner or ""] for each in bodies[scope].path if each != MAIN]
        if opaque := [owner for owner in owners if not Flow.steers(owner)]:
            return f"We cannot look inside {opaque[0].op} while it runs."
        return f"On these inputs the branch or body {quoted(scope)} is not taken."


def explain(region: Region, result: TwoByTwo) -> tuple[str, str]:
    """The status that one run of the region gives, and its sentence."""
    text = result.difference.text if result.difference else ""
    if result.status in (ROUNDING, CHANGED) and only_gains_precision(region):
        return ROUNDING, f"It only gains precision: {text if result.status == ROUNDING else f'it changes {text}'}."
    sentences = {
        SAME: f"It gives the same bits{text}." if any(result.cells.values()) else "No value leaves the region.",
        ROUNDING: f"It only rounds differently: {text}.",
        CHANGED: f"It changes {text}.",
        BROKEN: "The graph can no longer run.",
        NOT_RUN: "It could not be run.",
    }
    return result.status, f"{sentences[result.status]} {result.why}".strip()


def _unsettled(judgement: Judgement, obstacle: str) -> Judgement:
    why = f"{judgement.why} Its effect on the model's outputs is unknown. {obstacle}"
    return replace(judgement, status=NOT_RUN if judgement.awaits_outputs else ROUNDING, why=why)
