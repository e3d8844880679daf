"""A node that keeps its name and reads other tensors, and steps that span subgraphs."""

from dataclasses import replace

import onnx
import onnx_ir
import pytest

import inspector
from tests.support.models import model

X = {"x": [-1.5, 0.25, 2, 3]}


def reading(*inputs):
    @inspector.rule()
    def rewire(_, node):
        if node.name == "last" and node.inputs != inputs:
            return inspector.Rewrite({node: replace(node, inputs=inputs)}, "Rewires.")
        return None

    return rewire


@pytest.mark.parametrize(
    ("body", "inputs", "status"),
    [
        ("a = Neg(x) [last] y = Max(x, a)", "ax", "same"),
        ("a = Neg(x) [last] y = Sub(x, a)", "ax", "changed"),
        ("a = Neg(x) [last] y = Abs(a)", "x", "same"),
        ("a = Relu(x) [last] y = Relu(a)", "x", "same"),
        ("a = Neg(x) [last] y = Relu(a)", "x", "changed"),
        ("a = Neg(x) [last] y = Abs(a)", "y", "broken"),
        ("a = Mul(x, near) [last] y = Less(x, a)", "xx", "changed"),
    ],
)
@pytest.mark.parametrize("given", [X, None])
def test_a_node_that_a_rule_replaces_is_judged_by_its_outputs(body, inputs, status, given):
    proto = model(f"(float[4] x) => (y) <float near = {{1.0000001}}> {{ {body} }}")
    (verdict,) = inspector.trace(proto, reading(*inputs)).check(given)
    assert (verdict.status, verdict.is_finding) == (status, status != "same")
    assert status != "same" or verdict.witness is None


@pytest.mark.parametrize(("op", "status"), [("Abs", "same"), ("Relu", "changed")])
def test_so_is_one_that_makes_up_for_what_another_tool_removes(op, status):
    class SkipNeg(onnx_ir.passes.InPlacePass):
        def call(self, model):
            first, last = model.graph
            last.replace_input_with(0, first.inputs[0])
            model.graph.remove(first)
            return onnx_ir.passes.PassResult(model, True)

    proto = model(f"(float[4] x) => (float[4] y) {{ a = Neg(x) y = {op}(a) }}")
    assert [verdict.status for verdict in inspector.trace(proto, SkipNeg()).check(X)] == [status]


@pytest.mark.parametrize(("op", "statuses"), [("Add", ["same"]), ("Sub", ["changed"])])
def test_a_diff_does_not_take_close_operands_for_equal(op, statuses):
    head = "(float[4] x) => (float[4] y) <float near = {1.001}>"
    models = (model(f"{head} {{ a = Sin(x) b = Mul(a, near) y = {op}({order}) }}") for order in ("a, b", "b, a"))
    assert [verdict.status for verdict in inspector.diff(*models).check(X)] == statuses


def branching(otherwise, opset):
    text = f"""(float[4] x, bool c) => (float[4] y) {{ a = Sin(x) y = If(c)<
        then_branch = t () => (float[4] r) {{ p = Neg(a) r = Exp(p) }},
        else_branch = e () => (float[4] s) {{ q = {otherwise}(a) s = Exp(q) }}> }}"""
    proto = model(text, opset)
    onnx.checker.check_model(proto)
    return proto


@pytest.mark.parametrize(
    ("otherwise", "conditions", "status"),
    [("Abs", [True, False], 0), ("Relu", [True, False], 1), ("Relu", [True], 3), ("Abs", None, 0), ("Relu", None, 1)],
)
def test_a_model_with_an_if_that_is_replaced_whole_is_run_whole(otherwise, conditions, status):
    samples = conditions and [X | {"c": each} for each in conditions]
    assert inspector.diff(branching("Abs", 17), branching(otherwise, 18)).check(samples).exit_status == status
