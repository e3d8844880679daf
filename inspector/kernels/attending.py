"""The bookkeeping of attention: which keys a query sees, and whether shapes fit. No data tensor is touched here.

Heads are laid out as [batch, heads, tokens, size] unless a name says otherwise.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Protocol

import numpy as np

from inspector.graph.types import Array, Shape
from inspector.kernels.registry import UnsupportedError

_SCORES_AT_ONCE = 1 << 22


class Shaped(Protocol):
    """An array, or a tensor on the device."""

    @property
    def shape(self) -> Shape: ...


class Stage(IntEnum):
    """What becomes of the scores, in order."""

    SCALED = 0
    CAPPED = 1
    BIASED = 2
    WEIGHTS = 3


@dataclass(frozen=True, eq=False)
class Scoring:
    spans: Array  # [batch, queries, 2]: the first key that a query sees, and the one after its last
    scale: float
    softcap: float = 0.0
    # A hidden key gets no score, and shows as 0. Otherwise -inf is added to its score, so a NaN there still counts.
    skips_hidden: bool = False
    zeroes_blind_rows: bool = True  # for a query that has -inf added to all its scores; else it gives NaN
    shown: Stage | None = None  # the scores at this stage are a result too


def spans_of(places: Array, lengths: Any, before: int = -1, after: int = -1) -> Array:
    """Query `i` of item `b` stands at key `places[b, i]`. It sees so many keys to either side, or with -1 all."""
    places, end = np.broadcast_arrays(places, np.reshape(lengths, (-1, 1)))
    first = places - min(before, 1 << 31) if before >= 0 else np.zeros_like(places)
    last = np.minimum(places + min(after, 1 << 31) + 1, end) if after >= 0 else end
    return np.stack([first, last], axis=-1).clip(0).astype(np.int32)


def scale_or_default(scale: float | None, head_size: int) -> float:
    return 1 / math.sqrt(max(1, head_size)) if scale is None else float(scale)


def query_blocks(query: Shape, keys: int) -> Iterator[slice]:
    """So that memory does not grow with the square of a sequence's length."""
    batch, heads, queries, _ = query
    step = max(1, _SCORES_AT_ONCE // max(1, batch * heads * keys))
    return (slice(start, min(start + step, queries)) for start in range(0, max(1, queries), step))


def split_shape(hidden: Shape, heads: int) -> Shape:
    """[batch, tokens, hidden] as [batch, tokens, heads, size]."""
    if len(hidden) != 3 or heads <= 0 or hidden[2] % heads:
        raise ValueError(f"cannot split {list(hidden)} into {heads} heads")
    return (*hidden[:2], heads, hidden[2] // heads)


def check_shape(name: str, tensor: Shaped | None, *wanted: int | tuple[int, ...] | None) -> None:
    """Each axis has one size, a choice of sizes, or with `None` any. An omitted tensor passes."""
    if tensor is None:
        return
    choices = [(size,) if isinstance(size, int) else size for size in wanted]
    if len(tensor.shape) != len(wanted) or any(c is not None and n not in c for n, c in zip(tensor.shape, choices)):
        sizes = ", ".join("any" if c is None else " or ".join(map(str, dict.fromkeys(c))) for c in choices)
        raise ValueError(f"{name} is {list(tensor.shape)}, and must be [{sizes}]")


def refuse_attributes(unknown: Collection[str]) -> None:
    """For a kernel that passes its attributes on, so that the registry cannot tell which it covers."""
    if unknown:
        raise UnsupportedError(f"the attribute {min(unknown)!r} is not covered")


def check_pair(names: str, first: object, second: object) -> None:
    if (first is None) != (second is None):
        raise ValueError(f"{names} must be given together")


def check_heads(query: Shaped, key: Shaped, value: Shaped) -> None:
    check_shape("the query", query, None, None, None, None)
    batch, heads, _, size = query.shape
    check_shape("the key, by heads,", key, batch, None, None, size)
    check_shape("the value, by heads,", value, *key.shape[:3], None)
    if not key.shape[1] or heads % key.shape[1]:
        raise ValueError(f"{heads} query heads cannot share {key.shape[1]} key heads")


def past_length(past_key: Shaped | None, past_value: Shaped | None, key: Shape, value: Shape) -> int:
    check_pair("past_key and past_value", past_key, past_value)
    if past_key is None:
        return 0
    check_shape("past_key", past_key, *key[:2], None, key[3])
    check_shape("past_value", past_value, *value[:2], past_key.shape[2], value[3])
    return past_key.shape[2]


def cache_rows(capacity: int, past: int, kept: Any, added: Any, dropped: Any = 0) -> Array:
    """For each item and row of a present cache, a row of the past followed by the new tokens, or -1 for zeros.

    `kept` of the `past` rows and `added` new ones are joined, and the first `dropped` of those left out.
    """
    kept, added, dropped = (np.reshape(each, (-1, 1)) for each in (kept, added, dropped))
    rows = np.arange(capacity) + dropped
    return np.where(rows < kept, rows, np.where(rows < kept + added, rows - kept + past, -1)).astype(np.int32)
