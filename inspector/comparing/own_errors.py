"""Runs each node on every back end, on numpy's inputs to it, and keeps the worst that it sees."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from inspector import limits
from inspector.backends.backend import Backend
from inspector.backends.columns import Outcome, run_column, worst_outcome
from inspector.backends.experiment import Experiment
from inspector.comparing.coverage import is_untested_by
from inspector.comparing.nodes import ONLY_EMPTY, Evidence, NodeComparison, Occasion, larger
from inspector.errors import NodeFailedError
from inspector.evaluation.dispatch import OUR_WGSL
from inspector.evaluation.runs import Run
from inspector.graph.nodes import Node
from inspector.numerics.differences import relative_error
from inspector.placement.providers import CPU, WEBGPU
from inspector.statuses import BOOKKEEPING, CONTAINER, FAULT, NOT_RUN, ROUNDING, SAME, NodeStatus

_MOST_EVIDENCE_BYTES = 64 << 20
_WORST_LAST = (BOOKKEEPING, CONTAINER, SAME, ROUNDING, NOT_RUN, FAULT)


@dataclass
class OwnErrors:
    """Of one run of the model."""

    experiment: Experiment
    occasion: Occasion
    nodes: dict[str, NodeComparison]  # shared by all runs
    largest: dict[str, float] = field(default_factory=dict)  # in this one, by node
    most_runs: float = field(default_factory=lambda: limits.COMPARED_RUNS.value)
    _runs: Counter[str] = field(default_factory=Counter)
    _tested: set[str] = field(default_factory=set)

    def record_of(self, node: Node) -> NodeComparison:
        if node.name not in self.nodes:
            self.nodes[node.name] = NodeComparison(node.name, node.op, provider=node.provider)
        return self.nodes[node.name]

    def note(self, node: Node, status: NodeStatus, why: str) -> None:
        """Of a node that no kernel ran."""
        found = self.record_of(node)
        if _is_worse(status, None, found):
            found.status, found.why, found.gap, found.occasion = status, why, None, self.occasion

    def measure(self, node: Node, expected: Run) -> None:
        """`expected` is one run of the node on numpy."""
        found = self.record_of(node)
        self._runs[node.name] += 1
        found.is_repeated |= self._runs[node.name] > 1
        if self._runs[node.name] > self.most_runs:
            found.runs_left_out += 1
            found.first_left_out = found.first_left_out or expected.fragment.trips
            return
        is_empty = is_untested_by(node, expected)
        is_first = self._runs[node.name] == 1 if is_empty else node.name not in self._tested
        for backend in self.experiment.backends:
            if backend.name == WEBGPU:
                if self.occasion.sample not in _samples_showing(found, WEBGPU)[-1:]:
                    self._note_own_error(found, run_column(backend, expected, self.experiment), expected, is_empty)
            elif is_first and _is_tried_on(backend, node):
                self._note_column(found, run_column(backend, expected, self.experiment), expected, is_empty)
        if not is_empty:
            self._tested.add(node.name)

    def _note_own_error(self, found: NodeComparison, outcome: Outcome, expected: Run, is_empty: bool) -> None:
        status, why, own = _own_error(outcome, expected)
        if is_empty and status != FAULT:
            if found.occasion is None:
                found.why, found.gap, found.occasion = "It only ever saw empty tensors.", ONLY_EMPTY, self.occasion
            return
        if _is_worse(status, own, found):
            found.status, found.why, found.gap, found.occasion = status, why, None, self.occasion
            found.cpu_kernel = expected.kernels[found.name]
            found.webgpu_kernel = outcome.kernels.get(found.name, OUR_WGSL) if outcome.difference else None
            found.on_webgpu = outcome.without_values()
        found.own = larger(found.own, own)
        self.largest[found.name] = max(self.largest.get(found.name, 0.0), own or 0.0)
        if status == FAULT:
            self._keep_evidence(found, outcome, expected)

    def _note_column(self, found: NodeComparison, outcome: Outcome, expected: Run, is_empty: bool) -> None:
        if is_empty and not outcome.is_finding:
            return
        known = found.columns.get(outcome.backend.name, outcome)
        found.columns[outcome.backend.name] = (
            known if known.is_finding else worst_outcome([known, outcome])
        ).without_values()
        if outcome.is_finding:
            self._keep_evidence(found, outcome, expected)

    def _keep_evidence(self, found: NodeComparison, outcome: Outcome, expected: Run) -> None:
        if (column := outcome.backend.name) not in found.evidence:
            inputs = {name: value for name, value in expected.values.items() if name not in expected.exits}
            new = {"inputs": inputs, CPU: expected.results, column: dict(outcome.values)}
            kept = [each.arrays for node in self.nodes.values() for each in node.evidence.values()]
            arrays = {id(array): array for one in [new, *kept] for side in one.values() for array in side.values()}
            fits = not kept or sum(getattr(each, "nbytes", 0) for each in arrays.values()) <= _MOST_EVIDENCE_BYTES
            found.evidence[column] = Evidence(self.occasion, expected.fragment.trips, new if fits else {})
        found.evidence[column].shows_on(self.occasion.sample)


def _samples_showing(found: NodeComparison, column: str) -> list[int]:
    return found.evidence[column].samples if column in found.evidence else []


def _is_worse(status: NodeStatus, own: float | None, found: NodeComparison) -> bool:
    """The first fault stays, as a finding speaks of the first sample that shows it."""
    if found.occasion is None or found.gap:
        return True
    badness = _WORST_LAST.index(status), own or 0
    return found.status != FAULT and badness > (_WORST_LAST.index(found.status), found.own or 0)


def _is_tried_on(backend: Backend, node: Node) -> bool:
    """Alone in a session, a node might run on WebGPU although it never does in the model."""
    return backend.provider != WEBGPU or node.provider == WEBGPU


def _own_error(outcome: Outcome, expected: Run) -> tuple[NodeStatus, str, float | None]:
    if outcome.failure and outcome.failure.kind == "error":
        if not isinstance(outcome.failure.error, NodeFailedError):
            raise outcome.failure.error  # a user's kernel must be mended before it can be judged
        return FAULT, f"Only on WebGPU: {outcome.obstacle}", np.inf
    if (difference := outcome.difference) is None:
        return BOOKKEEPING if outcome.needs_no_shader else NOT_RUN, outcome.obstacle, None
    if difference.status == SAME:
        return SAME, "On the same inputs, both give the same bits.", 0.0
    own = max(map(relative_error, expected.results.values(), outcome.values.values()))
    if difference.status == ROUNDING:
        return ROUNDING, f"On the same inputs, {difference.text}.", own
    if outcome.arbitration:
        return FAULT, outcome.why, own
    return FAULT, f"On the same inputs, going from numpy to WebGPU changes {difference.text}.", own
