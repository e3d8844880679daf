"""Does a tensor that two models share hold one value in both? A tool may keep a name and change its meaning.

This decides only where a diff is cut into steps. Verdicts are worked out afterwards, on the user's inputs.
"""

import heapq
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property

from inspector.backends.numpy import Numpy
from inspector.diffing.matching import scopes_of_tensors
from inspector.errors import CannotRunError, InspectorError
from inspector.evaluation.fitting import fitting
from inspector.evaluation.live_values import LiveValues
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN
from inspector.graph.types import FLOAT16, Value
from inspector.graph.walking import needed_for
from inspector.inputs.chosen import choose_inputs
from inspector.inputs.reading import required_inputs
from inspector.inputs.variations import with_padded_masks
from inspector.numerics.differences import compare
from inspector.numerics.tolerances import Tolerance
from inspector.rewriting.records import Trace
from inspector.statuses import CHANGED, SAME

_FARTHEST = 64  # nodes through which a difference is followed
_MOST_JOINS = 4  # at which it is followed anew, with the branch that comes in there


def probe_inputs(graph: Graph, reference: Numpy) -> dict[str, Value]:
    """With masks padded, or a masked tensor would pass for the unmasked one."""
    inputs = choose_inputs(graph, None, None, fitting(reference.fallback))
    return dict(next(with_padded_masks(inputs, inputs.generator), inputs).values if inputs.generator else inputs.values)


def takes_inputs_of(graph: Graph, other: Graph) -> bool:
    own, others = ([(name, each.type(name)) for name in required_inputs(each)] for each in (graph, other))
    return own == others


def probe_tolerance(graph: Graph) -> float:
    return 2e-2 if any(known.element == FLOAT16 for known in graph.types.values()) else 1e-3


class SharedValues:
    """Both graphs have one set of keys. Each question is asked of the source's values, on generated inputs.

    Those are made for `origin`, an earlier form of the source, unless that takes other inputs.
    """

    def __init__(self, source: Graph, target: Graph, origin: Graph, reference: Numpy, order: Mapping[str, int]) -> None:
        self._source, self._target, self._reference, self._order = source, target, reference, order
        self._origin = origin
        self.old_tensors, self.new_tensors = scopes_of_tensors(source).keys(), scopes_of_tensors(target).keys()
        self._known_to_differ: set[str] = set()

    def is_shared(self, tensor: str) -> bool:
        return tensor in self.old_tensors and tensor in self.new_tensors

    def is_retyped(self, tensor: str) -> bool:
        old, new = self._source.dtype(tensor), self._target.dtype(tensor)
        return self.is_shared(tensor) and None not in (old, new) and old != new

    def are_equal(self, old: str, new: str) -> bool:
        """False if that cannot be told. Two tensors that both models have may be close by chance."""
        try:
            are_both_shared = self.is_shared(old) and self.is_shared(new)
            return self._agrees(old, self._in_target([new], {})[new], is_exact=are_both_shared)
        except InspectorError:
            return False

    def differences_from(self, tensors: Iterable[str]) -> set[str] | None:
        """The tensors that differ until later nodes make up for it. `None` if none do, or if that cannot be told."""
        starts = set(tensors)
        for _ in range(_MOST_JOINS + 1):
            differing, is_made_up_for = self._follow(starts)
            if is_made_up_for:
                self._known_to_differ.update(differing)
                return differing
            if not (others := self._changes_beside(differing, starts)):
                break
            starts |= others
        return None

    def _follow(self, starts: set[str]) -> tuple[set[str], bool]:
        differing: dict[str, Value] = {}
        waiting = sorted((self._position(name), name) for name in starts)
        seen = set(waiting)
        with suppress(InspectorError):
            while waiting:
                _, name = heapq.heappop(waiting)
                value = self._in_target([name], differing, anew=True)[name]
                if self.is_shared(name) and self._agrees(name, value):
                    continue
                if self._target.is_output(name) or len(differing) == _FARTHEST:
                    return set(differing), False
                differing[name] = value
                for reader in self._target.readers(name):
                    for entry in {(self._order[reader.name], output) for output in reader.outputs if output} - seen:
                        seen.add(entry)
                        heapq.heappush(waiting, entry)
            return set(differing), True
        return set(differing), False

    def _changes_beside(self, differing: set[str], starts: set[str]) -> set[str]:
        """Where rewired branches begin that join the differing tensors. A Transpose is moved along all of them."""
        target, first = self._target, min(map(self._position, starts))
        joining = {read for name in differing for reader in target.readers(name) for read in reader.inputs}
        nodes = needed_for(target, joining, lambda name: name in differing or self._position(name) <= first)
        rewired = (node for node in nodes if (old := self._source.nodes.get(node.name)) and old.inputs != node.inputs)
        return {name for node in rewired for name in node.outputs if self.is_shared(name)} - starts

    def _position(self, tensor: str) -> int:
        producer = self._target.producer(tensor)
        return self._order[producer.name] if producer else -1

    @cached_property
    def _values(self) -> LiveValues:
        probed = self._origin if takes_inputs_of(self._source, self._origin) else self._source
        return LiveValues(Trace(self._source), probe_inputs(probed, self._reference), self._reference.fallback)

    @cached_property
    def _tolerance(self) -> Tolerance:
        return Tolerance(probe_tolerance(self._target))

    def _in_source(self, tensors: list[str]) -> dict[str, Value]:
        if any(self._source.scope_of(name) != MAIN for name in tensors):
            raise CannotRunError("Tensors inside subgraphs are not run.")
        return self._values.at(0, tensors)

    def _agrees(self, old: str, value: Value, is_exact: bool = False) -> bool:
        before = on_host(self._in_source([old])[old])
        status = compare(old, before, on_host(value), lambda _: self._tolerance).status
        return status == SAME if is_exact else status != CHANGED

    def _in_target(self, tensors: list[str], known: Mapping[str, Value], anew: bool = False) -> dict[str, Value]:
        """Computed from the nearest shared tensors. With `anew`, a shared tensor is not taken for itself."""
        target = self._target

        def is_given(name: str) -> bool:
            is_other = self.is_retyped(name) or name in self._known_to_differ
            return self.is_shared(name) and not is_other and not (anew and name in tensors)

        nodes = needed_for(target, tensors, lambda name: name in known or is_given(name))
        if any(node.scope != MAIN for node in nodes):
            raise CannotRunError("Tensors inside subgraphs are not run.")
        read = {*tensors, *(name for node in nodes for name in target.reads(node))}
        values = {**self._in_source([name for name in read if is_given(name) and name not in known]), **known}
        interpreter = self._reference.interpreter(target)
        interpreter.run(nodes, values)
        return {name: interpreter.read(name, values) for name in tensors}
