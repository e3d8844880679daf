"""What the graphs before and after say of a step, without running anything."""

from dataclasses import dataclass
from itertools import product

from inspector.checking.interface import Narrowing, broken_calls, narrowing_of
from inspector.checking.proofs import is_proved
from inspector.checking.region import Region, region_of
from inspector.errors import InspectorError
from inspector.graph.types import UNKNOWN
from inspector.operators.inference import infer_outputs
from inspector.operators.schemas import is_random
from inspector.placement.kernel_tables import missing_kernel
from inspector.placement.providers import provider_of
from inspector.rewriting.records import Step
from inspector.wording import quoted


@dataclass(frozen=True, eq=False)
class Structure:
    region: Region | None  # `None` if the step made a cycle
    broken: str | None  # why the graph can no longer run
    changed: str | None = None  # why it means something else, whatever the values say
    proved: bool = False
    lacks_kernel: bool = False  # that is why it is broken
    narrowing: Narrowing | None = None  # the calls that the model no longer takes


def structure_of(step: Step) -> Structure:
    try:
        region = region_of(step)
    except InspectorError as error:
        return Structure(None, str(error))
    broken, changed = why_broken(step), merged_draws(region) or broken_calls(step)
    narrowing = narrowing_of(step)
    proved = not (broken or changed or narrowing) and is_proved(region)
    lacks_kernel = broken is not None and broken == _without_kernel(step)
    return Structure(region, broken, changed, proved, lacks_kernel, narrowing)


def why_broken(step: Step) -> str | None:
    return _dangling(step) or _mistyped(step) or _without_kernel(step)


def merged_draws(region: Region) -> str | None:
    """Two draws can coincide by chance, so this is not left to the values."""
    before, after = region.before, region.after
    lost = [node for node in before.nodes if is_random(before.graph, node) and node.name not in after.graph.nodes]
    reused = [node for node in after.nodes if is_random(after.graph, node) and node.name in before.graph.nodes]
    for gone, kept in product(lost, reused):
        if "seed" not in gone.attrs or gone.attrs["seed"] != kept.attrs.get("seed"):  # else they always drew alike
            return f"Two random draws are made one: {quoted(gone.name)} now repeats {quoted(kept.name)}."
    return None


def _dangling(step: Step) -> str | None:
    before, after = step.before, step.after
    old_nodes = filter(None, map(before.nodes.get, step.patch.nodes))
    for name in [*(name for node in old_nodes for name in node.outputs if name), *step.patch.initializers]:
        if after.scope_of(name) is None:
            if readers := after.readers(name):
                return f"{quoted(readers[0].name)} still reads {quoted(name)}, a dangling name that nothing defines."
            if after.is_output(name) and before.scope_of(name) in after.scopes():
                return f"The output {quoted(name)} is a dangling name that nothing defines."
    for node in filter(None, step.patch.nodes.values()):
        known = before.nodes[node.name].inputs if node.name in before.nodes else ()
        for name in node.inputs:
            if name and name not in known and not after.is_visible(name, node.scope):
                return f"{quoted(node.name)} reads {quoted(name)}, a dangling name that nothing in its scope defines."
    return None


def _mistyped(step: Step) -> str | None:
    for name, declared in step.patch.types.items():
        node = step.after.producer(name)
        given = infer_outputs(step.after, node).get(name, UNKNOWN).element if node else None
        if node and given not in (None, declared.element):
            return (
                f"A type error: {quoted(name)} is declared {declared.element}, but {quoted(node.name)} gives {given}."
            )
    return None


def _without_kernel(step: Step) -> str | None:
    for node in filter(None, step.patch.nodes.values()):
        if node.provider and (missing := missing_kernel(step.after, node, node.provider)):
            old = step.before.nodes.get(node.name)
            if not (old and old.provider == node.provider and missing_kernel(step.before, old, node.provider)):
                provider = provider_of(node.provider).label
                return f"{quoted(node.name)} is left with no kernel on its provider, {provider}: {missing.text}."
    return None
