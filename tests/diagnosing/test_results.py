"""What is said of a session that has no cause, and how every result is handed over."""

import ast
import json

import numpy as np
import onnx
import pytest

import inspector
from inspector.backends.runtime import Use
from inspector.cli import main
from inspector.diagnosing import edits
from tests.support.models import case, model
from tests.support.planted import Plant, with_faults
from tests.support.real_models import inputs_of
from tests.support.widgets import after_message, settled, shown

OVERFLOW = "(float16[4] x) => (float16[4] y) { [square] s = Mul(x, x) p = ReduceMean(s) r = Sqrt(p) y = Div(x, r) }"
ON_TWO = """(float[2] x, double[2] d) => (float[2] y) { [exp] a = Exp(x) [widen] b = Cast<to=11>(a)
    [add] c = Add(b, d) [narrow] e = Cast<to=1>(c) [tanh] y = Tanh(e) }"""


def test_float16_that_overflows_is_a_cause_only_where_it_does(gpu):
    x = [300, -20, 5, 100]
    assert inspector.diagnose(model(OVERFLOW), x, "ort-cpu").status == "agrees"
    result = inspector.diagnose(model(OVERFLOW), x, "ort-webgpu")
    assert [(cause.kind, cause.nodes) for cause in result.causes] == [("precision", ["square"])]
    np.testing.assert_allclose(result.record.cure.trial.outputs["y"], x / np.sqrt(np.mean(np.square(x))), 1e-3)


@pytest.mark.parametrize(("scale", "status", "kinds"), [(1e5, "rounding", []), (1e9, "differs", ["precision"])])
def test_amplified_rounding_blames_no_kernel_and_is_a_cause_only_if_it_destroys(scale, status, kinds):
    proto = model(
        f"(float[64] x) => (float[64] y) <float k = {{{scale}}}> {{ [e] a = Exp(x) b = Mul(a, k) [sine] y = Sin(b) }}"
    )
    result = inspector.diagnose(proto, np.linspace(0, 1, 64), with_faults(Plant(("e",), factor=1 + 2**-22)))
    assert (result.status, [cause.kind for cause in result.causes], result.exit_status) == (status, kinds, len(kinds))
    assert "`sine` amplifies their rounding" in repr(result)


def test_a_cast_that_the_runtime_drops_at_every_level_is_a_rewrite_without_an_optimiser():
    proto = model("(float[1] x) => (int8[1] y) { [half] a = Cast<to=10>(x) [whole] y = Cast<to=3>(a) }")
    (cause,) = inspector.diagnose(proto, [0.9999], inspector.runtime("ort-cpu", level="disabled")).causes
    assert (cause.kind, cause.nodes, cause.optimizer) == ("rewrite", ["half", "whole"], None)
    assert "keep_tensors(model, {'a': 10})" in cause.workaround


@pytest.mark.parametrize(
    ("text", "inputs", "said"),
    [
        (
            "(float[4] x) => (float[4] y, float[4] z) { y = RandomNormalLike(x) z = Neg(x) }",
            None,
            "Random draws decide",
        ),
        ("(float[2,2] x) => (float[2,2] y) { y = com.microsoft.Inverse(x) }", None, "held against itself"),
        ("(float[2] x) => (uint8[2] y) { y = Cast<to=2>(x) }", [-5, 300], "ONNX leaves the result undefined"),
        ("(bfloat16[2] x) => (float[2] y) { y = Cast<to=1>(x) }", None, "takes no bfloat16"),
    ],
)
def test_what_cannot_be_compared_is_neither_cleared_nor_blamed(text, inputs, said):
    result = inspector.diagnose(model(text), inputs)
    assert (result.status, result.exit_status, result.complete, result.causes) == ("not-run", 3, False, [])
    with pytest.raises(AssertionError, match=said):
        result.assert_ok()


def test_a_fault_beside_a_random_output_is_still_found():
    proto = model("(float[4] x) => (float[4] y, float[4] z) { y = RandomNormalLike(x) [n] z = Exp(x) }")
    assert [cause.nodes for cause in inspector.diagnose(proto, on=with_faults(Plant(("n",)))).causes] == [["n"]]


@pytest.mark.parametrize(
    ("call", "said"),
    [("custom.F(x)", "needs a library"), ("Sqrt(x)", "the model is invalid")],
    ids=["custom", "invalid"],
)
def test_a_refusal_that_is_not_the_runtimes_fault_has_no_cause(call, said):
    result = inspector.diagnose(model(f"(int32[2] x) => (int32[2] y) {{ y = {call} }}"), [4, 9])
    assert (result.status, result.causes, said in repr(result)) == ("fails", [], True)


def test_a_session_that_leaves_all_to_the_cpu_says_so(gpu):
    proto = model("(double[2] x) => (double[2] y) { y = Neg(x) }")
    assert "No node ran on WebGPU" in repr(inspector.diagnose(proto, on="ort-webgpu"))
    assert "No node ran on WebGPU" in inspector.run(proto, on="ort-webgpu").notes[-1]
    unnamed = model("(double[2] x) => (float[2] y) { a = Neg(x) b = Cast<to=1>(a) y = Exp(b) }")
    assert "No node ran" not in repr(inspector.diagnose(unnamed, on="ort-webgpu"))


def test_a_real_hang_ends_at_the_timeout():
    proto = model("""(float[1] x) => (float[1] y) <int64 n = {100000}, int64[2] s = {1500, 1500}> {
        [loop] y = Loop(n, "", x)<body = l (int64 i, bool go, float[1] v) => (bool on, float[1] u) {
            on = Identity(go) u = Neg(v) big = Expand(v, s) unread = MatMul(big, big) }> }""")
    session = inspector.runtime("ort-cpu", level="disabled").session
    fault = session(proto.SerializeToString(), [{"x": np.ones(1, np.float32)}], Use(seconds=2)).fault
    assert (fault.stage, fault.kind) == ("run", "hang")


def test_the_graph_is_the_one_that_the_session_runs_with_its_own_copies(gpu):
    result = inspector.diagnose(model(ON_TWO), on="ort-webgpu")
    assert (result.graph.placement["exp"], result.graph.placement["add"]) == ("webgpu", "cpu")
    assert sorted((copy.tensor, copy.to) for copy in result.graph.copies) == [("a", "host"), ("e", "device")]
    assert inspector.load(model(ON_TWO), on="ort-webgpu").placement == result.graph.placement


def test_the_command_writes_json_a_page_and_a_repro(tmp_path, capsys):
    wrong, page = case("ort-pass-double-qdq"), tmp_path / "page.html"
    flags = ["--inputs", str(wrong.folder / "inputs.npz"), "--html", str(page), "--repro", str(tmp_path / "r")]
    assert main(["diagnose", str(wrong.model), *flags, "--json"]) == 1
    found = json.loads(capsys.readouterr().out)
    (cause,) = found["causes"]
    assert (found["runtime"], found["status"], cause["optimizer"]) == ("ort-cpu", "differs", "DoubleQDQPairsRemover")
    assert found["cure"] in cause["workaround"] and "broke_in" not in found
    assert "Disable DoubleQDQPairsRemover" in page.read_text("utf-8") and "<svg" in page.read_text("utf-8")
    assert np.load(tmp_path / "r/inputs.npz")["x"].size == 1
    for cure in (["--level", "disabled"], ["--option", "session.disable_double_qdq_remover=1"]):
        assert main(["diagnose", str(wrong.model), *flags[:2], *cure]) == 0


def test_a_name_stays_text_in_the_code_to_paste(gpu):
    proto = model(
        "(float[1,2,4] x) => (float[1,2,4] y) <float[4] s = {1, 2, 3, 4}> { y = LayerNormalization<axis=1>(x, s) }"
    )
    proto.graph.node[0].name = name = "'}); raise SystemExit #\\ \"<b>"
    (cause,) = inspector.diagnose(proto, on="ort-webgpu").causes
    texts = [node.value for node in ast.walk(ast.parse(cause.workaround)) if isinstance(node, ast.Constant)]
    assert name in texts and not any(isinstance(node, ast.Raise) for node in ast.walk(ast.parse(cause.workaround)))


def test_the_widget_opens_on_the_step_of_a_rewrite():
    wrong = case("ort-pass-double-qdq")
    with shown(inspector.diagnose(wrong.model, wrong.inputs)) as widget:
        assert widget.step.pass_name == "ort-cpu:DoubleQDQPairsRemover"
        assert settled(widget)["_header"]["diagnosis"]["tone"] == "changed"


def test_the_widget_shows_the_sessions_own_values_at_a_guilty_node(gpu):
    proto, x = (
        model("(float[3] x) => (float[3] y) { [p] a = Exp(x) [q] b = Tanh(a) y = Neg(b) }"),
        np.float32([0, 1, 2]),
    )
    with shown(inspector.diagnose(proto, x, with_faults(Plant(("p", "q"))))) as widget:
        values = {side: tensors.get("b") for side, tensors in widget.tensors.items()}
        for side, factor in [("cpu", 1), ("ort-cpu", 1.5), ("webgpu", 1)]:
            np.testing.assert_allclose(values[side], factor * np.tanh(np.exp(x)), 1e-5)
        assert after_message(widget, do="cause", index=None)["selection"] is None
        assert after_message(widget, do="next finding")["selection"] == "q"


@pytest.mark.parametrize(
    ("name", "on", "status"),
    [("minilm", "ort-cpu", "agrees"), ("piper", "ort-cpu", "agrees"), ("minilm_q8", "ort-webgpu", "rounding")],
)
def test_a_published_model_has_no_cause(gpu, real, name, on, status):
    result = inspector.diagnose(real(name), inputs_of(name), on)
    assert (result.status, result.causes, result.exit_status) == (status, [], 0)


@pytest.mark.parametrize("text", ["{ [n] a = Abs(x) [n] y = Neg(a) }", "<int32[2] a> { a = Abs(x) y = Neg(a) }"])
def test_the_session_gets_the_model_with_its_flaws_in_whatever_form_it_comes(text, tmp_path):
    onnx.save(proto := model(f"(float[2] x) => (float[2] y) {text}"), path := tmp_path / "m.onnx")
    for given in (path, proto, proto.SerializeToString(), inspector.load(path)):
        result = inspector.diagnose(given)
        assert (result.status, result.causes, "It loads once" in repr(result)) == ("fails", [], True)
        with pytest.raises(inspector.InspectorError, match="fails as it loads"):
            inspector.run(given, on="ort-cpu")


def test_a_small_error_that_the_model_cannot_bear_is_the_kernels():
    proto = model("(float[4] x) => (float[4] y) <float k = {10000}> { [n] a = Add(x, k) y = Sub(a, k) }")
    result = inspector.diagnose(proto, [1, 2, 3, 4], with_faults(Plant(("n",), factor=1.0002)))
    assert [(cause.kind, cause.nodes) for cause in result.causes] == [("kernel", ["n"])]


@pytest.mark.parametrize(
    ("rest", "x"),
    [("n = Floor(a) y = Cast<to=1>(n)", 0.9999), ("n = Abs(a) b = Cast<to=1>(n) y = Sub(b, x)", 1000.3)],
    ids=["Floor", "Sub"],
)
def test_to_skip_a_cast_to_float16_is_a_rewrite_where_that_shows(rest, x):
    (cause,) = inspector.diagnose(
        model(f"(float[1] x) => (float[1] y) {{ [half] a = Cast<to=10>(x) {rest} }}"), [x]
    ).causes
    assert (cause.kind, cause.nodes[0]) == ("rewrite", "half")


def test_a_large_integer_that_is_off_by_a_little_is_no_rounding():
    proto = model("(int64[1] x) => (int64[1] y) <int64 e = {39}> { [n] y = Pow(x, e) }")
    assert inspector.run(proto, [3])["y"].item() == 3**39 != inspector.run(proto, [3], on="ort-cpu")["y"].item()
    assert [(cause.kind, cause.nodes) for cause in inspector.diagnose(proto, [3]).causes] == [("kernel", ["n"])]


@pytest.mark.parametrize(
    ("text", "x", "exit_status"),
    [
        ("(float[8] x) => (v, i) <int64[1] k = {4}> { v, i = TopK<sorted=0>(x, k) }", [1, 5, 2, 7, 3, 9, 8, 6], 3),
        ("(float[0,3] x) => (y) <int64[1] a = {0}> { y = ReduceMean(x, a) }", np.zeros((0, 3)), 3),
        ("(float[4] x) => (y) { y = ArgMax(x) }", [1, np.nan, 3, 2], 3),
        ("(int32[2] x) => (y) { y = Div(x, x) }", [0, 1], 1),
    ],
)
def test_no_cause_is_named_where_onnx_fixes_no_result(text, x, exit_status):
    result = inspector.diagnose(model(text), {"x": x})
    assert (result.causes, result.exit_status) == ([], exit_status)


def test_a_node_that_the_session_leaves_to_its_cpu_is_not_shown_as_webgpus(gpu):
    proto = model("(int64[1] x) => (int64[1] y) <int64 e = {39}> { [n] y = Pow(x, e) }")
    with shown(result := inspector.diagnose(proto, [3], "ort-webgpu")) as widget:
        assert "leaves to the CPU" in result.causes[0].why and {*widget.tensors} & {"ort-cpu", "ort-webgpu"} == {
            "ort-cpu"
        }


def test_the_code_to_paste_names_nodes_as_we_do():
    proto = model(
        "(float[2] x) => (float[2] y) { a = Abs(x) [Abs_0] b = Neg(a) [n] Exp_3 = Neg(b) [n] y = Exp(Exp_3) }"
    )
    ours = list(inspector.load(proto).placement)
    edits.name_nodes(proto)
    assert [node.name for node in proto.graph.node] == ours == ["Abs_0'", "Abs_0", "Neg_2", "Exp_3'"]
