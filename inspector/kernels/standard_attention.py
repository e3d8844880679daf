"""The bookkeeping of the standard operator Attention."""

from typing import Any

import numpy as np

from inspector.graph.types import ElementType, Shape
from inspector.kernels.attending import (
    Scoring,
    Shaped,
    Stage,
    check_shape,
    refuse_attributes,
    scale_or_default,
    spans_of,
)
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.shapes import Integers


def plan_scoring(
    query: Shape,
    past: int | None,
    keys: int,
    nonpad_kv_seqlen: Integers,
    shows_scores: bool,
    *,
    is_causal: int = 0,
    left_window_size: int = -1,
    right_window_size: int = -1,
    qk_matmul_output_mode: int = 0,
    scale: float | None = None,
    softcap: float = 0.0,
    **others: Any,
) -> Scoring:
    """`keys` includes the `past` ones, which is `None` without past_key. The keywords are the node's attributes."""
    refuse_attributes(others)
    batch, _, queries, size = query
    if min(left_window_size, right_window_size) < -1:
        raise ValueError("a window size must be -1 or more")
    lengths, offsets = np.array([keys]), np.array([past or 0])
    if nonpad_kv_seqlen is not None:
        check_shape("nonpad_kv_seqlen", nonpad_kv_seqlen, batch)
        lengths = np.asarray(nonpad_kv_seqlen)
        if past is not None or ((lengths < 0) | (lengths > keys)).any():
            raise ValueError(f"nonpad_kv_seqlen must lie between 0 and {keys}, and does not go with past_key")
        offsets = lengths - queries
    spans = spans_of(
        offsets[:, None] + np.arange(queries), lengths, left_window_size, 0 if is_causal else right_window_size
    )
    shown = Stage(qk_matmul_output_mode) if shows_scores else None
    return Scoring(spans, scale_or_default(scale, size), float(softcap), shown=shown)


def mask_shape(mask: Shape, query: Shape, keys: int) -> Shape:
    """In four dimensions. The last may fall short of the keys."""
    shape = (1,) * (4 - len(mask)) + mask
    if len(shape) > 4 or shape[3] > keys or any(size not in (1, full) for size, full in zip(shape, query[:3])):
        raise ValueError(f"attn_mask is {list(mask)}, which does not broadcast to {[*query[:3], keys]}")
    return shape


def check_precision(softmax_precision: int | None, inputs: np.dtype[Any]) -> None:
    """The softmax is computed in float at least, which serves any precision that holds the inputs."""
    if softmax_precision is None:
        return
    dtype = ElementType(softmax_precision).dtype
    if dtype != inputs and dtype.itemsize <= inputs.itemsize:
        raise UnsupportedError(f"a softmax in {dtype} of scores in {inputs} is not covered")


def check_ranks(query: Shaped, key: Shaped, value: Shaped) -> None:
    if {len(x.shape) for x in (query, key, value)} not in ({3}, {4}):
        raise ValueError("Q, K and V must all have 3 dimensions, or all 4")
