"""What `passes=` takes besides names."""

from dataclasses import replace

import numpy as np
import onnx
import onnx_ir
import onnxslim
import pytest
from onnx_ir.passes import common
from onnxscript.rewriter import pattern

import inspector
from tests.support import ort
from tests.support.models import assert_same_bits, model
from tests.support.random_graphs import with_duplicates

NEGATIONS = model("""(float[2] x) => (float[2] y) {
    [n1] a = Neg(x) [n2] b = Neg(a) [n3] c = Neg(b) [n4] d = Neg(c) [size] y = Abs(d) }""")


@inspector.rule("Neg")
def cancel(graph, outer):
    inner = graph.producer(outer.inputs[0])
    if inner is None or inner.op != "Neg":
        return None
    return inspector.Rewrite({outer: None}, "Two signs cancel.", redirect={outer.outputs[0]: inner.inputs[0]})


def test_a_rule_gives_one_step_for_each_rewrite_and_prunes():
    trace = inspector.trace(NEGATIONS, [cancel])
    assert [sorted(step.removed) for step in trace] == [["n1", "n2"], ["n3", "n4"]]
    assert [verdict.status for verdict in trace.check()] == ["same", "same"]
    assert (trace[0].pass_name, trace[0].provenance) == ("cancel", "made by the rule cancel")


def test_a_rule_can_add_nodes_and_constants():
    @inspector.rule("Abs")
    def doubled(graph, node):
        two = replace(node, name="two", op="Constant", inputs=[], outputs=["2"], attrs={"value": np.float32(2)})
        return inspector.Rewrite({node: replace(node, op="Mul", inputs=[node.inputs[0], "2"])}, "Doubles.", add=[two])

    trace = inspector.trace(NEGATIONS, doubled)
    assert ort.run(trace.result.to_onnx(), {"x": np.float32([1, -2])})["y"].tolist() == [2, -4]
    assert trace.check()[0].status == "changed"


def raising(graph, node):
    return 1 / 0


def circling(graph, node):
    return inspector.Rewrite({node: replace(node, inputs=node.inputs)}, "Again.")


def spinning(*_):
    while True:
        pass


@pytest.mark.parametrize(
    ("faulty", "said"),
    [
        (
            inspector.rule("Abs")(raising),
            r"raising stopped at step 3\. It raised ZeroDivisionError.*test_own_passes.py",
        ),
        (inspector.rule("Abs")(circling), "never ends"),
        (inspector.rule("Abs")(spinning), "did not end in time.*INSPECTOR_MAX_SECONDS"),
        (inspector.rule("Abs")(lambda graph, node: "yes"), "returned 'yes'"),
        (spinning, "did not end in time"),
        (lambda proto: None, "returned None"),
    ],
)
def test_a_pass_that_raises_or_never_ends_leaves_the_steps_so_far(faulty, said, monkeypatch):
    monkeypatch.setenv("INSPECTOR_MAX_SECONDS", "1")
    with pytest.raises(inspector.InspectorError, match=said) as caught:
        inspector.trace(NEGATIONS, [cancel, faulty])
    assert [step.pass_name for step in caught.value.trace[:2]] == ["cancel", "cancel"]


def test_onnx_irs_cse_on_piper_gives_its_3248_steps(real):
    trace = inspector.trace(real("piper"), [common.CommonSubexpressionEliminationPass()])
    assert (len(trace), {len(step.removed) for step in trace}) == (3248, {1})
    assert f"onnx_ir {onnx_ir.__version__}" in trace[0].provenance


@pytest.mark.parametrize(
    "make",
    [common.CommonSubexpressionEliminationPass, common.LiftConstantsToInitializersPass, common.RemoveUnusedNodesPass],
)
def test_every_step_of_an_ir_pass_is_valid_and_the_last_is_its_result(make):
    for seed in range(25):
        source = with_duplicates(seed)
        trace = inspector.trace(source, [make()])
        for step in trace[:-1]:  # the last is the pass's own result, which can lack an output's type
            onnx.checker.check_model(step.after.to_onnx(), full_check=True)
        own = onnx_ir.to_proto(make()(onnx_ir.from_proto(source)).model)
        assert not trace or list(trace.result.to_onnx().graph.node) == list(own.graph.node)


def test_onnxscript_rules_give_a_step_each_even_where_one_rewrites_anothers_result():
    rules = pattern.RewriteRuleSet(
        [
            pattern.RewriteRule(lambda op, x: op.Neg(x), lambda op, x: op.Mul(x, op.Constant(value_float=-1.0))),
            pattern.RewriteRule(lambda op, x: op.Abs(x), lambda op, x: op.Relu(x)),
            pattern.RewriteRule(lambda op, x: op.Relu(x), lambda op, x: op.Max(x, x)),
        ]
    )
    trace, inputs = inspector.trace(NEGATIONS, [rules]), {"x": np.float32([1, -2])}
    assert [verdict.status for verdict in trace.check(inputs)] == ["same"] * 4 + ["changed"] * 2
    for step in trace:
        assert_same_bits(inspector.run(step.after, inputs), ort.run(step.after.to_onnx(), inputs))


def test_an_ir_pass_that_raises_leaves_its_own_steps():
    class Halfway(common.CommonSubexpressionEliminationPass):
        def call(self, model):
            super().call(model)
            raise RuntimeError("halfway")

    twice = model("(float[2] x) => (float[2] y) { [p] a = Neg(x) [q] b = Neg(x) y = Add(a, b) }")
    with pytest.raises(inspector.InspectorError, match="halfway") as caught:
        inspector.trace(twice, Halfway())
    assert [step.removed for step in caught.value.trace] == [["q"]]


def test_a_function_goes_through_diff_and_names_its_tool():
    trace = inspector.trace(with_duplicates(1), [onnxslim.slim, "cse"])
    assert trace[0].provenance == f"observed in slim of onnxslim {onnxslim.__version__}"
