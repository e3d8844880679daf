"""What may be tried against each kind of cause, the least costly first, and the search for one that works."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import onnx

from inspector.backends.given import as_read
from inspector.backends.runtime import FORCED_ONTO_CPU, LEVELS, OFF, Runtime
from inspector.diagnosing import edits
from inspector.diagnosing.causes import Culprit, Cure, Workaround
from inspector.diagnosing.expectations import computes_in_float16, touches_float16
from inspector.diagnosing.trials import Trial
from inspector.diagnosing.widening import nodes_to_widen
from inspector.errors import InspectorError
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN, Node
from inspector.graph.sources import is_binary_file
from inspector.graph.types import FLOAT, FLOAT16
from inspector.graph.writing import serialised, to_proto
from inspector.operators.inference import read
from inspector.operators.operator import operator_of
from inspector.placement.providers import WEBGPU
from inspector.wording import listed, quoted


def workaround_for(
    culprit: Culprit, trial: Trial, shipped: Runtime, only_rounds: Callable[[Trial], bool]
) -> Workaround | None:
    """The first with which the whole model runs without that cause."""
    for source in (culprit.cures, against_options, _other_releases):
        with suppress(InspectorError):  # an edit could not be made
            for cure in source(trial):
                if _works(cure, culprit, trial, only_rounds):
                    return Workaround(cure.advice, _code(cure.trial, shipped), cure.trial)
    return None


def _works(cure: Cure, culprit: Culprit, before: Trial, only_rounds: Callable[[Trial], bool]) -> bool:
    after = cure.trial
    try:
        if after.seen.lack and (before.seen.lack or not before.fault):
            return False
        if after.is_right:
            return True
        if before.fault:  # another fault may have lain behind it, but an earlier one would only hide it
            is_past = not after.fault or (before.fault.stage, after.fault.stage) == ("load", "run")
            return is_past or (cure.is_aimed and not before.fault.is_like(after.fault))
        if after.fault:
            return False
        if after.is_like(before):
            return culprit.has_company and culprit.is_gone(after)
        if cure.is_aimed or culprit.is_gone(after):
            return True
        return after.error <= before.error / 2 and only_rounds(after)  # some models are never within tolerance
    except InspectorError:
        return False


def against_optimisers(names: Sequence[str], trial: Trial) -> Iterator[Cure]:
    """The first is the guilty one."""
    for position, name in enumerate(names):
        yield Cure(f"Disable {name}.", trial.on(trial.runtime.without(name)), is_aimed=not position)
    level = trial.runtime.settings.level or LEVELS[-1]
    for lower in (each for each in reversed(LEVELS[: LEVELS.index(level)]) if each != "layout"):
        advice = "Switch optimisation off." if lower == OFF else f"Lower the level of optimisation to {lower}."
        yield Cure(advice, trial.on(trial.runtime.but(level=lower)))


def against_nodes(nodes: Sequence[Node], trial: Trial) -> Iterator[Cure]:
    runtime, graph, names = trial.runtime, trial.graph, [node.name for node in nodes]
    in_main = [node for node in nodes if node.scope == MAIN]
    if runtime.provider == WEBGPU and runtime.settings.provider_options.get("preferredLayout") != "NCHW":
        yield Cure("Use the NCHW layout.", trial.on(runtime.with_provider_options(preferredLayout="NCHW")))
    yield from _onto_cpu(nodes, trial)
    if plain := {node.name: shape for node in in_main if (shape := _shape_of_scale(graph, node)) is not None}:
        yield Cure(f"Write {listed(plain)} as Cast, Sub and Mul.", _edited(trial, edits.spell_out_dequantize, plain))
    if any(operator_of(node).permitted_loss and "accuracy_level" in node.attrs for node in in_main):
        edited = _edited(trial, edits.drop_attribute, names, "accuracy_level")
        yield Cure(f"Take `accuracy_level` from {listed(names)}.", edited)
    yield from _in_float(in_main, trial)


def _in_float(nodes: Sequence[Node], trial: Trial) -> Iterator[Cure]:
    tensors = {node.name: dict.fromkeys(node.inputs + node.outputs) for node in nodes if not node.subgraphs}
    narrow = {name: [t for t in each if trial.graph.dtype(t) == FLOAT16] for name, each in tensors.items()}
    if halves := {name: found for name, found in narrow.items() if found}:
        yield Cure(f"Compute {listed(halves)} in float.", _edited(trial, edits.widen_nodes, halves))


def _onto_cpu(nodes: Sequence[Node], trial: Trial) -> Iterator[Cure]:
    runtime, names = trial.runtime, [node.name for node in nodes]
    if names and runtime.can_force_onto_cpu:
        already = runtime.settings.provider_options.get(FORCED_ONTO_CPU, "").splitlines()
        forced = runtime.with_provider_options(**{FORCED_ONTO_CPU: "\n".join([*already, *names])})
        if all(node.written_name == node.name for node in nodes):
            yield Cure(f"Force {listed(names)} onto the CPU.", trial.on(forced))
        elif all(node.scope == MAIN for node in nodes):
            yield Cure(f"Name the nodes, and force {listed(names)} onto the CPU.", _edited(trial).on(forced))


def _shape_of_scale(graph: Graph, node: Node) -> list[int] | None:
    """With which it broadcasts, for a DequantizeLinear to float that is not blocked."""
    if not node.is_op("DequantizeLinear") or node.attrs.get("block_size"):
        return None
    data, scale = (graph.type(name) for name in node.inputs[:2])
    if {scale.element, graph.dtype(node.outputs[0])} != {FLOAT} or scale.shape is None:
        return None
    if all(size == 1 for size in scale.shape):
        return []
    rank = None if data.shape is None else len(data.shape)
    return [-1, *[1] * (rank - 1 - node.attrs.get("axis", 1) % rank)] if rank else None


def against_fusing(nodes: Sequence[Node], trial: Trial) -> Iterator[Cure]:
    graph = trial.graph
    made = (name for node in nodes if node.scope == MAIN for name in node.outputs if not graph.is_output(name))
    read = {name for node in nodes for name in node.inputs}
    if types := {name: int(element) for name in made if name in read and (element := graph.dtype(name))}:
        yield Cure(f"Add {listed(types)} to the model's outputs.", _edited(trial, edits.keep_tensors, types))


def against_sharing(trial: Trial) -> Iterator[Cure]:
    yield Cure("Switch the reuse of memory off.", trial.on(trial.runtime.without_reuse()))


def against_float16(trial: Trial) -> Iterator[Cure]:
    if computes_in_float16(trial.graph):
        yield Cure("Compute the whole model in float.", _edited(trial, edits.widen_model), is_aimed=True)


def by_least_widening(trial: Trial) -> Iterator[Cure]:
    """The nodes that `fix` would restore, and failing that all of them."""
    if computes_in_float16(trial.graph):
        with suppress(InspectorError):
            yield from _in_float(nodes_to_widen(trial), trial)
    yield from against_float16(trial)


def without_float16(trial: Trial) -> Iterator[Cure]:
    """Inputs and outputs keep their type, so the Casts there must leave the device."""
    wide = _edited(trial, edits.widen_model)
    yield Cure(advice := "Compute the whole model in float.", wide, is_aimed=True)
    ends = [node for node in wide.graph.order() if touches_float16(wide.graph, node)]
    yield from (Cure(f"{advice} {cure.advice}", cure.trial, is_aimed=True) for cure in _onto_cpu(ends, wide))


def against_options(trial: Trial) -> Iterator[Cure]:
    """The user's own, one at a time."""
    for field in ("provider_options", "options"):
        for key in (given := getattr(trial.runtime.settings, field)):
            rest = {other: value for other, value in given.items() if other != key}
            yield Cure(f"Leave the option {quoted(key)} out.", trial.on(trial.runtime.but(**{field: rest})))


def _other_releases(trial: Trial) -> Iterator[Cure]:
    return (Cure(advice, trial.on(each)) for advice, each in trial.runtime.successors())


def _edited(trial: Trial, edit: Callable[..., None] | None = None, *arguments: Any) -> Trial:
    """An edit moves nodes, and those without a name go by their place. So they are named first."""
    lacks_names = any(node.name != node.written_name for node in trial.graph.members())
    calls = [*([(edits.name_nodes, ())] if lacks_names else []), *([(edit, arguments)] if edit else [])]
    file = trial.subject.file
    if isinstance(file, bytes):
        model = onnx.ModelProto.FromString(file)
    else:
        model = as_read(trial.graph) if file else to_proto(trial.graph)
    lines = []
    for function, given in calls:
        function(model, *given)
        lines += [inspect.getsource(function), f"{function.__name__}({', '.join(['model', *map(repr, given)])})"]
    graph = read(model)
    graph = replace(graph, model=replace(graph.model, label=trial.graph.model.label))
    return trial.of_graph(graph, serialised(model), lines)


def _path_to_paste(path: Path | None) -> str:
    if path is None or not is_binary_file(path):
        return "model.onnx"
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _code(trial: Trial, shipped: Runtime) -> str:
    runtime, path, edit = trial.runtime, _path_to_paste(trial.expectation.graph.model.path), None
    if made := trial.subject.edits:
        functions = dict.fromkeys(line for line in made if line.startswith("def "))
        calls = [f"model = onnx.load({path!r})", *(line for line in made if line not in functions)]
        edit = "\n\n".join(["import onnx", *(function.strip() for function in functions), "\n".join(calls)])
    file = trial.subject.file if isinstance(trial.subject.file, Path) else None
    return runtime.script(path, file, edit, installs=runtime.version != shipped.version)
