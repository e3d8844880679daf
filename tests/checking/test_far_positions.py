"""Changes to a language model that show only on a long sequence, on one token, or on several tokens after a cache."""

import numpy as np
import pytest

import inspector
from tests.support import ort
from tests.support.models import model
from tests.support.optimised import with_weights

RANDOM = np.random.default_rng(0)
ANGLES = np.arange(600)[:, None] * 1e4 ** (-np.arange(8) / 8)
TURNS = {"cos": np.float32(np.cos(ANGLES)), "sin": np.float32(np.sin(ANGLES))}
CODES = {"codes": RANDOM.integers(0, 256, (3000, 16), np.uint8), "scales": RANDOM.random((3000, 1), np.float32)}
TABLES = {name: RANDOM.standard_normal((rows, 8), np.float32) for name, rows in [("words", 3000), ("places", 512)]}
TABLES["ones"] = np.ones(8, np.float32)

GROUPED = """(float[b,s,32] q, float[b,s,16] k, float[b,1,p,16] pk, float[b,1,p,16] pv, int32[b] last, int32 total)
    => (y, keys, values) { y, keys, values = com.microsoft.GroupQueryAttention
        <num_heads=2, kv_num_heads=1, do_rotary=1, local_window_size=%d>(q, k, k, pk, pv, last, total, cos, sin) }"""
STANDARD = "(float[b,2,s,8] q) => (y) { y = Attention<%s_window_size=%d>(q, q, q) }"
GATHERED = "(int64[b,s] i) => (y) { y = com.microsoft.GatherBlockQuantized<block_size=32>(codes, i, scales) }"
EMBEDDED = (
    '(int32[b,s] i) => (y) { y, m = com.microsoft.EmbedLayerNormalization(i, "", words, places, "", ones, ones) }'
)
ROTATED = "(float[1,1,s,16] x, int64[1,s] at) => (y) { y = com.microsoft.RotaryEmbedding(x, at, cos, sin) }"


def finding_between(before, after):
    (verdict,) = inspector.diff(before, after).check().findings
    assert verdict.status == "changed"
    return verdict


def assert_ort_sees_it(verdict, before, after):
    inputs = dict(verdict.record.experiment.inputs.values)
    assert np.abs(ort.run(before, inputs)["y"] - ort.run(after, inputs)["y"]).max() > 1e-4


@pytest.mark.sliced(every=2)
@pytest.mark.parametrize(("old", "new"), [(-1, 64), (128, 127), (512, -1)])
def test_a_local_window_longer_than_the_ordinary_inputs(old, new):
    before, after = (with_weights(model(GROUPED % size), **TURNS) for size in (old, new))
    assert_ort_sees_it(finding_between(before, after), before, after)


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_window_of_the_standard_attention(side):
    assert "beyond the window of 99" in finding_between(*(model(STANDARD % (side, n), 25) for n in (100, 99))).why


@pytest.mark.sliced(every=2)
@pytest.mark.parametrize(
    ("text", "weights", "name", "row"),
    [
        (GROUPED % -1, TURNS, "cos", 300),
        (GROUPED % -1, TURNS, "sin", 599),
        (GATHERED, CODES, "scales", 2345),
        (GATHERED, CODES, "codes", 2345),
        (EMBEDDED, TABLES, "words", 2345),
        (EMBEDDED, TABLES, "places", 400),
        (ROTATED, TURNS, "sin", 400),
    ],
    ids=["cos", "the last sin", "scales", "codes", "words", "places", "given positions"],
)
def test_one_row_of_a_table_inside_a_fused_operator(text, weights, name, row):
    spoiled = weights[name].copy()
    spoiled[row, :4] = 3
    before, after = with_weights(model(text), **weights), with_weights(model(text), **{**weights, name: spoiled})
    assert_ort_sees_it(finding_between(before, after), before, after)


def test_a_causal_mask_that_is_wrong_only_for_several_tokens_after_a_cache():
    text = """(float[b,s,16] x, int64[b,t] attention_mask, float[b,2,p,8] pk, float[b,2,p,8] pv) => (y, keys, values)
        <bool yes = {1}, int64[1] one = {1}, int64[1] zero = {0}, int64[2] axes = {1,2}> {
        new = Shape<start=1, end=2>(x) total = Shape<start=1>(attention_mask) past = Shape<start=2, end=3>(pk) %s
        sizes = Concat<axis=0>(new, total) all = Expand(yes, sizes) k = Squeeze(offset) seen = Trilu<upper=0>(all, k)
        kept = Cast<to=9>(attention_mask) wide = Unsqueeze(kept, axes) mask = And(wide, seen)
        y, keys, values = Attention<q_num_heads=2, kv_num_heads=2>(x, x, x, mask, pk, pv) }"""
    offsets = ["offset = Identity(past)", "alone = Equal(new, one) offset = Where(alone, past, zero)"]
    before, after = (model(text % offset, 23) for offset in offsets)
    assert_ort_sees_it(finding_between(before, after), before, after)


def test_generated_sequence_lengths_fit_a_recurrent_node():
    text = '(float[t,b,2] x, int32[b] lengths) => (y) { y = GRU<hidden_size=3%s>(x, w, r, "", lengths) }'
    weights = {"w": RANDOM.standard_normal((1, 9, 2), np.float32), "r": RANDOM.standard_normal((1, 9, 3), np.float32)}
    before, after = (with_weights(model(text % more), **weights) for more in ("", ", linear_before_reset=1"))
    assert_ort_sees_it(finding_between(before, after), before, after)
    with pytest.raises(inspector.InspectorError, match=r"It ran on generated inputs \(t=1"):
        inspector.run(before)
