"""Regular expressions in RE2's syntax, as far as Python's reads a single character or an anchor alike.

Python's `re` backtracks, and never ends on some patterns that RE2 answers at once. So it matches only those atoms.
"""

import re
from collections import deque
from collections.abc import Callable
from functools import partial

from inspector.kernels.registry import UnsupportedError

# From the places in a text where a part of the pattern may start, to those where it may end.
Part = Callable[[str, set[int]], set[int]]

_ESCAPE = r"\\(?:[dDsSwWafnrtv]|x[0-9a-fA-F]{2}|[ -/:-@\[-`{-~])"
_CLASS = rf"\[\^?+(?:{_ESCAPE}|(?!--|&&|\|\||~~)[^\[\]\\])+\]"
_ATOM = rf"{_CLASS}|{_ESCAPE}|\\[Abz]|[^\[\\(){{|*+?]"
_COUNT = r"(?:0|[1-9][0-9]{0,2}|1000)"
_REPEAT = re.compile(rf"(?:(?P<sign>[*+?])|\{{(?P<least>{_COUNT})(?P<comma>,)?(?P<most>(?<=,){_COUNT})?\}})\??")
_TOKEN = re.compile(rf"{_ATOM}|\((?:\?:|\?P<[0-9A-Za-z_]+>|(?!\?))|[)|]|{_REPEAT.pattern}")
_FLAGS = re.compile(r"(?:\(\?[is]+\))?")
_SIGNS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_IN_PYTHON = {"$": r"\Z", r"\z": r"\Z"}
_MOST_GROUPS = 100  # each may take a few frames of the stack


def full_match(pattern: str) -> Callable[[str], bool]:
    flags = found.group() if (found := _FLAGS.match(pattern)) else ""
    tokens = _tokens(pattern.removeprefix(flags))
    whole = _alternatives(tokens, flags)
    if tokens:
        raise ValueError("the pattern closes a group that it did not open")

    def matches(text: str) -> bool:
        if "i" in flags and not (text.isascii() and pattern.isascii() and r"\x" not in pattern):
            raise UnsupportedError("ignoring case is covered only for ASCII")
        if "\v" in text and r"\s" in pattern.lower():
            raise UnsupportedError(r"a vertical tab is not covered beside \s")
        return len(text) in whole(text, {0})

    return matches


def _tokens(pattern: str) -> deque[str]:
    tokens, at = deque[str](), 0
    while at < len(pattern):
        if not (token := _TOKEN.match(pattern, at)):
            raise UnsupportedError(f"the pattern's {pattern[at : at + 12]!r} is not covered")
        tokens.append(token.group())
        at = token.end()
    if sum(token[0] == "(" for token in tokens) > _MOST_GROUPS:
        raise UnsupportedError(f"the pattern has more than {_MOST_GROUPS} groups")
    return tokens


def _alternatives(tokens: deque[str], flags: str) -> Part:
    """Takes the tokens up to the end of their group."""
    branches: list[list[Part]] = [[]]
    while tokens and tokens[0] != ")":
        if tokens[0] == "|":
            tokens.popleft()
            branches.append([])
            continue
        part = _group_or_atom(tokens, flags)
        if tokens and (repeat := _REPEAT.fullmatch(tokens[0])):
            tokens.popleft()
            part = partial(_repeated, part, *_counts(repeat))
        branches[-1].append(part)
    return partial(_any_of, branches)


def _group_or_atom(tokens: deque[str], flags: str) -> Part:
    token = tokens.popleft()
    if token.startswith("("):
        inner = _alternatives(tokens, flags)
        if not tokens:
            raise ValueError("the pattern leaves a group open")
        tokens.popleft()
        return inner
    try:
        atom = re.compile(flags + _IN_PYTHON.get(token, token), re.ASCII)
    except re.error as error:
        raise UnsupportedError(f"the pattern's {token!r} is not covered") from error
    return lambda text, starts: {match.end() for start in starts if (match := atom.match(text, start))}


def _counts(repeat: re.Match[str]) -> tuple[int, int | None]:
    if repeat["sign"]:
        return _SIGNS[repeat["sign"]]
    least = int(repeat["least"])
    most = int(repeat["most"]) if repeat["most"] else None if repeat["comma"] else least
    if most is not None and most < least:
        raise ValueError(f"the pattern's {repeat.group()} counts down")
    return least, most


def _any_of(branches: list[list[Part]], text: str, starts: set[int]) -> set[int]:
    ends: set[int] = set()
    for branch in branches:
        places = starts
        for part in branch:
            places = part(text, places)
        ends |= places
    return ends


def _repeated(part: Part, least: int, most: int | None, text: str, starts: set[int]) -> set[int]:
    for _ in range(least):
        before, starts = starts, part(text, starts)
        if starts == before:
            break
    ends, new = set(starts), starts
    for _ in range(len(text) if most is None else most - least):
        if not (new := part(text, new) - ends):
            break
        ends |= new
    return ends
