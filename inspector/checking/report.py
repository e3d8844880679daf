"""The verdicts on a whole trace, and the findings among them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from inspector.backends.columns import left_out_by_adapters
from inspector.backends.experiment import Experiment
from inspector.checking.sentences import headline, sentences
from inspector.checking.verdict import Verdict
from inspector.checking.whole_models import WholeModels
from inspector.errors import InspectorError
from inspector.evaluation.borrowing import REFERENCE
from inspector.findings import Finding, FindingKind
from inspector.graph.nodes import Node
from inspector.grouping import grouped
from inspector.rewriting.records import Trace
from inspector.statuses import (
    CHANGED,
    NOT_RUN,
    ROUNDING,
    SAME,
    StepStatus,
    exit_status_of,
)

_WORST_LAST = (SAME, ROUNDING, NOT_RUN, CHANGED)


@dataclass(frozen=True)
class OutputCheck:
    """The whole model before the first step against the whole model after the last."""

    status: StepStatus
    why: str
    largest: float = 0.0

    @property
    def severity(self) -> tuple[int, float]:
        """Among samples that change the outputs, the first counts."""
        return _WORST_LAST.index(self.status), self.largest if self.status == ROUNDING else 0.0


def output_check(models: WholeModels, verdicts: Sequence[Verdict]) -> OutputCheck | None:
    """`None` if every step gives the same bits: the check has then held the outputs against that already."""
    if all(each.status == SAME for each in verdicts):
        return None
    try:
        difference = models.difference(0, len(verdicts))
    except InspectorError as error:
        return OutputCheck(NOT_RUN, f"The model's outputs could not be compared. {error}")
    label = verdicts[0].experiment.inputs.label
    if difference.status == CHANGED and not any(each.is_finding or each.is_intended for each in verdicts):
        why = f"On {label}, the model's outputs hold values that ONNX leaves undefined, and cannot be compared whole."
        return OutputCheck(NOT_RUN, why)
    if any(each.lacks_kernel for each in verdicts):
        label += " and our own kernels, which need no session"
    elif any(each.is_shown_on_runtime for each in verdicts):
        label += " and our own kernels, which do not use `accuracy_level`"
    by_status = {
        SAME: f"On {label}, the model's outputs keep their bits.",
        ROUNDING: f"On {label}, the model's outputs stay within tolerance: {difference.text}.",
        CHANGED: f"On {label}, the model's outputs change in {difference.text}.",
    }
    return OutputCheck(difference.status, by_status[difference.status], difference.largest)


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    trace: Trace
    experiment: Experiment
    verdicts: Sequence[Verdict]
    outputs: OutputCheck | None  # `None` if every step gives the same bits
    kernels: Mapping[str, str]  # whose kernel ran each node on the CPU

    @cached_property
    def findings(self) -> list[Finding[Verdict]]:
        return [finding_of(alike) for alike in grouped((each for each in self.verdicts if each.is_finding), _likeness)]

    @property
    def open_steps(self) -> int:
        return sum(verdict.is_open for verdict in self.verdicts)

    @cached_property
    def left_out(self) -> list[str]:
        """What keeps the check from being complete."""
        kinds = grouped((each for each in self.verdicts if each.left_out), lambda each: each.why)
        lines = [f"Step {kind[0].step.index + 1}{_and_more(kind)}: {kind[0].why}" for kind in kinds]
        lines += left_out_by_adapters(each for verdict in self.verdicts for each in verdict.further_columns.values())
        return [*lines, self.trace.failure] if self.trace.failure else lines

    @property
    def complete(self) -> bool:
        return not self.left_out

    @property
    def exit_status(self) -> int:
        return exit_status_of(bool(self.findings), self.complete)

    @property
    def reference_operators(self) -> list[str]:
        """Those that onnx.reference ran, for want of a numpy kernel of ours."""
        nodes = self.nodes
        return sorted({nodes[n].op for n, kernel in self.kernels.items() if kernel == REFERENCE and n in nodes})

    @cached_property
    def nodes(self) -> Mapping[str, Node]:
        """Of the first model, and those that steps add."""
        added = {name: node for step in self.trace.steps for name, node in step.patch.nodes.items() if node}
        return {**self.trace.start.nodes, **added}


def finding_of(alike: Sequence[Verdict]) -> Finding[Verdict]:
    first = alike[0]
    column = None if first.blames_step else first.faulty_column
    kind: FindingKind
    if column:
        kind, next_step = "backend", column.next_step
    elif first.ranking and first.ranking.findings:
        kind, next_step = "precision", first.ranking.findings[0].next_step
    elif first.harmful_rounding:
        kind, next_step = "rounding", "If the model must keep these values, keep such rewrites out of it."
    else:
        kind, next_step = "rewrite", "Keep this rewrite out of the model, and write a repro to report it."
    return Finding(
        kind,
        tuple(dict.fromkeys(name for verdict in alike for name in _nodes_in_question(verdict))),
        tuple(alike),
        headline(first),
        next_step,
        (first.step.why, *sentences(first)),
        tuple(verdict.step.index for verdict in alike),
        column.backend.name if column else None,
        column.culprit if column else None,
        first.samples_showing,
    )


def _and_more(alike: Sequence[Verdict]) -> str:
    return f" and {len(alike) - 1:,} more" if len(alike) > 1 else ""


def _nodes_in_question(verdict: Verdict) -> list[str]:
    if verdict.blames_step and verdict.ranking and verdict.ranking.findings:
        return list(verdict.ranking.findings[0].nodes)
    if verdict.culprits and not verdict.ranking:
        return verdict.culprits
    if verdict.blames_step or verdict.region is None:
        return list(verdict.step.patch.nodes)
    return [node.name for side in verdict.region.sides.values() for node in side.nodes]


def _likeness(verdict: Verdict) -> Hashable:
    """Findings are alike if they make the same change to the same types."""
    signature = verdict.region.signature if verdict.region else ()
    columns = verdict.webgpu, *((outcome.status, outcome.culprit) for outcome in verdict.columns.values())
    return verdict.step.pass_name, verdict.status, columns, verdict.harmful_rounding, signature, verdict.ranking
