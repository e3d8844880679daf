"""A real session's optimisers as a pass. The pass `ort` is that of the installed ONNX Runtime's CPU."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import onnx

from inspector.backends.numpy import Numpy
from inspector.backends.observing import as_it_runs
from inspector.backends.optimisers import LOAD, Optimisers
from inspector.backends.ort import installed
from inspector.backends.ort.runtimes import ORT_CPU
from inspector.backends.runtime import Observation, Runtime, Use
from inspector.backends.shelf import Shelf
from inspector.diffing.model_diff import NEW_NAMES, read_result, steps_between
from inspector.errors import InspectorError
from inspector.graph.core import Graph, Patch
from inspector.operators.operator import NHWC
from inspector.progress import tracked
from inspector.rewriting.proposals import Pass, Sweep

_HOW = "An optimiser that fires in several rounds is shown once, and `load` is what it does even with all of them off."
_SAVING = Use(is_one_of_many=True, saves=True)


def ort_pass() -> Pass:
    """Its graphs are placed as the trace's are, and not on the session's CPU."""
    note, provenance = f"ort: a CPU session at its default level. {_HOW}", f"observed in {installed.required_name()}"
    return Pass("ort", partial(_sweep, ORT_CPU, False), note, provenance, sees_functions=True, tool="ort")


def session_pass(runtime: Runtime) -> Pass:
    note = f"{runtime.name}: a session of {runtime}. {_HOW}"
    return Pass(runtime.name, partial(_sweep, runtime, True), note, f"observed in {runtime}", sees_functions=True)


def saved_graph(seen: Observation, source: Graph, shelf: Shelf) -> Graph:
    """What a session saved of `source`, which it had from the shelf. Its Memcpy nodes are still there."""
    model, weights = onnx.ModelProto.FromString(seen.saved or b""), {}
    for stored in model.graph.initializer:
        if (weight := shelf.weight_of(stored)) is not None:
            weights[stored.name] = weight
            stored.ClearField("external_data")
            stored.ClearField("data_location")
    if all(each.domain != NHWC for each in model.opset_import) and any(n.domain == NHWC for n in model.graph.node):
        model.opset_import.add(domain=NHWC, version=source.model.opsets[""])  # the runtime leaves that out
    graph = read_result(model, source)
    shared = {name: replace(graph.initializers[name], tensor=weight) for name, weight in weights.items()}
    return replace(graph.patched(Patch(initializers=shared)), model=replace(graph.model, files=source.model.files))


def _sweep(runtime: Runtime, is_observed: bool, graph: Graph) -> Sweep:
    shelf = Shelf(names_nodes=is_observed)
    for stage, seen in tracked(_stages(runtime, graph, shelf), " optimisers"):
        result = saved_graph(seen, graph, shelf)
        for step in steps_between(graph, as_it_runs(result, seen, runtime) if is_observed else result, Numpy()):
            if not (is_observed and stage == LOAD and step.kind == NEW_NAMES):  # those are ours
                graph = yield replace(step, stage=stage)


def _stages(runtime: Runtime, graph: Graph, shelf: Shelf) -> Iterator[tuple[str, Observation]]:
    """Each optimiser that changes the model, and a session with it and all before it on."""
    model = shelf.put(graph)
    full = runtime.session(model, use=_SAVING)
    optimisers = Optimisers.of(runtime, full)
    stages = optimisers.stages

    @lru_cache(4)
    def with_first(number: int) -> Observation:
        return full if number == len(stages) else optimisers.with_first(number).session(model, use=_SAVING)

    if fault := with_first(0).fault:
        raise InspectorError(f"Asked to save its graph with every optimiser off, {runtime} {fault}.")
    yield LOAD, with_first(0)
    end = len(stages)
    if full.fault:
        end = bisect_left(range(1, end), True, key=lambda number: with_first(number).fault is not None)
    yield from _changing(stages, 0, end, with_first)
    if full.fault:
        raise InspectorError(f"With {stages[end]} on, {runtime} {full.fault}. `diagnose` looks for the cause.")


def _changing(
    stages: Sequence[str], start: int, end: int, with_first: Callable[[int], Observation]
) -> Iterator[tuple[str, Observation]]:
    """By bisection, as most of the rules change nothing."""
    if start == end or with_first(start).saved == with_first(end).saved:
        return
    if end == start + 1:
        yield stages[start], with_first(end)
    else:
        yield from _changing(stages, start, (start + end) // 2, with_first)
        yield from _changing(stages, (start + end) // 2, end, with_first)
