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


def key_mask(d, batch, queries, keys, attributes, has_starts):
    """With the default filter the first key stays open: scores that are all lowered by 10,000 keep three decimals."""
    least = int("mask_filter_value" not in attributes)
    ends, starts = d.numbers(batch, least, keys), d.numbers(batch, 0, 0 if least else keys // 2)
    regular = np.outer([queries, keys], np.arange(batch + 1)).ravel()
    forms = [ends, [*ends, *regular], [*ends, *starts] if has_starts else ends]
    forms += [d.tensor(shape, "bool") | (np.arange(keys) < least) for shape in [(batch, keys), (batch, queries, keys)]]
    return maybe(d, np.int32(d.pick(forms)))


def multi_head_attention(d, dtype="float32"):
    batch, heads, queries, size, past = d.number(1, 3), d.number(1, 3), d.pick([1, 2, 9]), d.pick([3, 8, 11]), 0
    attributes = some(d, scale=[0.3], mask_filter_value=[-3.0, -3.4028235e38], unidirectional=[1])
    new, v_size = queries if "unidirectional" in attributes else d.pick([queries, 1, 13]), d.pick([size, size, 5])
    kind = d.pick(["plain", "cached", "by heads"])
    shapes = [(queries, heads * size), (new, heads * size), (new, heads * v_size)]
    if kind == "by heads":
        shapes[1:] = (heads, new, size), (heads, new, size)
    if kind != "plain":
        v_size, shapes[2] = size, shapes[1]
    pasts = [None, None]
    if kind == "cached" and d.number(0, 3):
        past = d.number(0, 7)
        pasts = [d.tensor((batch, heads, past, size), dtype) for _ in "kv"]
    inputs = [d.tensor((batch, *shape), dtype) for shape in shapes]
    inputs += [
        maybe(d, d.tensor(heads * (2 * size + v_size), dtype)),
        key_mask(d, batch, queries, past + new, attributes, False),
    ]
    inputs += [maybe(d, score_bias(d, batch, heads, queries, past + new, dtype)), *pasts]
    outputs = 1 if kind != "cached" else 3 if "unidirectional" in attributes else d.number(3, 4)
    return inputs, {"outputs": outputs, "domain": MICROSOFT, "num_heads": heads, **attributes}


def contrib_attention(d, dtype="float32"):
    batch, heads, tokens, size, hidden = (
        d.number(1, 3),
        d.number(1, 3),
        d.pick([1, 2, 9]),
        d.pick([3, 8]),
        d.number(1, 9),
    )
    attributes = some(d, scale=[0.3], mask_filter_value=[-3.0, -3.4028235e38], unidirectional=[1])
    past, columns = maybe(d, d.tensor((2, batch, heads, d.number(0, 7), size), dtype)), 3 * heads * size
    if past is None and d.number(0, 1):
        attributes["qkv_hidden_sizes"] = [heads * size, heads * size, heads * 5]
        columns = heads * (2 * size + 5)
    keys = tokens + (0 if past is None else past.shape[3])
    inputs = [
        d.tensor((batch, tokens, hidden), dtype),
        d.tensor((hidden, columns), dtype) / 8,
        d.tensor(columns, dtype),
    ]
    inputs += [key_mask(d, batch, tokens, keys, attributes, True), past]
    inputs += [maybe(d, score_bias(d, batch, heads, tokens, keys, dtype)) if past is None else None]
    outputs = 1 if "qkv_hidden_sizes" in attributes else 2
    return inputs, {"outputs": outputs, "domain": MICROSOFT, "num_heads": heads, **attributes}


def quantized_attention(d):
    (x, weights, bias, mask, past, _), arguments = contrib_attention(d)
    if arguments.pop("qkv_hidden_sizes", None):
        weights, bias = weights[:, : 3 * arguments["num_heads"]], bias[: 3 * arguments["num_heads"]]
    columns, kind = d.pick([(), bias.shape]), d.pick(["int8", "uint8"])
    # ONNX Runtime's sums of unsigned times signed bytes saturate on some processors, unless the weights have 7 bits.
    inputs = [d.tensor(x.shape, "uint8"), d.tensor(weights.shape, kind) // 2, bias, np.float32(0.01)]
    inputs += [np.float32(d.random.uniform(0.002, 0.004, columns)), mask, d.tensor((), "uint8")]
    return [*inputs, d.tensor(columns, kind) // 2, past], arguments


def attention(d):
    dtype, batch, kv_heads, queries, new = d.pick(FLOATS), *d.numbers(2, 1, 3), d.pick([1, 2, 9]), d.pick([1, 5, 11])
    heads, size, v_size, opset = kv_heads * d.number(1, 3), d.pick([3, 8]), d.pick([3, 9]), d.number(23, 25)
    attributes = some(d, scale=[0.3], softcap=[1.5], is_causal=[1], qk_matmul_output_mode=[1, 2, 3])
    if opset >= 25:
        attributes |= some(d, left_window_size=[0, 2], right_window_size=[0] if "is_causal" in attributes else [0, 3])
    shapes = [(heads, queries, size), (kv_heads, new, size), (kv_heads, new, v_size)]
    if d.number(0, 1):
        shapes = [(tokens, count * each) for count, tokens, each in shapes]
        attributes |= {"q_num_heads": heads, "kv_num_heads": kv_heads}
    past = maybe(d, d.number(0, 7))
    lengths = maybe(d, np.int64(d.numbers(batch, 0, new))) if past is None and opset >= 24 else None
    rows = d.pick([(queries,), (d.pick([1, heads]), queries), (d.pick([1, batch]), d.pick([1, heads]), queries)])
    inputs = [d.tensor((batch, *shape), dtype) for shape in shapes]
    inputs += [maybe(d, d.tensor((*rows, (past or 0) + new), d.pick([dtype, "bool"])))]
    inputs += [None if past is None else d.tensor((batch, kv_heads, past, each), dtype) for each in (size, v_size)]
    outputs = 1 if past is None else d.number(3, 4)
    return [*inputs, lengths][: 7 if opset >= 24 else 6], {"outputs": outputs, "opset": opset, **attributes}


def turned_input(d):
    """With its tables, and the attributes that all rotary embeddings have."""
    dtype, batch, heads, tokens, pairs = d.pick(FLOATS), *d.numbers(3, 1, 4), d.pick([1, 3, 8, 17])
    size = 2 * (pairs + d.pick([0, 0, 2]))
    x = d.tensor(d.pick([(batch, heads, tokens, size), (batch, tokens, heads * size)]), dtype)
    attributes = some(d, interleaved=[1]) | {"num_heads": heads}
    if size != 2 * pairs or d.number(0, 1):
        attributes["rotary_embedding_dim"] = 2 * pairs
    return x, tables(d, (19, pairs), dtype), attributes


def rotary_embedding(d):
    x, (cos, sin), attributes = turned_input(d)
    positions = d.random.integers(0, 19, (x.shape[0], x.shape[-2]))
    return d.pick([[x, cos, sin, positions], [x, cos[positions], sin[positions]]]), {"opset": 23, **attributes}


def contrib_rotary_embedding(d):
    x, both, attributes = turned_input(d)
    if "rotary_embedding_dim" not in attributes and d.number(0, 1):
        del attributes["num_heads"]
    positions = d.random.integers(0, 15, d.pick([(x.shape[0], x.shape[-2]), (1,)]))
    return [x, positions, *both], {"domain": MICROSOFT, **attributes, **some(d, scale=[0.5], is_packed_batching=[1])}


def multimodal_rotary_embedding(d):
    x, both, attributes = turned_input(d)
    sections = d.random.multinomial(both[0].shape[1], [1 / 3] * 3).tolist()
    attributes |= {"mrope_section": sections, **some(d, mrope_layout=[1], scale=[0.5], is_packed_batching=[1])}
    return [x, d.random.integers(0, 19, (3, x.shape[0], x.shape[-2])), *both], {"domain": MICROSOFT, **attributes}


def embed_layer_normalization(d, dtype="float32"):
    batch, tokens, hidden, has_segments = d.number(1, 3), d.pick([1, 2, 7]), d.pick([5, 8, 33]), d.number(0, 1)

    def ids(rows, items=batch):
        return d.random.integers(0, rows, (items, tokens), np.int32)

    mask = np.int32(np.arange(tokens) < np.array(d.numbers(batch, 0, tokens))[:, None])
    inputs = [ids(11), ids(2) if has_segments else None, d.tensor((11, hidden), dtype), d.tensor((9, hidden), dtype)]
    inputs += [d.tensor((2, hidden), dtype) if has_segments else None, d.tensor(hidden, dtype), d.tensor(hidden, dtype)]
    inputs += [maybe(d, mask), maybe(d, ids(9, d.pick([1, batch])))]
    return inputs, {"outputs": d.number(2, 3), "domain": MICROSOFT, **some(d, epsilon=[0.1], mask_index_type=[1])}
