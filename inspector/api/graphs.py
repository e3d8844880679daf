"""Loading, placing and running a model."""

import os
import warnings
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, get_args

import onnx

from inspector.api.kernels import Kernels, with_kernels
from inspector.api.runtimes import runtime_named
from inspector.backends.backend import Backend, names_a_runtime
from inspector.backends.given import as_given
from inspector.backends.numpy import Numpy
from inspector.backends.observing import as_observed
from inspector.backends.ort.runtimes import PREFIX
from inspector.backends.runtime import ModelFile, Runtime
from inspector.drawing.pictures import graph_picture
from inspector.errors import InspectorError, NodeFailedError, NoKernelError, choices
from inspector.evaluation.interpreter import Interpreter, Where
from inspector.evaluation.loop_limits import wary_of_endless_loops
from inspector.files import user_path
from inspector.graph import core
from inspector.graph.collector import without_cycle_collection
from inspector.graph.saving import save
from inspector.graph.sources import Source
from inspector.graph.writing import to_proto
from inspector.inputs.chosen import ChosenInputs, choose_inputs
from inspector.inputs.given import Inputs
from inspector.inputs.reading import required_inputs
from inspector.inputs.sources import are_sets_of_one_test, sample_sources
from inspector.kernels.webgpu.adapter import device
from inspector.operators.inference import read
from inspector.placement.copies import Copy, copies
from inspector.placement.partition import place
from inspector.placement.providers import CPU, DEFAULT_PROVIDERS, WEBGPU, provider_of
from inspector.reports.common import browser_lines, graph_line, kernel_notes
from inspector.statuses import exit_status_of
from inspector.wording import listed, printable

Providers = Iterable[str] | str


class Graph:
    """A model whose nodes have providers. It never changes: every step of a trace has its own."""

    def __init__(self, record: core.Graph, reference: Numpy, is_as_read: bool = False) -> None:
        self.record, self.reference, self._is_as_read = record, reference, is_as_read

    @property
    def placement(self) -> dict[str, str]:
        """The provider of each node. Constants, and nodes that no provider takes, are left out."""
        return {node.name: node.provider for node in self.record.walk() if node.provider}

    @property
    def reasons(self) -> dict[str, str]:
        """Why each node is on its provider, or on none."""
        return {node.name: node.reason.text for node in self.record.walk() if node.reason}

    @property
    def copies(self) -> tuple[Copy, ...]:
        """The copies between host and device, each with a `tensor` and where it goes `to`."""
        return copies(self.record)

    def to_onnx(self) -> onnx.ModelProto:
        """A new, self-contained proto, with its nodes sorted."""
        return to_proto(self.record)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """External data goes to `<path>.data`. The files that the graph was read from are never overwritten."""
        save(self.record, user_path(path), overwrite)

    def __repr__(self) -> str:
        return graph_line(self.record)

    def _repr_svg_(self) -> str:
        return graph_picture(self.record, [repr(self)])


class Outputs(dict[str, Any]):
    """A model's outputs by name. `notes` says if inputs were generated, or if a kernel not ours ran a node."""

    notes: tuple[str, ...] = ()
    _lost: Mapping[str, NoKernelError] = MappingProxyType({})
    _is_in_doubt = False

    @property
    def complete(self) -> bool:
        """False if a device rejected some of the work, or an output lies behind an operator without a kernel."""
        return not self._lost and not self._is_in_doubt

    @property
    def exit_status(self) -> int:
        return exit_status_of(False, self.complete)

    def assert_ok(self) -> None:
        if not self.complete:
            raise AssertionError("\n".join(self.notes))

    def __missing__(self, name: str) -> Any:
        raise self._lost.get(name) or KeyError(name)

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.notes])


@without_cycle_collection()
def load(
    model: Graph | Source,
    providers: Providers | None = None,
    *,
    overrides: Mapping[str, str] | None = None,
    kernels: Kernels | None = None,
    ort: bool = False,
    on: str | Backend | None = None,
) -> Graph:
    """Reads a path, bytes, a `ModelProto` or ONNX text, and places its nodes; by default on WebGPU, then the CPU.

    `overrides` maps node names or operators to providers. A `Graph` keeps its placement unless either is given.
    `kernels` stand in for ours wherever the returned graph is run. With `on`, a session of that runtime places the
    nodes. With `ort`, one of the installed ONNX Runtime does, in the layout for which we predict.
    """
    runtime = None if on is None else runtime_named(on)
    if runtime and providers is None:
        providers = runtime.predicted_providers
    graph = model.record if isinstance(model, Graph) else read(model)
    if not isinstance(model, Graph) or providers is not None or overrides is not None:
        graph = place(graph, graph.model.providers or DEFAULT_PROVIDERS if providers is None else providers, overrides)
    if ort and not runtime:
        first = provider_of(graph.model.providers[0])
        runtime = runtime_named(PREFIX + first.name).with_provider_options(**first.ort_options)
    if runtime and overrides:
        raise InspectorError("A placement is either ONNX Runtime's or overridden. Leave one of the two out.")
    graph = as_observed(graph, runtime) if runtime else graph
    if kernels is not None:
        graph = with_kernels(graph, kernels)
    if not isinstance(model, Graph):
        return Graph(graph, Numpy(), is_as_read=True)
    return model if graph is model.record else Graph(graph, model.reference, model._is_as_read)  # noqa: SLF001


def for_session(given: Graph | Source, loaded: Graph) -> ModelFile:
    return as_given(loaded.record, loaded._is_as_read, not isinstance(given, Graph))  # noqa: SLF001


@wary_of_endless_loops()
def run(
    graph: Graph | Source,
    inputs: Inputs | None = None,
    on: str | Backend = CPU,
    *,
    dims: Mapping[str, int] | None = None,
    kernels: Kernels | None = None,
) -> Outputs:
    """Runs the model on our kernels: `"cpu"` in numpy, `"webgpu"` in WGSL, `"placed"` each node on its provider.

    On a runtime, such as `"ort-webgpu"`, it runs the whole model in one real session.
    """
    name, places = str(on).strip().lower().removesuffix("executionprovider"), get_args(Where)
    if isinstance(on, Backend) or names_a_runtime(name):
        if kernels is not None:
            raise InspectorError("A runtime runs its own kernels. Leave `kernels` out.")
        return _run_session(graph, runtime_named(on), inputs, dims)
    if (where := next((each for each in places if each == name), None)) is None:
        raise InspectorError(f"Unknown provider {on!r} to run on. {choices(name, [*places, 'ort-cpu', 'ort-webgpu'])}")
    loaded = load(graph, kernels=kernels)
    model = loaded.record
    chosen, notes = _one_sample(model, inputs, dims)
    values = chosen.required()
    if where == WEBGPU:
        device()  # even a model that dispatches nothing must not seem to have run on a missing adapter
    interpreter = Interpreter(model, where, loaded.reference.fallback)
    lost: dict[str, NoKernelError] = {}
    try:
        results = interpreter.outputs(values, lost)
    except NodeFailedError as error:
        if not chosen.generator:
            raise
        raise NodeFailedError(f"{error} It ran on {chosen.label}: give the inputs, or other `dims`.") from error
    # Copies, as a result may be a read-only view of a weight.
    outputs = Outputs({name: value.copy() if hasattr(value, "copy") else value for name, value in results.items()})
    if missing := [name for name in model.outputs if name in lost]:
        if not outputs:
            raise lost[missing[0]]
        outputs._lost = {name: lost[name] for name in missing}  # noqa: SLF001
        notes.append(f"Incomplete: there is no value for {listed(missing)}. {lost[missing[0]]}")
        warnings.warn(notes[-1], stacklevel=2)  # or a loop over the outputs would pass them by unnoticed
    outputs.notes = (*notes, *kernel_notes(model.nodes, interpreter.kernels))
    return outputs


def _run_session(
    given: Graph | Source, runtime: Runtime, inputs: Inputs | None, dims: Mapping[str, int] | None
) -> Outputs:
    chosen, notes = _one_sample((loaded := load(given)).record, inputs, dims)
    seen = runtime.session(for_session(given, loaded), [chosen.required()])
    if seen.lack:  # its outputs were never computed
        raise InspectorError(f"{runtime} cannot run this model: its adapter lacks {seen.lack}. See `diagnose`.")
    if seen.fault:
        raise InspectorError(f"{runtime} {seen.fault}. `diagnose` looks for the cause.")
    outputs = Outputs(seen.outputs[0])
    outputs.notes = (*notes, f"Ran on {runtime}.", *filter(None, [runtime.why_idle(seen)]), *browser_lines([runtime]))
    if seen.complaints:
        said = f"Incomplete: the device rejected some of the work. {printable(seen.complaints[0], 600)}."
        outputs.notes, outputs._is_in_doubt = (*outputs.notes, said), True  # noqa: SLF001
        warnings.warn(said, stacklevel=3)
    return outputs


def _one_sample(
    graph: core.Graph, inputs: Inputs | None, dims: Mapping[str, int] | None
) -> tuple[ChosenInputs, list[str]]:
    """With notes on what it is."""
    notes = []
    if isinstance(inputs, list | tuple) and not inputs and len(names := required_inputs(graph)) == 1:
        inputs = {names[0]: inputs}  # an empty tensor; only a check could mistake that for samples that passed
    if inputs is not None and len(sources := sample_sources(graph, inputs)) > 1:
        if not (isinstance(inputs, str | os.PathLike) and are_sets_of_one_test(sources)):
            raise InspectorError(f"`run` takes one sample, but {len(sources):,} are given. Call it once for each.")
        inputs = sources[0].given
        notes.append(f"Ran on {sources[0].name} alone, the first of {len(sources):,} samples.")
    chosen = choose_inputs(graph, inputs, dims)
    if chosen.generator and chosen.values:
        notes.append(f"Ran on {chosen.label}.")
    return chosen, notes
