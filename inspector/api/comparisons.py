"""numpy against WebGPU, node by node."""

from collections import Counter
from collections.abc import Iterator, Mapping

from inspector.api.graphs import Graph, load
from inspector.api.kernels import Kernels
from inspector.evaluation.backends import OUR_NUMPY, OUR_WGSL
from inspector.evaluation.chosen_inputs import ChosenInputs, choose_inputs
from inspector.evaluation.given_inputs import Inputs
from inspector.graph.sources import Source
from inspector.placement.providers import LABELS, WEBGPU
from inspector.verdicts.differences import CHANGED, NOT_RUN, ROUNDING, SAME, Difference
from inspector.verdicts.groups import grouped
from inspector.verdicts.node_comparison import Findings, compare_nodes, gain_of
from inspector.verdicts.non_finite import Origin
from inspector.verdicts.tolerances import Tolerances
from inspector.verdicts.tracks import BOOKKEEPING, FAULT, NodeComparison
from inspector.wording import count, listed, printable, quoted

WHOSE_KERNELS = (
    "These are the inspector's own kernels. They show what the model does under WebGPU's arithmetic, "
    "and cannot show a bug in ONNX Runtime's shaders."
)
_MOST_LISTED = 5
_FLOAT16_PARTED = 0.1


class Comparison:
    """What `compare` found. docs/compare.md says how errors are measured."""

    def __init__(self, found: Findings, inputs: ChosenInputs, tolerances: Tolerances) -> None:
        self._found, self._inputs, self._tolerances = found, inputs, tolerances

    @property
    def nodes(self) -> Mapping[str, NodeComparison]:
        """By name, in the order in which they ran."""
        return self._found.nodes

    @property
    def faults(self) -> list[str]:
        """The nodes whose own WebGPU result differs from numpy's on the same inputs, in order."""
        return [node.name for node in self.nodes.values() if node.status == FAULT]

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
        faults = grouped(map(self.nodes.__getitem__, self.faults), lambda node: (node.op, node.webgpu_kernel))
        lines = [self._fault_line(kind) for kind in faults]
        if (wide := self._found.float32_outputs) and wide.status == CHANGED:
            parted = (node.name for node in self.nodes.values() if (node.from_float32 or 0) > _FLOAT16_PARTED)
            where = next((f" The two part at {quoted(name)}." for name in parted), "")
            lines.append(f"float16 is too narrow: computing in float32, as ORT's CPU does, changes {wide.text}.{where}")
        reached = self._found.non_finite_outputs
        if only_there := reached.get("WebGPU", set()) - reached["numpy"]:
            lines.append(f"Only on WebGPU, the model's outputs hold {' and '.join(sorted(only_there))}.")
        return lines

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
            return f"{count(len(self.findings), 'finding')}; {count(len(self.faults), 'node')} at fault."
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
        more = f" and {len(kind) - 1:,} more" if len(kind) > 1 else ""
        elsewhere = f" ORT puts it on {LABELS[node.provider]}." if node and node.provider != WEBGPU else ""
        ran = f"{_whose(first.cpu_kernel)} against {_whose(first.webgpu_kernel)}"
        return f"{quoted(first.name)} ({printable(first.op)}){more}: {ran}. {first.why}{elsewhere}"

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
            origin: Origin = kind[0][1]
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
) -> Comparison:
    """Runs every node on numpy and on WebGPU, for its own error and for the error that has built up by then.

    `dims`, `rtol` and `output_rtol` are as for `Trace.check`.
    """
    model, tolerances = load(graph, kernels=kernels)._core, Tolerances(rtol, output_rtol)
    chosen = choose_inputs(model, inputs, dims)
    return Comparison(compare_nodes(model, chosen.required(), tolerances), chosen, tolerances)
