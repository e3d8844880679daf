"""Moves parts of one graph into another that has the same keys, and removes what that leaves unread."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

from inspector.checking.region import rewiring_of
from inspector.graph.core import Graph, Patch
from inspector.graph.nodes import Initializer, Node
from inspector.graph.rewiring import redirect_between
from inspector.operators.schemas import formal_names
from inspector.rewriting.proposals import Observed
from inspector.wording import listed, printable, quoted

Part = Node | Initializer

_MOST_OPS_NAMED = 5


def outputs_of(part: Part) -> tuple[str, ...]:
    return tuple(filter(None, part.outputs)) if isinstance(part, Node) else (part.name,)


def definer(graph: Graph, tensor: str) -> Part | None:
    return graph.producer(tensor) or graph.initializers.get(tensor)


def graft(
    graph: Graph, target: Graph, parts: Iterable[Part], rewired: Iterable[Node] = (), unread: Iterable[str] = ()
) -> Observed:
    """`parts` are the target's, and take over their tensors. `unread` names tensors that may have no reader already."""
    nodes: dict[str, Node | None] = {node.name: node for node in rewired}
    weights: dict[str, Initializer | None] = {}
    indices, parts = count(graph.next_index), list(parts)
    defined = {name for part in parts for name in outputs_of(part)}
    for old in dict.fromkeys(filter(None, (definer(graph, name) for name in sorted(defined)))):
        if isinstance(old, Initializer):
            weights[old.name] = None
        else:  # it stays for as long as its other outputs are read
            outputs = tuple(_spare_name(name, graph, target) if name in defined else name for name in old.outputs)
            nodes[old.name] = replace(old, outputs=outputs)
    for part in parts:
        if isinstance(part, Initializer):
            weights[part.name] = replace(part, index=next(indices))
        else:
            nodes[part.name] = replace(part, index=was.index if (was := graph.nodes.get(part.name)) else next(indices))
    types = {name: target.type(name) for name in defined if target.type(name) != graph.type(name)}
    after = graph.patched(Patch(nodes, weights, types))
    suspects = list(unread)
    for old in filter(None, map(graph.nodes.get, nodes)):
        suspects += filter(None, redirect_between(old, nodes[old.name]) or old.inputs)
    suspects += (name for node in filter(None, nodes.values()) for name in outputs_of(node))
    while suspects:
        suspect = definer(after, suspects.pop())
        if suspect and not any(_is_needed(after, target, name) for name in outputs_of(suspect)):
            removal = _without(after, suspect)
            suspects += (name for key in removal.nodes for name in after.nodes[key].inputs if name)
            after = after.patched(removal)
            nodes |= removal.nodes
            weights |= removal.initializers
    return observed(graph, after, Patch(nodes, weights, types))


def observed(before: Graph, after: Graph, patch: Patch) -> Observed:
    """Says in a sentence what the patch does."""
    swaps = {name: rewiring_of(before, after, name, patch.types) for name in patch.nodes}
    rewired = {name: pairs for name, pairs in swaps.items() if pairs is not None}
    sides: list[list[Part]] = [
        [
            *(node for name in patch.nodes if name not in rewired and (node := graph.nodes.get(name))),
            *filter(None, map(graph.initializers.get, patch.initializers)),
        ]
        for graph in (before, after)
    ]
    olds, news = ([p for p in side if isinstance(p, Node) and p.constant is None] or side for side in sides)
    if olds and news:
        kind, altered = f"{_ops(olds)} → {_ops(news)}", _altered(after, patch, olds, news)
        return Observed(after, patch, kind, f"Replaced {_named(olds)} by {_named(news)}{altered}.")
    if news:
        return Observed(after, patch, f"{_ops(news)} added", f"Added {_named(news)}.")
    redirects = [pair for name in sorted(rewired) for pair in rewired[name]]
    reading = f" Readers of {quoted(redirects[0][0])} now read {quoted(redirects[0][1])}." if redirects else ""
    if olds:
        return Observed(after, patch, f"{_ops(olds)} removed", f"Removed {_named(olds)}.{reading}")
    return Observed(after, patch, "rewirings", f"Rewired {listed(sorted(rewired))}.{reading}")


def _altered(after: Graph, patch: Patch, olds: Sequence[Part], news: Sequence[Part]) -> str:
    """Else a node would seem to be replaced by itself."""
    match olds, news:
        case [Node() as old], [Node() as new] if old.op == new.op:
            changed = [name for name in {**old.attrs, **new.attrs} if old.attrs.get(name) != new.attrs.get(name)]
            inputs = zip(formal_names(after, new)[0], new.inputs)
            changed += (formal or name for formal, name in inputs if patch.initializers.get(name))
            if changed:
                return f", with another {listed(changed)}"
    return ""


def _spare_name(name: str, graph: Graph, target: Graph) -> str:
    spare = graph.unused_name(f"{name}_old")
    while target.scope_of(spare) is not None:
        spare = graph.unused_name(f"{spare}'")
    return spare


def _ops(parts: Sequence[Part]) -> str:
    ops = sorted(Counter(part.op if isinstance(part, Node) else "initializer" for part in parts))
    return printable(", ".join(ops[:_MOST_OPS_NAMED]) + (", …" if len(ops) > _MOST_OPS_NAMED else ""))


def _named(parts: Sequence[Part]) -> str:
    return f"{listed(part.name for part in parts)} ({_ops(parts)})"


def _is_needed(graph: Graph, target: Graph, tensor: str) -> bool:
    return bool(graph.reader_count(tensor)) or graph.is_output(tensor) or target.scope_of(tensor) is not None


def _without(graph: Graph, part: Part) -> Patch:
    if isinstance(part, Initializer):
        return Patch(initializers={part.name: None})
    nodes = [part, *(node for scope in part.subgraphs for node in graph.walk(scope))]
    scopes = {scope for node in nodes for scope in node.subgraphs}
    weights = [name for name, weight in graph.initializers.items() if weight.scope in scopes] if scopes else []
    return Patch(dict.fromkeys(node.name for node in nodes), dict.fromkeys(weights))
