"""When may the middle of source → middle → target go? Each rule is an argument for every input."""

from functools import cache

import ml_dtypes

from inspector.casts.semantics import holds, integer_range, precision
from inspector.graph.types import BOOL, FLOATING, NUMERIC, ElementType


@cache
def prove_chain(source: ElementType, middle: ElementType, target: ElementType) -> str | None:
    """Why the direct Cast gives every result that the chain defines, or `None`."""
    if middle in (source, target):
        return "one of the two Casts changes no type"
    if not {source, middle, target}.issubset(NUMERIC):
        return None
    if holds(middle, source):
        return f"{middle} holds every {source}"
    if middle == BOOL:
        return None
    if target == BOOL:
        return f"{source}→{middle} turns nothing but zero into zero" if _keeps_nonzero(source, middle) else None
    if middle in FLOATING:
        return _through_float(source, middle, target)
    return None if target in FLOATING else _through_integer(source, middle, target)


@cache
def chain_refines(before: tuple[ElementType, ...], after: tuple[ElementType, ...]) -> bool:
    """Do proved removals lead from one run of Casts to the other? Both list types, from a common source."""
    before, after = _without_repeats(before), _without_repeats(after)
    if len(before) <= len(after):
        return before == after
    removable = (i for i in range(1, len(before) - 1) if prove_chain(*before[i - 1 : i + 2]))
    return any(chain_refines(before[:i] + before[i + 1 :], after) for i in removable)


def _without_repeats(types: tuple[ElementType, ...]) -> tuple[ElementType, ...]:
    return tuple(element for i, element in enumerate(types) if not i or types[i - 1] != element)


def _keeps_nonzero(source: ElementType, middle: ElementType) -> bool:
    if source not in FLOATING:
        return middle in FLOATING or middle.bits >= source.bits
    return middle in FLOATING and _smallest(middle) <= _smallest(source)


def _through_integer(source: ElementType, middle: ElementType, target: ElementType) -> str | None:
    if source not in FLOATING:
        return f"{target} keeps only low bits that {middle} has kept" if target.bits <= middle.bits else None
    (low, high), (least, most) = _common_range(source, middle), integer_range(target)
    return f"every {source} that fits {middle} fits {target}" if least <= low and high <= most else None


def _through_float(source: ElementType, middle: ElementType, target: ElementType) -> str | None:
    if source in FLOATING:
        if target not in FLOATING and precision(middle) >= precision(source):
            return f"{middle} changes only a {source} that truncates to zero, or that overflows and is undefined"
        return None
    exact = 1 << precision(middle)
    low, high = integer_range(target)
    if target in FLOATING:
        # Rounding is monotonic, and twice the largest value is past the threshold of overflow.
        return f"{middle} rounds only integers that overflow {target} anyway" if 2 * high <= exact else None
    if -exact < low and high < exact:
        return f"{middle} rounds only integers that are out of {target}'s range, where the chain is undefined"
    return None


def _common_range(a: ElementType, b: ElementType) -> tuple[int, int]:
    lows, highs = zip(integer_range(a), integer_range(b))
    return max(lows), min(highs)


def _smallest(element: ElementType) -> float:
    return float(ml_dtypes.finfo(element.dtype).smallest_subnormal)
