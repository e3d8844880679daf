"""Cuts the difference between two graphs into the smallest rewrites that each leave a valid graph.

The target's nodes are settled producers first. So all that a new node reads is final already, and no cycle can form.
"""

from collections.abc import Hashable, Iterable, Iterator, Set
from dataclasses import replace
from functools import cached_property

from inspector.backends.numpy import Numpy
from inspector.diffing.grafting import Part, definer, graft, outputs_of
from inspector.diffing.matching import contents_first, function_of, needs, scopes_of_tensors
from inspector.diffing.shared_values import SharedValues
from inspector.graph.core import Graph, by_index
from inspector.graph.nodes import Initializer, Node
from inspector.graph.rewiring import is_wide, redirected
from inspector.operators.schemas import given_inputs, is_random
from inspector.rewriting.proposals import Observed


class Splitter:
    def __init__(self, source: Graph, target: Graph, origin: Graph, reference: Numpy) -> None:
        self.graph, self._source, self._target = source, source, target
        self._nodes = contents_first(target)
        self._shared = SharedValues(
            source, target, origin, reference, {node.name: position for position, node in enumerate(self._nodes)}
        )
        self._definers: dict[str, Part] = dict(target.initializers.items())  # the target's, asked for at every node
        self._definers.update((name, node) for node in self._nodes for name in node.outputs if name)
        self._settled: set[Part] = set()  # in place, with all that they need

    def steps(self) -> Iterator[Observed]:
        yield from self._dead_code(self._shared.old_tensors)
        parts = self._in_order_of_use()
        for part in parts:
            if part not in self._settled and any(map(self._shared.is_shared, outputs_of(part))):
                yield from self._settle(part)
        for part in [*reversed(self._nodes), *parts]:  # what the target holds but does not use, subgraphs whole
            if missing := self._unsettled([part]):
                yield self._take(missing)
        yield from self._dead_code(scopes_of_tensors(self.graph).keys())

    def _in_order_of_use(self) -> list[Part]:
        """A constant comes just before its first reader, which its step may have to include."""
        target, parts = self._target, list[Part | None]()
        for node in (node for node in self._nodes if node.constant is None):
            parts += map(self._definers.get, node.inputs)
            parts.append(node)
        everything = [*parts, *self._nodes, *sorted(target.initializers.values(), key=by_index)]
        return sorted(dict.fromkeys(filter(None, everything)), key=self._cut_off().__contains__)

    def _cut_off(self) -> set[Part]:
        """The nodes behind a dangling name. They come last, so that the step which breaks them removes its writer."""
        target, found = self._target, set[Part]()
        if any(node.flaw for node in self._nodes):
            for node in self._nodes:
                dangles = any(name and target.scope_of(name) is None for name in node.inputs)
                if dangles or not found.isdisjoint(needs(target, node)):
                    found.add(node)
        return found

    def _dead_code(self, tensors: Set[str]) -> Iterator[Observed]:
        """`tensors` are all that the graph now has."""
        dropped = tensors - self._shared.new_tensors
        if all(map(self.graph.reader_count, dropped)):
            return  # as is usual, which spares sorting the graph
        defined = [*(name for node in self.graph.walk() for name in outputs_of(node)), *sorted(self.graph.initializers)]
        for name in reversed(defined):
            if name in dropped and not self.graph.reader_count(name):
                step = graft(self.graph, self._target, [], unread=[name])
                if step.patch.nodes or step.patch.initializers:
                    self.graph = step.after
                    yield step

    def _settle(self, part: Part) -> Iterator[Observed]:
        if isinstance(part, Node) and self._reads_others(part) and self._has_twin(part):
            first = self.graph.nodes[part.name]
            for slot, new in enumerate(given_inputs(part)):
                reader = first if is_wide(first) else self.graph.nodes[part.name]  # building its inputs anew is slow
                if (old := reader.inputs[slot]) != new and self._are_twins(old, new):
                    yield from self._merges(old, new)
            slots = dict.fromkeys(zip(self.graph.nodes[part.name].inputs, part.inputs))
            pairs = [(old, new) for old, new in slots if old != new]
            if all(self._are_twins(*pair) or self._shared.are_equal(*pair) for pair in pairs):
                # It may swap each old tensor in all its slots at once, if no tensor has two roles.
                is_plain = len(dict(slots.keys())) == len(slots) and dict(pairs).keys().isdisjoint(part.inputs)
                yield from (self._redirect(*pair, whole_in=part.name if is_plain else None) for pair in pairs)
        if parts := self._unsettled([part]):
            yield self._take(self._with_dependants(parts))

    def _take(self, parts: Iterable[Part], rewired: Iterable[Node] = ()) -> Observed:
        parts = list(parts)
        step = graft(self.graph, self._target, parts, rewired)
        self.graph = step.after
        self._settled.update(parts)
        return step

    # What is in place already

    def _reads_others(self, node: Node) -> bool:
        old = self.graph.nodes.get(node.name)
        return old is not None and old.inputs != node.inputs

    def _has_twin(self, node: Node) -> bool:
        old, target = self.graph.nodes.get(node.name), self._target
        if old is None or old.outputs != node.outputs or function_of(self.graph, old) != function_of(target, node):
            return False
        types = zip(map(self.graph.dtype, old.inputs), map(target.dtype, node.inputs))
        return all(None in pair or pair[0] == pair[1] for pair in types)

    def _is_in_place(self, part: Part) -> bool:
        if isinstance(part, Initializer):
            return (old := self.graph.initializers.get(part.name)) is not None and old.tensor == part.tensor
        return self._has_twin(part) and given_inputs(self.graph.nodes[part.name]) == given_inputs(part)

    def _unsettled(self, parts: Iterable[Part]) -> list[Part]:
        """Of these parts and all that they need, those that are not in place."""
        found, pending = [], list(parts)
        while pending:
            if (part := pending.pop()) not in self._settled:
                self._settled.add(part)
                found += [] if self._is_in_place(part) else [part]
                if isinstance(part, Node):
                    pending += self._needed_by(part)
        return found[::-1]

    def _needed_by(self, node: Node) -> list[Part]:
        """Nodes, and then initializers."""
        target = self._target
        read = [part for part in map(self._definers.get, node.inputs) if part and part not in self._settled]
        weights = [part for part in read if isinstance(part, Initializer)]
        if not node.subgraphs:
            return [*(part for part in read if isinstance(part, Node)), *weights]
        inner = (weight for weight in target.initializers.values() if weight.scope in node.subgraphs)
        return [*needs(target, node), *weights, *inner]

    # Steps that only rewire

    @cached_property
    def _numbers(self) -> dict[str, int]:
        """Equal for tensors of the source that are computed alike."""
        source, table, numbers = self._source, dict[Hashable, int](), dict[str, int]()
        for name in source.initializers:
            numbers[name] = table.setdefault(source.constant(name) or name, len(table))
        for node in source.walk():
            unique = node.name if node.subgraphs or is_random(source, node) else None
            key = unique or (function_of(source, node), *(numbers.get(name, name) for name in given_inputs(node)))
            for slot, name in enumerate(node.outputs):
                numbers[name] = table.setdefault(node.constant or (key, slot), len(table))
        numbers.pop("", None)
        return numbers

    def _are_twins(self, old: str, new: str) -> bool:
        return old in self._numbers and self._numbers[old] == self._numbers.get(new)

    def _merges(self, old: str, new: str) -> Iterator[Observed]:
        """A duplicated chain goes node by node, from its start."""
        pending = [(old, new, False)]
        while pending:
            old, new, is_ready = pending.pop()
            duplicate, survivor = definer(self.graph, old), definer(self.graph, new)
            if duplicate is None or survivor is None or any(map(self._shared.is_shared, outputs_of(duplicate))):
                continue
            if is_ready:
                slots = {old: new}
                if isinstance(duplicate, Node) and isinstance(survivor, Node):
                    slots = dict(zip(outputs_of(duplicate), outputs_of(survivor)))
                readers = {
                    node
                    for name in slots
                    for node in self.graph.readers(name)
                    if self.graph.is_visible(new, node.scope)
                }
                rewired = [redirected(node, slots) for node in sorted(readers, key=by_index)]
                yield from [self._take([], rewired)] if rewired else []
                continue
            pending.append((old, new, True))
            if isinstance(duplicate, Node) and isinstance(survivor, Node):
                pairs = zip(duplicate.inputs, survivor.inputs)
                pending += ((a, b, False) for a, b in pairs if a != b and self._are_twins(a, b))

    def _redirect(self, old: str, new: str, whole_in: str | None) -> Observed:
        rewired = []
        for reader in self.graph.readers(old):
            wanted = self._target.nodes.get(reader.name)
            if reader.name == whole_in:
                rewired.append(redirected(reader, {old: new}))
            elif wanted and self._has_twin(wanted) and (old, new) in zip(reader.inputs, wanted.inputs):
                slots = zip(reader.inputs, (*wanted.inputs, *[""] * len(reader.inputs)))
                rewired.append(replace(reader, inputs=tuple(b if (a, b) == (old, new) else a for a, b in slots)))
        return self._take(self._unsettled(filter(None, [definer(self._target, new)])), rewired)

    # Steps that replace

    def _with_dependants(self, parts: list[Part]) -> list[Part]:
        """A tensor that keeps its name but not its value takes all its readers, on both sides, into the step."""
        step, pending, disputed = dict.fromkeys(parts), list(parts), set[str]()
        while pending:
            part = pending.pop()
            shared = [name for name in outputs_of(part) if self._shared.is_shared(name)]
            fresh = self._disputed([name for name in shared if name not in disputed]) - disputed
            disputed |= fresh
            readers = [n for name in sorted(fresh) for n in self._readers(self._target, name, self.graph)]
            olds = filter(None, (definer(self.graph, name) for name in shared))
            successors = self._successors(
                [*olds, *(r for name in sorted(fresh) for r in self._readers(self.graph, name, self._target))]
            )
            for joined in [*self._unsettled([*readers, *successors]), *readers]:
                if joined not in step:
                    step[joined] = None
                    pending.append(joined)
        return list(step)

    @staticmethod
    def _readers(graph: Graph, tensor: str, other: Graph) -> Iterator[Node]:
        """An If or Loop that only one graph has comes or goes whole, so it stands for the readers inside it."""
        for reader in graph.readers(tensor):
            while (owner := graph.model.bodies[reader.scope].owner) and owner not in other.nodes:
                reader = graph.nodes[owner]
            yield reader

    def _disputed(self, tensors: list[str]) -> set[str]:
        retyped = set(filter(self._shared.is_retyped, tensors))
        unsure = [name for name in tensors if name not in retyped and not self._keeps_its_bits(name)]
        differing = self._shared.differences_from(unsure) if unsure else set()
        if differing is None:  # a reader that has not changed expects the old value, so the step may end there
            differing = {name for name in unsure if not any(map(self._is_in_place, self._target.readers(name)))}
        return retyped | {name for name in differing if name in retyped or not self._target.is_output(name)}

    def _keeps_its_bits(self, tensor: str) -> bool:
        value = self._target.constant(tensor)
        return value is not None and value == self._source.constant(tensor)

    def _successors(self, olds: list[Part]) -> list[Part]:
        """The target's parts that must come in for these to go."""
        found, seen = [], set(olds)
        while olds:
            for name in outputs_of(olds.pop()):
                if successor := definer(self._target, name):
                    found.append(successor)
                else:
                    olds += (reader for reader in self._readers(self.graph, name, self._target) if reader not in seen)
                    seen.update(olds)
        return found
