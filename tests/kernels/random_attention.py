"""Seeded nodes of attention. Each maker returns the inputs, and the other arguments of `one_node`."""

import numpy as np

from inspector.operators.operator import MICROSOFT
from tests.kernels.random_nodes import FLOATS


def maybe(d, value, one_in=2):
    return value if d.number(1, one_in) == 1 else None


def some(d, **choices):
    """About half of these attributes."""
    return {name: d.pick(values) for name, values in choices.items() if d.number(0, 1)}


def tables(d, shape, dtype):
    angles = d.tensor(shape)
    return np.cos(angles).astype(dtype), np.sin(angles).astype(dtype)


def score_bias(d, batch, heads, queries, keys, dtype):
    return d.tensor((d.pick([1, batch]), d.pick([1, heads]), queries, keys), dtype)


def group_query_attention(d):
    dtype, kv_heads, size = d.pick(FLOATS), d.number(1, 3), d.pick([16, 16, 48])
    heads, kind = kv_heads * d.number(1, 3), d.pick(["prompt", "token", "continued", "chunk", "borrowed"])
    batch = 1 if kind in ("continued", "borrowed") else d.number(1, 3)
    queries = 1 if kind == "token" else d.pick([2, 3, 9])
    cached = 0 if kind == "prompt" else d.number(1, 11)
    total = cached + queries
    lengths = [total, *d.numbers(batch - 1, 1 if kind == "prompt" else queries, total)]
    valid = np.int32([queries, *d.numbers(batch - 1, 0, queries)]) if kind == "chunk" else None
    capacity = d.pick([total, total + 3] if kind in ("chunk", "borrowed") else [cached, total, total + 3])
    if kind == "chunk":
        lengths = [min(length, cached + count) for length, count in zip(lengths, valid)]
    attributes = some(d, scale=[0.3], softcap=[1.5], smooth_softmax=[1], local_window_size=[1, 2, 5])
    attributes |= some(d, do_rotary=[1], rotary_interleaved=[1])
    if "local_window_size" not in attributes and kind != "chunk":
        attributes |= some(d, causal=[0, 1])
    slides = "local_window_size" in attributes and kind != "borrowed" and d.number(0, 1)
    if slides:
        capacity, attributes["sliding_window_cache"] = attributes["local_window_size"] + d.number(0, 3), 1
    elif d.number(0, 2) == 0:
        attributes["qk_output"] = d.number(1, 2)

    new = 0 if kind == "borrowed" else queries
    qkv = [d.tensor((batch, *rest), dtype) for rest in [(queries, heads * size), *[(new, kv_heads * size)] * 2]]
    if new and d.number(0, 1):
        qkv = [np.concatenate(qkv, axis=-1), None, None]
    past = [d.tensor((batch, kv_heads, capacity, size), dtype) for _ in "kv"]
    inputs = [*qkv, *(past if capacity or d.number(0, 1) else [None, None]), np.int32(lengths) - 1, np.int32(total)]
    inputs += tables(d, (total + 20, d.pick([8, size // 2])), dtype) if "do_rotary" in attributes else [None, None]
    inputs += [maybe(d, d.random.integers(0, 9, (batch, queries)), 3)]
    inputs += [None if slides else maybe(d, score_bias(d, batch, heads, queries, total, dtype))]
    inputs += [maybe(d, d.tensor(heads, dtype), 3), *[None] * 4, valid]
    outputs = 4 if "qk_output" in attributes else 3
    return inputs, {"outputs": outputs, "domain": MICROSOFT, "num_heads": heads, "kv_num_heads": kv_heads, **attributes}
