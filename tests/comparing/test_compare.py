import json

import numpy as np
import onnx
import pytest

import inspector
from inspector.cli import main
from inspector.evaluation.interpreter import Interpreter
from inspector.evaluation.values import on_host
from inspector.kernels.registry import WGSL
from tests.support import ort
from tests.support.models import case, model
from tests.support.real_models import inputs_of

SPOILED = "/encoder/layer.3/attention/self/value/MatMul"


@pytest.mark.parametrize("name", ["minilm", "minilm_q8", "minilm_f16", "piper"])
def test_no_node_of_a_sound_model_is_blamed(gpu, real, name):
    result = inspector.compare(real(name), inputs_of(name))
    on_webgpu = [name for name, provider in inspector.load(real(name)).placement.items() if provider == "webgpu"]
    assert (result.faults, result.findings) == ([], [])
    nodes = [result.nodes[n] for n in on_webgpu if n in result.nodes]
    assert {node.status for node in nodes if not node.gap} == {"same", "rounding", "bookkeeping"}
    # No value lies outside piper's splines, so the nodes for their tails get none.
    assert {node.gap for node in nodes if node.gap} == ({"only empty"} if name == "piper" else set())
    assert "cannot show a bug in ONNX Runtime's shaders" in repr(result)


def test_exactly_the_spoiled_node_is_named_although_it_is_off_by_a_thousandth(gpu, real):
    spoiled = inspector.kernel("MatMul", nodes=[SPOILED])(lambda a, b: a @ b * np.float32(1.001))
    result = inspector.compare(real("minilm"), dims={"sequence_length": 8}, kernels=[spoiled])
    assert result.faults == [SPOILED]
    later = list(result.nodes.values())[-1]
    assert later.own < 1e-6 and later.accumulated > 1e-5


def test_kokoro_amplifies_error_and_has_no_faulty_kernel(gpu, real):
    result = inspector.compare(real("kokoro"), inputs_of("kokoro"))
    assert result.faults == []
    # On some processors an earlier Sigmoid just reaches the 1e-4 from which a node counts as an amplifier.
    first_to_matter = next(name for name in result.amplifiers if result.nodes[name].accumulated > 1e-3)
    assert first_to_matter == "/decoder/decoder/generator/m_source/l_sin_gen/Sin"
    assert "out of tolerance" in repr(result)


@pytest.mark.parametrize("name", ["minilm_q8", "minilm_f16", "minilm_gated", "kokoro_q8"])
def test_the_other_real_models_run_on_our_own_kernels(gpu, real, name):
    graph = inspector.load(real(name))
    for on in ("cpu", "placed"):
        outputs = inspector.run(graph, inputs_of(name), on)
        assert outputs.notes == ()
        assert all(value.size and np.isfinite(value).all() for value in outputs.values())


@pytest.mark.parametrize("on", ["cpu", "placed"])
def test_piper_is_within_1e_3_of_ort(gpu, real, on):
    expected = ort.run(real("piper"), inputs_of("piper"))["output"]
    np.testing.assert_allclose(
        inspector.run(real("piper"), inputs_of("piper"), on)["output"], expected, 0, 1e-3, strict=True
    )


def test_piper_with_its_noise_on_has_no_finding(gpu, real):
    report = inspector.trace(real("piper")).check(inputs_of("piper") | {"scales": np.float32([0.667, 1, 0.8])})
    assert {(verdict.status, verdict.is_finding) for verdict in report} == {("same", False)}


@pytest.mark.parametrize("name", ["minilm_q8", "kokoro", "kokoro_q8"])
def test_each_numpy_node_agrees_with_orts_on_the_same_inputs(real, name):
    graph, proto = inspector.load(real(name)).record, onnx.load(real(name))
    nodes = [node for node in graph.order() if node.constant is None]
    exposed = {name for node in nodes for name in node.outputs if name} - set(graph.outputs)
    proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in exposed)
    theirs, interpreter, apart = ort.run(proto, inputs_of(name)) | inputs_of(name), Interpreter(graph), []
    for node in nodes:
        for tensor, value in interpreter.results(node, theirs).items():
            ours, expected = on_host(value), theirs[tensor]
            assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape), node.name
            largest = float(np.abs(expected[np.isfinite(expected)], dtype=float).max(initial=0))
            closeness = 1e-4 if expected.dtype.kind == "f" else 0
            if not np.allclose(ours, expected, closeness, closeness * largest, equal_nan=True):
                apart.append((node.op, node.name, float(np.abs(ours.astype(float) - expected).max()), largest))
    assert apart == []
    assert set(interpreter.kernels.values()) == {"numpy"}


def test_float16_overflow_is_found_although_both_back_ends_agree(gpu, capsys):
    overflow = case("kernel-fp16-layernorm-overflow")
    result = inspector.compare(overflow.model, overflow.inputs)
    assert (result.faults, result.first_non_finite) == ([], overflow.facts["first_non_finite_node"])
    assert "hidden by `normalise`" in repr(result)
    assert "float32" in result.findings[0] and "part at `square`" in result.findings[0]
    assert main(["compare", str(overflow.model), "--inputs", str(overflow.folder / "inputs.npz"), "--json"]) == 1
    printed = json.loads(capsys.readouterr().out)
    assert (printed["float32_outputs"]["status"], printed["nodes"][2]["from_float32"]) == ("changed", "inf")


def test_a_masks_infinity_does_not_hide_a_later_nan(gpu):
    proto = model("""(float[2] x) => (float[2] y) <float zero = {0}> {
        [mask] m = Div(x, zero) [cancel] n = Sub(m, m) [test] c = Less(n, x) y = Where(c, n, x) }""")
    said = repr(inspector.compare(proto, {"x": [1.0, 2.0]}))
    assert "first infinity on numpy and WebGPU is made by `mask`" in said
    assert "first NaN on numpy and WebGPU is made by `cancel`. It is hidden by `test`" in said


def test_a_fault_inside_a_loop_or_a_function_is_named(gpu):
    proto = model("""(float[2] x) => (float[2] y) <int64 n = {3}> { [call] f = custom.Size(x)
        y = Loop(n, "", f)<body = b (int64 i, bool c, float[2] s) => (bool d, float[2] t) {
            d = Identity(c) [inner] t = Abs(s) }> }""")
    proto.functions.append(
        onnx.parser.parse_function('<domain: "custom", opset_import: ["": 21]> Size (p) => (q) { q = Abs(p) }')
    )
    result = inspector.compare(proto, {"x": [1.0, 2.0]}, kernels=[inspector.kernel("Abs")(lambda x: 2 * x)])
    assert result.faults == ["call/Abs_0", "inner"]


def test_a_sum_that_cancels_and_a_flushed_denormal_are_no_faults(gpu):
    draw = np.random.default_rng(0)
    big = (1000 * draw.standard_normal((4, 256))).astype("float32")
    x = np.concatenate([big, draw.permuted(-big, axis=1)], 1)
    proto = model("""(float[4,512] x, float[512,8] w, float[2] tiny) => (float[4,8] y, float[2] z) {
        y = MatMul(x, w) z = Ceil(tiny) }""")
    inputs = {"x": x, "w": np.ones((512, 8), "float32"), "tiny": np.float32([1e-40, 1])}
    assert inspector.compare(proto, inputs).faults == []


def test_what_was_not_compared_is_said_and_exits_3(gpu, lacking, tmp_path, capsys):
    lacking(WGSL, "Sinh")
    onnx.save(model("(float[2] x) => (float[2] y) { [odd] a = Sinh(x) y = Neg(a) }"), tmp_path / "m.onnx")
    assert main(["compare", str(tmp_path / "m.onnx")]) == 3
    said = capsys.readouterr().out
    assert "numpy stood in for `odd`" in said and "1 WebGPU node not compared" in said


def test_without_an_adapter_nothing_is_called_same(no_adapter):
    overflow = case("kernel-fp16-layernorm-overflow")
    result = inspector.compare(overflow.model, overflow.inputs)
    assert {(node.status, node.own, node.accumulated) for node in result.nodes.values()} == {("not-run", None, None)}
    assert (result.first_non_finite, "install-software-gpu" in repr(result)) == ("square", True)
