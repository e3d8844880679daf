"""The bookkeeping of MultiHeadAttention and of ONNX Runtime's own Attention."""

from dataclasses import dataclass

import numpy as np

from inspector.graph.types import Array, Shape
from inspector.kernels.attending import Scoring, Shaped, Stage, cache_rows, check_shape, scale_or_default, spans_of
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.shapes import Integers, integers

DEFAULT_FILTER = -10000.0


@dataclass(frozen=True, eq=False)
class Step:
    scoring: Scoring
    past: int  # tokens
    keys: int  # the past ones and the new
    present: Array  # see `cache_rows`


def plan_step(
    query: Shape, new: int, past_rows: int, past_length: Integers, unidirectional: int, scale: float, shows_scores: bool
) -> Step:
    """With `past_length`, only so many of the past rows are in use, and the new ones overwrite those that follow."""
    queries, past, capacity = query[2], past_rows, past_rows + new
    if past_length is not None:
        (past,), capacity = integers(past_length), past_rows
        if not 0 <= past <= capacity - new:
            raise ValueError(f"a cache of {capacity} rows cannot hold {past} past tokens and {new} new ones")
    if unidirectional and queries not in (1, new):
        raise UnsupportedError("providers disagree on unidirectional attention with more or fewer keys than queries")
    if unidirectional and queries > 1 and shows_scores:
        raise UnsupportedError("providers disagree on the scores that qk shows for hidden keys")
    keys = past + new
    spans = spans_of(np.arange(keys - queries, keys)[None], keys, after=0 if unidirectional else -1)
    shown = Stage.BIASED if shows_scores else None
    scoring = Scoring(spans, scale_or_default(scale or None, query[3]), zeroes_blind_rows=False, shown=shown)
    rows = cache_rows(capacity, past_rows, past, new)
    return Step(scoring, past, keys, np.where(rows < 0, np.arange(capacity), rows))


def check_bias(attention_bias: Shaped | None, query: Shape, step: Step) -> None:
    check_shape("attention_bias", attention_bias, (query[0], 1), (query[1], 1), query[2], step.keys)


def mask_from_bounds(bounds: Integers, query: Shape, step: Step) -> Array:
    """A mask of one dimension holds where the keys of each item end, and perhaps where they start."""
    batch, given = query[0], np.asarray(bounds)
    check_shape("a mask of one dimension", given, (batch, 2 * batch, 3 * batch + 2))
    if len(given) == 3 * batch + 2:
        regular = np.outer([query[2], step.keys], np.arange(batch + 1))
        if (given[batch:] != regular.reshape(-1)).any():
            raise UnsupportedError("a mask with the offsets of packed sequences is not covered")
    starts = given[batch:, None] if len(given) == 2 * batch else 0
    places = np.arange(step.keys)
    return np.asarray((places >= starts) & (places < given[:batch, None]), np.int32)


def mask_window(mask: Shaped, query: Shape, step: Step) -> tuple[Shape, slice] | None:
    """The shape of a mask of zeros and ones in four dimensions, and its rows that count. `None` if it hides nothing."""
    batch, _, queries, _ = query
    if len(mask.shape) == 4:
        check_shape("the mask", mask, batch, 1, mask.shape[3], None)
        if mask.shape[3] < step.keys:
            raise ValueError(f"the mask covers {mask.shape[3]} of {step.keys} keys")
        return mask.shape, slice(step.past, step.past + queries)
    if len(mask.shape) == 3:
        check_shape("the mask", mask, batch, queries, step.keys)
        return (batch, 1, queries, step.keys), slice(0, queries)
    if mask.shape != (batch, step.keys) and mask.shape in ((batch, 1), (1, 1)):
        return None  # the same for all keys, which a softmax does not see
    check_shape("the mask", mask, batch, step.keys)
    return (batch, 1, 1, step.keys), slice(0, 1)


def check_projection(x: Shaped, weights: Shaped, bias: Shaped | None) -> None:
    check_shape("the input", x, None, None, None)
    check_shape("the weights", weights, x.shape[2], None)
    check_shape("the bias", bias, weights.shape[1])


def projection_ends(columns: int, heads: int, sizes: Integers) -> list[int]:
    """Where the columns of Q, K and V start in the weights, and where they end."""
    widths = integers(sizes) or [columns // 3] * 3
    if len(widths) != 3 or sum(widths) != columns or heads <= 0 or any(w <= 0 or w % heads for w in widths):
        raise ValueError(f"cannot split {columns} columns into Q, K and V of {widths}, each with {heads} heads")
    return np.cumsum([0, *widths]).tolist()


def shared_length(shares_buffer: int, past: Shaped | None, past_sequence_length: Integers) -> Integers:
    """Attention reads past_sequence_length only if the past and the present share a buffer."""
    if not shares_buffer or past is None:
        return None
    if past_sequence_length is None:
        raise ValueError("past_present_share_buffer needs past_sequence_length")
    return past_sequence_length


def rotary_tables(step: Step, head_size: int, rotary_embedding_dim: int) -> tuple[Array, Array]:
    """The cosines and sines that Attention's do_rotary implies, for the new tokens: those of GPT-NeoX."""
    turned = rotary_embedding_dim or head_size
    if turned % 2 or not 0 < turned <= head_size:
        raise ValueError(f"cannot turn {turned} elements in heads of {head_size}")
    angles = np.outer(np.arange(step.past, step.keys), 10000.0 ** (-np.arange(0, turned, 2) / turned))
    return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)


def bias_ends(bias: Shaped, query: Shape, value: Shape) -> list[int]:
    """Where the biases of Q, K and V start, and where they end."""
    hidden, total = query[1] * query[3], query[1] * (2 * query[3] + value[3])
    check_shape("the bias", bias, total)
    return [0, hidden, 2 * hidden, total]


def joint_past_length(past: Shaped | None, key: Shape, value: Shape, outputs: int) -> int:
    """Attention keeps keys and values in one tensor."""
    if (past is not None or outputs > 1) and key != value:
        raise ValueError("with a past or a present, K and V must have the same hidden size")
    check_shape("past", past, 2, *key[:2], None, key[3])
    return 0 if past is None else past.shape[3]
