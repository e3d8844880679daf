import numpy as np
import pytest

from inspector.precision.closeness import closeness, cosine_text

SHAPES = [(1, 1000), (4, 1000), (8, 5000), (2, 16, 64), (1, 6), (3,), (1, 32, 7, 7)]


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def in_eight_bits(x):
    step = (max(x.max(), 0) - min(x.min(), 0)) / 255
    return np.round(x / step) * step


def test_the_measures_are_those_of_arithmetic():
    found = closeness("y", np.float32([3, 4]), np.float32([4, 3]))
    assert (found.cosine, found.largest) == pytest.approx((24 / 25, 1))
    assert found.sqnr == pytest.approx(10 * np.log10(25 / 2))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("last", [np.positive, softmax, lambda x: np.maximum(x, 0), np.tanh])
def test_ordinary_noise_destroys_no_channel(shape, last):
    for draw in map(np.random.default_rng, range(10)):
        x = draw.normal(0, 2, shape) + draw.normal(0, 2, shape[-1:]) + 1
        old, new = last(x), last(x + draw.normal(0, 0.05, shape))
        assert not old.any() or not closeness("y", old, in_eight_bits(new)).damage


@pytest.mark.parametrize("shape", [(6, 6), (1, 6), (1, 84, 50), (2, 20, 9)], ids=str)
def test_scores_beside_boxes_are_destroyed(shape):
    old = np.random.default_rng(0).uniform(0.1, 0.9, shape)
    old[:, :4] *= 640
    found = closeness("y", old, in_eight_bits(old))
    assert (found.cosine > 0.9999, found.meets(0.5)) == (True, False)


@pytest.mark.parametrize("spoil", [np.zeros_like, np.negative, lambda x: 3 * x])
def test_one_wrong_channel_among_many_is_destroyed(spoil):
    draw = np.random.default_rng(0)
    old = draw.normal(size=(16, 4000))
    new = old + draw.normal(0, 0.01, old.shape)
    new[:, 7] = spoil(old[:, 7])
    assert "(7)" in closeness("y", old, new).damage


def test_a_burst_of_error_in_a_sound_is_no_channel():
    time = np.arange(16000)
    old = np.sin(time / 7) * np.exp(-(((time - 8000) / 3000) ** 2))
    assert not closeness("y", old, old + 0.1 * np.cos(time / 7) * np.exp(-(((time - 8000) / 200) ** 2))).damage


def test_one_wrong_logit_is_a_channel():
    old = np.random.default_rng(0).normal(size=(1, 1000))
    assert "(3)" in closeness("y", old, old + 0.01 + 5 * (np.arange(1000) == 3)).damage


def test_a_dead_channel_cannot_be_destroyed():
    old = np.random.default_rng(0).normal(size=(16, 8)) * [1, 1, 1, 1e-30, 1, 1, 1, 1]
    assert closeness("y", old, old.astype(np.float16)).meets(0.9999)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([1, 2, 3], [1.1, 2.2, 3.3]),  # the cosine is 1
        ([1, 2, 3], [1, 2, np.nan]),
        ([1, 2, np.nan], [1, 2, 3]),
        ([1, 2, 3], [0, 0, 0]),
        ([0, 0, 0], [0, 0, 1]),
        ([1, 2, 3], [1, 2]),
        ([1, 2, 3, -1e4], [3, 2, 1, -1e4]),  # a mask hides nothing
        ([1, 2, 3, -5e4], [1, 2, 3, -1e4]),  # float16 holds it, so no converter clamped it
        ([1, 2, 3, -np.inf], [1, 2, 3, 0]),
        ([1e10, -2e10, 3e10], [6e4, -6e4, 6e4]),
    ],
)
def test_what_misses_the_target(old, new):
    assert not closeness("y", np.float32(old), np.float32(new)).meets(0.9999)


@pytest.mark.parametrize("mask", [-np.inf, -65504, -1e4])
@pytest.mark.parametrize("written", [-3.4e38, -1e9])
def test_a_mask_may_be_clamped(written, mask):
    assert closeness("y", np.float32([1, 2, written]), np.float32([1, 2, mask])).meets(0.9999)


def test_integers_count_by_the_share_that_is_equal():
    assert closeness("y", np.int64([900, 901, 902, 903]), np.int64([900, 901, 902, 904])).cosine == 0.75


def test_a_cosine_is_never_rounded_up_to_the_target():
    assert list(map(cosine_text, [0.99989999, 0.9999, 1, 0, 0.97])) == ["0.99989", "0.9999", "1", "0", "0.97"]


@pytest.mark.parametrize("peak", [1e5, -1e5, 1e3])
def test_a_lone_peak_has_its_full_weight(peak):
    old = np.append(np.random.default_rng(0).normal(size=4000), peak)
    new = np.append(old[:-1], 0.55 * peak)
    assert closeness("y", old, new).error == pytest.approx(np.linalg.norm(old - new) / np.linalg.norm(old))


def test_a_confident_softmax_may_lose_its_tail():
    old = softmax(np.float64([[12, 0, 1, 2, -1, 0.5, 3, 0, 1, 2]]))
    assert closeness("y", old, in_eight_bits(old)).meets(0.9999)


def test_scores_with_three_levels_left_are_destroyed():
    old = np.random.default_rng(0).uniform(0.1, 0.9, (200, 8)) * np.repeat([150, 1], 4)
    assert "(4, 5, 6, 7)" in closeness("y", old, in_eight_bits(old)).damage


@pytest.mark.parametrize("dtype", [bool, "int64"])
@pytest.mark.parametrize(("kept", "is_destroyed"), [(0, True), (90, True), (195, False), (400, True)])
def test_a_mask_is_judged_by_what_it_marks(dtype, kept, is_destroyed):
    old, new = ((np.arange(100_000) < marked).astype(dtype) for marked in (200, kept))
    assert closeness("y", old, new).meets(0.97) != is_destroyed
