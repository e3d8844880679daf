"""Steps of one kind with one verdict are reported as one."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from inspector.checking.verdict import Judgement
from inspector.rewriting.proposals import Refusal

Item = TypeVar("Item")


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def kind_of_verdict(judgement: Judgement) -> Hashable:
    """Findings and risks are alike if they make the same change to the same types."""
    signature = judgement.region.signature if judgement.region else ()
    columns = judgement.webgpu, *(each.status for each in judgement.others.values())
    return judgement.change.pass_name, judgement.status, columns, judgement.harmful_rounding, signature


def kind_of_refusal(refusal: Refusal) -> Hashable:
    return refusal.pass_name, refusal.gate, refusal.why
