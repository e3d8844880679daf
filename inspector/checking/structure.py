"""Faults of a step that show without running anything."""

from inspector.checking.region import Region
from inspector.graph.types import UNKNOWN
from inspector.operators.inference import infer_outputs
from inspector.operators.schemas import is_random
from inspector.placement.kernel_tables import missing_kernel
from inspector.rewriting.driver import Change
from inspector.wording import listed, quoted


def why_broken(change: Change) -> str | None:
    return _dangling(change) or _mistyped(change) or _without_kernel(change)


def lost_outputs(change: Change) -> str | None:
    """No value shows that the model has stopped giving one."""
    lost = (
        set(change.before.outputs) - set(change.after.outputs) if change.before.model is not change.after.model else ()
    )
    return f"The model no longer has the output {listed(sorted(lost))}." if lost else None


def merged_draws(region: Region) -> str | None:
    """Two draws can coincide by chance, so this is not left to the values."""
    before, after = region.before, region.after
    lost = [node for node in before.nodes if is_random(before.graph, node) and node.name not in after.graph.nodes]
    reused = [node for node in after.nodes if is_random(after.graph, node) and node.name in before.graph.nodes]
    if lost and reused:
        return f"Two random draws are made one: {quoted(lost[0].name)} now repeats {quoted(reused[0].name)}."
    return None


def _dangling(change: Change) -> str | None:
    before, after = change.before, change.after
    old_nodes = filter(None, map(before.nodes.get, change.patch.nodes))
    for name in [*(name for node in old_nodes for name in node.outputs if name), *change.patch.initializers]:
        if after.scope_of(name) is None:
            if readers := after.readers(name):
                return f"{quoted(readers[0].name)} still reads {quoted(name)}, a dangling name that nothing defines."
            if after.is_output(name) and before.scope_of(name) in after.scopes():
                return f"The output {quoted(name)} is a dangling name that nothing defines."
    for node in filter(None, change.patch.nodes.values()):
        known = before.nodes[node.name].inputs if node.name in before.nodes else ()
        for name in node.inputs:
            if name and name not in known and not after.is_visible(name, node.scope):
                return f"{quoted(node.name)} reads {quoted(name)}, a dangling name that nothing in its scope defines."
    return None


def _mistyped(change: Change) -> str | None:
    for name, declared in change.patch.types.items():
        node = change.after.producer(name)
        given = infer_outputs(change.after, node).get(name, UNKNOWN).element if node else None
        if node and given not in (None, declared.element):
            return (
                f"A type error: {quoted(name)} is declared {declared.element}, but {quoted(node.name)} gives {given}."
            )
    return None


def _without_kernel(change: Change) -> str | None:
    for node in filter(None, change.patch.nodes.values()):
        if node.provider and (missing := missing_kernel(change.after, node, node.provider)):
            old = change.before.nodes.get(node.name)
            if not (old and old.provider == node.provider and missing_kernel(change.before, old, node.provider)):
                return f"{quoted(node.name)} is left with no kernel on its provider: {missing.text}."
    return None
