import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import inspector
from tests.support import ort
from tests.support.models import assert_same_bits, cases, model
from tests.support.random_graphs import with_duplicates
from tests.support.real_models import inputs_of


def pair(first, second, inputs="float[2] x", weights=""):
    return model(f"({inputs}) => (float[2] y) {weights} {{ [a] {first} [b] {second} y = Add(p, q) }}")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Neg(x)", "Neg(x)"),
        ("Softmax(x)", "Softmax<axis=-1>(x)"),
        ("HardSigmoid<alpha=0.3, beta=0.1>(x)", "HardSigmoid<beta=0.1, alpha=0.3>(x)"),
        ("Clip(x)", 'Clip(x, "", "")'),
        ("Dropout(x)", "Dropout(x)"),
        ("Constant<value=float[2]{1,2}>()", "Constant<value_floats=[1.0,2.0]>()"),
        ("Constant<value=float[2]{nan,2}>()", "Constant<value=float[2]{nan,2}>()"),
    ],
)
def test_equal_nodes_merge(first, second):
    (step,) = inspector.trace(pair(f"p = {first}", f"q = {second}"), ["cse"])
    assert (step.removed, step.added) == (["b"], [])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("LeakyRelu<alpha=0.0>(x)", "LeakyRelu<alpha=-0.0>(x)"),
        ("Softmax(x)", "LogSoftmax(x)"),
        ("Constant<value=float{2}>()", "Constant<value=float{5}>()"),
        ("Constant<value=float{0}>()", "Constant<value=float{-0.0}>()"),
        ("Constant<value=float{0}>()", "Constant<value=int32{0}>()"),
        ("Constant<value=float[1]{1}>()", "Constant<value=float[1,1]{1}>()"),
    ],
)
def test_different_nodes_stay(first, second):
    assert len(inspector.trace(pair(f"p = {first}", f"q = {second}"), ["cse"])) == 0


@pytest.mark.parametrize(
    ("first", "second", "gate"),
    [
        ("p = Bernoulli(x)", "q = Bernoulli(x)", "random"),
        ("p = RandomNormalLike<seed=1.0>(x)", "q = RandomNormalLike<seed=1.0>(x)", "random"),
        ('p = Dropout(x, "", on)', 'q = Dropout(x, "", on)', "random"),
        ("p = custom.Op(x)", "q = custom.Op(x)", "no schema"),
        ("p, i = MaxPool<kernel_shape=[1]>(x)", "q = MaxPool<kernel_shape=[1]>(x)", "outputs"),
    ],
)
def test_a_near_miss_is_a_refusal(first, second, gate):
    trace = inspector.trace(pair(first, second, weights="<bool on = {1}>"), ["cse"], providers=["cpu"])
    assert len(trace) == 0
    assert [(refusal.gate, refusal.nodes) for refusal in trace.refusals] == [(gate, ("a", "b"))]


def test_nodes_on_different_providers_stay():
    trace = inspector.trace(inspector.load(pair("p = Neg(x)", "q = Neg(x)"), overrides={"a": "cpu"}), ["cse"])
    assert (len(trace), trace.refusals[0].gate) == (0, "providers")


def test_initializers_merge_however_they_are_stored_unless_they_are_inputs():
    def weighted(inputs):
        proto = pair("p = Add(x, u)", "q = Add(x, v)", inputs, "<float[2] u = {1, 2}>")
        proto.graph.initializer.append(numpy_helper.from_array(np.float32([1, 2]), "v"))
        return inspector.trace(proto, ["cse"])

    assert [step.removed for step in weighted("float[2] x")] == [["v"], ["b"]]
    overridable = weighted("float[2] x, float[2] v")
    assert (len(overridable), overridable.refusals[0].gate) == (0, "graph input")


@pytest.mark.parametrize("each", cases("cse-*", "cast-*", "file-*"), ids=str)
@pytest.mark.parametrize("providers", [None, ["cpu"]])
def test_cases_keep_their_values_through_the_default_passes(each, providers):
    trace = inspector.trace(each.model, providers=providers)
    outputs = inspector.run(trace.result, each.inputs)
    each.assert_expected(outputs)
    left = {node.name for node in trace.result.to_onnx().graph.node}
    survivors = {gone: kept for kept, gone in each.facts.get("may_merge", [])}
    for distinct in each.facts.get("must_stay_distinct", []):
        assert left.issuperset(survivors.get(name, name) for name in distinct)
    assert not trace.check(each.inputs).findings


@pytest.mark.sliced(every=4)
@pytest.mark.parametrize("seed", range(60))
def test_every_step_on_a_random_graph_is_valid_and_changes_no_result(seed):
    proto, draw = with_duplicates(seed), np.random.default_rng(seed)
    trace = inspector.trace(proto, ["cse"], providers=["cpu"])
    for step in trace:
        saved = step.after.to_onnx()
        onnx.checker.check_model(saved, full_check=True)
        assert (saved.graph.input, saved.graph.output) == (proto.graph.input, proto.graph.output)
    for taken in (True, False):
        inputs = {name: draw.standard_normal((2, 2), "float32") for name in "xw"} | {"c": np.array(taken)}
        assert_same_bits(ort.run(trace.result.to_onnx(), inputs), ort.run(proto, inputs))
        assert_same_bits(inspector.run(trace.result, inputs), inspector.run(proto, inputs))
    assert len(trace) > 0
    assert len(inspector.trace(trace.result, ["cse"])) == 0


@pytest.mark.parametrize(("name", "least"), [("minilm_q8", 156), ("piper", 3248)])
def test_real_models_shrink_as_with_onnx_ir_and_keep_their_bits(real, tmp_path, name, least):
    inspector.trace(real(name), ["cse"]).result.save(tmp_path / "merged.onnx")
    before, after = (len(onnx.load(path).graph.node) for path in (real(name), tmp_path / "merged.onnx"))
    assert before - after >= least
    assert_same_bits(ort.run(tmp_path / "merged.onnx", inputs_of(name)), ort.run(real(name), inputs_of(name)))
