"""Checks steps on the user's inputs or, lacking them, on ordinary values, edge values and witnesses."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from inspector.backends.experiment import Experiment
from inspector.checking.proofs import only_gains_precision
from inspector.checking.report import OutputCheck, Report
from inspector.checking.sample_check import SampleCheck
from inspector.checking.verdict import Verdict
from inspector.errors import InspectorError
from inspector.graph.types import Value
from inspector.inputs.generated import InputGenerator
from inspector.progress import checkpoint, tracked
from inspector.rewriting.records import Step, Trace
from inspector.statuses import NOT_RUN, SAME

_NODE_RUNS_FOR_EDGES = 2000  # small models get many sets of edge values, large ones a single set

Progress = Callable[[Verdict], None]  # told of each step's first verdict, which may still get worse


class Checker:
    def __init__(self, trace: Trace, experiment: Experiment) -> None:
        self._trace, self._experiment = trace, experiment
        self._sample = SampleCheck(trace, experiment)

    def report(self, progress: Progress | None = None) -> Report:
        verdicts = self.check(self._trace.steps, progress)
        outputs = self._check_outputs(verdicts)
        return Report(self._trace, self._experiment, verdicts, outputs, dict(self._sample.values.kernels))

    def check(self, steps: Sequence[Step], progress: Progress | None = None) -> list[Verdict]:
        """For consecutive steps."""
        verdicts = []
        for step in tracked(steps, "step"):
            checkpoint()
            verdicts.append(self._sample.judge(step))
            if progress:
                progress(verdicts[-1])
        verdicts = self._sample.settle(verdicts)
        if generator := self._experiment.inputs.generator:
            for edges in generator.edges(max(1, _NODE_RUNS_FOR_EDGES // max(1, len(self._trace.start.nodes)))):
                if all(each.proved or each.is_finding for each in verdicts):
                    break
                verdicts = self._tried_on(edges, "generated edge values", verdicts)
            verdicts = [self._tried_on_witness(generator, each) for each in verdicts]
        return verdicts

    def _check_outputs(self, verdicts: Sequence[Verdict]) -> OutputCheck | None:
        """`None` if every step gives the same bits, so that there is no need."""
        if all(each.status == SAME for each in verdicts):
            return None
        try:
            difference = self._sample.compare_outputs(0, len(self._trace.steps))
        except InspectorError as error:
            return OutputCheck(NOT_RUN, f"The model's outputs could not be compared. {error}")
        label = self._experiment.inputs.label
        if any(each.lacks_kernel for each in verdicts):
            label += " and our own kernels, which need no session"
        by_status = {
            "same": f"On {label}, the model's outputs keep their bits.",
            "rounding": f"On {label}, the model's outputs stay within tolerance: {difference.text}.",
            "changed": f"On {label}, the model's outputs change in {difference.text}.",
        }
        return OutputCheck(difference.status, by_status[difference.status])

    def _on_made_up(self, values: Mapping[str, Value], label: str) -> SampleCheck:
        """These values are chosen to show a step's fault, so other runtimes are not judged on them."""
        inputs = replace(self._experiment.inputs, values=values, label=label)
        ours = tuple(backend for backend in self._experiment.backends if backend.is_ours)
        return SampleCheck(self._trace, replace(self._experiment, inputs=inputs, backends=ours))

    def _tried_on(self, inputs: Mapping[str, Value], label: str, known: Sequence[Verdict]) -> list[Verdict]:
        """Keeps what is known of a step, unless these inputs make it a finding or are the first to reach it."""
        sample = self._on_made_up(inputs, label)
        quick = [
            replace(each, status=SAME) if each.proved else each if each.is_finding else sample.judge(each.step, False)
            for each in known
        ]
        results = []
        for old, new in zip(known, sample.settle(quick)):
            if not old.is_finding and (new.is_finding or (old.is_open and not new.is_open)):
                full = sample.judge(old.step)
                old = replace(full, status=new.status, why=new.why, harmful_rounding=new.harmful_rounding)
            results.append(old)
        return results

    def _tried_on_witness(self, generator: InputGenerator, verdict: Verdict) -> Verdict:
        witness, region = verdict.witness, verdict.region
        if verdict.is_finding or not witness or not region or not all(map(generator.is_free, witness.inputs)):
            return verdict
        if only_gains_precision(region):  # the model's outputs decide, and edge values have been tried on them
            return verdict
        sample = self._on_made_up(generator.ordinary() | witness.inputs, "the witness")
        confirmed = sample.judge(verdict.step)
        if confirmed.status in (SAME, NOT_RUN):
            return verdict
        return confirmed if confirmed.is_finding else replace(confirmed, harmful_rounding=True)
