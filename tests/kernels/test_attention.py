"""Attention and its embeddings: numpy against ONNX Runtime's CPU, and the shaders against numpy."""

import numpy as np
import pytest
from onnx import TensorProto

import inspector
from inspector.kernels import attending
from inspector.kernels.webgpu.heads import Heads
from inspector.kernels.webgpu.launch import LONGEST_LOOP, formula
from inspector.operators.operator import MICROSOFT
from tests.kernels import random_attention as makers
from tests.kernels.random_nodes import Draw
from tests.kernels.test_against_ort import assert_close
from tests.support import ort
from tests.support.nodes import one_node

MAKERS = {
    "GroupQueryAttention": makers.group_query_attention,
    "MultiHeadAttention": makers.multi_head_attention,
    "Attention": makers.attention,
    "Attention of ORT": makers.contrib_attention,
    "QAttention": makers.quantized_attention,
    "RotaryEmbedding": makers.rotary_embedding,
    "RotaryEmbedding of ORT": makers.contrib_rotary_embedding,
    "MRotaryEmbedding": makers.multimodal_rotary_embedding,
    "EmbedLayerNormalization": makers.embed_layer_normalization,
}
WITH_SHADERS = [name for name in MAKERS if name != "QAttention"]


def model_of(name, inputs, arguments):
    model, feeds = one_node(name.split()[0], inputs, **arguments)
    if name == "MultiHeadAttention" and arguments.get("outputs") == 4:  # its schema does not infer the type of qk
        model.graph.output[3].type.tensor_type.elem_type = TensorProto.FLOAT
    return model, feeds


def ort_is_no_judge(name, inputs, arguments):
    if name == "GroupQueryAttention":  # it refuses a padded prompt in a sliding cache
        return arguments.get("sliding_window_cache") and inputs[16] is None and inputs[5].min() + 1 < inputs[0].shape[1]
    if name == "Attention":  # it lets a lone causal query behind a past see all the new keys
        has_past = inputs[4] is not None
        return arguments.get("is_causal") and has_past and inputs[0].shape[-2] == 1 < inputs[1].shape[-2]
    # It hides later keys by the lowest float, so with that as the filter a query without keys sees them too.
    return arguments.get("unidirectional") and arguments.get("mask_filter_value", 0) < -1e38


def without_open_parts(name, inputs, arguments, outputs):
    """Zeros where the specification lets a result be anything. ONNX Runtime shows -inf as the lowest float."""
    outputs = {key: np.array(value) for key, value in outputs.items()}
    if name == "Attention" and "y3" in outputs:
        outputs["y3"][outputs["y3"] == np.finfo(outputs["y3"].dtype).min] = -np.inf
    if name != "GroupQueryAttention":
        return outputs
    for item, tokens in enumerate(inputs[5] + 1):
        if inputs[16] is not None:
            outputs["y0"][item, inputs[16][item] :] = 0
            if "y3" in outputs:
                outputs["y3"][item, :, inputs[16][item] :] = 0
        if arguments.get("sliding_window_cache"):
            capacity = inputs[3].shape[2]
            while tokens > capacity:
                tokens -= capacity - arguments["local_window_size"] + 1
        if inputs[16] is not None or arguments.get("sliding_window_cache"):
            outputs["y1"][item, :, tokens:] = outputs["y2"][item, :, tokens:] = 0
    return outputs


@pytest.mark.parametrize("name", MAKERS)
def test_numpy_agrees_with_ort(name):
    judged = 0
    for seed in range(48):
        inputs, arguments = MAKERS[name](Draw(seed))
        if ort_is_no_judge(name, inputs, arguments):
            continue
        model, feeds = model_of(name, inputs, arguments)
        ours = inspector.run(model, feeds)
        assert ours.notes == ()
        both = (without_open_parts(name, inputs, arguments, each) for each in (ours, ort.run(model, feeds)))
        assert_close(*both, f"seed {seed}: {arguments}")
        judged += 1
    assert judged >= 38


@pytest.mark.sliced(every=7)
@pytest.mark.parametrize("name", WITH_SHADERS)
def test_the_shaders_agree_with_numpy(gpu, name):
    for seed in range(10):
        inputs, arguments = MAKERS[name](Draw(seed))
        if seed % 3 == 0:  # ONNX Runtime's CPU has some of these in float only
            inputs = with_floats(inputs, lambda x: x.astype(np.float16))
        assert_sides_agree(*model_of(name, inputs, arguments), f"seed {seed}: {arguments}")


def with_floats(inputs, change):
    return [change(x) if x is not None and x.dtype.kind == "f" else x for x in inputs]


def assert_sides_agree(model, feeds, context=""):
    assert_close(inspector.run(model, feeds, "webgpu"), inspector.run(model, feeds), context)


def spoiled(x, value):
    x = x.copy()
    x.reshape(-1)[x.size // 2 : x.size // 2 + 1] = value
    return x


EXTREMES = {
    "large": lambda x: x * 30,
    "tiny": lambda x: x / 4096,
    "cancelling": lambda x: x + 20 * (-1) ** np.arange(x.size).reshape(x.shape).astype(x.dtype),
    "NaN": lambda x: spoiled(x, np.nan),
    "infinite": lambda x: spoiled(x, np.inf),
}


@pytest.mark.sliced(every=7)
@pytest.mark.parametrize("name", WITH_SHADERS)
def test_rounding_is_no_fault(gpu, name):
    for seed, (kind, change) in enumerate(EXTREMES.items()):
        inputs, arguments = MAKERS[name](Draw(seed))
        assert inspector.compare(*model_of(name, with_floats(inputs, change), arguments)).faults == [], kind


@pytest.mark.sliced(every=4)
@pytest.mark.parametrize("name", ["GroupQueryAttention", "MultiHeadAttention", "Attention", "Attention of ORT"])
def test_a_result_that_is_one_percent_off_is_a_fault(gpu, name, monkeypatch):
    joined = Heads.joined
    monkeypatch.setattr(Heads, "joined", lambda y, element: formula("1.01 * {y}", element, {"y": joined(y, element)}))
    draws = (MAKERS[name](Draw(seed)) for seed in range(99))
    inputs, arguments = next(each for each in draws if each[0][0].dtype == np.float32 and each[0][0].ndim == 3)
    assert inspector.compare(*model_of(name, inputs, arguments)).faults == ["n"]


@pytest.mark.parametrize("filter_value", [-10000.0, -3.4028235e38])
def test_ort_is_not_blamed_for_queries_whose_keys_are_all_masked(gpu, filter_value):
    d, left_padded = Draw(0), np.int32([[0, 0, 0, 1, 1], [0, 0, 0, 0, 0]])
    inputs = [d.tensor((2, 5, 7)), d.tensor((7, 48)) / 8, d.tensor(48), left_padded]
    arguments = {"domain": MICROSOFT, "num_heads": 2, "unidirectional": 1, "mask_filter_value": filter_value}
    comparison = inspector.compare(*one_node("Attention", inputs, **arguments), ort=True)
    assert comparison.faults == comparison.ort_faults == []


def test_ort_is_not_blamed_for_queries_that_a_bias_pads(gpu):
    """Its CPU gives them zeros, and its WebGPU provider an average."""
    d = Draw(0)
    bias = np.where(np.arange(5) < 2, np.finfo("f4").min, d.tensor((1, 1, 5, 5)))
    inputs = [d.tensor((1, 5, 48)), *[None] * 4, np.int32([4]), np.int32(5), None, None, None, bias]
    node = one_node("GroupQueryAttention", inputs, outputs=3, domain=MICROSOFT, num_heads=1, kv_num_heads=1)
    comparison = inspector.compare(*node, ort=True)
    assert comparison.faults == comparison.ort_faults == []


@pytest.mark.sliced(every=2)
@pytest.mark.parametrize(("queries", "keys"), [(1, 9 * LONGEST_LOOP), (37, 1100)])
def test_long_sequences_are_taken_in_parts(gpu, monkeypatch, queries, keys):
    """The window starts behind the first chunk of keys."""
    monkeypatch.setattr(attending, "_SCORES_AT_ONCE", 30_000)
    d = Draw(0)
    inputs = [d.tensor((1, queries, 32)) / 4, None, None, *d.tensor((2, 1, 1, keys - queries, 8))]
    inputs += [np.int32([keys - 1]), np.int32(keys), None, None, None, d.tensor((1, 2, queries, keys))]
    arguments = {"outputs": 3, "domain": MICROSOFT, "num_heads": 2, "kv_num_heads": 1}
    model, feeds = one_node("GroupQueryAttention", inputs, local_window_size=keys - 1050, **arguments)
    assert_close(inspector.run(model, feeds), ort.run(model, feeds), "")
    assert_sides_agree(model, feeds)
