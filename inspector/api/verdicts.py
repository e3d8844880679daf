"""Verdicts, and the report on a whole trace."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from inspector.api.graphs import kernel_notes
from inspector.backends.columns import AGREES, DIFFERS, Outcome
from inspector.checking.checker import Checker, OutputCheck
from inspector.checking.groups import grouped, kind_of_refusal, kind_of_verdict
from inspector.checking.two_by_two import Cell
from inspector.checking.verdict import Judgement
from inspector.files import must_be_new
from inspector.graph.types import Array
from inspector.kernels.webgpu.adapter import adapter_name
from inspector.numerics.differences import NOT_RUN, ROUNDING, SAME
from inspector.repros.cases import step_case
from inspector.repros.folder import Repro, write_repro
from inspector.rewriting.proposals import Refusal
from inspector.wording import count, listed, quoted

if TYPE_CHECKING:
    from inspector.api.traces import Step

_MOST_GROUPS = 12


class Verdict:
    """What one step does to the values. docs/verdicts.md says what each status means."""

    def __init__(self, step: "Step", judgement: Judgement) -> None:
        self._judgement = judgement
        self.step = step
        self.status, self.webgpu, self.proved = judgement.status, judgement.webgpu, judgement.proved
        self.is_finding = judgement.is_finding
        self.ort = {key: outcome.status for key, outcome in judgement.others.items()}

    @cached_property
    def cells(self) -> Mapping[Cell, dict[str, Array]]:
        """By `("before" or "after", column)`, the values that leave the region. Empty if not run."""
        return self._judgement.values().cells

    @property
    def witness(self) -> dict[str, Array] | None:
        """Region inputs on which a defined result changes or becomes undefined."""
        witness = self._judgement.witness
        return dict(witness.inputs) if witness else None

    @property
    def why(self) -> str:
        return " ".join(sentences(self._judgement))

    def repro(self, folder: str | os.PathLike[str]) -> Repro:
        """Reduces this finding, writes it to a new folder, and runs it on the installed ONNX Runtime."""
        path = must_be_new(Path(folder), may_be_empty_folder=True)
        return write_repro(step_case(self.step._history, self._judgement), path)

    def __repr__(self) -> str:
        return f"step {self.step.index + 1} ({self.step.pass_name}): {self.status}. {self.step.why} {self.why}"


def sentences(judgement: Judgement) -> list[str]:
    """The verdict first, then how it is known."""
    ran = judgement.status != NOT_RUN or judgement.awaits_outputs
    lines = [judgement.why, f"Checked on {judgement.ran_on}." if ran else ""]
    lines.append(f"WebGPU was not run. {judgement.webgpu_why}" if judgement.webgpu == NOT_RUN else judgement.webgpu_why)
    lines += (outcome.why for outcome in judgement.others.values())
    if judgement.parting:
        parted = ", ".join(f"{quoted(name)} (by {error:.1e})" for name, error in judgement.parting)
        lines.append(f"Inside the region, the first tensors to part are {parted}.")
    if judgement.reference_nodes:
        lines.append(f"On the CPU, onnx.reference ran {listed(judgement.reference_nodes)}.")
    lines += (f"In place of ours, {kernel} ran." for kernel in judgement.own_kernels)
    if judgement.proved:
        lines.append("The step is proved for every input.")
    if judgement.witness:
        reachable = judgement.is_finding or set(judgement.witness.inputs).issubset(judgement.change.before.inputs)
        lead = "Witness" if reachable else "Possible, not shown reachable"
        lines.append(f"{lead}: {judgement.witness.text}.")
    return list(filter(None, lines))


def headline(judgement: Judgement) -> str:
    """Where the step is sound and a column is not, that comes first."""
    columns = [judgement.webgpu_why] * (judgement.webgpu == DIFFERS)
    columns += (outcome.why for outcome in judgement.others.values() if outcome.is_finding)
    return columns[0] if columns and not judgement.blames_step else judgement.why


def runtime_lines(outcomes: Sequence[Outcome], unit: str) -> Iterator[str]:
    for kind in grouped(outcomes, lambda outcome: outcome.label):
        agreeing, wrong = sum(each.status == AGREES for each in kind), sum(each.is_finding for each in kind)
        if agreeing or wrong:
            yield f"Observed: {kind[0].label} agrees with numpy on {count(agreeing, unit)}, and fails on {wrong:,}."
        if skipped := [each for each in kind if each.status == NOT_RUN]:
            yield f"On {count(len(skipped), unit)}, {skipped[0].why}"


def refusal_lines(refusals: Iterable[Refusal]) -> list[str]:
    kinds = grouped(refusals, kind_of_refusal)
    return _capped([[f"refused{_times(len(kind))}: {kind[0]}"] for kind in kinds])


class Report(Sequence[Verdict]):
    """One verdict per step, in order."""

    def __init__(
        self, heading: list[str], verdicts: list[Verdict], checker: Checker, outputs: OutputCheck | None
    ) -> None:
        self._heading, self._verdicts, self._outputs = heading, verdicts, outputs
        self._judgements = [verdict._judgement for verdict in verdicts]
        self._inputs, self._refusals = checker.label, checker.history.refusals
        self._notes = kernel_notes(checker.history.start, checker.kernels)

    @property
    def findings(self) -> list[Verdict]:
        return [verdict for verdict in self._verdicts if verdict.is_finding]

    @property
    def _kinds(self) -> list[list[Verdict]]:
        return grouped(self.findings, lambda verdict: kind_of_verdict(verdict._judgement))

    @property
    def _exit_status(self) -> int:
        return 1 if self.findings else 3 if any(each.is_open for each in self._judgements) else 0

    def __len__(self) -> int:
        return len(self._verdicts)

    @overload
    def __getitem__(self, index: int) -> Verdict: ...
    @overload
    def __getitem__(self, index: slice) -> list[Verdict]: ...
    def __getitem__(self, index: Any) -> Verdict | list[Verdict]:
        return self._verdicts[index]

    def __repr__(self) -> str:
        lines = [*self._heading, f"Inputs: {self._inputs}.", *self._webgpu_lines(), ""]
        lines += _capped([_finding_lines([verdict._judgement for verdict in kind]) for kind in self._kinds])
        return "\n".join([*lines, *refusal_lines(self._refusals), *self._remarks(), self._conclusion()])

    def _webgpu_lines(self) -> Iterator[str]:
        tally = Counter(each.webgpu for each in self._judgements)
        if tally[AGREES] or tally[DIFFERS]:
            outcome = f"agrees with numpy on {count(tally[AGREES], 'step')}, differs on {tally[DIFFERS]:,}"
            yield f"WebGPU {outcome}. Adapter: {adapter_name()}."
        not_run = (each for each in self._judgements if each.webgpu == NOT_RUN)
        skipped = grouped(not_run, lambda each: re.sub("`.*`", "", each.webgpu_why))
        yield from _capped([[f"WebGPU was not run on {count(len(k), 'step')}. {k[0].webgpu_why}"] for k in skipped])
        yield from runtime_lines([outcome for each in self._judgements for outcome in each.others.values()], "step")

    def _other_lines(self) -> Iterator[str]:
        others = (each for each in self._judgements if not each.is_finding)
        for kind in grouped(others, lambda j: (j.change.pass_name, j.status, j.status == NOT_RUN and j.why)):
            first, proved = kind[0], sum(each.proved for each in kind)
            line = f"{first.status}: {count(len(kind), 'step')} of {first.change.pass_name}, {proved:,} proved."
            if first.status == ROUNDING:
                largest = max(kind, key=lambda each: each.largest_error)
                line += f" The largest is step {largest.change.index + 1}. {largest.why}"
            elif first.status != SAME:
                line += f" The first is step {first.change.index + 1}. {first.why}"
            yield line

    def _remarks(self) -> list[str]:
        """All that the report says of the steps that are no findings."""
        return [
            *self._other_lines(),
            *self._risk_lines(),
            *self._notes,
            *([self._outputs.why] if self._outputs else []),
        ]

    def _risk_lines(self) -> list[str]:
        risks = grouped((each for each in self._judgements if each.is_risk), lambda j: j.region and j.region.signature)
        return _capped([[_risk_line(kind)] for kind in risks])

    def _conclusion(self) -> str:
        if self.findings:
            return f"{count(len(self.findings), 'finding')}."
        unchecked = sum(each.is_open for each in self._judgements)
        return f"No finding, but {count(unchecked, 'step')} neither run nor proved." if unchecked else "No finding."


def _finding_lines(kind: list[Judgement]) -> list[str]:
    first = kind[0]
    title = f"FINDING{_times(len(kind))}: step {first.change.index + 1} ({first.change.pass_name}), {first.status}"
    return [title, *(f"  {line}" for line in [first.change.why, *sentences(first)])]


def _risk_line(kind: list[Judgement]) -> str:
    first = kind[0]
    return f"risk{_times(len(kind))}: step {first.change.index + 1} ({first.change.pass_name}). {sentences(first)[-1]}"


def _times(number: int) -> str:
    return f" × {number:,}" if number > 1 else ""


def _capped(groups: list[list[str]]) -> list[str]:
    more = [f"… and {count(len(groups) - _MOST_GROUPS, 'more kind')}"] if len(groups) > _MOST_GROUPS else []
    return [line for group in groups[:_MOST_GROUPS] for line in group] + more
