"""Looks among edge values for region inputs on which a step changes a defined result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from inspector.backends.experiment import Experiment
from inspector.casts.edges import edge_values
from inspector.casts.witnesses import chain_witness
from inspector.checking.proofs import cast_run
from inspector.checking.region import Region
from inspector.checking.two_by_two import run_region
from inspector.evaluation.values import on_host
from inspector.graph.types import FLOATING, NUMERIC, Array, ElementType, Shape, Value
from inspector.inputs.generated import tiled_edges
from inspector.numerics.tolerances import Tolerances
from inspector.operators.operator import operator_of
from inspector.statuses import BROKEN, CHANGED
from inspector.wording import quoted

_MOST_TURNS, _PAIRINGS = 256, 4
_LARGEST_DECLARED = 1 << 40
_LARGEST_FILLED = 1 << 12  # larger witnesses repeat one stored value


@dataclass(frozen=True, eq=False)
class Witness:
    inputs: dict[str, Array]
    text: str
    breaks: bool = False  # the region fails on them, and so gives no result


def find_witness(region: Region, real: Mapping[str, Value], experiment: Experiment) -> Witness | None:
    """`real` holds the values that reach the region, if it ran. Every tensor keeps its shape."""
    arrays = {name: array for name, value in real.items() if isinstance(array := on_host(value), np.ndarray)}
    chains = [(cast_run(region.before, old), cast_run(region.after, region.after.exits[name]))
              for name, old in region.before.exits.items()]  # fmt: skip
    only_casts = True
    for (start, before), (other_start, after) in chains:
        comparable = start == other_start and start in region.inputs and before and before[-1] == after[-1]
        if not comparable or before[0] not in NUMERIC:
            only_casts = False
        elif found := chain_witness(before, after):
            shape = arrays[start].shape if start in arrays else _declared_shape(region, start)
            return Witness(arrays | {start: _filled(found.value, shape)}, f"{quoted(start)} = {found}")
    if only_casts:
        return None
    # So many sets are tried that rounding is not measured: a witness is beyond even the tolerance of outputs.
    loose = experiment.tolerances.at_outputs_in(s.graph.dtype(n) for s in region.sides.values() for n in s.producers)
    tolerances = Tolerances(loose if experiment.tolerances.region is None else experiment.tolerances.region)
    inputs = replace(experiment.inputs, is_extreme=False)
    return _search(region, arrays, replace(experiment.on_numpy_alone, inputs=inputs, tolerances=tolerances))


def _search(region: Region, real: Mapping[str, Array], experiment: Experiment) -> Witness | None:
    # An input of one side only may be computed from the others, and then is not free to vary.
    private = set(region.before.inputs) ^ set(region.after.inputs)
    if real.keys() != set(region.inputs) or (
        len(region.inputs) > 1 and any(map(region.before.graph.producer, private))
    ):
        return None
    # Elsewhere an integer may be a shape or an index, which keeps its real value.
    elementwise = all(operator_of(node).takes_any_values for side in region.sides.values() for node in side.nodes)
    types = {name: ElementType.of(array.dtype) for name, array in real.items() if array.size}
    varied = {name: element for name, element in types.items() if element in (NUMERIC if elementwise else FLOATING)}
    needed = (len(edge_values(t)) * (_PAIRINGS if len(varied) > 1 else 1) / real[n].size for n, t in varied.items())
    for turn in range(min(math.ceil(max(needed, default=0)), _MOST_TURNS, 1 + _LARGEST_FILLED * 64 // _size(real))):
        edges = {name: tiled_edges(t, real[name].shape, turn, i) for i, (name, t) in enumerate(varied.items())}
        result = run_region(region, {**real, **edges}, experiment, defined_only=True)
        if result.status in (CHANGED, BROKEN):
            text = f"change {result.difference.text}" if result.difference else f"break it: {result.why.rstrip('.')}"
            return Witness({**real, **edges}, f"edge values {text}", result.status == BROKEN)
    return None


def _size(arrays: Mapping[str, Array]) -> int:
    return max(1, sum(array.size for array in arrays.values()))


def _declared_shape(region: Region, name: str) -> Shape:
    shape = region.before.graph.type(name).shape
    sizes = tuple(size if isinstance(size, int) else 1 for size in shape or ())
    return (1,) if shape is None or math.prod(filter(None, sizes)) > _LARGEST_DECLARED else sizes


def _filled(value: np.generic, shape: Shape) -> Array:
    repeated = np.broadcast_to(value, shape)
    return repeated.copy() if repeated.size <= _LARGEST_FILLED else repeated
