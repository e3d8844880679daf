"""Generated inputs that reach the rows of a table which a step changed. Random indices would miss one of thousands."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice

import numpy as np

from inspector.checking.far_positions import LONGEST_SEQUENCE, of_length
from inspector.checking.region import Region
from inspector.errors import InspectorError
from inspector.evaluation.interpreter import Interpreter
from inspector.evaluation.nudges import upstream
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import SIGNED, UNSIGNED, Array, Value
from inspector.graph.walking import needed_for
from inspector.inputs.chosen import ChosenInputs
from inspector.inputs.generated import InputGenerator, as_element
from inspector.inputs.given import as_taken_by
from inspector.operators.families.attention_inputs import slots_of
from inspector.operators.operator import Indices, operator_of
from inspector.wording import quoted

_MOST_SAMPLES = 3  # for one table
_OUTLYING = 8  # times the median change, where every row changed a little
_FARTHEST = 8  # nodes between a constant and the table made of it


def reaching_changed_rows(region: Region, inputs: ChosenInputs) -> Iterator[ChosenInputs]:
    """The rows that changed most come first."""
    if inputs.generator is None:
        return
    before, after = region.before.graph, region.after.graph
    for old, new in _lookups(region):
        for slot in filter(_tables(after, new).__contains__, _tables(before, old)):
            with suppress(InspectorError):  # the step's own verdict says what cannot be run
                change = _change(_computed(before, old.inputs[slot], {}), _computed(after, new.inputs[slot], {}))
                if change is not None:
                    kind = _FusedLookup if slots_of(old).tables else _Lookup
                    lookup = kind(before, old, slot, change, inputs, inputs.generator)
                    yield from list(lookup.by_indices()) or lookup.by_length()


def _lookups(region: Region) -> Iterator[tuple[Node, Node]]:
    """The nodes, before and after, that choose from a constant table which the region makes or reads."""
    before, after = region.before.graph, region.after.graph
    nodes = dict.fromkeys(node for node in region.after.nodes if _tables(after, node))
    tables = [name for name in region.after.exits.values() if _is_fixed(after, name)]
    for _ in range(_FARTHEST):
        readers = dict.fromkeys(reader for name in tables for reader in after.readers(name))
        nodes |= dict.fromkeys(
            node for node in readers if any(node.inputs[slot] in tables for slot in _tables(after, node))
        )
        tables = [name for node in readers for name in node.outputs if name and _is_fixed(after, name)]
    for new in nodes:
        alike = (node for node in region.before.nodes if node.inputs[1:] == new.inputs[1:])
        olds = [before.nodes.get(new.name), before.producer(new.outputs[0]), *alike, *region.before.nodes]
        if old := next((node for node in olds if node and node.op == new.op and _tables(before, node)), None):
            yield old, new


def _tables(graph: Graph, node: Node) -> list[int]:
    """The slots of the constant tables from which the node chooses, by inputs that are not constant."""
    slots = [slot for tables in slots_of(node).tables.values() for slot in tables if _input(node, slot)]
    if not slots and (operator_of(node).indices or node.is_op("Slice")):
        slots = [0]
    if not slots or all(_is_fixed(graph, name) for name in node.inputs if name):
        return []
    return [slot for slot in slots if _is_fixed(graph, node.inputs[slot])]


def _input(node: Node, slot: int) -> str:
    return node.inputs[slot] if slot < len(node.inputs) else ""


def _is_fixed(graph: Graph, tensor: str, reach: int = _FARTHEST) -> bool:
    if tensor in graph.initializers:
        return True
    node = graph.producer(tensor)
    if node is None or node.subgraphs or not reach:
        return False
    return all(_is_fixed(graph, name, reach - 1) for name in node.inputs if name)


def _computed(graph: Graph, tensor: str, given: Mapping[str, Value]) -> Array:
    interpreter, values = Interpreter(graph), as_taken_by(graph, given)
    interpreter.run(needed_for(graph, [tensor], values.__contains__), values)
    return np.asarray(on_host(interpreter.read(tensor, values)))


def _change(old: Array, new: Array) -> Array | None:
    """For each element of the old table, how far it moved; 0 unless it stands out. One that was cut off moved most."""
    if old is new or old.ndim != new.ndim or not old.ndim or not old.size:
        return None
    shared = tuple(slice(min(sizes)) for sizes in zip(old.shape, new.shape))
    change = np.full(old.shape, np.inf, np.float32)
    old, new = old[shared], new[shared]
    if object in (old.dtype, new.dtype):
        change[shared] = old != new
    else:
        with np.errstate(all="ignore"):
            wide = np.float32 if max(old.itemsize, new.itemsize) <= 4 and old.dtype.kind not in "iu" else np.float64
            old, new = old.astype(wide, copy=False), new.astype(wide, copy=False)
            change[shared] = np.abs(old - new)
            change[shared][(old == new) | (np.isnan(old) & np.isnan(new))] = 0
            change[np.isnan(change)] = np.inf
    if np.count_nonzero(change) > change.size * 0.9 and change.size > _OUTLYING**2:
        change[change < min(_OUTLYING * np.median(change), change.max())] = 0
    return change if change.any() else None


class _Lookup:
    def __init__(
        self, graph: Graph, node: Node, slot: int, change: Array, inputs: ChosenInputs, generator: InputGenerator
    ) -> None:
        self._graph, self._node, self._change, self._inputs, self._generator = graph, node, change, inputs, generator
        self._slot, self._purpose = slot, f"the changed part of {quoted(node.inputs[slot])}"

    def by_indices(self) -> Iterator[ChosenInputs]:
        """Puts the rows into an input that the indices are made of, less what the model adds to it."""
        if (indices := self._indices()) is None or not (tensor := _input(self._node, indices.slot)):
            return
        for name in upstream(self._graph, [tensor])[0]:
            role = self._generator.roles.get(name)
            if not role or role.element not in (*SIGNED, *UNSIGNED) or role.kind == "mask":
                continue
            like = self._inputs.values[name]
            at_zero = _computed(self._graph, tensor, {**self._inputs.values, name: np.zeros_like(like)})
            if not at_zero.size:
                continue
            rows = self._rows(None if indices.along_axis else at_zero.shape[-1]) - at_zero.min()
            at_once = max(1, like.size // rows.shape[1])
            parts = [rows[start : start + at_once] for start in range(0, len(rows), at_once)[:_MOST_SAMPLES]]
            for attempt in (parts, [rows[:1]]):  # where the place of an index matters too, one row goes everywhere
                values = (as_element(np.resize(part, like.shape), role.element) for part in attempt)
                samples = (
                    self._inputs.varied({name: each}, f"{quoted(name)} reaching {self._purpose}") for each in values
                )
                if found := list(filter(self._is_reached, samples)):
                    yield from found
                    return

    def by_length(self) -> Iterator[ChosenInputs]:
        """A table of positions is read as far as a sequence is long."""
        if self._is_reached(self._inputs):
            return
        generator, dimensions = self._generator, self._generator.dimensions
        place = np.unravel_index(self._change.argmax(), self._change.shape)
        lengths = sorted({int(index) + 1 for index in place if index < LONGEST_SEQUENCE})
        batches = dict.fromkeys(filter(dimensions.is_batch, dimensions.free), 1)
        for length in lengths:
            for dim in sorted(dimensions.free, key=dimensions.is_batch):
                with suppress(InspectorError):
                    longer = generator.resized(dimensions.consistent({**generator.sizes, **batches, dim: length}))
                    sample = self._inputs.drawn_by(longer).varied({}, f"a length that reaches {self._purpose}")
                    if self._is_reached(sample):
                        yield sample
                        return

    def _indices(self) -> Indices | None:
        return operator_of(self._node).indices

    def _rows(self, coordinates: int | None) -> Array:
        """One to a line: an index along the node's axis, or so many leading coordinates."""
        attrs = self._node.attrs
        if coordinates is None:
            change, coordinates = np.moveaxis(self._change, attrs.get("axis", attrs.get("gather_axis", 0)), 0), 1
        else:
            change = self._change.max(axis=tuple(range(attrs.get("batch_dims", 0))))
        by_row = change.reshape(math.prod(change.shape[:coordinates]), -1).max(axis=1)
        order = np.argsort(-by_row, kind="stable")[: np.count_nonzero(by_row)]
        return np.stack(np.unravel_index(order, change.shape[:coordinates]), axis=1)

    def _is_reached(self, sample: ChosenInputs) -> bool:
        """Runs the lookup on the changes in place of the table."""
        try:
            given = {**sample.values, self._node.inputs[0]: self._change}
            return bool(_computed(self._graph, self._node.outputs[0], given).any())
        except InspectorError:
            return False


class _FusedLookup(_Lookup):
    """Its node computes with the rows, so only its indices can tell which are reached."""

    def by_length(self) -> Iterator[ChosenInputs]:
        if slots_of(self._node).counts.get(self._indices().slot) == "positions":
            rows, how = self._rows(None)[:, 0], f"a length that reaches {self._purpose}"
            samples = (sample for row in (rows[0], rows.min()) for sample in of_length(self._inputs, int(row) + 1, how))
            yield from islice(samples, 1)

    def _indices(self) -> Indices:
        return Indices(next(slot for slot, tables in slots_of(self._node).tables.items() if self._slot in tables))

    def _is_reached(self, sample: ChosenInputs) -> bool:
        indices = _computed(self._graph, self._node.inputs[self._indices().slot], sample.values)
        return bool(np.isin(indices, self._rows(None)).any())
