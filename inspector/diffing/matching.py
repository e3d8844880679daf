"""Finds which tensor of one model stands for which of another: by name, and where names fail, by structure."""

from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator

from inspector.graph.core import Graph, producers_first
from inspector.graph.interface import named_inputs, named_outputs
from inspector.graph.nodes import MAIN, Node
from inspector.inputs.reading import required_inputs
from inspector.operators.schemas import computation, given_inputs, outputs_present

_LANDMARK_DEPTH = 3
_MOST_RIVALS = 16  # among more look-alikes than this, only an exact match counts


def function_of(graph: Graph, node: Node) -> Hashable:
    """Equal for nodes that differ in their wiring alone, and in what their subgraphs hold."""
    slots = outputs_present(node), tuple(map(bool, given_inputs(node))), node.flaw
    if not node.subgraphs:
        return computation(graph, node), slots
    bodies = [graph.model.bodies[scope] for scope in node.subgraphs]
    plain = frozenset((name, value) for name, value in node.attrs.items() if "Subgraph" not in repr(value))
    sizes = tuple((len(body.inputs), len(body.outputs)) for body in bodies)
    return node.domain, node.op, node.overload, tuple(node.attrs), plain, slots, sizes


def written(graph: Graph, tensor: str) -> str:
    return graph.model.written_names.get(tensor, tensor)


def scopes_of_tensors(graph: Graph) -> dict[str, str]:
    """`Graph.scope_of` for all of them at once, which is far quicker than asking for each."""
    scopes = dict(graph.model.input_scopes)
    scopes.update((name, weight.scope) for name, weight in graph.initializers.items())
    scopes.update((name, node.scope) for node in graph.nodes.values() for name in node.outputs if name)
    return scopes


def match(source: Graph, target: Graph) -> "Matching":
    """What is sure. `match_loosely` adds what is likely."""
    olds, news = _Tables(source), _Tables(target)
    by_names = Matching(olds, news, trusts_names=True)
    # A tool that numbers its tensors afresh gives old names to other values.
    return Matching(olds, news, trusts_names=False) if by_names.are_names_misleading else by_names


class _Tables:
    """What matching asks of a graph several times for each node, in plain dictionaries."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.scopes, self.nodes = graph, scopes_of_tensors(graph), list(graph.walk())
        self.producers = {name: node for node in self.nodes for name in node.outputs if name}
        self.constants = {node.outputs[0]: node.constant for node in self.nodes if node.constant is not None}
        inputs = graph.model.input_scopes
        self.constants.update((name, each.tensor) for name, each in graph.initializers.items() if name not in inputs)
        self.functions = {node: function_of(graph, node) for node in self.nodes if node.constant is None}

    def function(self, node: Node) -> Hashable:
        return self.functions.get(node) or function_of(self.graph, node)

    def wiring(self, node: Node, scope: str, keys: Iterable[str | None]) -> Hashable:
        """`keys` stand for its inputs, of which a constant counts by its value."""
        inputs = tuple(map(self.constants.get, given_inputs(node), keys))
        if not node.subgraphs:
            return scope, self.functions[node], inputs
        inner = (member for body in node.subgraphs for member in self.graph.walk(body))
        return scope, self.functions[node], inputs, tuple(member.op for member in inner if member.constant is None)


class Matching:
    """`tensors` and `scopes` lead from the target's keys to the source's, one to one."""

    def __init__(self, olds: _Tables, news: _Tables, trusts_names: bool) -> None:
        self._olds, self._news, self._source, self._target = olds, news, olds.graph, news.graph
        self.tensors: dict[str, str] = {}
        self.scopes = {MAIN: MAIN}
        self._taken: set[str] = set()
        self._name_was_right: Counter[bool] = Counter()
        defined = (
            [*self._source.model.input_scopes, *self._source.initializers, *olds.producers] if trusts_names else []
        )
        self._named = {(olds.scopes[key], written(self._source, key)): key for key in defined}
        self._alike: dict[Hashable, dict[str, Node]] = {}
        for node in olds.functions:
            self._alike.setdefault(olds.wiring(node, node.scope, node.inputs), {})[node.name] = node
        self._match_interface()
        self._match_constants(MAIN)
        for node in news.functions:
            self._match_node(node)

    @property
    def are_names_misleading(self) -> bool:
        return self._name_was_right[False] > self._name_was_right[True]

    @property
    def lacks_names(self) -> bool:
        """Most of what the target computes has a new name, and some of it is not paired."""
        made = [name for node in self._news.functions if node.scope == MAIN for name in node.outputs if name]
        if self.tensors.keys() >= {*made}:
            return False
        named = sum(name in self.tensors and self.tensors[name] == self._namesake(name) for name in made)
        return 2 * named <= len(made)

    def is_taken(self, old: str) -> bool:
        return old in self._taken

    def pair(self, new: str, old: str | None) -> bool:
        if not new or not old or new in self.tensors or old in self._taken:
            return False
        if (scope := self._news.scopes.get(new)) is None or self.scopes.get(scope) != self._olds.scopes.get(old):
            return False
        if self._source.is_input(old) != self._target.is_input(new) and old not in self._source.initializers:
            return False
        # A constant with other bits is another constant, unless it is an output, whose name cannot change.
        value, other = self._news.constants.get(new), self._olds.constants.get(old)
        if value and other and value != other and not self._target.is_output(new):
            return False
        self.tensors[new] = old
        self._taken.add(old)
        return True

    def _namesake(self, tensor: str) -> str | None:
        scope = self.scopes.get(self._news.scopes.get(tensor, MAIN))
        return None if scope is None else self._named.get((scope, written(self._target, tensor)))

    def _match_interface(self) -> None:
        source, target = self._source, self._target
        for named in (named_inputs, named_outputs):
            known = named(source)
            for name, new in named(target).items():
                self.pair(new, known.get(name))
        for olds, news in [(required_inputs(source), required_inputs(target)), (source.outputs, target.outputs)]:
            if len(olds) == len(news):
                renamed = [new for new in news if new not in self.tensors], [o for o in olds if o not in self._taken]
                for new, old in zip(*renamed):
                    self.pair(new, old)

    def _match_constants(self, scope: str) -> None:
        names = [name for name, weight in self._target.initializers.items() if weight.scope == scope]
        for name in [*names, *(node.outputs[0] for node in self._target.members(scope) if node.constant is not None)]:
            self.pair(name, self._namesake(name))

    def _match_node(self, node: Node) -> None:
        if node.scope not in self.scopes:
            return
        keys = [name and self.tensors.get(name) for name in node.inputs]
        rivals = self._alike.get(self._news.wiring(node, self.scopes[node.scope], keys), {})
        first = next(filter(None, node.outputs), "")
        namesake = self._olds.producers.get(self.tensors.get(first) or self._namesake(first) or "")
        # An If or Loop with the same inputs need not compute the same, so its name counts for more.
        is_settled = namesake and (
            namesake.name in rivals or first in self.tensors or self._share_names(node, namesake)
        )
        twin = namesake if is_settled else None
        while twin is None and rivals:
            rival = rivals.pop(next(iter(rivals)))
            twin = rival if self._taken.isdisjoint(rival.outputs) else None
        if twin and namesake and first not in self.tensors:
            self._name_was_right[twin is namesake] += 1
        other = twin or namesake
        if other and self._olds.function(other) == self._news.function(node):
            self._pair_nodes(node, other, is_sure=twin is not None)
        elif twin and self._feed_bodies_alike(node, twin):
            self._pair_nodes(node, twin, is_sure=True)
        for name in node.outputs:
            if name not in self.tensors:
                self.pair(name, self._namesake(name))

    def _feed_bodies_alike(self, new: Node, old: Node) -> bool:
        """Then a changed attribute, such as a Scan's direction, is a step apart from what happens in the body."""
        if (new.domain, new.op, len(new.subgraphs)) != (old.domain, old.op, 1) or new.flaw:
            return False
        return _ports(self._target, new) == _ports(self._source, old)

    def _share_names(self, new: Node, old: Node) -> bool:
        """Of the results of their subgraphs."""
        a, b = (
            [written(graph, name) for scope in node.subgraphs for name in graph.model.bodies[scope].outputs]
            for graph, node in [(self._target, new), (self._source, old)]
        )
        return bool(self._named and a) and a == b

    def _pair_nodes(self, new: Node, old: Node, is_sure: bool = False) -> list[str]:
        """Pairs their outputs and constants, and returns the tensors that are newly paired.

        Subgraphs are paired only if the match is sure: no run could tell that their steps end in the wrong places.
        """
        paired = [a for a, b in zip(new.outputs, old.outputs) if self.pair(a, b)]
        for a, b in zip(new.inputs, old.inputs):
            if a in self._news.constants and b in self._olds.constants and self.pair(a, b):
                paired.append(a)
        if is_sure and new.subgraphs and tuple(self.tensors.get(name, "") for name in new.outputs) == old.outputs:
            paired += self._pair_bodies(new, old)
        return paired

    def _pair_bodies(self, new: Node, old: Node) -> list[str]:
        """Only if each side's results are distinct tensors that its own nodes make. Else the node is replaced whole."""
        sides = [(self._target, new), (self._source, old)]
        for graph, body in ((graph, graph.model.bodies[scope]) for graph, node in sides for scope in node.subgraphs):
            own = {name for name in body.outputs if graph.scope_of(name) == body.scope and not graph.is_input(name)}
            if len(own) < len(body.outputs) or (graph is self._target and body.scope in self.scopes):
                return []
        paired = []
        for inner, outer in zip(new.subgraphs, old.subgraphs):
            self.scopes[inner] = outer
            a, b = self._target.model.bodies[inner], self._source.model.bodies[outer]
            paired += [x for x, y in zip(a.inputs + a.outputs, b.inputs + b.outputs) if self.pair(x, y)]
            self._match_constants(inner)
        return paired

    def match_loosely(self) -> None:
        """Past a change, exact matching finds nothing. So it spreads from landmarks, outputs and all that is paired."""
        if not self.tensors.keys() >= self._news.producers.keys():
            olds = _landmarks(self._olds)
            for fingerprint, name in _landmarks(self._news).items():
                self.pair(name, olds.get(fingerprint))
        border = self._beside_unpaired()
        queue = deque(sorted(filter(border.__contains__, self.tensors), key=self._target.is_output))
        while queue:
            new = queue.popleft()
            old = self.tensors[new]
            for a, b in self._lone_readers(new, old):
                queue += self._pair_nodes(a, b)
            maker, other = self._news.producers.get(new), self._olds.producers.get(old)
            if maker and other and not self.tensors.keys() >= {*maker.inputs}:
                queue += [a for a, b in zip(maker.inputs, other.inputs) if self._could_be_one(a, b) and self.pair(a, b)]

    def _beside_unpaired(self) -> set[str]:
        """The tensors with an unpaired reader, and those made of an unpaired one. From no other can a match spread."""
        found, paired = set[str](), self.tensors.keys()
        for node in self._news.nodes:
            if paired.isdisjoint(node.outputs):
                found.update(node.inputs)
            if not paired >= {*node.inputs}:
                found.update(node.outputs)
        return found

    def _could_be_one(self, new: str, old: str) -> bool:
        a, b = self._target.producer(new), self._source.producer(old)
        same_maker = a and b and self._news.function(a) == self._olds.function(b)
        return bool(same_maker) and self._target.dtype(new) == self._source.dtype(old)

    def _lone_readers(self, new: str, old: str) -> Iterator[tuple[Node, Node]]:
        """Unpaired readers that are the only ones of their kind on each side."""
        if max(self._target.reader_count(new), self._source.reader_count(old)) > _MOST_RIVALS:
            return
        kinds: dict[Hashable, tuple[list[Node], list[Node]]] = {}
        for side, (graph, name, paired) in enumerate(
            [(self._target, new, self.tensors), (self._source, old, self._taken)]
        ):
            for reader in graph.readers(name):
                if not any(output in paired for output in reader.outputs):
                    kinds.setdefault((function_of(graph, reader), reader.inputs.index(name)), ([], []))[side].append(
                        reader
                    )
        yield from ((news[0], olds[0]) for news, olds in kinds.values() if len(news) == len(olds) == 1)


def _ports(graph: Graph, node: Node) -> list[Hashable]:
    bodies = (graph.model.bodies[scope] for scope in node.subgraphs)
    return [tuple(map(graph.type, names)) for body in bodies for names in (body.inputs, body.outputs)]


def _landmarks(tables: _Tables) -> dict[int, str]:
    """The tensors that are alone in how their last few makers and those makers' constants look."""
    functions = {node: hash(function) for node, function in tables.functions.items()}
    fixed = {name: hash(value) for name, value in tables.constants.items()}
    prints = fixed
    for _ in range(_LANDMARK_DEPTH):
        prints = fixed | {
            name: hash((function, slot, *map(prints.get, node.inputs)))
            for node, function in functions.items()
            for slot, name in enumerate(node.outputs)
            if name
        }
    counts = Counter(prints.values())
    return {fingerprint: name for name, fingerprint in sorted(each for each in prints.items() if counts[each[1]] == 1)}


def contents_first(graph: Graph) -> list[Node]:
    """Every node, producers first, and an If or Loop after all that it holds."""
    if len(graph.model.bodies) == 1:
        return graph.order()
    return producers_first(graph.order(), lambda node: needs(graph, node))


def needs(graph: Graph, node: Node) -> list[Node]:
    inner = (member for scope in node.subgraphs for member in graph.members(scope))
    return [*filter(None, map(graph.producer, graph.reads(node))), *inner]
