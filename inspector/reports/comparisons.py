"""A comparison as text."""

from collections import Counter
from collections.abc import Iterator

from inspector.comparing.comparison import Comparison
from inspector.comparing.nodes import NOT_ENTERED, ONLY_EMPTY, UNREACHABLE
from inspector.evaluation.dispatch import OUR_NUMPY, OUR_WGSL
from inspector.grouping import grouped
from inspector.numerics.differences import Difference
from inspector.numerics.non_finite import FirstNonFinite
from inspector.placement.providers import WEBGPU, provider_of
from inspector.reports.common import capped, column_lines, graph_line
from inspector.statuses import BOOKKEEPING, CHANGED, FAULT, NOT_RUN, ROUNDING, SAME, NodeStatus
from inspector.wording import count, listed, number, printable, quoted

WHOSE_KERNELS = (
    "The numpy and WebGPU columns are the inspector's own kernels. They show what the model does under WebGPU's "
    "arithmetic, and cannot show a bug in ONNX Runtime's shaders."
)
_MOST_LISTED = 5
_OWN_ERRORS: dict[NodeStatus, tuple[str, str]] = {
    SAME: ("node gives the same bits", "nodes give the same bits"),
    ROUNDING: ("node differs by rounding", "nodes differ by rounding"),
    FAULT: ("node differs by more than rounding", "nodes differ by more than rounding"),
    BOOKKEEPING: ("node only handles shapes", "nodes only handle shapes"),
}


def comparison_text(comparison: Comparison) -> str:
    steered = f", and {count(comparison.steered, 'variation')} to enter other branches" if comparison.steered else ""
    lines = [graph_line(comparison.graph), f"Inputs: {comparison.experiment.inputs_label}{steered}.", ""]
    for finding in comparison.findings:
        lines += [f"FINDING: {finding.sentence}", f"  Next: {finding.next_step}"]
    lines += capped([[f"Left out: {sentence}"] for sentence in comparison.left_out])
    return "\n".join([*lines, *comparison_remarks(comparison), comparison_conclusion(comparison)])


def comparison_conclusion(comparison: Comparison) -> str:
    if comparison.findings:
        blamed = sum(node.is_at_fault for node in comparison.nodes.values())
        return f"{count(len(comparison.findings), 'finding')}; {count(blamed, 'node')} at fault."
    if comparison.no_adapter:
        return "Nothing was compared with WebGPU."
    caveats = " and ".join(_caveats(comparison))
    return f"No node is at fault, but {caveats}." if caveats else "No node is at fault."


def comparison_remarks(comparison: Comparison) -> list[str]:
    parts = (_own_lines, _accumulated_lines, _non_finite_lines, _kernel_lines, _column_lines)
    return [line for part in parts for line in part(comparison)]


def _caveats(comparison: Comparison) -> Iterator[str]:
    nodes = comparison.nodes.values()
    if unchecked := comparison.unchecked:
        yield f"{count(len(unchecked), 'WebGPU node')} not compared"
    elif comparison.obstacle:
        yield "a run did not reach the outputs"
    if untested := sum(node.gap == NOT_ENTERED for node in nodes) + len(comparison.only_empty):
        yield f"the inputs did not test {count(untested, 'node')}"
    if left_out := sum(node.runs_left_out for node in nodes):
        yield f"{count(left_out, 'later run')} of nodes in loops not compared"
    yield from (f"{backend.label} ran no node" for backend in comparison.idle_backends)


def _own_lines(comparison: Comparison) -> Iterator[str]:
    if comparison.no_adapter:
        yield comparison.no_adapter
        return
    tally = Counter(node.status for node in comparison.nodes.values())
    parts = [count(tally[status], *phrases) for status, phrases in _OWN_ERRORS.items() if tally[status]]
    yield f"Own error: {', '.join(parts) or 'no node was compared'}."
    sound = (node for node in comparison.nodes.values() if node.status == ROUNDING)
    if worst := max(sound, key=lambda node: node.own or 0, default=None):
        yield f"  The largest within tolerance is {number(worst.own or 0)}, at {quoted(worst.name)}."
    not_run = (node for node in comparison.nodes.values() if node.status == NOT_RUN and not node.gap)
    for kind in grouped(not_run, lambda node: node.op)[:_MOST_LISTED]:
        yield f"  Not compared: {printable(kind[0].op)} × {len(kind):,}. {kind[0].why}"
    if empty := [node.name for node in comparison.nodes.values() if node.gap == ONLY_EMPTY]:
        yield f"  Not compared, as only empty tensors came: {listed(empty)}."
    if dead := [node.name for node in comparison.nodes.values() if node.gap == UNREACHABLE]:
        yield f"  Not compared, as no input can reach that branch or body: {listed(dead)}."


def _accumulated_lines(comparison: Comparison) -> Iterator[str]:
    at_worst = " on the worst sample" if comparison.experiment.sample_count > 1 else ""
    if comparison.outputs:
        yield f"Accumulated error{at_worst}, each node on its provider: {_at_outputs(comparison.outputs)}."
    elif comparison.adapter and not comparison.obstacle:
        why = "numpy stood in for every shader" if comparison.stand_ins else "no node is placed on WebGPU"
        is_unrun = any(node.gap and node.provider == WEBGPU for node in comparison.nodes.values())
        yield f"Accumulated error: none to measure, as {'no node ran on WebGPU' if is_unrun else why}."
    if comparison.stand_ins:
        yield f"  For want of a shader, numpy stood in for {listed(sorted(comparison.stand_ins))}."
    if amplifiers := [comparison.nodes[name] for name in comparison.amplifiers]:
        kernels = "Its kernel is" if len(amplifiers) == 1 else "Their kernels are"
        yield f"  Amplified by {count(len(amplifiers), 'node')}. {kernels} sound; the model is sensitive:"
    for node in amplifiers[:_MOST_LISTED]:
        yield f"    {quoted(node.name)} turns {' into '.join(map(number, node.amplified or ()))}."
    if comparison.float32_outputs and comparison.float32_outputs.status != CHANGED:
        yield f"Computed in float32 and not float16{at_worst}: {_at_outputs(comparison.float32_outputs)}."


def _non_finite_lines(comparison: Comparison) -> Iterator[str]:
    seen = [(label, first) for label, firsts in comparison.non_finite.items() for first in firsts]
    for kind in grouped(seen, lambda each: (each[1].kind, each[1].node)):
        first: FirstNonFinite = kind[0][1]
        hidden = f" It is hidden by {quoted(first.hidden_by)}." if first.hidden_by else ""
        back_ends = " and ".join(label for label, _ in kind)
        yield f"The first {first.kind} on {back_ends} is made by {quoted(first.node)}.{hidden}"


def _kernel_lines(comparison: Comparison) -> Iterator[str]:
    labels = (label for node in comparison.nodes.values() for label in (node.cpu_kernel, node.webgpu_kernel))
    others = Counter(label for label in labels if label not in (None, OUR_NUMPY, OUR_WGSL))
    exceptions = ", ".join(f"{label} on {count(nodes, 'node')}" for label, nodes in others.items())
    yield f"Adapter: {comparison.adapter or 'none'}. {WHOSE_KERNELS}"
    if others:
        yield f"In place of our own kernels, we ran {exceptions}."


def _at_outputs(difference: Difference) -> str:
    return {
        SAME: "the outputs have the same bits",
        ROUNDING: f"the outputs are within tolerance, and {difference.text}",
        CHANGED: f"the outputs are out of tolerance in {difference.text}",
    }[difference.status]


def _column_lines(comparison: Comparison) -> Iterator[str]:
    tried = [node for node in comparison.nodes.values() if node.columns]
    yield from column_lines((outcome for node in tried for outcome in node.columns.values()), "node")
    if repeated := [node for node in tried if node.is_repeated]:
        labels = " and ".join(dict.fromkeys(each.backend.label for node in repeated for each in node.columns.values()))
        yield f"Of {count(len(repeated), 'node')} in loops, {labels} got only the first run on each sample."
    for backend in comparison.idle_backends:
        if not any(backend.name in node.columns for node in tried):
            place = provider_of(backend.provider).label
            yield f"{backend} was tried on no node: none that ran on any values is placed on {place}."
