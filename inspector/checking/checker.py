"""Checks steps on the user's inputs or, lacking them, on ordinary values, edge values and witnesses."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from inspector.backends.columns import Runtime
from inspector.checking.proofs import only_gains_precision
from inspector.checking.sample_check import SampleCheck
from inspector.checking.verdict import Judgement
from inspector.errors import InspectorError
from inspector.evaluation.dispatch import REFERENCE
from inspector.graph.types import Value
from inspector.inputs.chosen import ChosenInputs
from inspector.inputs.generated import InputGenerator
from inspector.numerics.differences import NOT_RUN, SAME
from inspector.numerics.tolerances import Tolerances
from inspector.progress import checkpoint, tracked
from inspector.rewriting.driver import Change, History

_NODE_RUNS_FOR_EDGES = 2000  # small models get many sets of edge values, large ones a single set

Progress = Callable[[Judgement], None]  # told of each step's first verdict, which may still get worse


@dataclass(frozen=True)
class OutputCheck:
    """The whole model before the first step against the whole model after the last."""

    status: str
    why: str


class Checker:
    def __init__(
        self, history: History, inputs: ChosenInputs, tolerances: Tolerances, runtimes: Sequence[Runtime] = ()
    ) -> None:
        self.history, self.inputs, self.tolerances = history, inputs, tolerances
        self._sample = SampleCheck(history, inputs.values, inputs.label, tolerances, not inputs.are_users, runtimes)

    @property
    def label(self) -> str:
        return self._sample.label

    @property
    def kernels(self) -> Mapping[str, str]:
        """Whose kernel has run each node on the CPU."""
        return self._sample.values.kernels

    @property
    def reference_ops(self) -> list[str]:
        """The operators that onnx.reference has run so far, for want of a numpy kernel of ours."""
        nodes, kernels = self.history.start.nodes, self.kernels
        return sorted({nodes[name].op for name, kernel in kernels.items() if kernel == REFERENCE and name in nodes})

    def check(self, changes: Sequence[Change], progress: Progress | None = None) -> list[Judgement]:
        """For consecutive steps."""
        judgements = []
        for change in tracked(changes, "step"):
            checkpoint()
            judgements.append(self._sample.judge(change))
            if progress:
                progress(judgements[-1])
        judgements = self._sample.settle(judgements)
        if generator := self.inputs.generator:
            for edges in generator.edges(max(1, _NODE_RUNS_FOR_EDGES // max(1, len(self.history.start.nodes)))):
                if all(each.proved or each.is_finding for each in judgements):
                    break
                judgements = self._tried_on(edges, "generated edge values", judgements)
            judgements = [self._tried_on_witness(generator, each) for each in judgements]
        return judgements

    def check_outputs(self, judgements: Sequence[Judgement]) -> OutputCheck | None:
        """`None` if every step gives the same bits, so that there is no need."""
        if all(each.status == SAME for each in judgements):
            return None
        try:
            difference = self._sample.compare_outputs(0, len(self.history.changes))
        except InspectorError as error:
            return OutputCheck(NOT_RUN, f"The model's outputs could not be compared. {error}")
        sentences = {
            "same": f"On {self.label}, the model's outputs keep their bits.",
            "rounding": f"On {self.label}, the model's outputs stay within tolerance: {difference.text}.",
            "changed": f"On {self.label}, the model's outputs change in {difference.text}.",
        }
        return OutputCheck(difference.status, sentences[difference.status])

    def _tried_on(self, inputs: Mapping[str, Value], label: str, known: Sequence[Judgement]) -> list[Judgement]:
        """Keeps what is known of a step, unless these inputs make it a finding or are the first to reach it."""
        sample = SampleCheck(self.history, inputs, label, self.tolerances, invented=True)
        quick = [
            replace(each, status=SAME) if each.proved else each if each.is_finding else sample.judge(each.change, False)
            for each in known
        ]
        results = []
        for old, new in zip(known, sample.settle(quick)):
            if not old.is_finding and (new.is_finding or (old.is_open and not new.is_open)):
                full = sample.judge(old.change)
                old = replace(full, status=new.status, why=new.why, harmful_rounding=new.harmful_rounding)
            results.append(old)
        return results

    def _tried_on_witness(self, generator: InputGenerator, judgement: Judgement) -> Judgement:
        witness, region = judgement.witness, judgement.region
        if judgement.is_finding or not witness or not region or not all(map(generator.is_free, witness.inputs)):
            return judgement
        if only_gains_precision(region):  # the model's outputs decide, and edge values have been tried on them
            return judgement
        sample = SampleCheck(
            self.history, generator.ordinary() | witness.inputs, "the witness", self.tolerances, invented=True
        )
        confirmed = sample.judge(judgement.change)
        if confirmed.status in (SAME, NOT_RUN):
            return judgement
        return confirmed if confirmed.is_finding else replace(confirmed, harmful_rounding=True)
