"""`compare` and `diff` must agree on what is ordinary noise."""

import numpy as np
import onnx
import onnxslim
import pytest

import inspector
from tests.support import converting as c
from tests.support import ort


def statuses(original, converted, samples):
    ranking = inspector.compare(converted, samples, reference=original)
    return ranking.exit_status, inspector.diff(original, converted).check(samples).exit_status


def test_a_4_bit_weight_excuses_no_other_output(gpu):
    original = c.weighted("""(float[n,64] x) => (float[n,64] y, float[n,64] z) <float k = {1500}> {
        [up] a = Add(x, k) [down] y = Sub(a, k) [first] z = MatMul(x, w1) }""")
    assert statuses(original, c.to_float16(c.to_four_bits(original)), c.samples_for(original)) == (1, 1)


@pytest.mark.parametrize(("gain", "status"), [(1, 0), (1.1, 1)])
def test_one_number_that_is_near_0_by_chance(gpu, gain, status):
    original = c.weighted("""(float[1,64] x) => (float[1,1] y) {
        [first] a = MatMul(x, w1) [mean] y = ReduceMean<axes=[1]>(a) }""")
    samples = c.samples_for(original, 6)
    first, second = (ort.run(original, each)["y"] for each in samples[:2])
    samples.append({"x": samples[0]["x"] - 0.9999 * first / second * samples[1]["x"]})
    converted = c.with_weight(c.to_float16(original), "w1", lambda w: w * gain)
    assert statuses(original, converted, samples) == (status, status)


def test_twins_that_are_merged_after_quantisation(gpu):
    original = c.weighted("""(float[n,64] x) => (float[n,64] y) {
        [first] a = MatMul(x, w1) [twin] b = MatMul(x, w1) [squash] t = Tanh(a) [sum] y = Add(t, b) }""")
    assert statuses(original, onnxslim.slim(c.to_dynamic(original)), c.samples_for(original)) == (0, 0)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_calibration_on_an_infinity():
    original = c.weighted("""(float[n,64] x) => (float[n,64] y) {
        [first] a = MatMul(x, w1) [mask] b = Add(a, b1) [shares] y = Softmax(b) }""")
    original = c.with_weight(original, "b1", lambda b: np.where(np.arange(64) < 40, 0, -np.inf))
    result = inspector.compare(c.to_static(original), c.samples_for(original), reference=original)
    assert (result.exit_status, result.ranking[0], result.culprits[0].cause) == (1, "mask", "loose range")


def test_4_bit_blocks_over_unlike_channels():
    rows = np.where(np.arange(64) % 32, 1, 50).astype("float32")
    original = c.weighted("(float[n,64] x) => (float[n,64] y) { [first] y = MatMul(x, w1) }")
    original = c.with_weight(original, "w1", lambda w: w * rows[:, None])
    result = inspector.compare(
        c.to_four_bits(original), {"x": c.samples_for(original)[0]["x"] / rows}, reference=original
    )
    assert (result.exit_status, result.culprits[0].cause) == (1, "unlike channels")


def test_4_bit_codes_that_lost_their_low_bits_are_no_noise():
    original = c.weighted(c.MLP)
    converted = c.to_four_bits(original)
    codes = next(node.input[1] for node in converted.graph.node if node.name.startswith("second"))
    spoiled = c.with_weight(converted, codes, lambda packed: packed & 0xCC)
    result = inspector.compare(spoiled, c.samples_for(original), reference=original)
    assert (result.exit_status, result.ranking[0], result.culprits[0].cause) == (1, "second", "altered constant")


def test_an_expected_relu_is_taken_after_the_pair_that_replaced_it():
    original, exposed = c.weighted(c.CNN), c.weighted(c.CNN)
    exposed.graph.output.append(onnx.ValueInfoProto(name="b"))
    (sample,) = c.samples_for(original)
    inspector.compare(c.to_static(original), sample, reference=ort.run(exposed, sample)).assert_ok()
