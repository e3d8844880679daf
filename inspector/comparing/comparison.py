"""What a comparison found: of each node, and of the whole model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final

from inspector.backends.columns import Outcome
from inspector.backends.experiment import Experiment
from inspector.backends.ort.columns import of_ort
from inspector.evaluation.dispatch import OUR_NUMPY, OUR_WGSL
from inspector.findings import Finding
from inspector.graph.core import Graph
from inspector.graph.types import Value
from inspector.grouping import grouped
from inspector.numerics.differences import Difference
from inspector.numerics.non_finite import FirstNonFinite
from inspector.placement.providers import WEBGPU, provider_of
from inspector.statuses import CHANGED, FAULT, FOUND, INCOMPLETE, NOT_RUN, NOTHING_FOUND, NodeStatus
from inspector.wording import listed, printable, quoted

LEAST_GAIN, LEAST_AMPLIFIED_ERROR = 30, 1e-4
FLOAT32: Final = "float32"  # the column of the model with every float16 tensor a float


@dataclass
class NodeComparison:
    """Errors are relative, as docs/compare.md defines them. `None` is not measured."""

    name: str
    op: str
    status: NodeStatus = NOT_RUN  # of its own error
    why: str = ""
    own: float | None = None
    accumulated: float | None = None
    incoming: float | None = None  # the largest accumulated error of its inputs
    from_float32: float | None = None
    runs_left_out: int = 0  # of a node in a loop
    cpu_kernel: str | None = None
    webgpu_kernel: str | None = None
    columns: dict[str, Outcome] = field(default_factory=dict)  # of the further back ends, by name
    on_webgpu: Outcome | None = field(default=None, repr=False)  # from which `status` comes
    # For a fault: the arrays by tensor name under "inputs", "cpu" and the column that differs.
    values: dict[str, dict[str, Value]] = field(default_factory=dict, repr=False)

    @property
    def ort(self) -> dict[str, Outcome]:
        return of_ort(self.columns)

    @property
    def is_at_fault(self) -> bool:
        """On any back end."""
        return self.status == FAULT or any(outcome.is_finding for outcome in self.columns.values())

    @property
    def faulty_stand_ins(self) -> set[str]:
        """The user's numpy kernels that were shown to be wrong here."""
        outcomes = filter(None, [self.on_webgpu, *self.columns.values()])
        return {label for each in outcomes if each.arbitration and each.culprit for label in each.arbitration.stand_ins}

    @property
    def is_amplifier(self) -> bool:
        if not self.incoming or self.accumulated is None or self.status == FAULT:
            return False
        gain = self.accumulated / max(self.incoming, self.own or 0)
        return gain >= LEAST_GAIN and self.accumulated >= LEAST_AMPLIFIED_ERROR


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    graph: Graph
    experiment: Experiment
    nodes: dict[str, NodeComparison]  # in the order in which they ran
    adapter: str | None
    no_adapter: str | None
    non_finite: dict[str, list[FirstNonFinite]]  # by "numpy" and "WebGPU"
    non_finite_outputs: dict[str, set[str]]  # likewise
    outputs: Difference | None  # as placed against as written
    float32_outputs: Difference | None  # in float32 against as written
    float16_parts_at: str | None
    stand_ins: set[str]
    obstacle: str | None  # why a run did not reach the outputs

    @property
    def faults(self) -> list[str]:
        return [node.name for node in self.nodes.values() if node.status == FAULT]

    @property
    def ort_faults(self) -> list[str]:
        return [node.name for node in self.nodes.values() if any(each.is_finding for each in node.ort.values())]

    @property
    def has_accumulated_errors(self) -> bool:
        """If no node is placed on WebGPU, numpy is only compared with itself."""
        in_functions = bool(self.graph.model.functions) and WEBGPU in self.graph.model.providers
        return in_functions or any(node.provider == WEBGPU for node in self.graph.nodes.values())

    @property
    def amplifiers(self) -> list[str]:
        return [node.name for node in self.nodes.values() if node.is_amplifier]

    @property
    def first_non_finite(self) -> str | None:
        makers = {first.node for firsts in self.non_finite.values() for first in firsts}
        return next((name for name in self.nodes if name in makers), None)

    @property
    def unchecked(self) -> list[NodeComparison]:
        """Of the nodes that matter on WebGPU."""
        placed = self.graph.nodes
        not_run = (node for node in self.nodes.values() if node.status == NOT_RUN)
        return [node for node in not_run if node.name not in placed or placed[node.name].provider == WEBGPU]

    @property
    def exit_status(self) -> int:
        if self.findings:
            return FOUND
        return INCOMPLETE if self.unchecked or self.no_adapter or self.obstacle else NOTHING_FOUND

    @cached_property
    def findings(self) -> list[Finding[NodeComparison]]:
        """Amplified rounding is none."""
        return [*self._of_our_kernels(), *self._of_further_backends(), *self._of_float16(), *self._of_non_finite()]

    def _of_our_kernels(self) -> Iterator[Finding[NodeComparison]]:
        wrong = ((node, node.on_webgpu) for node in self.nodes.values() if node.status == FAULT and node.on_webgpu)
        for pairs in grouped(wrong, lambda pair: (pair[0].op, pair[0].webgpu_kernel, pair[1].culprit)):
            first, outcome = pairs[0]
            why, placed = first.why, self.graph.nodes.get(first.name)
            if not outcome.culprit:
                why = f"{_whose(first.cpu_kernel)} against {_whose(first.webgpu_kernel)}. {why}"
                if placed and placed.provider != WEBGPU:
                    why += f" ORT puts it on {provider_of(placed.provider).label}."
            yield _backend_finding([node for node, _ in pairs], why, outcome)

    def _of_further_backends(self) -> Iterator[Finding[NodeComparison]]:
        wrong = ((node, each) for node in self.nodes.values() for each in node.columns.values() if each.is_finding)
        for pairs in grouped(wrong, lambda pair: (pair[0].op, pair[1].backend.name, pair[1].status, pair[1].culprit)):
            first = pairs[0][1]
            yield _backend_finding([node for node, _ in pairs], first.why, first)

    def _of_float16(self) -> Iterator[Finding[NodeComparison]]:
        if self.float32_outputs and self.float32_outputs.status == CHANGED:
            parted = (self.float16_parts_at,) if self.float16_parts_at else ()
            text = (
                f"float16 is too narrow: computing in float32, as ORT's CPU does, changes {self.float32_outputs.text}."
            )
            text += "".join(f" The two part at {quoted(name)}." for name in parted)
            next_step = f"Try float32 {f'from {listed(parted)} on' if parted else 'for more nodes'}, and compare again."
            evidence = tuple(self.nodes[name] for name in parted)
            yield Finding("precision", parted, evidence, text, next_step, column=FLOAT32)

    def _of_non_finite(self) -> Iterator[Finding[NodeComparison]]:
        if only_there := self.non_finite_outputs.get("WebGPU", set()) - self.non_finite_outputs["numpy"]:
            text = f"Only on WebGPU, the model's outputs hold {' and '.join(sorted(only_there))}."
            yield Finding("non-finite", (), (), text, "Look at the first node to make one.", column=WEBGPU)


def _backend_finding(alike: Sequence[NodeComparison], why: str, outcome: Outcome) -> Finding[NodeComparison]:
    more = f" and {len(alike) - 1:,} more" if len(alike) > 1 else ""
    sentence = f"{quoted(alike[0].name)} ({printable(alike[0].op)}){more}: {why}"
    names, column = tuple(node.name for node in alike), outcome.backend.name
    return Finding("backend", names, tuple(alike), sentence, outcome.next_step, column=column, culprit=outcome.culprit)


def _whose(label: str | None) -> str:
    return f"our {label or OUR_WGSL} kernel" if label in (OUR_NUMPY, OUR_WGSL, None) else str(label)
