"""What the graphs before and after say of a step, without running anything."""

from dataclasses import dataclass
from itertools import product

from inspector.checking.interface import Narrowing, broken_calls, narrowing_of
from inspector.checking.proofs import is_proved
from inspector.checking.region import Region, region_of, swaps_in_wide_node
from inspector.checking.validity import made_invalid
from inspector.errors import InspectorError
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
    short_of_rewritten: Region | None = None  # it ends at their inputs, for when they cannot be run


def structure_of(step: Step) -> Structure:
    try:
        region = region_of(step)
        with_rewritten = region_of(step, step.rewritten) if step.rewritten else region
    except InspectorError as error:
        return Structure(None, str(error))
    broken, changed = why_broken(step), merged_draws(region) or broken_calls(step)
    narrowing = narrowing_of(step)
    proved = not (broken or changed or narrowing) and is_proved(region)
    short = region if step.rewritten and not (proved or broken) else None
    if short:
        # A rule that gives Add its operands the other way round does not claim that they are equal.
        region = with_rewritten
        changed = changed or merged_draws(region)
        proved = not (changed or narrowing) and is_proved(region)
    lacks_kernel = broken is not None and broken == _without_kernel(step)
    return Structure(region, broken, changed, proved, lacks_kernel, narrowing, short)


def why_broken(step: Step) -> str | None:
    return made_invalid(step) or _without_kernel(step)


def merged_draws(region: Region) -> str | None:
    """Two draws can coincide by chance, so this is not left to the values."""
    before, after = region.before, region.after
    lost = [node for node in before.nodes if is_random(before.graph, node) and node.name not in after.graph.nodes]
    reused = [node for node in after.nodes if is_random(after.graph, node) and node.name in before.graph.nodes]
    for gone, kept in product(lost, reused):
        if "seed" not in gone.attrs or gone.attrs["seed"] != kept.attrs.get("seed"):  # else they always drew alike
            return f"Two random draws are made one: {quoted(gone.name)} now repeats {quoted(kept.name)}."
    return None


def _without_kernel(step: Step) -> str | None:
    if step.is_observed:  # a tool's result is placed afresh, so no node is held to a provider
        return None
    for node in filter(None, step.patch.nodes.values()):
        if swaps_in_wide_node(step, node.name) is not None:
            continue
        if node.provider and (missing := missing_kernel(step.after, node, node.provider)):
            old = step.before.nodes.get(node.name)
            if not (old and old.provider == node.provider and missing_kernel(step.before, old, node.provider)):
                provider = provider_of(node.provider).label
                return f"{quoted(node.name)} is left with no kernel on its provider, {provider}: {missing.text}."
    return None
