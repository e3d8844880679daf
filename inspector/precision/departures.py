"""Holds a model's tensors against expected ones from anywhere else, and finds the first that departs."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from inspector.backends.experiment import Experiment
from inspector.backends.runtime import Runtime
from inspector.backends.shelf import Shelf
from inspector.errors import CannotRunError, InspectorError, choices
from inspector.evaluation.live_values import LiveValues
from inspector.evaluation.values import on_host
from inspector.files import user_path
from inspector.findings import Finding
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN, Node
from inspector.graph.types import Array, ElementType, Value
from inspector.graph.walking import needed_in_main
from inspector.inputs.reading import read_inputs
from inspector.inputs.sources import sample_sources
from inspector.numerics.differences import compare
from inspector.numerics.noise import is_numeric
from inspector.numerics.outputs import plain_tolerance
from inspector.operators.operator import operator_of
from inspector.precision.closeness import Closeness, closeness
from inspector.precision.forms import is_carrier
from inspector.precision.narrowness import Narrowness, narrowness_behind
from inspector.progress import tracked
from inspector.rewriting.records import Trace
from inspector.statuses import CHANGED, exit_status_of
from inspector.wording import count, listed, printable, quoted

Tensors = Mapping[str, Any] | str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Held:
    """One tensor: on the first sample on which it departs, or else on its worst."""

    closeness: Closeness
    writer: Node | None
    departure: str = ""  # how it departs
    samples: tuple[int, ...] = ()  # on which it does

    @property
    def tensor(self) -> str:
        return self.closeness.tensor


@dataclass(frozen=True, eq=False, repr=False)
class Departures:
    graph: Graph
    experiment: Experiment
    runtime: Runtime | None
    tensors: Sequence[Held]  # in the order in which they are made
    left_out: Sequence[str]

    @property
    def departing(self) -> list[Held]:
        return [each for each in self.tensors if each.departure]

    @property
    def first(self) -> str | None:
        return next((each.tensor for each in self.departing), None)

    @property
    def complete(self) -> bool:
        return not self.left_out

    @property
    def exit_status(self) -> int:
        return exit_status_of(bool(self.findings), self.complete)

    @cached_property
    def findings(self) -> list[Finding[Held]]:
        if not (departing := self.departing):
            return []
        first, agreeing = departing[0], {each.tensor for each in self.tensors if not each.departure}
        label = self.experiment.on_sample(first.samples[0]).inputs.label
        why = f"The first tensor to depart is {quoted(first.tensor)}. On {label}, {first.departure}."
        nodes = needed_in_main(self.graph, [first.tensor], agreeing)
        suspects = tuple(node.name for node in reversed(nodes) if node.constant is None)
        if not suspects:
            next_step = "No node writes it. Give both sides the same inputs and weights."
        elif len(suspects) == 1:
            why += f" Only {quoted(suspects[0])} ({printable(nodes[-1].op)}) lies between it and what agrees."
            next_step = "Compare that node's attributes and weights with the other side's."
        else:
            why += f" {count(len(suspects), 'node')} lie between it and what agrees: {listed(suspects)}."
            next_step = "Give expected values for the tensors between them, to narrow it down."
        return [Finding("reference", suspects, tuple(departing), why, next_step, samples_showing=first.samples)]


def are_tensors(reference: object) -> bool:
    """As against a model."""
    if isinstance(reference, str | os.PathLike):
        return Path(reference).suffix.lower() == ".npz" or os.path.isdir(reference)
    return isinstance(reference, Mapping | list | tuple)


def expected_samples(graph: Graph, given: Tensors | Sequence[Tensors]) -> list[Mapping[str, Any]]:
    """A folder holds one .npz file for each sample, in the order of their names."""
    if isinstance(given, list | tuple):
        return [sample for each in given for sample in expected_samples(graph, each)]
    if not isinstance(given, str | os.PathLike):
        if not isinstance(given, Mapping):
            raise InspectorError(f"Expected tensors cannot be {given!r:.40}. Give a dict by name, or an .npz file.")
        return [given]
    path = user_path(given)
    if path.is_dir():
        return expected_samples(graph, [read_inputs(graph, Path(str(s.given))) for s in sample_sources(graph, path)])
    return expected_samples(graph, read_inputs(graph, path))


def find_departures(
    graph: Graph, expected: Sequence[Mapping[str, Any]], experiment: Experiment, runtime: Runtime | None
) -> Departures:
    if len(expected) != experiment.sample_count:
        given = f"{count(experiment.sample_count, 'sample')} of inputs, and {len(expected):,} of expected tensors"
        raise InspectorError(f"There are {given}. Give one set of tensors for each sample.")
    found, unknown, left_out = dict[str, Held](), dict[str, None](), list[str]()
    behind = narrowness_behind(graph)
    for sample in tracked(range(len(expected)), "sample"):
        on_sample = experiment.on_sample(sample)
        inputs = on_sample.inputs
        if not inputs.are_users:
            raise InspectorError("Expected tensors hold only for the inputs that gave them. Give all of those inputs.")
        wanted = {name: _as_array(name, value) for name, value in expected[sample].items()}
        unknown |= dict.fromkeys(name for name in wanted if graph.scope_of(name) != MAIN)
        names = [name for name in wanted if name not in unknown]
        if not any(map(graph.producer, names)):
            made = [name for node in graph.order() for name in node.outputs if name]
            hint = choices(str(next(iter(unknown), "")), list(dict.fromkeys([*graph.outputs, *made])), 6)
            raise InspectorError(f"No expected tensor has the name of one that the model computes. {hint}")
        read = {name: _as_read(graph, name) for name in names}
        values = _values(graph, list(dict.fromkeys(read.values())), inputs.required(), experiment, runtime, left_out)
        for name, tensor in read.items():
            narrowness = behind.get(tensor, Narrowness.NONE)
            held = _held(graph, name, wanted[name], values[tensor], narrowness, on_sample)
            found[name] = _merged(found.get(name), held)
    if unknown:
        left_out.append(f"The model's main graph has no tensor {listed(map(str, unknown))}. Rename or drop those.")
    if blank := [name for name, each in found.items() if each.closeness.is_blank]:
        left_out.append(f"No number is expected in {listed(blank)}.")
    positions = {node: position for position, node in enumerate(graph.order())}
    ordered = sorted(found.values(), key=lambda each: positions[each.writer] if each.writer else -1)
    return Departures(graph, experiment, runtime, ordered, list(dict.fromkeys(left_out)))


def _as_read(graph: Graph, tensor: str) -> str:
    """A quantiser may drop a Relu, and give its name to what enters the pair whose range does that work."""
    pair = [tensor]
    for _ in range(2):
        if graph.is_output(pair[-1]) or len(readers := graph.readers(pair[-1])) != 1:
            return tensor
        (reader,) = readers
        if not is_carrier(graph, reader) or reader.inputs[0] != pair[-1] or reader.scope != MAIN:
            return tensor
        pair.append(reader.outputs[0])
    return pair[-1] if graph.producer(tensor) and operator_of(reader).dequantises else tensor


def _as_array(name: str, value: Any) -> Array:
    try:
        array = np.asarray(value)
    except Exception as error:  # PyTorch raises its own, for a tensor with a gradient or on a GPU
        raise InspectorError(f"The expected {name!r} is no array ({error!s:.200}). Convert it to numpy's.") from error
    return array.astype(object) if array.dtype.kind == "U" else array


def _values(
    graph: Graph,
    names: Sequence[str],
    inputs: Mapping[str, Value],
    experiment: Experiment,
    runtime: Runtime | None,
    left_out: list[str],
) -> dict[str, Value]:
    made = [name for name in names if runtime and graph.producer(name)]
    live = LiveValues(Trace(graph), inputs, experiment.reference.fallback)
    values = {name: on_host(value) for name, value in live.at(0, [n for n in names if n not in made]).items()}
    if runtime is None:
        return values
    shelf = Shelf()
    seen = runtime.session(shelf.put(graph, made), [inputs])
    if trouble := seen.fault or (seen.lack and f"lacks {seen.lack}") or (seen.complaints and "has work rejected"):
        raise CannotRunError(f"{runtime} {trouble}. `diagnose` looks for the cause.")
    left_out += filter(None, [runtime.why_idle(seen)])
    return values | {name: seen.outputs[0][name] for name in made}


def _held(graph: Graph, name: str, old: Array, new: Value, narrowness: Narrowness, experiment: Experiment) -> Held:
    """A quantised tensor has the budget for noise. Any other has the tolerance of an output."""
    sample = experiment.inputs.index
    if isinstance(new, np.ndarray) and np.squeeze(old).shape == np.squeeze(new).shape:
        old = old.reshape(new.shape)  # as when one side has no batch
    is_real = is_numeric(old) and is_numeric(new) and ElementType.of(new.dtype).is_floating
    if is_numeric(old) and is_numeric(new) and old.shape == new.shape:
        common = np.result_type(old.dtype, new.dtype) if not is_real else np.dtype(np.float64)
        old, new = old.astype(common), new.astype(common)
    near, tolerances = replace(closeness(name, old, new), sample=sample), experiment.tolerances
    if near.damage or tolerances.min_cosine or (narrowness != Narrowness.NONE and tolerances.outputs is None):
        departure = "" if near.meets(tolerances.min_cosine or narrowness.budget) else str(near)
    else:
        difference = compare(name, old, new, lambda _: plain_tolerance(graph, name, old, tolerances))
        departure = f"the model changes {difference.text}" if difference.status == CHANGED else ""
    return Held(near, graph.producer(name), departure, (sample,) if departure else ())


def _merged(known: Held | None, new: Held) -> Held:
    if known and known.departure:
        return replace(known, samples=known.samples + new.samples)
    if known is None or new.departure or known.closeness.is_blank:
        return new
    return max(known, new, key=lambda each: each.closeness.harm)
