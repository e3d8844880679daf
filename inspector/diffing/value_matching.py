"""Where names are lost and structure has changed, pairs the tensors of two models by their values."""

from bisect import bisect_right
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from inspector.backends.numpy import Numpy
from inspector.diffing.matching import Matching, function_of
from inspector.diffing.shared_values import probe_inputs, probe_tolerance
from inspector.errors import InspectorError
from inspector.evaluation.live_values import LiveValues
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN, Node
from inspector.graph.types import FLOATING, Array, ElementType, Value
from inspector.rewriting.records import Trace

_SKETCHED = 64  # elements of each tensor
_MOST_AHEAD = 64  # tensors of the same type and shape that are tried, going forwards
_MOST_BEHIND = 24  # tensors that are tried, going backwards


def match_by_values(matching: Matching, source: Graph, target: Graph, reference: Numpy) -> None:
    """Adds pairs to `matching`. A wrong one only moves a cut, as the verdicts are worked out afterwards."""
    inputs = probe_inputs(source, reference)
    for_target = {new: inputs[old] for new, old in matching.tensors.items() if old in inputs}
    old, new = _Side(source, inputs, reference), _Side(target, for_target, reference)
    pairing = _Pairing(matching, old, new, reference)
    pairing.forwards(same_maker=True)
    pairing.forwards(same_maker=False)
    pairing.backwards()
    matching.match_loosely()  # more places to go back from
    pairing.backwards()


@dataclass(frozen=True, eq=False)
class _Sketch:
    kind: Hashable  # its type and shape
    elements: Array

    @staticmethod
    def of(value: Value) -> "_Sketch | None":
        """Only of floats that vary: sizes, masks and zeros are often equal by chance."""
        array = on_host(value)
        if not isinstance(array, np.ndarray) or ElementType.of(array.dtype) not in FLOATING or not array.size:
            return None
        places = np.random.default_rng(0).integers(array.size, size=_SKETCHED)
        with np.errstate(all="ignore"):
            elements = array.flat[places].astype(np.float64)
        return (
            _Sketch((array.dtype, array.shape), elements) if array.size == 1 or np.unique(elements).size > 1 else None
        )

    def is_like(self, other: "_Sketch | None", tolerance: float) -> bool:
        if other is None or self.kind != other.kind:
            return False
        typical = float(np.median(np.nan_to_num(np.abs(self.elements), posinf=0)))
        return np.allclose(other.elements, self.elements, tolerance, tolerance * typical, equal_nan=True)


class _Side:
    def __init__(self, graph: Graph, inputs: dict[str, Value], reference: Numpy) -> None:
        self.graph, self._live = graph, LiveValues(Trace(graph), inputs, reference.fallback)
        self.nodes = [node for node in graph.order(MAIN) if node.constant is None]
        self.sketches: dict[str, _Sketch] = {}  # producers first
        for name in (name for node in self.nodes for name in node.outputs if name):
            with suppress(InspectorError):
                if not self._has_collapsed(name) and (sketch := _Sketch.of(self.value(name))):
                    self.sketches[name] = sketch

    def _has_collapsed(self, tensor: str) -> bool:
        """Strides may leave one pixel of a small image. Layouts that differ on a real one are then equal."""
        axes = zip(self.graph.type(tensor).shape or (), getattr(self.value(tensor), "shape", ()))
        return any(size == 1 != declared for declared, size in islice(axes, 2, None))

    def value(self, tensor: str) -> Value:
        return self._live.at(0, [tensor])[tensor]

    def maker(self, tensor: str) -> Hashable:
        return (node := self.graph.producer(tensor)) and function_of(self.graph, node)


class _Pairing:
    def __init__(self, matching: Matching, old: _Side, new: _Side, reference: Numpy) -> None:
        self._matching, self._old, self._new = matching, old, new
        self._interpreter, self._tolerance = reference.interpreter(new.graph), probe_tolerance(new.graph)
        self._places = {name: place for place, node in enumerate(old.nodes) for name in node.outputs}
        self._of_kind: dict[Hashable, list[str]] = {}
        for name, sketch in old.sketches.items():
            self._of_kind.setdefault(sketch.kind, []).append(name)

    def forwards(self, same_maker: bool) -> None:
        """Among equal values, the first with the same maker is taken. Another maker must be the only choice."""
        paired, reached = self._matching.tensors, dict[str, int]()  # how far along the source each tensor lies
        for node in self._new.nodes:
            start = max((reached.get(name, -1) for name in self._new.graph.reads(node)), default=-1)
            for name in filter(None, node.outputs):
                if name not in paired and name in self._new.sketches:
                    equal = self._equal_after(start, self._new.sketches[name])
                    if same_maker:
                        chosen = list(islice((old for old in equal if self._have_one_maker(name, old)), 1))
                    else:
                        chosen = list(islice(equal, 2))
                    if len(chosen) == 1:
                        self._matching.pair(name, chosen[0])
                reached[name] = self._places.get(paired.get(name, ""), start)

    def backwards(self) -> None:
        """Behind a fault no values are equal. There a node is run on the source's tensors, to see which it reads."""
        paired = self._matching.tensors
        for node in reversed(self._new.nodes):
            new, unknown = node.outputs[0], {name for name in node.inputs if name not in paired} & {*self._new.sketches}
            result = self._old.sketches.get(paired.get(new, ""))
            if len(unknown) == 1 and result and not result.is_like(self._new.sketches.get(new), self._tolerance):
                (name,) = unknown
                fitting = [old for old in self._behind(paired[new], name) if self._gives(node, name, old, result)]
                self._pair_nearest(name, fitting)

    def _equal_after(self, start: int, sketch: _Sketch) -> Iterator[str]:
        alike = self._of_kind.get(sketch.kind, [])
        first = bisect_right(alike, start, key=self._places.__getitem__)
        for name in alike[first : first + _MOST_AHEAD]:
            if not self._matching.is_taken(name) and sketch.is_like(self._old.sketches[name], self._tolerance):
                yield name

    def _behind(self, tensor: str, like: str) -> Iterator[str]:
        """The nearest of those that it is made from, up to any that are paired."""
        seen, queue = {tensor}, deque([tensor])
        while queue and len(seen) <= _MOST_BEHIND:
            node = self._old.graph.producer(queue.popleft())
            for name in node.inputs if node else ():
                if name not in seen and name in self._old.sketches and not self._matching.is_taken(name):
                    seen.add(name)
                    queue.append(name)
                    if self._old.sketches[name].kind == self._new.sketches[like].kind:
                        yield name

    def _gives(self, node: Node, unknown: str, old: str, result: _Sketch) -> bool:
        paired = self._matching.tensors
        try:
            values = {
                name: self._old.value(paired[name]) if name in paired else self._new.value(name)
                for name in self._new.graph.reads(node)
                if name != unknown and self._new.graph.constant(name) is None
            }
            results = self._interpreter.results(node, values | {unknown: self._old.value(old)})
        except InspectorError:
            return False
        return result.is_like(_Sketch.of(results[node.outputs[0]]), self._tolerance)

    def _pair_nearest(self, new: str, olds: Sequence[str]) -> None:
        if olds:
            self._matching.pair(new, next((old for old in olds if self._have_one_maker(new, old)), olds[0]))

    def _have_one_maker(self, new: str, old: str) -> bool:
        return self._new.maker(new) == self._old.maker(old)
