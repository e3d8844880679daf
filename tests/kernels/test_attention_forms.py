"""Forms of attention that ONNX Runtime's CPU lacks, held against its result for an equivalent node. And refusals."""

import numpy as np
import pytest

import inspector
from inspector.errors import NodeFailedError
from inspector.evaluation.dispatch import NoShaderError
from inspector.operators.operator import MICROSOFT
from tests.kernels.random_nodes import Draw
from tests.kernels.test_against_ort import assert_close
from tests.support import ort
from tests.support.nodes import one_node


def contrib(op, inputs, **arguments):
    return one_node(op, inputs, domain=MICROSOFT, **arguments)


def multi_head(inputs, **arguments):
    return contrib("MultiHeadAttention", inputs, num_heads=2, **arguments)


def projecting(inputs, **arguments):
    return contrib("Attention", inputs, num_heads=2, **arguments)


def grouped(qkv, *later, past=(None, None), tokens=3, total=3, **arguments):
    inputs = [*qkv, *past, np.int32([tokens - 1]), np.int32(total), *later]
    return contrib("GroupQueryAttention", inputs, outputs=3, num_heads=2, kv_num_heads=2, **arguments)


def packed_qkv(d):
    packed, bias = d.tensor((2, 3, 2, 3, 5)), d.tensor(30)
    parts = [packed[:, :, :, i].reshape(2, 3, 10) for i in range(3)]
    return multi_head([packed, None, None, bias]), ort.run(*multi_head([*parts, bias]))


def packed_kv(d):
    query, packed = d.tensor((2, 3, 10)), d.tensor((2, 7, 2, 2, 5))
    parts = [packed[:, :, :, i].reshape(2, 7, 10) for i in range(2)]
    return multi_head([query, packed]), ort.run(*multi_head([query, *parts]))


def shared_buffers(d):
    node = multi_head([*d.tensor((3, 2, 3, 10)), *[None] * 3, *d.tensor((2, 2, 2, 9, 5)), np.int32([2])], outputs=3)
    return node, ort.run(*node)


def projection(d):
    return [d.tensor((2, 3, 7)), d.tensor((7, 48)) / 8, d.tensor(48)]


def shared_buffer(d):
    inputs, past = projection(d), d.tensor((2, 2, 2, 9, 8))
    expected = ort.run(*projecting([*inputs, None, past[..., :2, :].copy()], outputs=2, unidirectional=1))
    expected["y1"] = np.concatenate([expected["y1"], past[..., 5:, :]], axis=3)
    arguments = {"outputs": 2, "unidirectional": 1, "past_present_share_buffer": 1}
    return projecting([*inputs, None, past, None, np.int32([2])], **arguments), expected


def square_mask(d):
    inputs, past, mask = projection(d), d.tensor((2, 2, 2, 2, 8)), np.int32(d.tensor((2, 1, 9, 9), "bool"))
    mask[..., 0] = 1
    expected = ort.run(*projecting([*inputs, mask[:, 0, 2:5, :5].copy(), past], outputs=2))
    return projecting([*inputs, mask, past], outputs=2), expected


def implied_rotation(d):
    x, weights, bias = inputs = projection(d)
    past, angles = d.tensor((2, 2, 2, 4, 8)), np.outer(np.arange(7), [1, 1 / 100])
    tables = [np.int64([4]), np.cos(angles, dtype="f4"), np.sin(angles, dtype="f4")]
    *turned, value = (part.copy() for part in np.split(x @ weights + bias, 3, axis=2))
    query, key = (
        ort.run(*contrib("RotaryEmbedding", [part, *tables], num_heads=2, rotary_embedding_dim=4))["y0"]
        for part in turned
    )
    y, *present = ort.run(*multi_head([query, key, value, *[None] * 3, *past], outputs=3)).values()
    node = projecting([*inputs, None, past], outputs=2, do_rotary=1, rotary_embedding_dim=4)
    return node, {"y0": y, "y1": np.stack(present)}


def normalized_heads(d):
    qkv, weights, tables = d.tensor((3, 1, 3, 32)), d.tensor((2, 16)), d.tensor((2, 3, 8)) / 2
    normalized = [
        ort.run(*one_node("RMSNormalization", [x.reshape(6, 16), weight], opset=23, epsilon=epsilon))["y0"]
        for x, weight, epsilon in zip(qkv, weights, [0.25, 0.5])
    ]
    expected = ort.run(*grouped([*np.reshape(normalized, (2, 1, 3, 32)), qkv[2]], *tables, do_rotary=1))
    return grouped(qkv, *tables, *[None] * 5, *weights, do_rotary=1, qk_norm_epsilon=0.25, k_norm_epsilon=0.5), expected


def one_column_of_mask(d):
    """It is repeated in opset 23."""
    qkv, mask = d.tensor((3, 1, 2, 3, 5)), np.array([[True], [False], [True]])
    return one_node("Attention", [*qkv, mask], opset=23), ort.run(
        *one_node("Attention", [*qkv, mask.repeat(3, 1)], 1, 23)
    )


def short_mask(d):
    """It is padded from opset 24 on."""
    (query, key, value), mask = d.tensor((3, 1, 2, 3, 5)), d.tensor((3, 1))
    return one_node("Attention", [query, key, value, mask], opset=24), {"y0": value[:, :, :1].repeat(3, axis=2)}


def row_of_minus_infinity(d):
    node = multi_head([*d.tensor((3, 1, 2, 10)), None, None, np.float32([[[[-np.inf, -np.inf], [-np.inf, 0]]]])])
    return node, ort.run(*node)


def no_keys(d):
    inputs = [d.tensor((1, 2, 3, 5)), d.tensor((1, 2, 0, 5)), d.tensor((1, 2, 0, 4))]
    return one_node("Attention", inputs, opset=23), {"y0": np.zeros((1, 2, 3, 4), "f4")}


def no_queries(d):
    return multi_head([d.tensor((2, 0, 10)), *d.tensor((2, 2, 3, 10))]), {"y0": np.zeros((2, 0, 10), "f4")}


def no_items(d):
    x, *rest = projection(d)
    return projecting([x[:0], *rest, np.int32([])]), {"y0": np.zeros((0, 3, 16), "f4")}


def nan_in_unused_rows(d):
    qkv, past = d.tensor((3, 1, 1, 32)), d.tensor((2, 1, 2, 9, 16))
    expected = ort.run(*grouped(qkv, past=past))
    past[..., 2:, :] = np.nan
    return grouped(qkv, past=past), expected


FORMS = [packed_qkv, packed_kv, shared_buffers, shared_buffer, square_mask, implied_rotation, normalized_heads]
FORMS += [one_column_of_mask, short_mask, row_of_minus_infinity, no_keys, no_queries, no_items, nan_in_unused_rows]


@pytest.mark.parametrize("form", FORMS)
def test_on_numpy(form):
    node, expected = form(Draw(0))
    outputs = inspector.run(*node)
    assert outputs.notes == ()
    assert_close(outputs, expected, "")


@pytest.mark.sliced(every=7)
@pytest.mark.parametrize("form", FORMS)
def test_in_wgsl(gpu, form):
    node, expected = form(Draw(0))
    assert_close(inspector.run(*node, "webgpu"), expected, "")


QKV, HEADS, TABLES = np.ones((3, 1, 3, 32), "f4"), np.ones((3, 1, 2, 3, 16), "f4"), np.ones((2, 2, 8), "f4")
ROWS, IDS = np.ones((4, 5), "f4"), np.int32([[0, 4]])
INVALID = {
    "seqlens_k is": grouped(QKV, tokens=4),
    "needs 2 past tokens, but past_key has 0": grouped(QKV[:, :, :1]),
    "a position lies outside the 2 rows": grouped(QKV, *TABLES, do_rotary=1),
    "key and value must be given together": grouped([*QKV[:2], None]),
    "cannot split .* into 3 heads": contrib("MultiHeadAttention", [*QKV], num_heads=3),
    "the mask is": multi_head([*QKV, None, np.ones((1, 4), "i4")]),
    "cannot hold 1 past tokens": multi_head([*QKV, *[None] * 3, *HEADS[:2], np.int32([1])], outputs=3),
    "does not broadcast": one_node("Attention", [*HEADS, np.ones((2, 3), bool)], opset=23),
    "nonpad_kv_seqlen must lie": one_node("Attention", [*HEADS, *[None] * 3, np.int64([4])], opset=24),
    "rows of word_embedding": contrib("EmbedLayerNormalization", [IDS, None, ROWS, ROWS, None, *ROWS[:2]], outputs=2),
}
REFUSED = {
    "a quantised cache": grouped(QKV, k_quant_type="PER_TENSOR", v_quant_type="PER_TENSOR", kv_cache_bit_width=8),
    "a cache of 2000000000 rows": grouped(QKV, total=2_000_000_000),
    "cache_indirection": multi_head([*QKV, *[None] * 6, np.zeros((1, 1, 3), "i4")]),
    "more or fewer keys than queries": multi_head([QKV[0, :, :2], *QKV[1:]], unidirectional=1),
}


@pytest.mark.parametrize("on", ["cpu", "webgpu"])
@pytest.mark.parametrize("cause", INVALID)
def test_invalid_inputs_are_named(gpu, cause, on):
    with pytest.raises(NodeFailedError, match=cause):
        inspector.run(*INVALID[cause], on)


@pytest.mark.parametrize("reason", REFUSED)
def test_what_is_not_covered_is_refused(gpu, reason):
    with pytest.raises(NoShaderError, match=reason):
        inspector.run(*REFUSED[reason], "webgpu")
