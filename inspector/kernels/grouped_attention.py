"""The bookkeeping of GroupQueryAttention: where the new tokens go in the cache, and what each of them sees.

The specification leaves padded queries and the unused rows of the cache open. They are as on ONNX Runtime's CPU.
"""

from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

import numpy as np

from inspector.graph.types import Array, Shape
from inspector.kernels.attending import (
    Scoring,
    Shaped,
    Stage,
    cache_rows,
    check_shape,
    refuse_attributes,
    scale_or_default,
    spans_of,
)
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.rotations import Rotation, rotation_by
from inspector.kernels.shapes import Integers, integers

_MOST_SPARE_ROWS = 1 << 18  # total_sequence_length sizes the present cache, and could exhaust the memory


@dataclass(frozen=True)
class Attributes:
    num_heads: int
    kv_num_heads: int
    scale: float = 0.0
    softcap: float = 0.0
    causal: int = 1
    local_window_size: int = -1
    sliding_window_cache: int = 0
    do_rotary: int = 0
    rotary_interleaved: int = 0
    smooth_softmax: int = -1
    qk_output: int = 0
    qk_norm_epsilon: float = 1e-6
    q_norm_epsilon: float | None = None
    k_norm_epsilon: float | None = None
    k_quant_type: str = "NONE"
    v_quant_type: str = "NONE"
    kv_cache_bit_width: int = 0

    @staticmethod
    def of(given: dict[str, Any]) -> "Attributes":
        refuse_attributes(given.keys() - _ATTRIBUTE_NAMES)
        return Attributes(**given)

    def __post_init__(self) -> None:
        if (self.k_quant_type, self.v_quant_type, self.kv_cache_bit_width) != ("NONE", "NONE", 0):
            raise UnsupportedError("a quantised cache is not covered")
        if self.causal not in (0, 1) or self.qk_output not in (0, 1, 2):
            raise ValueError("causal must be 0 or 1, and qk_output 0, 1 or 2")
        if self.local_window_size == 0:
            raise UnsupportedError("a local window of no keys is not covered")
        if not self.causal and self.local_window_size != -1:
            raise ValueError("a local window needs causal attention")


_ATTRIBUTE_NAMES = {field.name for field in fields(Attributes)}


@dataclass(frozen=True, eq=False)
class Step:
    scoring: Scoring
    attended: Array  # the `cache_rows` that the queries read; only the first `keys` count
    keys: int
    present: Array  # the `cache_rows` of the result: `attended` itself, unless the cache slides
    positions: Array  # [batch, queries]
    is_first_prompt: bool


def plan_step(
    attributes: Attributes, query: Shape, new: int, past: int, seqlens_k: Integers, total: Integers, valid: Integers
) -> Step:
    """`new` and `past` count the rows of key and past_key. `valid` is the input query_seqlens."""
    lengths, totals = tuple(last + 1 for last in integers(seqlens_k)), integers(total)
    counts = None if valid is None else tuple(integers(valid))
    if len(lengths) != query[0] or (counts is not None and len(counts) != query[0]):
        raise ValueError(f"seqlens_k and query_seqlens need one length for each of the {query[0]} items")
    if len(totals) != 1 or totals[0] <= 0:
        raise ValueError("total_sequence_length must be one positive number")
    if totals[0] > past + new + _MOST_SPARE_ROWS and not attributes.sliding_window_cache:
        raise UnsupportedError(f"a cache of {totals[0]} rows for {past + new} tokens is not covered")
    return _step(attributes, query, new, past, lengths, totals[0], counts)


@lru_cache(8)  # all layers of a model take the same step
def _step(
    attributes: Attributes,
    query: Shape,
    new: int,
    past: int,
    given_lengths: tuple[int, ...],
    total: int,
    counts: tuple[int, ...] | None,
) -> Step:
    queries, window, lengths = query[2], attributes.local_window_size, np.array(given_lengths, np.int64)
    if new not in (0, queries):
        raise UnsupportedError("new keys that are not as many as the queries are not covered")
    is_first_prompt = counts is None and total == queries
    capacity = past if attributes.sliding_window_cache else max(past, total)
    if ((lengths < 1) | (lengths > (total if attributes.sliding_window_cache else capacity))).any():
        raise ValueError(f"seqlens_k is {(lengths - 1).tolist()}, but total_sequence_length is {total}")
    valid = np.array(counts, np.int64) if counts is not None else np.full_like(lengths, queries)
    offsets = np.zeros_like(lengths) if is_first_prompt else lengths - valid
    if (offsets < 0).any() or ((valid < 0) | (valid > queries)).any():
        raise ValueError(f"sequences of {lengths.tolist()} tokens cannot end in {valid.tolist()} of {queries} queries")

    kept, added = (offsets, valid) if new else (lengths, np.zeros_like(valid))
    if attributes.sliding_window_cache:
        evicted = _evicted(kept, capacity, window)
        keys, dropped = capacity + new, _evicted(lengths, capacity, window) - evicted
        attended = cache_rows(keys, past, kept - evicted, added)
        present = cache_rows(capacity, past, kept - evicted, lengths - kept, dropped)
    else:
        if (kept > past).any():
            raise ValueError(f"seqlens_k needs {kept.max()} past tokens, but past_key has {past}")
        evicted, keys = np.zeros_like(kept), total if attributes.qk_output else int(lengths.max(initial=0))
        attended = present = cache_rows(capacity, past, kept, added)

    positions = offsets[:, None] + np.arange(queries)
    places = np.minimum(positions, lengths[:, None] - 1) - evicted[:, None]  # padding sees what the last token sees
    spans = spans_of(places, lengths - evicted, max(window - 1, -1), 0 if attributes.causal else -1)
    shown = (None, Stage.BIASED, Stage.WEIGHTS)[attributes.qk_output]
    scale = scale_or_default(attributes.scale or None, query[3])
    scoring = Scoring(spans, scale, max(float(attributes.softcap), 0.0), skips_hidden=True, shown=shown)
    return Step(scoring, attended, keys, present, positions, is_first_prompt)


def _evicted(tokens: Array, capacity: int, window: int) -> Array:
    """How many of the first tokens have left a sliding cache."""
    if not 0 < window <= capacity:
        raise ValueError(f"a sliding cache of {capacity} rows cannot hold a local window of {window}")
    at_once = capacity - window + 1
    return np.asarray(-(-np.maximum(tokens - capacity, 0) // at_once) * at_once)


def rotation_of(
    attributes: Attributes, step: Step, heads: Shape, cos: Shaped | None, sin: Shaped | None, position_ids: Integers
) -> Rotation:
    if cos is None or sin is None:
        raise ValueError("do_rotary needs cos_cache and sin_cache")
    positions = step.positions
    if position_ids is not None and step.is_first_prompt:
        positions = positions + np.asarray(position_ids).reshape(-1)[:1]
    elif position_ids is not None:
        check_shape("position_ids", position_ids, *positions.shape)
        positions = np.asarray(position_ids)
    return rotation_by(positions[:, None, :, None], heads, cos, sin, cos.shape[-1], attributes.rotary_interleaved)


def check_extras(attributes: Attributes, step: Step, query: Shape, bias: Shaped | None, sinks: Shaped | None) -> None:
    batch, heads, queries, _ = query
    check_shape("head_sink", sinks, heads)
    check_shape("attention_bias", bias, (batch, 1), (heads, 1), queries, None)
    if attributes.sliding_window_cache and (bias is not None or attributes.qk_output):
        raise UnsupportedError("a sliding cache with attention_bias or qk_output is not covered")
    if bias is not None and bias.shape[3] < step.keys:
        raise ValueError(f"attention_bias covers {bias.shape[3]} of {step.keys} keys")
