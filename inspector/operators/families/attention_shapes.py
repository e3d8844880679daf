"""The shapes of the results of ONNX Runtime's attention operators."""

from inspector.operators.shape_rules import Dim, Dims, Known, ShapeRule, divided, plus, times


def _projecting(past: int) -> ShapeRule:
    """Its weights hold the projections of query, key and value side by side."""

    def rule(known: Known) -> list[Dims]:
        (batch, length, _), heads = known.dims(0, 3), known.attrs["num_heads"]
        sizes = known.attrs.get("qkv_hidden_sizes")
        hidden = sizes[2] if sizes else divided(known.dims(1, 2)[1], 3)
        cached = known.dims(past, 5)[3] if known.has(past) else 0
        total = cached if known.attrs.get("past_present_share_buffer") else plus(cached, length)
        return [(batch, length, hidden), (2, batch, heads, total, divided(hidden, heads))]

    return rule


def _multi_head(known: Known) -> list[Dims]:
    (batch, length, *rest), heads = known.shape(0), known.attrs["num_heads"]
    hidden: Dim
    if known.has(2):
        value = known.shape(2)
        hidden = value[2] if len(value) == 3 else times(heads, value[3])
    else:  # the value is packed with the key, or with the query too, and its heads are as large as theirs
        hidden = rest[0] if len(rest) == 1 else times(heads, rest[-1])
    if not (known.has(6) and known.has(7)):
        return [(batch, length, hidden)]
    sizes = (divided(rest[0], heads) if len(rest) == 1 else rest[-1], divided(hidden, heads))
    return [(batch, length, hidden), *((batch, heads, None, size) for size in sizes)]


def _grouped(known: Known) -> list[Dims]:
    """The cache may be a buffer that is longer than the sequence, so its new length is not known."""
    batch, length, hidden = known.shape(0)
    heads, shared = known.attrs["num_heads"], known.attrs["kv_num_heads"]
    size = divided(hidden, heads if known.has(1) else heads + 2 * shared)
    is_packed = known.attrs.get("kv_cache_bit_width", 0) not in (0, 8)
    cache = (batch, shared, None, None if is_packed else size)
    return [(batch, length, hidden if known.has(1) else times(heads, size)), cache, cache, (batch, heads, length, None)]


SHAPES: dict[str, ShapeRule] = {
    "Attention": _projecting(past=4),
    "QAttention": _projecting(past=8),
    "MultiHeadAttention": _multi_head,
    "GroupQueryAttention": _grouped,
}
