import json

import numpy as np
import onnx
import pytest

import inspector
from inspector.cli import main
from tests.support import converting as c
from tests.support.models import case, model


@pytest.fixture(scope="module")
def norm():
    original = c.weighted(c.NORM)
    return c.to_float16(original), c.samples_for(original, 2), original


def ops_of(graph):
    return [node.op_type for node in graph.to_onnx().graph.node]


def test_only_the_nodes_that_see_the_overflow_are_restored(norm):
    fixed = inspector.fix(*norm)
    assert (fixed.restored, fixed.reached) == (["square", "mean", "guard", "root"], True)
    assert ops_of(fixed.result).count("Cast") == 4  # the model's own two, one up and one down
    assert "our strict numpy kernels" in repr(fixed)
    assert fixed.cosine == pytest.approx(
        min(c.cosine(*(inspector.run(each, sample)["y"] for each in (norm[2], fixed.result))) for sample in norm[1])
    )


def test_without_an_original_a_float16_model_is_held_against_itself(norm):
    assert inspector.fix(*norm[:2]).restored == ["square", "mean", "guard", "root"]
    with pytest.raises(inspector.InspectorError, match="Give the original"):
        inspector.fix(norm[2], norm[1])


def test_it_is_verified_on_the_runtime_that_is_named(gpu, norm):
    converted, samples, original = norm
    fixed = inspector.fix(*norm, on="ort-webgpu")
    fixed.assert_ok()
    expected, before, after = (
        inspector.run(each, samples[0], "ort-webgpu")["y"] for each in (original, converted, fixed.result)
    )
    assert not before.any()
    assert c.cosine(expected, after) >= 0.9999


def test_the_cpu_is_said_to_prove_nothing_of_webgpu(norm):
    fixed = inspector.fix(*norm, on="ort-cpu")
    assert (len(fixed), "says nothing of WebGPU" in repr(fixed)) == (0, True)


def test_weights_stay_narrow_where_only_the_arithmetic_overflows():
    original = c.weighted("""(float[n,64] x) => (float[n,64] y) <float k = {1000}> {
        [first] a = MatMul(x, w1) [shrink] y = Div(a, k) }""")
    original = c.with_weight(original, "w1", lambda w: w * 1000)
    fixed = inspector.fix(c.to_float16(original), {"x": c.samples_for(original)[0]["x"] * 100}, original)
    large = [each for each in fixed.result.to_onnx().graph.initializer if len(each.dims) == 2]
    assert (fixed.restored, [each.data_type for each in large]) == (["first", "shrink"], [onnx.TensorProto.FLOAT16])


def test_int8_weights_stay_where_only_the_input_cannot_be_quantised():
    original = c.with_weight(c.weighted(c.MLP), "w1", lambda w: w * (np.arange(64) > 0)[:, None])
    sample = c.samples_for(original)[0]
    sample["x"][:, 0] = 500  # its weights are 0, but it sets the scale
    fixed = inspector.fix(c.to_dynamic(original), sample, original, "ort-cpu", min_cosine=0.999)
    large = [each.data_type for each in fixed.result.to_onnx().graph.initializer if len(each.dims) == 2]
    assert (fixed.restored, large, fixed.converter_works) == (["first"], [onnx.TensorProto.INT8] * 3, True)


def test_4_bit_weights_stay_where_float16_overflows():
    text = "(float[n,64] x) => (float[n,64] y) <float k = {1000}> { [first] a = MatMul(x, w1) [shrink] y = Div(a, k) }"
    original = c.with_weight(c.weighted(text), "w1", lambda w: w * 1000)
    sample = {"x": c.samples_for(original)[0]["x"] * 100}
    fixed = inspector.fix(c.to_four_bits(c.to_float16(original)), sample, original, min_cosine=0.98)
    assert (fixed.reached, "MatMulNBits" in ops_of(fixed.result)) == (True, True)
    assert np.isfinite(inspector.run(fixed.result.to_onnx(), sample, "ort-cpu")["y"]).all()


def test_no_cast_is_left_around_nodes_that_only_move_values():
    original = model(
        """(float[1,4] x) => (float[4] y) <int64[1] s = {4}> {
        [up] a = Mul(x, x) [turn] b = Transpose(a) [flat] d = Reshape(b, s) [down] y = Sqrt(d) }""",
        17,
    )
    fixed = inspector.fix(c.to_float16(original), {"x": [[1, 2, 3, 400]]}, original)
    assert ops_of(fixed.result) == ["Mul", "Transpose", "Reshape", "Sqrt"]


def test_the_like_of_an_overflowing_node_is_restored_if_it_comes_near():
    body = " ".join(f"[up{i}] a{i} = Mul(x{i}, x{i}) [down{i}] y{i} = Sqrt(a{i})" for i in range(3))
    original = model(f"(float x0, float x1, float x2) => (float y0, float y1, float y2) {{ {body} }}", 17)
    fixed = inspector.fix(c.to_float16(original), {"x0": 400, "x1": 200, "x2": 2}, original)
    assert fixed.restored == ["up0", "down0", "up1", "down1"]


def test_a_sample_that_the_search_left_aside_is_met_too():
    body = " ".join(f"[up{i}] a{i} = Mul(x{i}, x{i}) [down{i}] y{i} = Sqrt(a{i})" for i in range(6))
    inputs, outputs = (", ".join(f"float[2] {letter}{i}" for i in range(6)) for letter in "xy")
    original = model(f"({inputs}) => ({outputs}) {{ {body} }}", 17)
    samples = [{f"x{i}": np.float32([1, 400 if i == own else 4]) for i in range(6)} for own in range(5)]
    fixed = inspector.fix(c.to_float16(original), samples, original)
    assert (fixed.reached, len(fixed.restored)) == (True, 10)


@pytest.mark.parametrize("convert", [c.to_static, c.to_dynamic, c.to_four_bits])
def test_the_list_is_tried_on_the_converter_of_that_kind(convert):
    original = c.weighted(c.MLP)
    samples = c.samples_for(original, 8)
    fixed = inspector.fix(convert(original), samples, original, min_cosine=0.99999)
    assert "nodes_to_exclude = [" in repr(fixed)
    remade = convert(original, nodes_to_exclude=fixed.block_list)
    is_right = inspector.compare(remade, samples, reference=original, min_cosine=0.99999).exit_status == 0
    assert fixed.converter_works is is_right


def test_the_users_own_converter(norm):
    with pytest.raises(inspector.InspectorError, match="Give a function"):
        inspector.fix(*norm, converter=3)

    def failing(_model, _names):
        raise ValueError("no licence")

    assert inspector.fix(*norm, converter=lambda proto, _: proto).converter_works is True
    assert inspector.fix(*norm, converter=lambda proto, _: c.to_float16(proto)).converter_works is False
    fixed = inspector.fix(*norm, converter=failing)
    assert (fixed.converter_works, fixed.reached, "no licence" in repr(fixed)) == (None, True, True)


def test_a_fix_is_a_trace_whose_steps_are_no_findings(gpu, norm):
    fixed = inspector.fix(*norm)
    assert isinstance(fixed, inspector.Trace)
    for step in fixed:
        onnx.checker.check_model(step.after.to_onnx(), full_check=True)
    fixed.check(norm[1]).assert_ok()
    fixed.check().assert_ok()


def test_an_original_at_an_older_opset():
    original = c.weighted(c.NORM, opset=13)
    converted = c.to_float16(onnx.version_converter.convert_version(original, 21))
    fixed = inspector.fix(converted, samples := c.samples_for(original), original)
    onnx.checker.check_model(proto := fixed.result.to_onnx(), full_check=True)
    assert c.cosine(*(inspector.run(each, samples[0])["y"] for each in (original, proto))) >= 0.9999


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_command_with_external_data_in_two_folders(folder, capsys):
    original = c.weighted(c.MLP)
    np.savez("inputs.npz", **(sample := c.samples_for(original)[0]))
    expected = inspector.run(original, sample)["y"]
    for name, proto in {"half": c.with_weight(c.to_float16(original), "w2", np.negative), "full": original}.items():
        (folder / name).mkdir()
        onnx.save(proto, f"{name}/model.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    command = ["fix", "half/model.onnx", "--inputs", "inputs.npz", "--reference", "full/model.onnx", "--on", "ort-cpu"]
    assert main([*command, "--output", "fixed.onnx", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["node_block_list"] == ["second"]
    assert c.cosine(expected, inspector.run("fixed.onnx", sample, "ort-cpu")["y"]) >= 0.9999
    assert main([*command, "--output", "fixed.onnx"]) == 2
    assert "exists" in capsys.readouterr().err


def test_a_target_out_of_reach(folder, capsys):
    original = model("(float[4] x) => (float[4] y) { [up] y = Mul(x, x) }", 17)
    onnx.save(original, "model.onnx")
    onnx.save(c.to_float16(original, keep_io_types=False), "half.onnx")
    np.savez("inputs.npz", x=np.float32([1, 2, 3, 400]))
    assert main(["fix", "half.onnx", "--inputs", "inputs.npz", "--reference", "model.onnx", "--output", "o.onnx"]) == 1
    assert "was not reached" in capsys.readouterr().out
    onnx.checker.check_model("o.onnx")


def test_boxes_and_scores():
    folder = case("tool-quantise-boxes-and-scores").folder
    fixed = inspector.fix(folder / "after.onnx", folder / "inputs.npz", folder / "model.onnx", "ort-cpu")
    assert (fixed.block_list, fixed.converter_works) == (["join"], True)


def test_diagnose_offers_the_few_nodes_as_its_workaround(gpu, norm, folder):
    converted, samples, original = norm
    onnx.save(converted, "half.onnx")
    (cause,) = inspector.diagnose("half.onnx", samples[0], on="ort-webgpu").causes
    assert (cause.kind, "whole model" in cause.workaround) == ("precision", False)
    exec(cause.workaround.partition("import onnxruntime")[0], pasted := {})
    assert c.cosine(inspector.run(original, samples[0])["y"], inspector.run(pasted["model"], samples[0])["y"]) > 0.9999
    assert {each.data_type for each in pasted["model"].graph.initializer} == {onnx.TensorProto.FLOAT16}
