"""A small tensor as a person types or pastes it."""

import re
from typing import Any

from inspector.errors import InspectorError
from inspector.graph.types import Array, ElementType
from inspector.inputs.given import as_declared
from inspector.wording import count, exact, quoted

_TOKEN = re.compile(r"[][()]|[^][(),\s]+")
_TIGHT_COMMA, _SPACE_BETWEEN_VALUES = re.compile(r"\d,\d"), re.compile(r"\d,?\s+[-+.\d]")
_CLOSING = {"[": "]", "(": ")"}
_TRUTHS = {"true": True, "false": False}
_MOST_AXES = 16
_UNBALANCED = "Its brackets do not match. Write rows as in [[1, 2], [3, 4]]."


def as_text(array: Array) -> str:
    return f"[{', '.join(map(as_text, array))}]" if array.ndim else exact(array[()])


def typed_tensor(name: str, text: str, like: Array) -> Array:
    """Commas or spaces part the values. A flat list of the right length takes the shape of `like`."""
    if _TIGHT_COMMA.search(text) and _SPACE_BETWEEN_VALUES.search(text):
        raise InspectorError("Some of its commas may be inside numbers. Write 1.5 for 1,5 and 1000 for 1,000.")
    kind = ElementType.of(like.dtype)
    values = _nested(_TOKEN.findall(text), kind)
    if not values:
        raise InspectorError("It is empty. Write values, as in 1, -2, .5, nan, inf or true.")
    is_bare = not (len(values) == 1 and isinstance(values[0], list))
    values = values if is_bare else values[0]
    array = as_declared(name, values, kind)
    if array.ndim == 1 and array.size == like.size and (is_bare or like.ndim):
        return array.reshape(like.shape)
    if array.ndim == 1 and like.ndim > 1:
        raise InspectorError(
            f"It has {count(array.size, 'value')}, and the shape {list(like.shape)} takes {like.size:,}. "
            "For another shape, put each row in brackets."
        )
    return array


def _nested(tokens: list[str], kind: ElementType) -> list[Any]:
    lists: list[list[Any]] = [[]]
    awaited: list[str] = []
    for token in tokens:
        if token in _CLOSING:
            lists.append([])
            awaited.append(_CLOSING[token])
        elif token in _CLOSING.values():
            if not awaited or awaited.pop() != token:
                raise InspectorError(_UNBALANCED)
            closed = lists.pop()
            lists[-1].append(closed)
        else:
            lists[-1].append(_value(token, kind))
        if len(awaited) > _MOST_AXES:
            raise InspectorError(f"It has more than {_MOST_AXES} axes. Take some brackets away.")
    if awaited:
        raise InspectorError(_UNBALANCED)
    return lists[0]


def _value(token: str, kind: ElementType) -> bool | int | float:
    word = token.lower().replace("\N{MINUS SIGN}", "-").replace("np.", "")
    is_whole = re.fullmatch(r"[-+]?\d+", word) and not kind.is_floating  # a float would round a large int64
    try:
        value = _TRUTHS[word] if word in _TRUTHS else int(word) if is_whole else float(word)
        as_declared(token, [value], kind)
    except ValueError:
        raise InspectorError(f"{quoted(token)} is no number. Write values as in 1, -2, .5, nan, inf or true.") from None
    except InspectorError:
        raise InspectorError(f"{kind} does not hold {quoted(token)}. Write values that fit the type.") from None
    return value
