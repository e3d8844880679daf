"""Runs a region before and after, on numpy and on WebGPU. Rows that differ blame the step; columns, a kernel."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from inspector.backends.columns import AGREES, DIFFERS, Outcome, Runtime, try_on
from inspector.backends.denormals import Named, compare_columns
from inspector.checking.region import Region, Side
from inspector.errors import CannotRunError, InspectorError, NodeFailedError
from inspector.evaluation.dispatch import OUR_NUMPY, OUR_WGSL, REFERENCE
from inspector.evaluation.interpreter import Interpreter
from inspector.evaluation.values import on_device, on_host
from inspector.graph.tensors import Tensor
from inspector.graph.types import Array, ElementType, Value
from inspector.inputs.given import as_taken_by
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.adapter import device
from inspector.kernels.webgpu.movement import copy
from inspector.numerics.differences import (
    BROKEN,
    CHANGED,
    MOST_EXAMPLES,
    NOT_RUN,
    Difference,
    compare_all,
    relative_error,
    share_of,
    worst,
)
from inspector.numerics.tolerances import Tolerance, Tolerances
from inspector.operators.operator import operator_of
from inspector.placement.providers import CPU, WEBGPU
from inspector.wording import quoted

Cell = tuple[str, str]  # "before" or "after", and "cpu", "webgpu" or a runtime's key
CELLS: tuple[Cell, ...] = tuple((row, column) for row in ("before", "after") for column in (CPU, WEBGPU))
_LARGEST_ON_WEBGPU = 64  # nodes; in more, an error that the model amplifies would pass for a kernel's fault
_MOST_PARTING = 3
_UNDEFINED_NOTES = {
    True: ", leaving aside values that ONNX left undefined before the step",
    False: "; some of these ONNX left undefined before the step, as a Cast was out of range",
}


@dataclass(frozen=True, eq=False)
class SideRun:
    exits: dict[str, Value]
    values: dict[str, Value]  # all that the nodes read and wrote
    kernels: dict[str, str]


@dataclass(frozen=True, eq=False)
class TwoByTwo:
    """A cell that was not run is empty."""

    inputs: Mapping[str, Value] = field(default_factory=dict)
    cells: Mapping[Cell, dict[str, Value]] = field(default_factory=lambda: {cell: {} for cell in CELLS})
    kernels: Mapping[str, str] = field(default_factory=dict)  # whose CPU kernel ran each node
    own_kernels: tuple[str, ...] = ()  # the user's, in either column
    status: str = NOT_RUN
    difference: Difference | None = None
    why: str = ""  # if the numpy column did not run to the end
    webgpu: str = NOT_RUN
    webgpu_why: str = "The region was not run."
    webgpu_differences: Mapping[str, Difference] = field(default_factory=dict)  # from numpy, by row
    others: Mapping[Cell, Outcome] = field(default_factory=dict)  # of further runtimes
    parting: tuple[tuple[str, float], ...] = ()  # the first inner tensors that differ, with their errors

    @property
    def nbytes(self) -> int:
        values = [*self.inputs.values(), *(value for cell in self.cells.values() for value in cell.values())]
        return sum(value.nbytes for value in values if isinstance(value, np.ndarray))


def run_region(
    region: Region,
    inputs: Mapping[str, Value],
    tolerances: Tolerances,
    gpu: bool = True,
    defined_only: bool = False,
    runtimes: Sequence[Runtime] = (),
) -> TwoByTwo:
    """With `defined_only`, elements whose result ONNX already left open before the step are not compared."""
    runs: dict[str, SideRun] = {}
    result = TwoByTwo(inputs)
    for row, side in region.sides.items():
        try:
            runs[row] = run_side(side, inputs, CPU)
        except InspectorError as error:
            broken = row == "after" and isinstance(error, NodeFailedError)
            result = replace(result, status=BROKEN if broken else NOT_RUN, why=str(error))
            break
    else:
        difference = _compare_rows(region, runs["before"], runs["after"], tolerances, defined_only)
        result = replace(
            result, status=difference.status, difference=difference, parting=_parting(region, runs, tolerances)
        )
    cells = {**result.cells, **{(row, CPU): run.exits for row, run in runs.items()}}
    result = replace(result, cells=cells, kernels={n: k for run in runs.values() for n, k in run.kernels.items()})
    result = replace(result, own_kernels=_own_kernels(runs.values()))
    if not gpu or not runs:
        return result
    others = {
        (row, runtime.key): try_on(runtime, side.graph, side.nodes, runs[row].values, side.exits, tolerances)
        for row, side in region.sides.items()
        for runtime in runtimes
        if row in runs
    }
    result = replace(result, others=others, cells=cells | {cell: dict(each.values) for cell, each in others.items()})
    if max(len(side.nodes) for side in region.sides.values()) > _LARGEST_ON_WEBGPU:
        return replace(result, webgpu_why="The region is too large to blame a kernel by it: use `compare`.")
    return _with_webgpu(result, region, runs, tolerances)


def run_side(side: Side, inputs: Mapping[str, Value], on: str) -> SideRun:
    interpreter = Interpreter(side.graph, on)
    given = {name: inputs[name] for name in side.inputs if name in inputs}
    # Where the caller has not overridden an initializer, each side has its own default.
    defaults = {name for name, value in given.items() if isinstance(value, Tensor) and name in side.graph.initializers}
    values = as_taken_by(side.graph, {name: value for name, value in given.items() if name not in defaults})
    interpreter.run(side.nodes, values)
    values |= {name: interpreter.read(name, values) for node in side.nodes for name in node.inputs if name}
    values |= {tensor: interpreter.read(tensor, values) for tensor in side.exits.values()}
    leaving = {name: values[tensor] for name, tensor in side.exits.items()}
    if on == WEBGPU:
        leaving = {name: _from_a_shader(name, value) for name, value in leaving.items()}
    return SideRun({name: on_host(value) for name, value in leaving.items()}, values, interpreter.kernels)


def _parting(region: Region, runs: Mapping[str, SideRun], tolerances: Tolerances) -> tuple[tuple[str, float], ...]:
    """Those beyond the tolerance of outputs if there are any, and else the first that differ at all."""
    exits = set(region.before.exits.values())
    inner = [name for name in region.before.producers if name in region.after.producers and name not in exits]
    errors = []
    for name in inner:
        old, new = (on_host(run.values[name]) for run in runs.values())
        if isinstance(old, np.ndarray) and isinstance(new, np.ndarray) and ElementType.of(old.dtype).is_floating:
            with np.errstate(all="ignore"):
                new = new.astype(old.dtype) if ElementType.of(new.dtype).is_floating else new
        if error := relative_error(old, new):
            errors.append((name, error))
    limit = tolerances.at_outputs_in(region.after.graph.dtype(name) for name in inner)
    return tuple(([each for each in errors if each[1] > limit] or errors)[:_MOST_PARTING])


def _own_kernels(runs: Iterable[SideRun]) -> tuple[str, ...]:
    return tuple(sorted({label for run in runs for label in run.kernels.values()} - {OUR_NUMPY, OUR_WGSL, REFERENCE}))


def _from_a_shader(name: str, value: Value) -> Value:
    """A constant or a passed-on input goes through the device too, so that no host value stands in its column."""
    try:
        tensor = on_device(value)
        return tensor if tensor.was_computed else copy(tensor)
    except UnsupportedError as error:
        raise CannotRunError(f"We cannot put {quoted(name)} on the device: {error}.") from error


def _compare_rows(region: Region, old: SideRun, new: SideRun, tolerances: Tolerances, defined_only: bool) -> Difference:
    def tolerance(name: str) -> Tolerance:
        before, after = (
            tolerances.for_nodes(side.graph, side.nodes, run.values, side.exits[name])
            for side, run in [(region.before, old), (region.after, new)]
        )
        return before | after

    old_open, new_open = _undefined(region.before, old), _undefined(region.after, new)
    difference = compare_all(old.exits, new.exits, tolerance, old_open if defined_only else None)
    for name, opened in new_open.items():
        if np.shape(old.exits[name]) == opened.shape and (lost := opened & ~old_open.get(name, np.False_)).any():
            was = old.exits[name][lost].flat[0]
            text = f"{share_of(name, lost)}: {was!s} becomes undefined, as a Cast is now out of range"
            return Difference(name, CHANGED, text, examples=tuple(np.flatnonzero(lost)[:MOST_EXAMPLES].tolist()))
    if old_open and compare_all(old.exits, new.exits, tolerance, None if defined_only else old_open) != difference:
        return replace(difference, text=f"{difference.text}{_UNDEFINED_NOTES[defined_only]}")
    return difference


def _undefined(side: Side, run: SideRun) -> dict[str, Array]:
    """For the exits that have any, the elements that rest on a Cast out of range."""
    masks: dict[str, Array] = {}
    for node in side.nodes:
        found = [masks[name] for name in node.inputs if name in masks]
        operator = operator_of(node)
        if operator.undefined:
            found.append(operator.undefined(node, on_host(run.values[node.inputs[0]])))
        for name in filter(None, node.outputs) if any(mask.any() for mask in found) else ():
            shape = np.shape(on_host(run.values[name]))
            traceable = operator.is_exact and operator.takes_any_values
            masks[name] = np.logical_or.reduce(found) if traceable else np.ones(shape, bool)
    return {name: masks[tensor] for name, tensor in side.exits.items() if tensor in masks}


def _compare_columns(side: Side, inputs: Named, on_cpu: SideRun, on_gpu: Named, tolerances: Tolerances) -> Difference:
    def tolerance(name: str) -> Tolerance:
        values = {**on_cpu.values, side.exits[name]: on_cpu.exits[name]}
        return tolerances.for_nodes(side.graph, side.nodes, values, side.exits[name], on_gpu=True)

    return compare_columns(inputs, on_cpu.exits, on_gpu, tolerance, lambda flushed: run_side(side, flushed, CPU).exits)


def _with_webgpu(result: TwoByTwo, region: Region, runs: Mapping[str, SideRun], tolerances: Tolerances) -> TwoByTwo:
    cells, differences, obstacle = dict(result.cells), {}, ""
    done = list(runs.values())
    for row, on_cpu in runs.items():
        side = region.sides[row]
        try:
            device()
            done.append(run_side(side, result.inputs, WEBGPU))
            exits = done[-1].exits
            if not any(value.size for value in exits.values()):
                raise CannotRunError("No element leaves the region, so there is nothing to compute.")
        except InspectorError as error:
            obstacle = str(error)
            continue
        cells[row, WEBGPU] = exits
        differences[row] = _compare_columns(side, result.inputs, on_cpu, exits, tolerances)
    result = replace(result, cells=cells, webgpu_differences=differences, own_kernels=_own_kernels(done))
    if (difference := worst(differences.values())).status == CHANGED:
        return replace(result, webgpu=DIFFERS, webgpu_why=f"WebGPU differs from numpy in {difference.text}.")
    if len(differences) < 2:
        return replace(result, webgpu_why=obstacle or "The region did not run on numpy.")
    return replace(result, webgpu=AGREES, webgpu_why="WebGPU agrees with numpy, before and after.")
