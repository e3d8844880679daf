"""Generated inputs for decoders. ONNX Runtime judges that they are valid, and arithmetic that they agree."""

import numpy as np
import onnx
import pytest

import inspector
from inspector.evaluation.fitting import fitting
from inspector.inputs.chosen import choose_inputs, choose_samples
from inspector.inputs.variations import variations
from inspector.operators.inference import read
from tests.support import ort
from tests.support.decoders import (
    HEAD_SIZE,
    VOCABULARY,
    decoder_inputs,
    merged_decoder,
    quantised_decoder,
    standard_decoder,
)
from tests.support.models import model

KEY = "past_key_values.0.key"
GROWING = {
    "grouped": quantised_decoder,
    "float16": lambda: quantised_decoder(1, np.float16),
    "lengths": lambda: quantised_decoder(1, takes_lengths=True),
    "standard": standard_decoder,
    "total": lambda: standard_decoder("total_sequence_length"),
    "misnamed as new": lambda: standard_decoder("sequence_length"),
    "misnamed as past": lambda: standard_decoder("past_sequence_length"),
    "merged": merged_decoder,
}


def accepted(proto, inputs=None, dims=None):
    """The samples. ONNX Runtime takes them, their variations, and what `run` would choose."""
    graph, session = read(proto), ort.session(proto)
    samples = choose_samples(graph, inputs, dims, fitting(None))
    for each in [choose_inputs(graph, inputs, dims), *samples, *variations(samples[0])]:
        session.run(None, each.required())
    return [each.required() for each in samples]


def anonymous(proto):
    """With no telling name for any input or dimension. Also gives the old name of each input."""
    names = {value.name: f"x{position}" for position, value in enumerate(proto.graph.input)}
    for value in [*proto.graph.input, *proto.graph.output]:
        value.name = names.get(value.name, value.name)
        for dim in value.type.tensor_type.shape.dim:
            dim.ClearField("dim_param")
    graphs = [proto.graph]
    for graph in graphs:
        for node in graph.node:
            node.input[:] = [names.get(name, name) for name in node.input]
            graphs += [each.g for each in node.attribute if each.HasField("g")]
    return proto, {new: old for old, new in names.items()}


def assert_agree(proto, values):
    """They are what a caller would give for this past and these tokens."""
    (batch, new), past = values["input_ids"].shape, values[KEY].shape[2]
    for name, expected in decoder_inputs(proto, past, new, batch).items():
        assert (values[name].dtype, values[name].shape) == (expected.dtype, expected.shape), name
        if name != "input_ids" and not name.startswith("past"):
            assert values[name].tolist() == expected.tolist(), name
    return past, new


@pytest.mark.parametrize("is_anonymous", [False, True])
@pytest.mark.parametrize("kind", GROWING)
def test_a_decoder_gets_a_prompt_and_a_later_token(kind, is_anonymous):
    proto, names = anonymous(GROWING[kind]()) if is_anonymous else (GROWING[kind](), {})
    samples = [{names.get(name, name): value for name, value in each.items()} for each in accepted(proto)]
    (no_past, prompt), (past, new) = (assert_agree(GROWING[kind](), each) for each in samples)
    assert no_past == 0 and prompt > 1 and past > 1 and new == 1
    assert VOCABULARY / 2 < samples[0]["input_ids"].max() < VOCABULARY


@pytest.mark.parametrize("takes_lengths", [False, True])
@pytest.mark.parametrize("buffer", [8, 40, "max_length"])
def test_a_buffer_is_filled_in_part(buffer, takes_lengths):
    prompt, later = accepted(quantised_decoder(1, buffer=buffer, takes_lengths=takes_lengths))
    totals = [each["seqlens_k"] + 1 if takes_lengths else each["attention_mask"].sum(1) for each in (prompt, later)]
    assert set(totals[0]) == {prompt["input_ids"].shape[1]} and totals[0][0] <= prompt[KEY].shape[2]
    assert later["input_ids"].shape[1] == 1 and 2 < totals[1][0] <= later[KEY].shape[2]


def test_a_mask_as_long_as_the_buffer_hides_its_empty_part():
    proto = quantised_decoder(1, buffer=40)
    proto.graph.input[1].type.tensor_type.shape.dim[1].dim_value = 40
    prompt, later = accepted(proto)
    assert prompt["attention_mask"].tolist() == [[int(i < prompt["input_ids"].size) for i in range(40)]]
    assert 2 < later["attention_mask"][0].sum() < 40 and (np.diff(later["attention_mask"]) <= 0).all()


@pytest.mark.parametrize("kind", ["grouped", "lengths", "standard", "merged"])
@pytest.mark.parametrize(("past", "new"), [(0, 5), (7, 1), (7, 3)])
def test_the_rest_fits_the_tokens_and_any_one_other_input(kind, past, new):
    proto = quantised_decoder(1) if kind == "grouped" else GROWING[kind]()
    whole = decoder_inputs(proto, past, new)
    for name in whole.keys() - {"input_ids", "use_cache_branch"}:
        (values,) = accepted(proto, {"input_ids": whole["input_ids"], name: whole[name]})
        assert assert_agree(proto, values) == (past, new), name


def test_tokens_alone_are_a_prompt_unless_there_is_one_and_the_other_stage_is_a_variation():
    proto = standard_decoder()
    for ids, has_past in [([[1, 2, 3]], False), ([[1]], True)]:
        (values,) = accepted(proto, {"input_ids": ids})
        other = next(variations(choose_inputs(read(proto), {"input_ids": ids}, None))).required()
        assert [assert_agree(proto, each)[0] > 0 for each in (values, other)] == [has_past, not has_past]


@pytest.mark.parametrize("uses_cache", [False, True])
def test_a_given_flag_gets_a_cache_that_fits_its_branch(uses_cache):
    (values,) = accepted(merged_decoder(), {"use_cache_branch": [uses_cache]})
    assert (assert_agree(merged_decoder(), values)[0] > 0) == uses_cache


def test_positions_pass_over_padding():
    (values,) = accepted(standard_decoder(), {"attention_mask": [[0, 0, 1, 1], [1, 1, 1, 1]]})
    assert values["position_ids"].tolist() == [[0, 0, 0, 1], [0, 1, 2, 3]]


@pytest.mark.parametrize(
    ("dims", "expected"),
    [
        ({"past_sequence_length": 9}, [(9, 1)]),
        ({"past_sequence_length": 0, "sequence_length": 4, "kv_cache_dim": HEAD_SIZE}, [(0, 4)]),
        ({"past_sequence_length": 9, "sequence_length": 4}, [(9, 4)]),
        ({"total_sequence_length": 20}, [(0, 20), (19, 1)]),
    ],
)
def test_dimensions_choose_the_stage(dims, expected):
    proto = quantised_decoder(1)
    assert [assert_agree(proto, each) for each in accepted(proto, dims=dims)] == expected


def test_a_dimension_that_the_weights_set_cannot_be_another():
    with pytest.raises(inspector.InspectorError, match="'kv_cache_dim' is 16 in this model, not 8"):
        inspector.run(quantised_decoder(1), dims={"kv_cache_dim": 8})


CACHES = "float[b,2,p,4] k, float[b,2,p,4] v"
ATTENTIONS = {
    "multi-head": f"""(float[b,s,8] x, int32[b,t] m, {CACHES}) => (y, k2, v2) {{
        y, k2, v2 = com.microsoft.MultiHeadAttention<num_heads=2>(x, x, x, "", m, "", k, v) }}""",
    "standard": f"""(float[b,s,8] x, bool[b,1,r,t] m, {CACHES}) => (y, k2, v2) {{
        y, k2, v2 = Attention<q_num_heads=2, kv_num_heads=2>(x, x, x, m, k, v) }}""",
    "stacked": """(float[b,s,8] x, int32[b,t] m, float[2,b,2,p,4] k, float[8,24] w, float[24] c) => (y, k2) {
        y, k2 = com.microsoft.Attention<num_heads=2>(x, w, c, m, k) }""",
}


@pytest.mark.parametrize("kind", ATTENTIONS)
def test_each_attention_operator_tells_its_cache_and_its_mask(kind):
    samples = accepted(model(ATTENTIONS[kind], opset=23))
    assert [each["k"].shape[-2] > 0 for each in samples] == [False, True]
    for each in samples:
        assert each["m"].all() and each["m"].shape[-1] == each["k"].shape[-2] + each["x"].shape[1]


def test_a_scattered_cache_is_written_where_its_filled_part_ends():
    text = """(float[b,s,8] x, float[b,24,8] k, int64[b] at, int64[b] filled) => (y, k2) {
        k2 = TensorScatter(k, x, at)
        y = Attention<q_num_heads=2, kv_num_heads=2>(x, k2, k2, "", "", "", filled) }"""
    samples = accepted(model(text, opset=24))
    assert [each["at"].min() > 0 for each in samples] == [False, True]
    assert all((each["filled"] == each["at"] + each["x"].shape[1]).all() for each in samples)


def test_a_cache_inside_a_function_is_told_by_the_name_of_its_dimension():
    proto = standard_decoder()
    graph = proto.graph
    inputs, outputs = [each.name for each in [*graph.input, *graph.initializer]], [each.name for each in graph.output]
    proto.functions.append(
        onnx.helper.make_function("custom", "Layer", inputs, outputs, graph.node, proto.opset_import)
    )
    proto.opset_import.add(domain="custom", version=1)
    del graph.node[:]
    graph.node.append(onnx.helper.make_node("Layer", inputs, outputs, domain="custom"))
    ids = {"input_ids": [[1]]}  # a table inside a function is not looked for
    assert assert_agree(proto, accepted(proto, ids)[0]) > (1, 1)


def test_inputs_that_are_only_joined_are_no_cache():
    proto = model("(float[b,n,4] x, float[b,m,4] z) => (y) { y = Concat<axis=1>(x, z) }")
    (values,) = accepted(proto)
    assert values["x"].size and values["z"].size


def test_fused_embeddings_get_indices_inside_each_table_and_a_mask():
    proto = model("""(int32[b,s] a, int32[b,s] c, int32[b,s] d, int32[b,s] e, float[50,4] words, float[40,4] places,
        float[3,4] segments, float[4] g) => (y, n) {
        y, n = com.microsoft.EmbedLayerNormalization(a, c, words, places, segments, g, g, d, e) }""")
    (values,) = accepted(proto)
    assert 40 <= values["a"].max() < 50 and values["c"].max() == 2 and values["d"].all() and values["e"].max() < 40


@pytest.mark.slow
@pytest.mark.parametrize("build", [quantised_decoder, merged_decoder])
def test_compare_runs_every_node_on_a_prompt_and_a_later_token(build, gpu):
    result = inspector.compare(build())
    assert not result.faults and "not-run" not in {node.status for node in result.nodes.values()}
    assert "for a prompt" in str(result) and "for a later token" in str(result)


def test_diff_finds_a_fault_that_only_a_later_token_shows():
    spoiled = standard_decoder()
    concat = next(node for node in spoiled.graph.node if node.op_type == "Concat")
    concat.input.reverse()
    (finding,) = inspector.diff(standard_decoder(), spoiled).check().findings
    assert finding.samples_showing == [1] and "for a later token" in str(finding)
