"""numpy against WebGPU, node by node."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from inspector.api.graphs import Graph, load
from inspector.api.kernels import Kernels
from inspector.api.verdicts import runtime_lines
from inspector.backends.ort.columns import columns
from inspector.checking.groups import grouped
from inspector.comparing.interpreters import BOOKKEEPING, FAULT, NodeComparison
from inspector.comparing.lockstep import FLOAT32, Findings, compare_nodes, gain_of
from inspector.errors import InspectorError
from inspector.evaluation.dispatch import OUR_NUMPY, OUR_WGSL
from inspector.evaluation.live_values import LiveValues
from inspector.evaluation.values import on_host
from inspector.files import must_be_new
from inspector.graph.sources import Source
from inspector.graph.types import Array
from inspector.inputs.chosen import ChosenInputs, choose_inputs
from inspector.inputs.given import Inputs
from inspector.numerics.differences import CHANGED, NOT_RUN, ROUNDING, SAME, Difference
from inspector.numerics.non_finite import FirstNonFinite
from inspector.numerics.tolerances import Tolerances
from inspector.placement.providers import LABELS, WEBGPU
from inspector.repros.cases import kernel_case
from inspector.repros.folder import Repro, write_repro
from inspector.repros.reduction import widening
from inspector.rewriting.driver import run_passes
from inspector.wording import count, listed, printable, quoted

WHOSE_KERNELS = (
    "The numpy and WebGPU columns are the inspector's own kernels. They show what the model does under WebGPU's "
    "arithmetic, and cannot show a bug in ONNX Runtime's shaders."
)
_MOST_LISTED = 5


@dataclass(frozen=True)
class _Finding:
    text: str
    nodes: list[str]
    column: str


class Comparison:
    """What `compare` found. docs/compare.md says how errors are measured."""

    def __init__(self, found: Findings, inputs: ChosenInputs, tolerances: Tolerances, ort: bool) -> None:
        self._found, self._inputs, self._tolerances, self._with_ort = found, inputs, tolerances, ort

    @property
    def nodes(self) -> Mapping[str, NodeComparison]:
        """By name, in the order in which they ran."""
        return self._found.nodes

    @property
    def faults(self) -> list[str]:
        """The nodes whose own WebGPU result differs from numpy's on the same inputs, in order."""
        return [node.name for node in self.nodes.values() if node.status == FAULT]

    @property
    def ort_faults(self) -> list[str]:
        """With `ort=True`, the nodes on which ONNX Runtime's own kernels differ from numpy's, or crash."""
        return [node.name for node in self.nodes.values() if any(each.is_finding for each in node.ort.values())]

    @property
    def amplifiers(self) -> list[str]:
        """The sound nodes that greatly enlarge the error that reaches them, in order."""
        return [node.name for node in self.nodes.values() if gain_of(node)]

    @property
    def first_non_finite(self) -> str | None:
        """The first node to make a NaN or an infinity, on either back end."""
        makers = {origin.node for origins in self._found.origins.values() for origin in origins}
        return next((name for name in self.nodes if name in makers), None)

    @property
    def findings(self) -> list[str]:
        """One sentence for each kind of thing that is wrong. Amplified rounding is no finding."""
        return [finding.text for finding in self._findings]

    def repro(self, folder: str | os.PathLike[str], node: str | None = None) -> Repro:
        """Reduces the finding at this node, by default the first, as `Verdict.repro` does."""
        path, graph = must_be_new(Path(folder), may_be_empty_folder=True), self._found.graph
        finding = next((each for each in self._findings if each.nodes and node in (None, *each.nodes)), None)
        if finding is None:
            raise InspectorError(
                f"There is no finding {f'at {quoted(node)}' if node else 'at a node'}. See `findings`."
            )
        name = node or finding.nodes[0]
        if name not in graph.nodes:
            raise InspectorError(f"{quoted(name)} lies in a function. Inline it with onnx.inliner, and compare again.")
        live, evidence = LiveValues(run_passes(graph, []), self._inputs.values), self.nodes[name].values.get("inputs")

        def values(names: Sequence[str]) -> dict[str, Array]:
            known = evidence if evidence and evidence.keys() >= {*names} else live.at(0, names)
            return {each: on_host(known[each]) for each in names}

        attempts = [[graph.nodes[name]]] if evidence else widening(graph, [graph.nodes[name]])
        return write_repro(kernel_case(graph, attempts, values, finding.column), path)

    @cached_property
    def _findings(self) -> list["_Finding"]:
        found = []
        for kind in grouped(map(self.nodes.__getitem__, self.faults), lambda node: (node.op, node.webgpu_kernel)):
            found.append(_Finding(self._fault_line(kind), [node.name for node in kind], WEBGPU))
        in_ort = ((node, key) for node in self.nodes.values() for key, each in node.ort.items() if each.is_finding)
        for pairs in grouped(in_ort, lambda each: (each[0].op, each[1], each[0].ort[each[1]].status)):
            nodes, key = [node for node, _ in pairs], pairs[0][1]
            found.append(_Finding(f"{_nodes(nodes)}: {nodes[0].ort[key].why}", [node.name for node in nodes], key))
        if (wide := self._found.float32_outputs) and wide.status == CHANGED:
            parted = list(filter(None, [self._found.float16_parts_at]))
            text = f"float16 is too narrow: computing in float32, as ORT's CPU does, changes {wide.text}."
            found.append(_Finding(text + "".join(f" The two part at {quoted(n)}." for n in parted), parted, FLOAT32))
        reached = self._found.non_finite_outputs
        if only_there := reached.get("WebGPU", set()) - reached["numpy"]:
            text = f"Only on WebGPU, the model's outputs hold {' and '.join(sorted(only_there))}."
            found.append(_Finding(text, [], WEBGPU))
        return found

    @property
    def _unchecked(self) -> list[NodeComparison]:
        """Of the nodes that matter on WebGPU."""
        placed = self._found.graph.nodes
        not_run = (node for node in self.nodes.values() if node.status == NOT_RUN)
        return [node for node in not_run if node.name not in placed or placed[node.name].provider == WEBGPU]

    @property
    def _exit_status(self) -> int:
        return 1 if self.findings else 3 if self._unchecked or self._found.no_adapter or self._found.obstacle else 0

    def _conclusion(self) -> str:
        if self.findings:
            blamed = {*self.faults, *self.ort_faults}
            return f"{count(len(self.findings), 'finding')}; {count(len(blamed), 'node')} at fault."
        if self._found.no_adapter:
            return "Nothing was compared with WebGPU."
        unchecked = f", but {count(len(self._unchecked), 'WebGPU node')} not compared" if self._unchecked else ""
        return f"No node is at fault{unchecked}."

    def _remarks(self) -> list[str]:
        return [*self._own_lines(), *self._accumulated_lines(), *self._non_finite_lines(), *self._kernel_lines()]

    def __repr__(self) -> str:
        heading = [repr(Graph(self._found.graph)), f"Inputs: {self._inputs.label}."]
        findings = [f"FINDING: {line}" for line in self.findings]
        return "\n".join([*heading, "", *findings, *self._remarks(), self._conclusion()])

    def _fault_line(self, kind: list[NodeComparison]) -> str:
        first, node = kind[0], self._found.graph.nodes.get(kind[0].name)
        elsewhere = f" ORT puts it on {LABELS[node.provider]}." if node and node.provider != WEBGPU else ""
        ran = f"{_whose(first.cpu_kernel)} against {_whose(first.webgpu_kernel)}"
        return f"{_nodes(kind)}: {ran}. {first.why}{elsewhere}"

    def _own_lines(self) -> Iterator[str]:
        if self._found.no_adapter:
            yield self._found.no_adapter
            return
        tally = Counter(node.status for node in self.nodes.values())
        yield (
            f"Own error: {tally[SAME]:,} nodes give the same bits, {tally[ROUNDING]:,} differ by rounding, "
            f"{tally[FAULT]:,} by more; {tally[BOOKKEEPING]:,} only handle shapes."
        )
        sound = (node for node in self.nodes.values() if node.status == ROUNDING)
        if worst := max(sound, key=lambda node: node.own or 0, default=None):
            yield f"  The largest within tolerance is {worst.own:.1e}, at {quoted(worst.name)}."
        not_run = grouped((node for node in self.nodes.values() if node.status == NOT_RUN), lambda node: node.op)
        for kind in not_run[:_MOST_LISTED]:
            yield f"  Not compared: {printable(kind[0].op)} × {len(kind):,}. {kind[0].why}"

    def _accumulated_lines(self) -> Iterator[str]:
        found = self._found
        if found.outputs:
            yield f"Accumulated error, each node on its provider: {_at_outputs(found.outputs)}."
        if found.stand_ins:
            yield f"  For want of a shader, numpy stood in for {listed(sorted(found.stand_ins))}."
        if amplifiers := [self.nodes[name] for name in self.amplifiers]:
            yield f"  Amplified by {count(len(amplifiers), 'node')}. Their kernels are sound; the model is sensitive:"
        for node in amplifiers[:_MOST_LISTED]:
            yield f"    {quoted(node.name)} turns {node.incoming:.1e} into {node.accumulated:.1e}."
        if found.float32_outputs and found.float32_outputs.status != CHANGED:
            yield f"Computed in float32 and not float16: {_at_outputs(found.float32_outputs)}."
        if found.obstacle:
            yield f"A run did not reach the outputs. {found.obstacle}"

    def _non_finite_lines(self) -> Iterator[str]:
        seen = [(label, origin) for label, origins in self._found.origins.items() for origin in origins]
        for kind in grouped(seen, lambda each: (each[1].kind, each[1].node)):
            origin: FirstNonFinite = kind[0][1]
            hidden = f" It is hidden by {quoted(origin.hidden_by)}." if origin.hidden_by else ""
            back_ends = " and ".join(label for label, _ in kind)
            yield f"The first {origin.kind} on {back_ends} is made by {quoted(origin.node)}.{hidden}"

    def _kernel_lines(self) -> Iterator[str]:
        labels = (label for node in self.nodes.values() for label in (node.cpu_kernel, node.webgpu_kernel))
        others = Counter(label for label in labels if label not in (None, OUR_NUMPY, OUR_WGSL))
        exceptions = ", ".join(f"{label} on {count(number, 'node')}" for label, number in others.items())
        yield f"Adapter: {self._found.adapter or 'none'}. {WHOSE_KERNELS}"
        if others:
            yield f"In place of ours ran {exceptions}."
        yield from runtime_lines([outcome for node in self.nodes.values() for outcome in node.ort.values()], "node")


def _nodes(kind: list[NodeComparison]) -> str:
    return f"{quoted(kind[0].name)} ({printable(kind[0].op)})" + f" and {len(kind) - 1:,} more" * (len(kind) > 1)


def _whose(label: str | None) -> str:
    return f"our {label or OUR_WGSL} kernel" if label in (OUR_NUMPY, OUR_WGSL, None) else str(label)


def _at_outputs(difference: Difference) -> str:
    return {
        SAME: "the outputs have the same bits",
        ROUNDING: f"the outputs are within tolerance, and {difference.text}",
        CHANGED: f"the outputs are out of tolerance in {difference.text}",
    }[difference.status]


def compare(
    graph: Graph | Source,
    inputs: Inputs | None = None,
    *,
    dims: Mapping[str, int] | None = None,
    rtol: float | None = None,
    output_rtol: float | None = None,
    kernels: Kernels | None = None,
    ort: bool = False,
) -> Comparison:
    """Runs every node on numpy and on WebGPU, for its own error and for the error that has built up by then.

    `dims`, `rtol`, `output_rtol` and `ort` are as for `Trace.check`.
    """
    model, tolerances = load(graph, kernels=kernels)._core, Tolerances(rtol, output_rtol)
    chosen = choose_inputs(model, inputs, dims)
    return Comparison(compare_nodes(model, chosen.required(), tolerances, columns(ort)), chosen, tolerances, ort)
