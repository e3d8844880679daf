"""Which operator a name was meant to be."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher

_LEAST_LIKENESS = 0.75


def meant_operator(name: str, known: Collection[str]) -> str | None:
    """It sees through case, spaces, a domain in front and a slip of the fingers."""
    bare = _folded(re.split(r"[.:/]", name.strip())[-1])

    def likeness(op: str) -> float:
        other = _folded(op)
        is_shuffled = sorted(bare) == sorted(other)
        return max(SequenceMatcher(None, bare, other).ratio(), _LEAST_LIKENESS if is_shuffled else 0)

    best = max(sorted(known), key=likeness, default=None)
    return best if best and likeness(best) >= _LEAST_LIKENESS else None


def is_slip_for(name: str, op: str) -> bool:
    """False if the name may well be another operator, as Relu6 and MyRelu are beside Relu."""
    given, meant = _folded(name), _folded(op)
    if re.findall(r"\d+", given) != re.findall(r"\d+", meant):
        return False
    edits = SequenceMatcher(None, given, meant).get_opcodes()
    wrong_letters = sum(max(b - a, d - c) for kind, a, b, c, d in edits if kind != "equal")
    return wrong_letters <= 1 or sorted(given) == sorted(meant)


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
