"""Sound common subexpression elimination, by value numbering in one sweep."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from inspector.graph.core import Graph, by_index
from inspector.graph.nodes import Initializer, Node
from inspector.operators.schemas import computation, given_inputs, is_random, outputs_present, schema_of
from inspector.placement.providers import provider_of
from inspector.rewriting.proposals import Refusal, Rewrite, Sweep
from inspector.wording import quoted


@dataclass(slots=True)  # not frozen, which is slower to make
class _Definition:
    """A node or an initializer, by name: the node itself is replaced whenever its inputs merge."""

    name: str
    scope: str
    outputs: tuple[str, ...]
    node: Node | None


def eliminate_common_subexpressions(graph: Graph) -> Sweep:
    kinds: dict[Hashable, int] = {}  # numbers what makes a near miss, so that it is hashed once
    survivors: dict[Hashable, _Definition] = {}  # by what must be equal for a merge
    lookalikes: dict[Hashable, _Definition] = {}
    numbers: dict[str, str] = {}  # a tensor that took over from an earlier one keeps that one's number

    for part in list(_definitions(graph)):
        if isinstance(part, Initializer):
            this = _Definition(part.name, part.scope, (part.name,), None)
            alike: Hashable = part.tensor
            besides: Hashable = graph.is_input(part.name) and part.name
        else:
            node = graph.nodes[part.name] if part.inputs else part  # its inputs may have merged
            this = _Definition(node.name, node.scope, node.outputs, node)
            alike, besides = _keys(graph, node, numbers)
        loose = kinds.setdefault(alike, unused := len(kinds))
        if loose == unused:  # the first of its kind
            survivors[this.scope, (loose, besides)] = lookalikes[this.scope, loose] = this
            continue
        strict, survivor, lookalike = (loose, besides), None, None
        for scope in graph.model.bodies[this.scope].path:  # the innermost wins
            survivor, lookalike = survivors.get((scope, strict), survivor), lookalikes.get((scope, loose), lookalike)
        lookalikes.setdefault((this.scope, loose), this)
        obstacle = _obstacle(graph, earlier, this) if (earlier := survivor or lookalike) else None
        if survivor is None or obstacle:
            survivors.setdefault((this.scope, strict), this)
            if obstacle:
                yield obstacle
        elif _gives_output(graph, this):
            numbers.update((new, numbers.get(old, old)) for old, new in zip(survivor.outputs, this.outputs))
            survivors[this.scope, strict] = lookalikes[this.scope, loose] = this
            graph = yield _merge(graph, survivor, into=this)
        else:
            graph = yield _merge(graph, this, into=survivor)


def _definitions(graph: Graph) -> Iterator[Initializer | Node]:
    yield from sorted(graph.initializers.values(), key=lambda w: (len(graph.model.bodies[w.scope].path), by_index(w)))
    yield from graph.walk()


def _keys(graph: Graph, node: Node, numbers: dict[str, str]) -> tuple[Hashable, Hashable]:
    """What makes two nodes look alike, and what must be equal besides."""
    if node.constant is not None:
        return node.constant, False
    names = given_inputs(node)
    function = node.op if node.subgraphs else computation(graph, node)
    return (function, *map(numbers.get, names, names)), (outputs_present(node), node.provider)


def _obstacle(graph: Graph, earlier: _Definition, later: _Definition) -> Refusal | None:
    def refuse(gate: str, why: str) -> Refusal:
        return Refusal(why, (earlier.name, later.name), gate)

    a, b = earlier.node, later.node
    if (not a and graph.is_input(earlier.name)) or (not b and graph.is_input(later.name)):
        return refuse("graph input", "they are equal, but one is also a graph input, which a caller may override")
    if a and b and b.constant is None:
        if b.subgraphs:
            return refuse("subgraphs", f"they have the same inputs, but each {b.op} has subgraphs of its own")
        if schema_of(graph, b) is None:
            return refuse("no schema", f"there is no schema for {b.op}, so it may be random or have side effects")
        if is_random(graph, b):
            return refuse("random", f"each {b.op} makes a random draw of its own")
        if outputs_present(a) != outputs_present(b):
            return refuse("outputs", "they have different outputs, and which outputs exist can change the result")
        if a.provider != b.provider:
            return refuse(
                "providers",
                f"they are on different providers: {provider_of(a.provider).label}, {provider_of(b.provider).label}",
            )
    if _gives_output(graph, later) and (_gives_output(graph, earlier) or earlier.scope != later.scope):
        return refuse("graph output", "they are equal, but each graph output must keep its own producer and name")
    return None


def _gives_output(graph: Graph, definition: _Definition) -> bool:
    return not graph.model.outputs.isdisjoint(definition.outputs)


def _merge(graph: Graph, duplicate: _Definition, into: _Definition) -> Rewrite:
    node = duplicate.node and graph.nodes[duplicate.name]
    if node is None or node.constant is not None:
        kind, same = "constants", f"both are {graph.type(into.outputs[0])} with the same bits"
    else:
        kind, same = "nodes", f"both are {node.op} with the same inputs and attributes"
    return Rewrite(
        {node: None} if node else {},
        f"Merged {quoted(duplicate.name)} into {quoted(into.name)}: {same}.",
        redirect={old: new for old, new in zip(duplicate.outputs, into.outputs) if old},
        drop_initializers=() if node else (duplicate.name,),
        kind=kind,
        prune=False,
    )
