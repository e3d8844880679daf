"""From a finding to the smallest case that shows it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from onnx import helper

from inspector.backends.columns import DIFFERS
from inspector.backends.ort.columns import Ort
from inspector.checking.region import Region
from inspector.checking.structure import merged_draws
from inspector.checking.verdict import Judgement
from inspector.comparing.interpreters import InFloat32
from inspector.comparing.lockstep import FLOAT32
from inspector.drawing.pictures import graph_picture, step_picture
from inspector.errors import InspectorError
from inspector.evaluation.dispatch import own_kernel
from inspector.evaluation.interpreter import Interpreter
from inspector.evaluation.live_values import LiveValues
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.extraction import submodel
from inspector.graph.nodes import Node
from inspector.graph.types import FLOAT16, Array
from inspector.graph.walking import needed_for
from inspector.numerics.differences import BROKEN, CHANGED, relative_error
from inspector.numerics.tolerances import Tolerances
from inspector.operators.schemas import is_random
from inspector.placement.providers import CPU, WEBGPU
from inspector.repros.oracles import KernelOracle, PassOracle, Run, on_numpy
from inspector.repros.reduction import Sample, Shown, Values, fewest_elements, fewest_nodes, sample_of, widening
from inspector.rewriting.driver import History
from inspector.rewriting.proposals import Pass
from inspector.wording import quoted

_TIGHTEST = 1e-6


@dataclass(frozen=True, eq=False)
class Case:
    shown: Shown
    title: str
    sentences: Sequence[str]
    picture: str
    tolerance: float
    provider: str
    maker: Pass | None = None  # of a faulty step
    distinct: Sequence[str] = ()  # two outputs that are separate random draws


def step_case(history: History, judgement: Judgement) -> Case:
    change, region = judgement.change, judgement.region
    if not judgement.is_finding or region is None or judgement.live is None:
        raise InspectorError(f"Step {change.index + 1} has no finding that a repro could show. Take one of `findings`.")
    if not judgement.blames_step:
        return _column_case(judgement, region)
    result, title = (
        judgement.values(),
        f"{change.pass_name} {'breaks' if judgement.status == BROKEN else 'changes'} a model",
    )
    tolerance = Tolerances().at_outputs_in(
        map(change.after.dtype, [*region.after.producers, *region.after.exits.values()])
    )
    if result.status == CHANGED and not judgement.awaits_outputs:
        error = max(map(relative_error, result.cells["before", CPU].values(), result.cells["after", CPU].values()))
        tolerance = min(tolerance, max(error / 4, _TIGHTEST))
    # ORT runs all its passes, whichever of them we blame.
    earlier = history.passes[: history.passes.index(change.maker)]
    passes = [*(each for each in earlier if each.tool == change.maker.tool == "ort"), change.maker]
    for providers in dict.fromkeys([(CPU,), change.before.model.providers]):
        model, wants_broken = change.after.model, judgement.status == BROKEN
        oracle = PassOracle(model, providers, tolerance, passes, change.pass_name, wants_broken)
        if shown := next(filter(None, _attempts(history, judgement, region, oracle)), None):
            distinct = _draws(region) if merged_draws(region) else ()
            shown = _comparing(shown, distinct, oracle) if distinct else fewest_elements(shown, oracle)
            sentences = [f"The rewrite was {change.maker.provenance}.", change.why, shown.why]
            if any(node.name not in history.start.nodes for node in shown.sample.model.graph.node if node.name):
                sentences.append("The model holds nodes that earlier steps made.")
            picture = step_picture(change, [title])
            return Case(shown, title, sentences, picture, tolerance, providers[0], change.maker, distinct)
    raise InspectorError(f"No part of the model shows step {change.index + 1} on its own. Save `before` and `after`.")


def _attempts(history: History, judgement: Judgement, region: Region, oracle: PassOracle) -> Iterator[Shown | None]:
    """The user's own nodes are preferred to those that earlier steps made, and few nodes to many."""
    change, live, inputs = judgement.change, judgement.live, _arrays(judgement.values().inputs)
    assert live is not None
    if change.maker.is_repeatable:
        start = history.start
        names = [*(node.name for side in region.sides.values() for node in side.nodes), *change.patch.nodes]
        touched = list(filter(None, map(change.before.nodes.get, names)))
        own = (
            start.nodes.get(n.name) or next(filter(None, map(start.producer, n.outputs + n.inputs)), None)
            for n in touched
        )
        for graph, position, seeds in [(start, 0, list(filter(None, own))), (change.before, change.index, touched)]:
            values: Values = partial(_values_at, live, position)
            for tried, nodes in enumerate(widening(graph, (node for node in seeds if node.constant is None))):
                if tried == 0 and region.scope and region.before.nodes and inputs:  # inside an If or Loop
                    yield fewest_nodes(
                        change.before, region.before.nodes, partial(_computed, change.before, inputs), oracle
                    )
                yield fewest_nodes(graph, nodes, values, oracle)
    sides = [
        submodel(s.graph, s.nodes, inputs, [(f"out{i}", t) for i, t in enumerate(s.exits.values())])
        for s in region.sides.values()
    ]
    yield oracle(Sample(sides[0], inputs, sides[1]))
    given = _values_at(
        live, change.index, [name for name in change.before.inputs if name not in change.before.initializers]
    )
    whole = [submodel(g, g.order(), given, [(name, name) for name in g.outputs]) for g in (history.start, change.after)]
    yield oracle(Sample(whole[0], given, whole[1]))


def _values_at(live: LiveValues, position: int, names: Sequence[str]) -> dict[str, Array]:
    return _arrays(live.at(position, names))


def _computed(graph: Graph, known: Mapping[str, Array], names: Sequence[str]) -> dict[str, Array]:
    values = dict(known)
    Interpreter(graph).run(needed_for(graph, names, known.__contains__), values)
    return {name: on_host(values[name]) for name in names}


def _arrays(values: Mapping[str, object]) -> dict[str, Array]:
    return {name: on_host(value) for name, value in values.items()}


def _draws(region: Region) -> list[str]:
    sides = region.sides.values()
    return list(dict.fromkeys(n.outputs[0] for side in sides for n in side.nodes if is_random(side.graph, n)))[:2]


def _comparing(shown: Shown, draws: Sequence[str], oracle: PassOracle) -> Shown:
    """No other runtime draws our numbers. So the model gives both draws, and the script checks that they differ."""
    graph = oracle.graph_of(shown.sample.model)
    nodes = list(filter(None, map(graph.producer, draws)))
    sample = sample_of(graph, nodes, partial(_computed, graph, shown.sample.inputs))
    for i, (value, name) in enumerate(zip(sample.model.graph.output, draws)):
        value.name = f"draw{i}"  # ORT never merges a graph output
        sample.model.graph.node.append(helper.make_node("Flatten", [name], [value.name], axis=0))
    return oracle(sample) or shown


def _column_case(judgement: Judgement, region: Region) -> Case:
    result = judgement.values()
    cells = [cell for cell, outcome in result.others.items() if outcome.is_finding]
    if judgement.webgpu == DIFFERS:
        cells += [
            (row, WEBGPU) for row, difference in result.webgpu_differences.items() if difference.status == CHANGED
        ]
    (row, column), inputs = (cells or [("before", WEBGPU)])[0], _arrays(result.inputs)
    side = region.sides[row]
    return kernel_case(side.graph, [side.nodes], partial(_computed, side.graph, inputs), column)


def kernel_case(
    graph: Graph, attempts: Sequence[Sequence[Node]] | Iterator[list[Node]], values: Values, column: str
) -> Case:
    """`attempts` are sets of nodes, of which the first that shows the fault is reduced."""
    for nodes in attempts:
        is_users = column == WEBGPU and any(own_kernel(graph, node, on_gpu=False) for node in nodes)
        suspect, reference, label = (on_numpy, _on_our_numpy, "in your numpy kernel") if is_users else _runs(column)
        loose = Tolerances().at_outputs_in(graph.dtype(name) for node in nodes for name in node.outputs)
        for tolerance in [loose] if column == FLOAT32 else [loose, loose / 100, 0.0]:
            oracle = KernelOracle(graph.model, [WEBGPU, CPU], tolerance, suspect, reference)
            if shown := fewest_nodes(graph, nodes, values, oracle):
                shown = fewest_elements(shown, oracle)
                small = oracle.graph_of(shown.sample.model)
                title = f"{', '.join(dict.fromkeys(quoted(node.op) for node in small.order()))} goes wrong {label}"
                provider = CPU if is_users or column == Ort(CPU).key else WEBGPU
                return Case(shown, title, [shown.why], graph_picture(small, [title]), tolerance, provider)
    raise InspectorError("No part of the model shows this finding on its own. Hand over the whole model.")


def _runs(column: str) -> tuple[Run, Run, str]:
    """The suspect, the reference, and the suspect in words."""
    if column == FLOAT32:
        return on_numpy, _in_float32, "in float16"
    if column == WEBGPU:
        return lambda graph, inputs: Interpreter(graph, WEBGPU).outputs(dict(inputs)), on_numpy, "in a WGSL kernel"
    runtime = Ort(column.removeprefix("ort-"))
    return lambda graph, inputs: runtime.run(graph, graph.order(), inputs, graph.outputs), on_numpy, f"in {runtime}"


def _on_our_numpy(graph: Graph, inputs: Mapping[str, Array]) -> dict[str, Array]:
    return on_numpy(replace(graph, model=replace(graph.model, own_kernels=())), inputs)


def _in_float32(graph: Graph, inputs: Mapping[str, Array]) -> dict[str, Array]:
    outputs = InFloat32(graph).outputs(dict(inputs))
    with np.errstate(all="ignore"):
        return {name: v.astype(np.float16) if graph.dtype(name) == FLOAT16 else v for name, v in outputs.items()}
