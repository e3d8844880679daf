"""What all the attention operators share: scores, their softmax, and the weighted sum of the values."""

from functools import partial

from inspector.graph.types import FLOAT, Array, ElementType
from inspector.kernels.attending import Scoring, Stage, query_blocks
from inspector.kernels.webgpu.heads import Heads, broadcast_strides, index_table
from inspector.kernels.webgpu.launch import FLOAT_MATH, launch
from inspector.kernels.webgpu.movement import concat
from inspector.kernels.webgpu.products import product
from inspector.kernels.webgpu.program import BY_FOUR
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.kernels.webgpu.walks import Walk

_CHUNK = 1024  # keys that one invocation sums
_SCORE_AT = {Stage.SCALED: "scaled_score(i)", Stage.CAPPED: "capped_score(i)", Stage.BIASED: "biased_score(i)"}


def cached(past: Heads | None, new: Heads, rows: Array, element: ElementType) -> DeviceTensor:
    """See `cache_rows`."""
    past = past or new.part(2, 0, 0)
    shape = (*new.shape[:2], rows.shape[1], new.shape[3])
    strides = {
        "past": [*past.strides[:2], 0, 1],
        "fresh": [*new.strides[:2], 0, 1],
        "rows": broadcast_strides((rows.shape[0], 1, rows.shape[1], 1)),
    }
    return launch(
        ["attention_cache"],
        "cached(i)",
        element,
        shape,
        {"past": past.tensor, "fresh": new.tensor, "rows": index_table(rows)},
        params={"past_rows": past.shape[2], "past_step": past.strides[2], "fresh_step": new.strides[2]},
        walk=Walk(shape, strides, {"past": past.start, "fresh": new.start}),
    )


def attend(
    query: Heads,
    key: Heads,
    value: Heads,
    scoring: Scoring,
    bias: DeviceTensor | None = None,
    sinks: DeviceTensor | None = None,
) -> tuple[DeviceTensor, ...]:
    """The result and, if `scoring` shows them, the scores, both as float.

    `bias` has four dimensions, and hides the keys that it does not reach. A sink is one more score in each row of
    a head, for a value of zero.
    """
    blocks = []
    for rows in query_blocks(query.shape, key.shape[2]):
        products = _by_groups(query.part(2, rows.start, rows.stop), key, turned=True)
        weights, *shown = _weights(products, rows.start, scoring, bias, sinks)
        blocks.append((_by_groups(Heads.of(weights), value, turned=False), *shown))
    return tuple(concat(*parts, axis=2) for parts in zip(*blocks))


def _weights(
    products: DeviceTensor, first_query: int, scoring: Scoring, bias: DeviceTensor | None, sinks: DeviceTensor | None
) -> tuple[DeviceTensor, ...]:
    """And the scores that are shown."""
    _, heads, queries, keys = products.shape
    chunks, spans = -(-keys // _CHUNK), index_table(scoring.spans)
    # The products stand in for what is omitted, and are not read in its place.
    inputs = {"products": products, "spans": spans, "bias": bias or products}
    strides = {"spans": broadcast_strides((spans.shape[0], 1, spans.shape[1], 2))[:3]}
    strides["bias"] = broadcast_strides(inputs["bias"].shape)[:3]
    walk = Walk(products.shape[:3], strides, {name: first_query * each[2] for name, each in strides.items()})
    params = {
        "heads": heads,
        "queries": queries,
        "keys": keys,
        "chunk": _CHUNK,
        "chunks": chunks,
        "scale": scoring.scale,
        "softcap": scoring.softcap,
        "biased_keys": bias.shape[3] if bias else keys,
    }
    flags = {"HAS_BIAS": bias, "HAS_SINKS": sinks, "HAS_CAP": scoring.softcap}
    flags |= {"SKIPS_HIDDEN": scoring.skips_hidden, "ZEROES_BLIND_ROWS": scoring.zeroes_blind_rows}
    glue = "".join(f"const {name} = {str(bool(flag)).lower()};\n" for name, flag in flags.items())
    shaders, run = [*FLOAT_MATH, "attention_scores"], partial(launch, params=params, walk=walk, glue=glue)

    shape = (*walk.shape, chunks, 4)
    sums = run(shaders, "chunk_sums(i / 4u)", FLOAT, shape, inputs, entry=BY_FOUR, steps=2 * min(keys, _CHUNK))
    with_sums = {**inputs, "sums": sums, "sinks": sinks or products}
    weights = run([*shaders, "attention_weights"], "weight(i)", FLOAT, products.shape, with_sums, steps=2 * chunks)
    if scoring.shown is None:
        return (weights,)
    if scoring.shown == Stage.WEIGHTS:
        return weights, weights
    return weights, run(shaders, _SCORE_AT[scoring.shown], FLOAT, products.shape, inputs, steps=0)


def _by_groups(left: Heads, right: Heads, turned: bool) -> DeviceTensor:
    """A matrix product in which neighbouring heads on the left share one head on the right."""
    (batch, heads, rows, depth), groups = left.shape, right.shape[1]
    sharing, (along, across) = heads // groups, (3, 2) if turned else (2, 3)
    strides = {"a": [left.strides[0], left.strides[1] * sharing, left.strides[1]], "b": [*right.strides[:2], 0]}
    batches = Walk((batch, groups, sharing), strides, {"a": left.start, "b": right.start})
    params = {"row_stride": left.strides[2], "b_step": right.strides[along], "column_stride": right.strides[across]}
    columns = right.shape[across]
    y = product("attention_product", {"a": left.tensor, "b": right.tensor}, params, batches, (rows, depth, columns))
    return y.reshape((batch, heads, rows, columns))
