"""Compares a model on one sample after another, and then on inputs that enter the branches which those left out."""

from dataclasses import dataclass, field, replace

from inspector.backends.experiment import Experiment
from inspector.comparing.comparison import Comparison, WholeModel
from inspector.comparing.coverage import in_running_order, scopes_not_entered
from inspector.comparing.lockstep import compare_once
from inspector.comparing.nodes import FLOAT32, Evidence, NodeComparison, Occasion
from inspector.errors import NodeFailedError
from inspector.evaluation.interpreter import plan_of
from inspector.evaluation.steering import steered_into
from inspector.graph.core import Graph
from inspector.kernels.webgpu.adapter import NoAdapterError, device
from inspector.numerics.differences import Difference
from inspector.numerics.non_finite import FirstNonFinite
from inspector.progress import tracked
from inspector.statuses import CHANGED, SAME


def compare_nodes(graph: Graph, experiment: Experiment, steers: bool = True) -> Comparison:
    try:
        adapter, no_adapter = str(device().adapter), None
    except NoAdapterError as error:
        adapter, no_adapter = None, str(error)
    nodes: dict[str, NodeComparison] = {}
    worst, steered = _Worst(), 0

    def compare(occasion: Occasion, on_these: Experiment) -> None:
        try:
            worst.add(compare_once(graph, on_these, occasion, nodes, adapter is not None))
        except NodeFailedError as error:
            if occasion.steered:  # we made those inputs up, so they are not the user's fault
                worst.obstacle = worst.obstacle or f"On {occasion.label}: {error}"
            elif experiment.sample_count > 1:
                raise NodeFailedError(f"On {occasion.label}: {error}") from error
            else:
                raise

    for index in tracked(range(experiment.sample_count), "sample") if experiment.sample_count > 1 else [None]:
        on_sample = experiment if index is None else experiment.on_sample(index)
        compare(Occasion(on_sample.inputs.index, on_sample.inputs.label), on_sample)
    for scope in scopes_not_entered(graph, nodes) if steers else ():
        if inputs := steered_into(graph, scope, experiment.inputs, experiment.reference.fallback):
            compare(Occasion(inputs.index, inputs.label, inputs), replace(experiment, inputs=inputs))
            steered += 1
    if worst.float16_parting:
        nodes[worst.float16_parting[0]].evidence[FLOAT32] = worst.float16_parting[1]
    ordered = in_running_order(graph, (node for node, _ in plan_of(graph).steps), nodes)
    return Comparison(
        graph,
        experiment,
        {node.name: node for node in ordered},
        adapter,
        no_adapter,
        {label: list(firsts.values()) for label, firsts in worst.non_finite.items()},
        worst.only_on_webgpu,
        worst.outputs,
        worst.float32_outputs,
        worst.float16_parting[0] if worst.float16_parting else None,
        worst.stand_ins,
        worst.obstacle,
        worst.evidence,
        steered,
    )


@dataclass
class _Worst:
    """Of the runs so far. Where they make a finding, the first one stays."""

    non_finite: dict[str, dict[str, FirstNonFinite]] = field(default_factory=dict)  # by back end, and then by kind
    only_on_webgpu: set[str] = field(default_factory=set)
    outputs: Difference | None = None
    float32_outputs: Difference | None = None
    float16_parting: tuple[str, Evidence] | None = None
    stand_ins: set[str] = field(default_factory=set)
    obstacle: str | None = None
    evidence: dict[str, Evidence] = field(default_factory=dict)

    def add(self, run: WholeModel) -> None:
        for label, firsts in run.non_finite.items():
            self.non_finite[label] = {first.kind: first for first in firsts} | self.non_finite.get(label, {})
        self.only_on_webgpu = self.only_on_webgpu or run.only_on_webgpu
        self.outputs = max(self.outputs, run.outputs, key=_badness)
        if self.float32_outputs is None or _badness(run.float32_outputs) > _badness(self.float32_outputs):
            self.float32_outputs, self.float16_parting = run.float32_outputs, run.float16_parting
        self.stand_ins |= run.stand_ins
        self.obstacle = self.obstacle or run.obstacle
        for kind, is_shown in [("precision", run.float16_is_too_narrow), ("non-finite", bool(run.only_on_webgpu))]:
            if is_shown:
                arrays = run.float16_parting[1].arrays if kind == "precision" and run.float16_parting else {}
                self.evidence.setdefault(kind, Evidence(run.occasion, arrays=arrays)).shows_on(run.occasion.sample)


def _badness(difference: Difference | None) -> tuple[int, float]:
    if difference is None:
        return -1, 0.0
    return (2, 0.0) if difference.status == CHANGED else (int(difference.status != SAME), difference.largest)
