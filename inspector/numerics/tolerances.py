"""How far two floating tensors may differ and still count as rounding. docs/verdicts.md gives the reasons."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from weakref import WeakKeyDictionary

import ml_dtypes
import numpy as np

from inspector.errors import InspectorError
from inspector.evaluation.runs import Fallback, Fragment, Run
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.types import BFLOAT16, DOUBLE, FLOAT, FLOAT16, FLOATING, Array, ElementType
from inspector.graph.walking import needed_in_main
from inspector.numerics.in_float64 import Errors
from inspector.numerics.noise import Noise, distance_between, is_numeric, unexplained
from inspector.numerics.rounding import room_for
from inspector.numerics.ties import Ties
from inspector.operators.operator import operator_of, permitted_losses

EPSILONS = 4
_GPU_EPSILONS = 64  # of float: WGSL allows exp, log and sqrt several ULP each
_AT_OUTPUTS = {DOUBLE: 1e-6, FLOAT: 1e-3, FLOAT16: 2e-2, BFLOAT16: 1.6e-1}
_SMALLEST_MASK, _MASK_GAP = 2.0**9, 6  # a mask's value is large, and 2^6 times the next below it
_SAMPLE = 1 << 14
_MOST_PERMITTED = 0.3  # or over many nodes, no result could be wrong
SMALLEST_NORMAL = 2.0**-126


@dataclass(frozen=True, eq=False)
class Tolerance:
    """`b` is close to `a` where |a - b| ≤ relative · (|a| + the tensor's magnitude) + of_own_size · |a| + absolute."""

    relative: float
    absolute: Array | float = 0.0
    of_own_size: float = 0.0
    # Measures, which costs more runs. Given `a`, `b` and which elements are not close, it keeps the truly far ones.
    still_far: Callable[[Array, Array, Array], Array] | None = None
    covers_integers: bool = False

    @property
    def is_exact(self) -> bool:
        return self.relative == self.of_own_size == 0 and not np.any(self.absolute) and not self.still_far

    def allowed(self, old: Array) -> Array:
        with np.errstate(all="ignore"):
            allowed = (self.relative + self.of_own_size) * np.abs(old.astype(np.float64)) + self.absolute
        return np.asarray(allowed + (self.relative * magnitude(old) if self.relative else 0))

    def exceeded(self, old: Array, new: Array) -> Array:
        """For numbers whose bits differ. An infinity or a NaN is close to nothing else."""
        errors = distance_between(old, new)
        if not ElementType.of(old.dtype).is_floating:
            return np.asarray(errors > self.absolute if np.any(self.absolute) else old != new)
        # If it is exact, even the sign of a zero counts.
        return np.asarray(np.isinf(errors) | (errors > self.allowed(old)) | self.is_exact)

    def __or__(self, other: "Tolerance") -> "Tolerance":
        """The wider of two that measure nothing."""
        relative, of_own_size = max(self.relative, other.relative), max(self.of_own_size, other.of_own_size)
        return Tolerance(relative, np.maximum(self.absolute, other.absolute), of_own_size)


@dataclass(frozen=True)
class Tolerances:
    """The user's relative tolerances. `None` derives one from the types."""

    region: float | None = None
    outputs: float | None = None
    min_cosine: float | None = None  # the budget of a conversion

    def __post_init__(self) -> None:
        for value in (self.region, self.outputs):
            if value is not None and not (isinstance(value, int | float) and 0 <= value < math.inf):
                raise InspectorError(f"A tolerance cannot be {value!r}. Give a number, 0 or more.")

    def estimated(self, run: Run, name: str) -> Tolerance:
        """From the types and the operators alone, for a value that leaves a run on numpy."""
        roundings = max(1, sum(not operator_of(node).is_exact for node in run.fragment.nodes))
        narrow = Tolerance(EPSILONS * epsilon(narrowest_in(run, name)) * math.sqrt(roundings))
        return narrow | _of_accumulators(run, name)

    def for_our_shaders(self, run: Run, name: str, fallback: Fallback | None) -> Tolerance:
        """They compute narrow floats in float and round once, as numpy does."""
        if all(operator_of(node).is_exact for node in run.fragment.nodes):
            return Tolerance(0.0)
        if self.region is not None:
            return Tolerance(self.region)
        narrowest, inside = narrowest_in(run, name), _of_accumulators(run, name)
        tips = _quantises_what_it_rounds(run.fragment)
        noise = Noise(run, fallback, Errors(in_operands=EPSILONS * epsilon(FLOAT), moves_quantised=tips))
        step = max(SMALLEST_NORMAL, smallest_step(narrowest))
        relative = max(inside.relative, _GPU_EPSILONS * epsilon(FLOAT))

        def still_far(old: Array, new: Array, suspects: Array) -> Array:
            return unexplained(name, distance_between(old, new), suspects, [noise])

        if not is_numeric(run.results[name]):
            return Tolerance(relative, step) | self.estimated(run, name)
        return Tolerance(relative, inside.absolute + step, EPSILONS * epsilon(narrowest), still_far, tips)

    def for_other_runtime(self, run: Run, name: str, fallback: Fallback | None) -> Tolerance:
        """Other kernels may accumulate in float16 or use WGSL's coarse sin, so they get the tolerance of outputs."""
        ours = self.for_our_shaders(run, name, fallback)
        if self.region is not None or ours.is_exact:
            return ours
        loose = _AT_OUTPUTS[_narrowest(map(run.fragment.graph.dtype, run.fragment.producers))]
        if all(
            operator.is_exact or operator.is_exact_when_widened for operator in map(operator_of, run.fragment.nodes)
        ):
            return replace(ours, of_own_size=loose)  # no element has a part in another's rounding
        theirs = replace(ours, relative=max(ours.relative, loose), absolute=ours.absolute + _permitted(run, name))
        return _with_ties(theirs, name, Ties(run, fallback, EPSILONS)) if _requantises(run.fragment) else theirs

    def for_output(self, graph: Graph, output: str) -> Tolerance:
        return Tolerance(self.at_outputs_in([computed_in(graph, output)]))

    def at_outputs_in(self, elements: Iterable[ElementType | None]) -> float:
        return _AT_OUTPUTS[_narrowest(elements)] if self.outputs is None else self.outputs


_narrowest_behind: WeakKeyDictionary[Graph, dict[str, ElementType | None]] = WeakKeyDictionary()  # outputs share it


def computed_in(graph: Graph, output: str) -> ElementType:
    """The narrowest float that an output is computed in. Passing through a type is not computing in it."""
    known = _narrowest_behind.setdefault(graph, {})
    for node in needed_in_main(graph, [output], known):
        nodes = [node, *(inner for scope in node.subgraphs for inner in graph.walk(scope))]
        computed = (name for each in nodes if not operator_of(each).is_exact for name in each.outputs)
        elements = [*map(graph.dtype, computed), *map(known.get, graph.reads(node))]
        floats = (element for element in elements if element in FLOATING)
        known |= dict.fromkeys(filter(None, node.outputs), max(floats, key=epsilon, default=None))
    return _narrowest([graph.dtype(output), known.get(output)])


def narrowest_in(run: Run, name: str) -> ElementType:
    """A narrow input loses nothing: only what is computed in a type is rounded to it."""
    computed = [run.fragment.exits[name], *run.fragment.producers]
    values = (run.values.get(each) for each in computed)
    held = (on_host(member) for value in values for member in (value if isinstance(value, list) else [value]))
    return _narrowest(ElementType.of(each.dtype) for each in held if isinstance(each, np.ndarray))


def _permitted(run: Run, name: str) -> Array | float:
    share = min(math.hypot(*permitted_losses(run.fragment.nodes)), _MOST_PERMITTED)
    if not share or not is_numeric(result := run.results[name]):
        return 0.0
    if not (result.size and result.ndim and ElementType.of(result.dtype).is_floating):
        return 0.0
    values = np.nan_to_num(result.astype(np.float64), posinf=0, neginf=0)
    return np.asarray(share * np.sqrt(np.square(values).mean(-1, keepdims=True)))


def _quantises_what_it_rounds(fragment: Fragment) -> bool:
    operators = ((operator_of(node), node) for node in fragment.nodes)
    return any(
        each.quantises and not each.requantises and node.inputs[0] in fragment.producers for each, node in operators
    )


def _requantises(fragment: Fragment) -> bool:
    return any(operator_of(node).requantises for node in fragment.nodes)


def _with_ties(tolerance: Tolerance, name: str, ties: Ties) -> Tolerance:
    def still_far(old: Array, new: Array, suspects: Array) -> Array:
        is_float = ElementType.of(old.dtype).is_floating
        far = ties.unexplained(name, new, suspects, tolerance.allowed(old) if is_float else 0.0)
        if tolerance.still_far and (is_float or tolerance.covers_integers) and far.any():
            return tolerance.still_far(old, new, far)
        return far

    return replace(tolerance, still_far=still_far, covers_integers=True)


def _of_accumulators(run: Run, name: str) -> Tolerance:
    """What long sums may lose when they are added up in another order. Narrow floats are accumulated in float."""
    graph, tensor, narrowest = run.fragment.graph, run.fragment.exits[name], narrowest_in(run, name)
    unit = EPSILONS * epsilon(DOUBLE if narrowest == DOUBLE else FLOAT)
    # Independent roundings add up like the root of their number.
    growth = math.sqrt(max(1, sum(not operator_of(node).is_exact for node in run.fragment.nodes)))
    absolute: Array | float = 0.0
    for node in run.fragment.nodes:
        room, result = room_for(graph, node, run.values), on_host(run.values.get(node.outputs[0]))
        if not isinstance(result, np.ndarray):
            continue
        growth += room.growth
        if node.outputs[0] == tensor and np.shape(room.terms) in ((), result.shape):
            absolute = unit * room.terms
        elif np.any(room.terms) and (size := magnitude(result)):
            growth += magnitude(np.asarray(room.terms)) / size
    return Tolerance(min(unit * growth, _AT_OUTPUTS[DOUBLE if narrowest == DOUBLE else FLOAT]), absolute)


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
    return max((element for element in elements if element and element in FLOATING), key=epsilon, default=FLOAT)


@cache
def epsilon(element: ElementType) -> float:
    return float(ml_dtypes.finfo(element.dtype).eps)


def smallest_step(element: ElementType) -> float:
    """Below its smallest normal number, a float's steps stop shrinking."""
    return float(ml_dtypes.finfo(element.dtype).smallest_subnormal)
