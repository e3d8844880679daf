"""Joins the steps that convert a model to narrower types. Their noise adds up, so they are judged as one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from inspector.checking.region import rewiring_of
from inspector.graph.core import Graph, Patch
from inspector.graph.nodes import Node
from inspector.operators.schemas import computation
from inspector.precision.narrowness import converts, narrowness_of
from inspector.rewriting.proposals import CONVERSION, Observed
from inspector.wording import count, listed


def with_conversions(source: Graph, steps: Iterable[Observed]) -> Iterator[Observed]:
    start, before, run = source, source, list[Observed]()
    for step in steps:
        if _converts(before, step) or (run and _continues(start, before, step)):
            run.append(step)
        else:
            yield from [_joined(start, run)] if run else []
            yield step
            start, run = step.after, []
        before = step.after
    yield from [_joined(start, run)] if run else []


def _sides(before: Graph, patch: Patch) -> tuple[list[Node], list[Node]]:
    return list(filter(None, map(before.nodes.get, patch.nodes))), list(filter(None, patch.nodes.values()))


def _converts(before: Graph, step: Observed) -> bool:
    olds, news = _sides(before, step.patch)
    if all(rewiring_of(before, step.after, node.name, step.patch.types) is not None for node in news):
        return False  # which spares a walk through the inputs of a wide one
    return converts(before, olds, step.after, news)


def _continues(start: Graph, before: Graph, step: Observed) -> bool:
    """Its nodes were narrowed in part by the steps just before, and were wide until then. Or it merges twins."""
    olds, news = _sides(start, step.patch)
    gone = [node for node in olds if node.name not in step.after.nodes]
    merges = bool(gone) and all(_has_converted_twin(start, before, node) for node in gone)
    return merges or converts(start, olds, step.after, news)


def _has_converted_twin(start: Graph, now: Graph, node: Node) -> bool:
    """To merge the two narrows this one as well."""
    others = (each for name in node.inputs[:1] for each in start.readers(name) if each is not node)
    return any(
        (each.inputs, computation(start, each)) == (node.inputs, computation(start, node))
        and now.nodes.get(each.name) is not each
        for each in others
    )


def _joined(before: Graph, steps: Sequence[Observed]) -> Observed:
    after, patches = steps[-1].after, [step.patch for step in steps]
    touched = (name for patch in patches for name in patch.nodes)
    nodes = {name: after.nodes.get(name) for name in touched if name in before.nodes or name in after.nodes}
    changed = (name for patch in patches for name in patch.initializers)
    weights = {n: after.initializers.get(n) for n in changed if n in before.initializers or n in after.initializers}
    patch = Patch(nodes, weights, {name: known for patch in patches for name, known in patch.types.items()})
    olds, news = _sides(before, patch)
    names = [node.name for node in olds if node.constant is None] or [name for name in weights if name in before.types]
    why = f"Converted {listed(names)} to {narrowness_of(after, news).label}, in {count(len(news), 'node')}."
    return replace(steps[-1], patch=patch, kind=CONVERSION, why=why)
