"""Each test is the one input on which a guard against a wrong verdict decides."""

from dataclasses import replace

import numpy as np
import pytest

import inspector
from inspector.graph.types import FLOAT16, TensorType
from tests.support.models import TO_BOOL, model

X = {"x": [1.0, 2.0, 3.0, 4.0]}


def verdict_of(before, after, inputs=X, signature="(float[4] x) => (y)", **options):
    trace = inspector.diff(*(model(f"{signature} {{ {nodes} }}") for nodes in (before, after)), providers="cpu")
    (verdict,) = trace.check(inputs, **options)
    return verdict


def rewritten(text, rewrite, inputs=X):
    """`rewrite(nodes)` gives the one step. It gets the nodes by name."""
    proposals = [rewrite]

    @inspector.rule()
    def once(graph, node):
        return proposals.pop()({each.name: each for each in graph.nodes}) if proposals else None

    (verdict,) = inspector.trace(model(text), [once], providers="cpu").check(inputs)
    return verdict


def merge(nodes):
    return inspector.Rewrite({nodes["q"]: None}, "Merged.", redirect={"b": "a"})


@pytest.mark.parametrize(
    "twins",
    [
        "[p] a = custom.Op(x) [q] b = custom.Op(x)",
        "[p] a, a2 = Split<num_outputs=2>(x) [q] b2, b = Split<num_outputs=2>(x)",
        "[p] a = Max(x, x) [q] b = Max(x, x, k)",
    ],
    ids=["unknown operator", "another output", "more inputs"],
)
def test_a_merge_of_lookalikes_is_not_proved(twins):
    assert not rewritten(f"(float[4] x) => (y) <float k = {{9}}> {{ {twins} y = Add(a, b) }}", merge).proved


def test_a_changed_branch_is_not_proved_by_its_owners_inputs():
    text = """(float[4] x) => (float[4] y) <bool c = {1}> { [if] y = If(c)<
        then_branch = t () => (float[4] p) { [inner] p = Neg(x) },
        else_branch = e () => (float[4] q) { q = Abs(x) }> }"""

    def rewrite(nodes):
        owner, inner = nodes["if"], nodes["inner"]
        return inspector.Rewrite({owner: replace(owner, attrs=dict(owner.attrs)), inner: replace(inner, op="Abs")}, "")

    verdict = rewritten(text, rewrite)
    assert (verdict.status, verdict.proved) == ("changed", False)


@pytest.mark.parametrize(("op", "proved"), [("Sqrt", True), ("Exp", False)])
def test_only_a_correctly_rounded_operator_is_proved_when_widened(op, proved):
    wide = f"a = Cast<to=1>(x) b = {op}(a) y = Cast<to=10>(b)"
    assert verdict_of(f"y = {op}(x)", wide, signature="(float16[4] x) => (float16[4] y)").proved == proved


def test_a_dangling_name_and_a_wrong_type_break_the_graph_even_where_it_cannot_run():
    text = "(float[4] w) => (y) <float[4] x> { x = custom.Op(w) [p] a = Neg(x) [q] y = Abs(a) }"
    for said, rewrite in {
        "dangling name": lambda nodes: inspector.Rewrite({nodes["p"]: None}, ""),
        "type error": lambda nodes: inspector.Rewrite({}, "", types={"a": TensorType(FLOAT16, (4,))}),
    }.items():
        verdict = rewritten(text, rewrite, None)
        assert (verdict.status, said in verdict.why) == ("broken", True)


def test_only_a_node_that_fails_after_the_step_is_broken():
    fails, unknown = "y = Transpose<perm=[5]>(x)", "y = custom.Op(x)"
    pairs = [("y = Neg(x)", fails), (fails, "y = Neg(x)"), ("y = Neg(x)", unknown)]
    assert [verdict_of(*pair).status for pair in pairs] == ["broken", "not-run", "not-run"]


def test_a_proved_step_that_cannot_run_leaves_nothing_open():
    text = "(float[4] w) => (y) <float[4] x> { x = custom.Op(w) a = Neg(x) b = Neg(x) y = Add(a, b) }"
    report = inspector.trace(model(text)).check()
    assert (report[0].status, report[0].proved, repr(report).endswith("\nNo finding.")) == ("not-run", True, True)


def test_a_gain_of_precision_whose_effect_is_unknown_is_not_run():
    text = "(float[1] x) => (y) { a = Cast<to=10>(x) b = Cast<to=1>(a) y = custom.Op(b) }"
    verdict = rewritten(
        text.replace("y = ", "[user] y = "),
        lambda nodes: inspector.Rewrite({nodes["user"]: replace(nodes["user"], inputs=("x",))}, ""),
        {"x": [1e5]},
    )
    assert (verdict.status, "effect on the model's outputs is unknown" in verdict.why) == ("not-run", True)


def test_our_shaders_are_not_judged_on_a_large_region(gpu):
    def chain(op, length):
        links = [f"{op}{i + 1} = {op}({op}{i})" for i in range(length - 1)]
        return " ".join([f"{op}0 = Abs(x)", *links[:-1], links[-1].replace(f"{op}{length - 1} =", "y =")])

    assert [verdict_of(chain("Relu", length), "y = Relu(x)").webgpu for length in (64, 65)] == ["agrees", "not-run"]


def test_a_kernel_that_fails_on_a_later_trip_is_found(gpu):
    text = """(float[1] x) => (float[1] y) <int64 n = {3}> { y = Loop(n, "", x)<body = b (int64 i, bool c, float[1] s)
        => (bool d, float[1] t) { d = Identity(c) [p] u = Abs(s) [q] v = Abs(s) t = Add(u, v) }> }"""
    graph = inspector.load(model(text), kernels=inspector.kernel("Abs")(lambda x: np.minimum(x, 3)))
    assert inspector.trace(graph).check({"x": [1.0]})[0].webgpu == "differs"
    assert inspector.compare(graph, {"x": [1.0]}).faults == ["p", "q"]


def test_the_cells_of_a_large_region_are_computed_again():
    (verdict,) = inspector.trace(model(TO_BOOL.replace("[4]", "[n]")), "cast@1.25").check(np.full(20_000, 0.5))
    assert [verdict.cells[row, "cpu"]["y"].sum() for row in ("before", "after")] == [0, 20_000]


def test_edge_values_reach_a_fault_on_an_inner_tensor():
    text = "(double[4] x) => (bool[4] y) { n = Neg(x) a = Cast<to=1>(n) y = Cast<to=9>(a) }"
    (verdict,) = inspector.trace(model(text), "cast@1.25", providers="cpu").check()
    assert (verdict.status, "generated edge values" in verdict.why) == ("changed", True)


def test_a_witness_is_tried_where_generated_edge_values_may_not_go():
    """`n` sets a size, so it is generated as 2."""
    signature = "(int64[1] n) => (y, z)"
    nodes = "z = Range(zero, n, one) %s"
    sides = ["a = Cast<to=6>(n) y = Cast<to=9>(a)", "y = Cast<to=9>(n)"]
    before, after = (model(f"{signature} <int64 zero = {{0}}, int64 one = {{1}}> {{ {nodes % s} }}") for s in sides)
    (verdict,) = inspector.diff(before, after, providers="cpu").check()
    assert (verdict.status, "Checked on the witness" in verdict.why) == ("changed", True)


def test_a_witness_is_found_beyond_casts_and_keeps_an_index_as_it_is():
    verdict = verdict_of("y = Abs(x)", "y = Relu(x)")
    assert (verdict.status, (verdict.witness["x"] < 0).any()) == ("same", True)
    inputs, signature = X | {"i": [1]}, "(float[4] x, int64[1] i) => (y)"
    gathers = verdict_of("y = Gather(x, i)", "j = Abs(i) y = GatherElements(x, j)", inputs, signature)
    assert (gathers.status, gathers.witness) == ("same", None)


def test_findings_on_other_types_are_not_folded_into_one():
    chains = "a = Cast<to=6>(x) y = Cast<to=9>(a) b = Cast<to=6>(w) z = Cast<to=9>(b)"
    for other, kinds in [("float", 1), ("double", 2)]:
        proto = model(f"(float[1] x, {other}[1] w) => (bool[1] y, bool[1] z) {{ {chains} }}")
        report = inspector.trace(proto, "cast@1.25", providers="cpu").check({"x": [0.5], "w": [0.5]})
        assert (len(report.findings), repr(report).count("FINDING")) == (2, kinds)
