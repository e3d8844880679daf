"""The immutable graph. A patch gives a new graph in time that does not grow with the model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import onnx
from rpds import HashTrieMap, HashTrieSet

from inspector.errors import InspectorError
from inspector.graph.external import ModelFiles
from inspector.graph.lazy import lazy
from inspector.graph.meaning import mean_the_same
from inspector.graph.nodes import MAIN, Body, Initializer, Node
from inspector.graph.rewiring import redirect_between
from inspector.graph.tensors import Tensor
from inspector.graph.types import UNKNOWN, ElementType, TensorType
from inspector.wording import listed

by_index = attrgetter("index")
_NOBODY: HashTrieSet[str] = HashTrieSet()


@dataclass(frozen=True, eq=False)
class Model:
    """What no rewrite changes."""

    label: str
    files: ModelFiles | None
    proto: onnx.ModelProto = field(repr=False)
    opsets: Mapping[str, int]
    bodies: Mapping[str, Body] = field(repr=False)
    written_names: Mapping[str, str]  # of tensors whose key differs, because two subgraphs use one name
    providers: tuple[str, ...] = ()  # those it was placed on
    placed_by: str | None = None  # the runtime that placed it, if the placement is no prediction
    own_kernels: tuple[Any, ...] = ()  # the user's, which stand in for ours
    flaw: str | None = None  # a sentence, if it is invalid and no node is to blame

    @property
    def path(self) -> Path | None:
        return self.files.path if self.files else None

    def domains_at_other_opsets(self, other: Model) -> list[str]:
        return sorted(domain for domain, opset in self.opsets.items() if other.opsets.get(domain, opset) != opset)

    def defines_functions_otherwise(self, other: Model) -> bool:
        own = {(each.domain, each.name, each.overload): each for each in self.proto.functions}
        pairs = ((own.get((each.domain, each.name, each.overload), each), each) for each in other.proto.functions)
        return not all(mean_the_same(*pair) for pair in pairs)

    @lazy
    def functions(self) -> frozenset[tuple[str, str]]:
        return frozenset((function.domain, function.name) for function in self.proto.functions)

    @lazy
    def input_scopes(self) -> Mapping[str, str]:
        return {name: body.scope for body in self.bodies.values() for name in body.inputs}

    @lazy
    def outputs(self) -> frozenset[str]:
        return frozenset(name for body in self.bodies.values() for name in body.outputs)


@dataclass(frozen=True)
class Patch:
    """The whole difference between two graphs. `None` removes."""

    nodes: Mapping[str, Node | None] = field(default_factory=dict)
    initializers: Mapping[str, Initializer | None] = field(default_factory=dict)
    types: Mapping[str, TensorType] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    model: Model
    nodes: HashTrieMap[str, Node]  # of every scope, in no order
    initializers: HashTrieMap[str, Initializer]
    types: HashTrieMap[str, TensorType]
    next_index: int
    _producers: HashTrieMap[str, str]
    _readers: HashTrieMap[str, HashTrieSet[str]]
    _members: HashTrieMap[str, HashTrieSet[str]]  # of subgraphs

    @staticmethod
    def build(model: Model, nodes: Iterable[Node], initializers: Iterable[Initializer]) -> Graph:
        named = {node.name: node for node in nodes}
        weights = {initializer.name: initializer for initializer in initializers}
        readers: dict[str, list[str]] = {}
        members: dict[str, list[Node]] = {}
        for node in named.values():
            for name in filter(None, node.inputs):
                readers.setdefault(name, []).append(node.name)
            members.setdefault(node.scope, []).append(node)
        inner = {scope: HashTrieSet([n.name for n in found]) for scope, found in members.items() if scope != MAIN}
        return Graph(
            model,
            HashTrieMap(named),
            HashTrieMap(weights),
            HashTrieMap({name: weight.tensor.type for name, weight in weights.items()}),
            len(named) + len(weights),
            HashTrieMap({name: node.name for node in named.values() for name in node.outputs if name}),
            HashTrieMap({name: HashTrieSet(keys) for name, keys in readers.items()}),
            HashTrieMap(inner),
        ).knowing({("members", scope): sorted(found, key=by_index) for scope, found in members.items()})

    def patched(self, patch: Patch) -> Graph:
        nodes, producers, readers, members = self.nodes, self._producers, self._readers, self._members
        next_index = self.next_index
        made: list[tuple[str, str]] = []  # entered last, as a tensor may pass from one node to another
        for key, new in patch.nodes.items():
            old = nodes.get(key)
            lost, gained = self._changed_inputs(old, new)
            for name in lost:
                if name:
                    readers = readers.insert(name, readers[name].discard(key))
            for name in gained:
                if name:
                    readers = readers.insert(name, readers.get(name, _NOBODY).insert(key))
            if not (old and new and old.outputs == new.outputs):
                for name in old.outputs if old else ():
                    producers = producers.discard(name)
                if new:
                    made += ((name, key) for name in new.outputs if name)
            if new:
                nodes, next_index = nodes.insert(key, new), max(next_index, new.index + 1)
                if new.scope != MAIN:
                    members = members.insert(new.scope, members.get(new.scope, _NOBODY).insert(key))
            elif old:
                nodes = nodes.remove(key)
                if old.scope != MAIN:
                    members = members.insert(old.scope, members[old.scope].discard(key))
        for name, key in made:
            producers = producers.insert(name, key)
        weights = self.initializers
        for name, weight in patch.initializers.items():
            weights = weights.insert(name, weight) if weight else weights.discard(name)
            next_index = max(next_index, weight.index + 1 if weight else 0)
        types = self.types.update(patch.types) if patch.types else self.types
        return Graph(self.model, nodes, weights, types, next_index, producers, readers, members)

    def _changed_inputs(self, old: Node | None, new: Node | None) -> tuple[Iterable[str], Iterable[str]]:
        """The tensors that only the old version of a node reads, and at least those that only the new one does."""
        if old is None or new is None:
            return old.inputs if old else (), new.inputs if new else ()
        if (reads := self.redirected_reads(old, new)) is None:
            before, after = set(old.inputs), set(new.inputs)
            return before - after, after - before
        return reads.keys(), reads.values()

    def redirected_reads(self, old: Node | None, new: Node | None, also: Iterable[str] = ()) -> dict[str, str] | None:
        """If `new` is a wide node made of our `old` by a redirect: what it reads in place of each redirected input.

        Those of `also` that it still reads stand for themselves.
        """
        if old is None or (redirect := redirect_between(old, new)) is None:
            return None
        reads = {name: name for name in also} | dict(redirect)
        return {name: now for name, now in reads.items() if self.is_read_by(name, old)}

    def with_nodes(self, nodes: Iterable[Node]) -> Graph:
        """The same wiring, with these nodes in place of their namesakes."""
        changed = {node.name: node for node in nodes}
        graph = replace(self, nodes=self.nodes.update(changed))
        return graph.knowing({key: [changed.get(n.name, n) for n in known] for key, known in self._lists.items()})

    def with_types(self, types: Mapping[str, TensorType]) -> Graph:
        return replace(self, types=self.types.update(types)).knowing(self._lists)

    def with_providers(self, providers: tuple[str, ...]) -> Graph:
        """For a prediction. The nodes are yet to be placed."""
        return replace(self, model=replace(self.model, providers=providers, placed_by=None)).knowing(self._lists)

    def with_own_kernels(self, kernels: tuple[Any, ...]) -> Graph:
        return replace(self, model=replace(self.model, own_kernels=kernels))

    def knowing(self, lists: Mapping[tuple[str, str], list[Node]]) -> Graph:
        """Spares a new graph with old wiring the work of sorting its nodes again."""
        self._lists.update(lists)
        return self

    # Tensors

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.model.bodies[MAIN].inputs

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.model.bodies[MAIN].outputs

    def is_input(self, tensor: str) -> bool:
        """Of the main graph or of a subgraph."""
        return tensor in self.model.input_scopes

    def is_output(self, tensor: str) -> bool:
        """Of the main graph or of a subgraph."""
        return tensor in self.model.outputs

    def type(self, tensor: str) -> TensorType:
        return self.types.get(tensor, UNKNOWN)

    def dtype(self, tensor: str) -> ElementType | None:
        return self.types.get(tensor, UNKNOWN).element

    def producer(self, tensor: str) -> Node | None:
        name = self._producers.get(tensor)
        return None if name is None else self.nodes[name]

    def readers(self, tensor: str) -> list[Node]:
        """In index order, those inside subgraphs included."""
        return sorted(map(self.nodes.__getitem__, self._readers.get(tensor, _NOBODY)), key=by_index)

    def reader_count(self, tensor: str) -> int:
        return len(self._readers.get(tensor, _NOBODY))

    def is_read_by(self, tensor: str, node: Node) -> bool:
        return node.name in self._readers.get(tensor, _NOBODY)

    def constant(self, tensor: str) -> Tensor | None:
        """The value of a Constant, or of an initializer that no input can override."""
        if weight := self.initializers.get(tensor):
            return None if self.is_input(tensor) else weight.tensor
        producer = self.producer(tensor)
        return producer.constant if producer else None

    def scope_of(self, tensor: str) -> str | None:
        """Where the tensor is defined; `None` for a dangling name."""
        definer = self.producer(tensor) or self.initializers.get(tensor)
        return definer.scope if definer else self.model.input_scopes.get(tensor)

    def is_visible(self, tensor: str, scope: str) -> bool:
        return self.scope_of(tensor) in self.model.bodies[scope].path

    def unused_name(self, wanted: str) -> str:
        """A name that no node and no tensor has."""
        name, token = wanted, 0
        while name in self.nodes or self.scope_of(name) is not None or self.reader_count(name):
            name, token = f"{wanted}_token_{token}", token + 1
        return name

    # Nodes

    def members(self, scope: str = MAIN) -> list[Node]:
        """The nodes of one scope, in index order."""
        if ("members", scope) not in self._lists:
            inner = map(self.nodes.__getitem__, self._members.get(scope, _NOBODY))
            found = [node for node in self.nodes.values() if node.scope == MAIN] if scope == MAIN else inner
            self._lists["members", scope] = sorted(found, key=by_index)
        return self._lists["members", scope]

    def scopes(self) -> list[str]:
        return [scope for scope, body in self.model.bodies.items() if body.owner is None or body.owner in self.nodes]

    def reads(self, node: Node) -> tuple[str, ...]:
        """The node's inputs, and the outer tensors that its subgraphs capture."""
        if not node.subgraphs:
            return tuple(filter(None, node.inputs)) if "" in node.inputs else node.inputs
        names = dict.fromkeys(filter(None, node.inputs))
        for scope in node.subgraphs:
            used = [name for inner in self.members(scope) for name in self.reads(inner)]
            used += self.model.bodies[scope].outputs
            names.update((name, None) for name in used if self.scope_of(name) != scope)
        return tuple(names)

    def feeders(self, node: Node) -> list[Node]:
        """The nodes of the same scope whose outputs the node reads."""
        return [feeder for name in self.reads(node) if (feeder := self.producer(name)) and feeder.scope == node.scope]

    def lifted(self, node: Node, scope: str) -> Node:
        """The node itself, or the If or Loop of `scope` that it lies in."""
        while node.scope != scope and (owner := self.model.bodies[node.scope].owner):
            node = self.nodes[owner]
        return node

    @lazy
    def _lists(self) -> dict[tuple[str, str], list[Node]]:
        """What `members` and `order` have given, by scope."""
        return {}

    def order(self, scope: str = MAIN) -> list[Node]:
        """The nodes of one scope, producers first. A sorted file keeps its order."""
        if ("order", scope) not in self._lists:
            nodes = self.members(scope)
            self._lists["order", scope] = nodes if self._are_sorted(nodes) else producers_first(nodes, self.feeders)
        return self._lists["order", scope]

    def _are_sorted(self, nodes: list[Node]) -> bool:
        later = {name for node in nodes for name in node.outputs if name}
        for node in nodes:
            if not later.isdisjoint(self.reads(node) if node.subgraphs else node.inputs):
                return False
            later.difference_update(node.outputs)
        return True

    def walk(self, scope: str = MAIN) -> Iterator[Node]:
        """Every node, producers first; an If or Loop is followed by its contents."""
        for node in self.order(scope):
            yield node
            for inner in node.subgraphs:
                yield from self.walk(inner)


def producers_first(roots: Iterable[Node], feeders: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """The roots and all that feeds them, depth first, without recursion."""
    done: dict[str, Node] = {}
    for root in roots:
        if root.name in done:
            continue
        stack = [(root, iter(feeders(root)))]
        open_nodes = {root.name: 0}
        while stack:
            node, waiting = stack[-1]
            for feeder in waiting:
                if feeder.name not in done:
                    break
            else:
                done[node.name] = node
                del open_nodes[node.name]
                stack.pop()
                continue
            if feeder.name in open_nodes:
                ring = listed(member.name for member, _ in stack[open_nodes[feeder.name] :])
                raise InspectorError(f"The graph has a cycle through {ring}. Rewire one of them; use Loop to iterate.")
            open_nodes[feeder.name] = len(stack)
            stack.append((feeder, iter(feeders(feeder))))
    return list(done.values())
