"""The spoiled node is known, since the test spoils it. The models are converted by ONNX Runtime's own tools."""

import json

import numpy as np
import onnx
import pytest

import inspector
from inspector.cli import main
from tests.support import converting as c
from tests.support.models import case, model


def in_static_operators(proto):
    return c.to_static(proto, operators=True)


def halved_and_packed(proto):
    return c.to_four_bits(c.to_float16(proto))


# The model, its converter, a weight or scale of the converted model, and the node that reads it.
CONVERSIONS = {
    "float16": (c.MLP, c.to_float16, "w2", "second"),
    "float16 throughout": (c.CNN, lambda proto: c.to_float16(proto, keep_io_types=False), "k2", "body"),
    "mixed": (c.MLP, lambda proto: c.to_float16(proto, op_block_list=["Tanh", "Add"]), "w2", "second"),
    "pairs": (c.CNN, c.to_static, "k2_scale", "body"),
    "pairs by channel": (c.CNN, lambda proto: c.to_static(proto, per_channel=True), "k3_scale", "head"),
    "integer operators": (c.CNN, in_static_operators, "k2_scale", "body"),
    "dynamic": (c.MLP, c.to_dynamic, "w2_scale", "second"),
    "dynamic convolutions": (c.CNN, c.to_dynamic, "k2_scale", "body"),
    "4 bits": (c.MLP, c.to_four_bits, "w2_scales", "second"),
    "4 bits in float16": (c.MLP, halved_and_packed, "w2_scales", "second"),
}


@pytest.fixture(scope="module", params=CONVERSIONS)
def conversion(request):
    text, convert, weight, reader = CONVERSIONS[request.param]
    original = c.weighted(text)
    return original, convert(original), c.samples_for(original, 3), weight, reader


def test_a_sound_conversion_is_no_finding(conversion):
    original, converted, samples, *_ = conversion
    result = inspector.compare(converted, samples, reference=original)
    result.assert_ok()
    assert set(result.ranking) <= {node.name for node in original.graph.node}
    assert result.ranking
    assert {each.cause for each in result.culprits}.isdisjoint({"unexplained", "altered constant", "overflow"})


@pytest.mark.parametrize("hide", [c.copy_of, c.renamed], ids=["named", "renamed"])
def test_a_spoiled_node_ranks_first_and_is_the_finding(conversion, hide):
    original, converted, samples, weight, reader = conversion
    result = inspector.compare(hide(c.with_weight(converted, weight, lambda w: w * 2)), samples, reference=original)
    assert (result.ranking[0], result.exit_status) == (reader, 1)
    assert result.culprits[0].cause in ("altered constant", "unexplained")
    assert f"`{reader}`" in result.findings[0]


def test_fix_restores_the_spoiled_node_and_reaches_its_target(conversion):
    original, converted, samples, weight, reader = conversion
    fixed = inspector.fix(c.with_weight(converted, weight, lambda w: w * 2), samples, original)
    assert (fixed.exit_status, reader in fixed.restored) == (0, True)
    onnx.checker.check_model(proto := fixed.result.to_onnx(), full_check=True)
    element = onnx.helper.tensor_dtype_to_np_dtype(proto.graph.input[0].type.tensor_type.elem_type)
    for sample in samples:
        actual = inspector.run(proto, {"x": sample["x"].astype(element)})["y"]
        assert c.cosine(inspector.run(original, sample, "ort-cpu")["y"], actual) >= 0.9999


def test_names_that_a_tool_has_shuffled_do_not_mislead():
    original = c.renamed(c.weighted(c.MLP))
    converted = c.with_weight(c.to_float16(c.weighted(c.MLP)), "w2", lambda w: w * 2)
    shuffled = c.renamed(converted, lambda number, _: f"v{number + 1}")
    assert inspector.compare(shuffled, c.samples_for(original), reference=original).ranking[0] == "n3"


def test_harm_is_the_error_at_the_outputs_and_not_at_the_node():
    """`quiet` is the further off, but it is scaled down to nothing. The outputs are x + x/1000."""
    text = "(float[4] x) => (float[4] y) <float p = {%s}, float q = {%s}, float s = {0.001}> {%s}"
    body = "[loud] a = Mul(x, p) [quiet] b = Mul(x, q) [fade] d = Mul(b, s) [sum] y = Add(a, d)"
    result = inspector.compare(model(text % (1.1, 3, body)), {"x": [1, 2, 3, 4]}, reference=model(text % (1, 1, body)))
    assert result.ranking == ["loud", "quiet"]
    assert [each.harm for each in result.culprits] == pytest.approx([0.1 / 1.001, 0.002 / 1.001], rel=1e-3)
    assert result.culprits[0].measures.sqnr == pytest.approx(20, abs=1e-3)
    assert result.culprits[0].measures.largest == pytest.approx(0.4, rel=1e-5)


def test_a_node_with_a_small_error_of_its_own_is_found_among_many():
    """Only `hidden` feeds an amplifier, and sixty others are further off."""

    def chain(decoy, hidden):
        decoys = " ".join(f"[decoy{i}] d{i + 1} = Mul(d{i}, {'up' if i % 2 else 'down'})" for i in range(60))
        return model(f"""(float[4] d0) => (float[4] d60, float[4] y)
            <float up = {{{decoy}}}, float down = {{{1 / decoy}}}, float k = {{{hidden}}}, float m = {{0.9999}}> {{
            {decoys} [hidden] h = Mul(d0, k) [near] n = Mul(d0, m) [cancel] y = Sub(h, n) }}""")

    assert inspector.compare(chain(1.01, 1.0001), {"d0": [1, 2, 3, 4]}, reference=chain(1, 1)).ranking[0] == "hidden"


def halves(body, constants="", x=(1, 2, 3, 4), **options):
    original = model(f"(float[4] x) => (float[4] y) <{constants or 'float unused = {0}'}> {{ {body} }}", 17)
    return inspector.compare(c.to_float16(original, **options), {"x": np.float32(x)}, reference=original)


@pytest.mark.parametrize(
    ("body", "constants", "x", "node", "cause"),
    [
        ("[up] a = Mul(x, x) [down] y = Sqrt(a)", "", (1, 2, 300, 4), "up", "overflow"),
        ("[down] a = Mul(x, x) [up] y = Sqrt(a)", "", (1e-4, 2e-4, 1e-4, 1e-4), "down", "underflow"),
        (
            "[guard] a = Add(x, e) [log] y = Log(a)",
            "float e = {1e-12}",
            (0, 0.3, 0.7, 1.1),
            "guard",
            "clamped constant",
        ),
        ("[scale] y = Div(x, k)", "float k = {1000000}", (100, 200, 300, 400), "scale", "clamped constant"),
        ("[centre] y = Sub(x, k)", "float k = {1000}", (1000.1, 1000.2, 999.9, 1000.3), "centre", "cancellation"),
        ("[wave] y = Sin(x)", "", (3000.7, 4001.1, 5001.9, 6002.3), "wave", "amplification"),
    ],
)
def test_each_cause_in_float16(body, constants, x, node, cause):
    result = halves(body, constants, x)
    assert (result.ranking[0], result.culprits[0].cause, result.exit_status) == (node, cause, 1)


def test_the_readers_of_an_overflow_are_not_blamed_for_it():
    original = c.weighted(c.NORM)
    result = inspector.compare(c.to_float16(original), c.samples_for(original), reference=original)
    assert [each.name for each in result.culprits if each.cause == "overflow"] == ["square"]


def test_a_clamped_mask_is_not_blamed():
    """A row that is masked whole would be NaN, were the original's mask cast to float16. The converter clamps it."""
    original = model(
        """(float[2,4] x, float[2,4] m) => (float[2,4] y) <float low = {-3.4e38}> {
        [mask] a = Mul(m, low) [hide] b = Add(x, a) [soft] y = Softmax(b) }""",
        17,
    )
    inputs = {"x": np.float32([[1, 2, 3, 4], [0, 0, 0, 0]]), "m": np.float32([[0, 0, 1, 1], [1, 1, 1, 1]])}
    result = inspector.compare(c.to_float16(original), inputs, reference=original)
    result.assert_ok()
    assert max(each.harm for each in result.culprits) < 0.01


@pytest.mark.parametrize(("times", "cause"), [(1 / 16, "saturated range"), (64, "loose range")])
def test_a_wrong_range(times, cause):
    original = c.weighted(c.MLP)
    spoiled = c.with_weight(c.to_static(original), "a_scale", lambda scale: scale * times)
    samples = c.samples_for(original, 2)
    first = inspector.compare(spoiled, samples, reference=original).culprits[0]
    assert (first.name, first.cause) == ("first", cause)
    stored = {each.name: onnx.numpy_helper.to_array(each) for each in spoiled.graph.initializer}
    weight = onnx.numpy_helper.to_array(original.graph.initializer[0])
    codes = np.concatenate([each["x"] @ weight for each in samples]) / stored["a_scale"] + stored["a_zero_point"]
    cut = (codes < -128.5) | (codes > 127.5)
    assert first.measures.saturated == pytest.approx(cut.mean())
    assert [each.saturated for each in first.channels] == pytest.approx(cut.mean(0))


def test_one_scale_over_boxes_and_scores():
    folder = case("tool-quantise-boxes-and-scores").folder
    result = inspector.compare(folder / "after.onnx", folder / "inputs.npz", reference=folder / "model.onnx")
    assert (result.ranking[0], result.culprits[0].cause) == ("join", "unlike channels")
    assert [index for index, each in enumerate(result.culprits[0].channels) if each.sqnr < 6] == [4, 5]


def test_one_bad_sample_among_many_is_found():
    original = model("(float[4] x) => (float[4] y) { [up] a = Mul(x, x) [down] y = Sqrt(a) }", 17)
    samples = [{"x": np.float32([1, 2, 3, 400 if index == 17 else 4])} for index in range(30)]
    result = inspector.compare(c.to_float16(original), samples, reference=original)
    assert (result.ranking[0], result.record.findings[0].samples_showing) == ("up", (17,))


def test_the_budget_is_settable():
    original = c.weighted(c.MLP)
    converted, samples = c.to_dynamic(original), c.samples_for(original)
    near = c.cosine(*(inspector.run(each, samples[0], "ort-cpu")["y"] for each in (original, converted)))
    for least, status in [(1 - 2 * (1 - near), 0), (1 - (1 - near) / 2, 1)]:
        assert inspector.compare(converted, samples, reference=original, min_cosine=least).exit_status == status
        assert inspector.diff(original, converted).check(samples, min_cosine=least).exit_status == status


def test_a_wrong_rewrite_does_not_hide_in_the_budget():
    text = c.MLP.replace("[squash] e = Tanh(d)", "[squash] e = LeakyRelu<alpha=%s>(d)")
    original, converted = c.weighted(text % 0.1), c.to_dynamic(c.weighted(text % 0.13))
    result = inspector.compare(converted, c.samples_for(original), reference=original)
    assert result.record.score.cosine > 0.999
    assert (result.exit_status, result.record.findings[0].nodes) == (1, ("squash",))


def test_scales_that_are_moved_from_one_node_to_the_next_are_no_fault():
    """As smoothing does before it quantises."""
    original = c.weighted(c.MLP.replace("[squash] e = Tanh(d) [skip] f = Add(e, c)", "[squash] f = Relu(d)"))
    moved = c.with_weight(c.with_weight(original, "w2", lambda w: w * 1.5), "w3", lambda w: w / 1.5)
    inspector.compare(c.to_dynamic(moved), c.samples_for(original), reference=original).assert_ok()


def test_outputs_too_narrow_for_their_values_blame_no_node():
    result = halves("[up] y = Mul(x, x)", x=(1, 2, 3, 400), keep_io_types=False)
    assert (result.exit_status, result.record.findings[0].nodes) == (1, ())
    assert "inputs and outputs" in repr(result)


BRANCHES = """(float[4] x, bool c) => (float[4] y) { [if] y = If(c)<
    then_branch = t () => (float[4] p) { [up] a = Mul(x, x) [down] p = Sqrt(a) },
    else_branch = e () => (float[4] q) { [twice] q = Add(x, x) }> }"""


def test_nodes_inside_a_branch_are_ranked_and_restored():
    original = model(BRANCHES, 17)
    converted, samples = c.to_float16(original), [{"x": [1, 2, 3, 400], "c": flag} for flag in (True, False)]
    assert inspector.compare(converted, samples, reference=original).ranking[0] == "up"
    fixed = inspector.fix(converted, samples, original)
    assert (fixed.exit_status, fixed.restored) == (0, ["up", "down"])
    assert inspector.run(fixed.result.to_onnx(), samples[0], "ort-cpu")["y"].tolist() == [1, 2, 3, 400]


def test_a_branch_that_no_sample_enters_earns_no_all_clear():
    original, inputs = model(BRANCHES, 17), {"x": [1, 2, 3, 400], "c": False}
    for result in (inspector.compare, inspector.fix):
        assert result(c.to_float16(original), inputs, reference=original).exit_status == 3


def test_generated_inputs_do_not_condemn_a_calibration():
    original = c.weighted(c.MLP)
    converted = c.to_static(original, [{"x": each["x"] / 100} for each in c.samples_for(original, 4)])
    assert inspector.compare(converted, reference=original).exit_status == 3
    assert inspector.diff(original, converted).check().exit_status == 3


def test_the_runtime_decides_where_one_is_named(gpu):
    original = c.weighted(c.NORM)
    converted, samples = c.to_float16(original), c.samples_for(original)
    on_cpu = inspector.compare(converted, samples, reference=original, on="ort-cpu")
    assert (on_cpu.exit_status, "says nothing of WebGPU" in repr(on_cpu)) == (0, True)
    assert inspector.compare(converted, samples, reference=original, on="ort-webgpu").exit_status == 1


@pytest.mark.parametrize(
    ("other", "keywords", "message"),
    [
        ("(float[4] z) => (float[4] y) { y = Neg(z) }", {}, "takes `z`"),
        ("(float[4] x) => (float[4] y, float[4] z) { y = Neg(x) z = Abs(x) }", {}, "lacks the output `z`"),
        ("(float[4] x) => (float[4] y) { y = Abs(x) }", {"min_cosine": 2}, "least cosine cannot be 2"),
        ("(float[4] x) => (float[4] y) { y = Abs(x) }", {"on": ["ort-cpu", "ort-webgpu"]}, "one runtime"),
    ],
)
def test_bad_input(other, keywords, message):
    with pytest.raises(inspector.InspectorError, match=message):
        inspector.compare(model("(float[4] x) => (float[4] y) { y = Neg(x) }"), reference=model(other), **keywords)


def test_the_command(tmp_path, capsys):
    folder = case("tool-quantise-boxes-and-scores").folder
    given = [folder / "after.onnx", "--inputs", folder / "inputs.npz", "--reference", folder / "model.onnx"]
    assert main(["compare", *map(str, given), "--json", "--html", str(tmp_path / "page.html")]) == 1
    printed = json.loads(capsys.readouterr().out)
    assert (printed["ranking"][0], printed["tensors"][0]["destroyed"]) == ("join", True)
    assert "unlike channels" in (tmp_path / "page.html").read_text("utf-8")
