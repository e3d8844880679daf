"""How far two floating tensors may differ and still count as rounding. docs/verdicts.md gives the reasons."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from inspector.errors import InspectorError
from inspector.evaluation.runs import Fallback, Run
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.types import BFLOAT16, DOUBLE, FLOAT, FLOAT16, FLOATING, Array, ElementType
from inspector.graph.walking import needed_in_main
from inspector.numerics.rounding import room_for, sensitivity
from inspector.operators.operator import operator_of

_EPSILONS = 4
_GPU_EPSILONS = 64  # of float: WGSL allows exp, log and sqrt several ULP each
_AT_OUTPUTS = {DOUBLE: 1e-6, FLOAT: 1e-3, FLOAT16: 2e-2, BFLOAT16: 1.6e-1}
_SMALLEST_MASK, _MASK_GAP = 2.0**9, 6  # a mask's value is large, and 2^6 times the next below it
_LARGEST_SHAKEN = 64  # nodes
_SAMPLE = 1 << 14
SMALLEST_NORMAL = 2.0**-126


@dataclass(frozen=True, eq=False)
class Tolerance:
    """`b` is close to `a` where |a - b| ≤ relative · (|a| + the tensor's magnitude) + absolute."""

    relative: float
    absolute: Array | float = 0.0

    @property
    def is_exact(self) -> bool:
        return self.relative == 0 and not np.any(self.absolute)

    def __or__(self, other: "Tolerance") -> "Tolerance":
        """The wider of the two."""
        return Tolerance(max(self.relative, other.relative), np.maximum(self.absolute, other.absolute))


@dataclass(frozen=True)
class Tolerances:
    """The user's relative tolerances. `None` derives one from the types."""

    region: float | None = None
    outputs: float | None = None

    def __post_init__(self) -> None:
        for value in (self.region, self.outputs):
            if value is not None and not (isinstance(value, int | float) and 0 <= value < math.inf):
                raise InspectorError(f"A tolerance cannot be {value!r}. Give a number, 0 or more.")

    def for_exit(self, run: Run, name: str, fallback: Fallback | None, on_gpu: bool = False) -> Tolerance:
        """For a value that leaves a run on numpy."""
        graph, nodes, values, tensor = run.fragment.graph, run.fragment.nodes, run.values, run.fragment.exits[name]
        if on_gpu and all(operator_of(node).is_exact for node in nodes):
            return Tolerance(0.0)
        if self.region is not None:
            return Tolerance(self.region)
        arrays = {name: array for name, value in values.items() if isinstance(array := on_host(value), np.ndarray)}
        # A narrow input loses nothing: only what is computed in a type is rounded to it.
        computed = [tensor, *(name for node in nodes for name in node.outputs)]
        members = [each for name in computed if isinstance(values.get(name), list) for each in values[name]]
        held = [*(arrays[name] for name in computed if name in arrays), *map(on_host, members)]
        narrowest = _narrowest(ElementType.of(each.dtype) for each in held if isinstance(each, np.ndarray))
        # Both sets of kernels accumulate narrow floats in float.
        accumulated = _EPSILONS * _epsilon(DOUBLE if narrowest == DOUBLE else FLOAT)
        # Independent roundings add up like the root of their number.
        roundings = max(1, sum(not operator_of(node).is_exact for node in nodes))
        own, inherited = _EPSILONS * _epsilon(narrowest), _EPSILONS * _epsilon(narrowest) * (math.sqrt(roundings) - 1)
        absolute: Array | float = 0.0
        for node in nodes:
            room, result = room_for(graph, node, values), arrays.get(node.outputs[0])
            if node.outputs[0] == tensor and tensor in arrays and np.shape(room.terms) in ((), arrays[tensor].shape):
                own, absolute = own + accumulated * room.growth, accumulated * room.terms
            else:
                size = magnitude(result) if result is not None else 0.0
                inherited += accumulated * (room.growth + (magnitude(np.asarray(room.terms)) / size if size else 0))
        relative = own + min(inherited, _AT_OUTPUTS[narrowest])
        if 1 < roundings <= _LARGEST_SHAKEN and tensor in arrays:
            # Capped, as a rounding that tips a Floor over must not excuse a fault of that size.
            sizes = np.abs(arrays[tensor].astype(np.float64))
            cap = _AT_OUTPUTS[narrowest] * min(
                np.max(sizes, where=np.isfinite(sizes), initial=0), 1.0 + magnitude(sizes)
            )
            absolute = absolute + np.minimum(_EPSILONS * sensitivity(run, tensor, fallback), cap)
        if on_gpu:
            # Below its smallest normal number, a narrow float's steps stop shrinking.
            step = max(SMALLEST_NORMAL, float(ml_dtypes.finfo(narrowest.dtype).smallest_subnormal))
            return Tolerance(max(relative, _GPU_EPSILONS * _epsilon(FLOAT)), absolute + step)
        return Tolerance(relative, absolute)

    def for_other_runtime(self, run: Run, name: str, fallback: Fallback | None) -> Tolerance:
        """Other kernels may accumulate in float16 or use WGSL's coarse sin, so they get the tolerance of outputs."""
        ours = self.for_exit(run, name, fallback, on_gpu=True)
        if self.region is not None or ours.is_exact:
            return ours
        narrowest = _narrowest(map(run.fragment.graph.dtype, run.fragment.producers))
        return Tolerance(max(ours.relative, _AT_OUTPUTS[narrowest]), ours.absolute)

    def for_output(self, graph: Graph, output: str) -> Tolerance:
        """By the narrowest float that the output is computed in. Passing through a type is not computing in it."""
        outer = needed_in_main(graph, [output])
        nodes = [*outer, *(inner for node in outer for scope in node.subgraphs for inner in graph.walk(scope))]
        computed = [name for node in nodes if not operator_of(node).is_exact for name in node.outputs]
        return Tolerance(self.at_outputs_in(map(graph.dtype, [output, *computed])))

    def at_outputs_in(self, elements: Iterable[ElementType | None]) -> float:
        return _AT_OUTPUTS[_narrowest(elements)] if self.outputs is None else self.outputs


def magnitude(x: Array) -> float:
    """The size of a tensor's ordinary large elements. Zeros, infinities, masks and lone giants do not count."""
    flat = x.reshape(-1)
    with np.errstate(all="ignore"):
        sizes = np.abs(flat[:: flat.size // _SAMPLE | 1].astype(np.float64))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    exponents = np.unique(np.frexp(sizes)[1]).tolist()
    while exponents and 2.0 ** (exponents[-1] - 1) >= _SMALLEST_MASK:
        below = [exponent for exponent in exponents if exponent < exponents[-1] - 1]
        if below and exponents[-1] - below[-1] <= _MASK_GAP:
            break
        exponents = below
    sizes = sizes[np.frexp(sizes)[1] <= exponents[-1]] if exponents else sizes[:0]
    return min(float(sizes.max()), 8 * float(np.median(sizes))) if sizes.size else 0.0


def _narrowest(elements: Iterable[ElementType | None]) -> ElementType:
    return max((element for element in elements if element and element in FLOATING), key=_epsilon, default=FLOAT)


def _epsilon(element: ElementType) -> float:
    return float(ml_dtypes.finfo(element.dtype).eps)
