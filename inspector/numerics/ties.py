"""Another runtime may round a requantised value the other way, but only where it lies near a tie."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import ml_dtypes
import numpy as np

from inspector.errors import InspectorError
from inspector.evaluation.dispatch import OUR_NUMPY
from inspector.evaluation.interpreter import Interpreter, Values
from inspector.evaluation.runs import Fallback, Run, Trips
from inspector.evaluation.values import on_host
from inspector.graph.nodes import Node
from inspector.graph.types import FLOATING, Array, ElementType, Value
from inspector.kernels.cpu.requantization import UNROUNDED
from inspector.numerics.noise import distance_between
from inspector.operators.operator import operator_of
from inspector.operators.schemas import given_inputs
from inspector.placement.providers import CPU

_MARGIN = 2  # times as many elements, and times as far, as were seen to move


@dataclass(frozen=True, eq=False)
class Ties:
    """The fragment is run twice more: with every value near a tie rounded down, and with every one rounded up."""

    run: Run
    fallback: Fallback | None
    epsilons: float  # how far from a tie is near, in those of the scales' type

    def unexplained(self, name: str, new: Array, suspects: Array, allowed: Array | float) -> Array:
        """`allowed` is how far `new` may be from numpy's result for other reasons."""
        old = self.run.results[name].astype(np.float64)
        tipped = [results[name] for results, _ in self._tipped if np.shape(results[name]) == old.shape]
        low, high = np.fmin.reduce([old, *tipped]), np.fmax.reduce([old, *tipped])
        outside = np.asarray(suspects & (distance_between(np.clip(new.astype(np.float64), low, high), new) > allowed))
        if not any(spreads for _, spreads in self._tipped):
            return outside
        # Any mixture of those values may have tipped, and it tips others in turn. We cannot tell which, only how many.
        moves = np.nan_to_num(distance_between(low, high), posinf=0)
        if suspects.sum() > _MARGIN * np.count_nonzero(moves):
            return outside
        return np.asarray(outside & (distance_between(old, new) > _MARGIN * moves.max(initial=0) + allowed))

    @cached_property
    def _tipped(self) -> list[tuple[dict[str, Value], bool]]:
        fragment, found = self.run.fragment, []
        inputs = {name: value for name, value in self.run.values.items() if name not in fragment.producers}
        for epsilons in (-self.epsilons, self.epsilons):
            interpreter = _AtTies(fragment.graph, CPU, self.fallback, epsilons=epsilons)
            try:
                found.append((interpreter.run_fragment(fragment, inputs).results, interpreter.spreads))
            except InspectorError:  # a tipped value was an index or a size
                continue
        return found


@dataclass(kw_only=True)
class _AtTies(Interpreter):
    epsilons: float
    tipped: set[str] = field(default_factory=set)  # tensors that hold a tipped value
    spreads: bool = False  # one of them was computed with, and not only moved or dequantised

    def compute(self, node: Node, values: Values, trips: Trips) -> Sequence[Value]:
        operator, results = operator_of(node), super().compute(node, values, trips)
        if self.tipped.intersection(node.inputs):
            self.tipped.update(filter(None, node.outputs))
            self.spreads |= not (operator.moves or operator.dequantises or operator.reads_only_shapes)
        if not operator.requantises or self.kernels[node.name] != OUR_NUMPY or results[0].dtype.kind not in "iu":
            return results
        tipped = self._tipped_result(node, values)
        if not np.array_equal(tipped, results[0]):
            self.tipped.add(node.outputs[0])
        return [tipped]

    def _tipped_result(self, node: Node, values: Values) -> Array:
        kernel = UNROUNDED.find(node.domain, node.op, self.graph.model.opsets[node.domain])
        assert kernel
        inputs = [on_host(self.read(name, values)) if name else None for name in given_inputs(node)]
        scales = {i: x for i, x in enumerate(inputs) if x is not None and ElementType.of(x.dtype) in FLOATING}
        epsilon = max(float(ml_dtypes.finfo(scale.dtype).eps) for scale in scales.values())
        wide = [scales[i].astype(np.float64) if i in scales else x for i, x in enumerate(inputs)]
        with np.errstate(all="ignore"):
            return kernel.function(*wide, **node.attrs).moved_by(self.epsilons * epsilon).rounded()
