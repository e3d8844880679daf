from dataclasses import replace

import numpy as np
import pytest

import inspector
from inspector.kernels.webgpu import elementwise
from inspector.rewriting.proposals import Pass, Rewrite
from tests.support.models import TO_BOOL, model

HARMLESS, HARMFUL = {"x": np.float32([0, 1, -2, 7])}, {"x": np.float32([-0.1, 0, 1.5, 2])}


def old_cast(text, providers=None):
    return inspector.trace(model(text), ["cast@1.25"], providers=providers)


def merging(duplicate, into):
    """A pass that merges two nodes, whatever they are."""

    def sweep(graph):
        gone, kept = graph.nodes[duplicate], graph.nodes[into]
        yield Rewrite({gone: None}, "They look alike.", redirect=dict(zip(gone.outputs, kept.outputs)))

    return Pass("merge", sweep)


def test_the_rows_differ_and_the_columns_agree(gpu):
    before = gpu.dispatches
    verdict = old_cast(TO_BOOL)[0].check(HARMFUL)
    assert (verdict.status, verdict.webgpu, verdict.proved, verdict.is_finding) == ("changed", "agrees", False, True)
    for column in ("cpu", "webgpu"):
        assert verdict.cells["before", column]["y"].tolist() == [False, False, True, True]
        assert verdict.cells["after", column]["y"].tolist() == [True, False, True, True]
    assert gpu.dispatches - before >= 3


def test_harmless_inputs_give_same_with_a_witness_that_works():
    step = old_cast(TO_BOOL)[0]
    verdict = step.check(HARMLESS)
    assert (verdict.status, verdict.proved, verdict.is_finding) == ("same", False, False)
    before, after = (inspector.run(graph, verdict.witness)["y"] for graph in (step.before, step.after))
    assert (before != after).any()


def test_without_inputs_a_witness_at_a_graph_input_is_a_finding():
    (verdict,) = old_cast("(double[1] x) => (bool[1] y) { a = Cast<to=1>(x) y = Cast<to=9>(a) }", ["cpu"]).check()
    assert verdict.status == "changed"
    assert "generated" in verdict.why or "witness" in verdict.why


def test_an_interior_witness_is_only_a_risk():
    text = "(bool[4] m) => (bool[4] y) { f = Where(m, one, zero) a = Cast<to=6>(f) y = Cast<to=9>(a) }"
    report = old_cast(text.replace("{ f", "<float one = {1}, float zero = {0}> { f"), ["cpu"]).check()
    assert (report.findings, report[0].status, list(report[0].witness)) == ([], "same", ["f"])
    assert "Possible, not shown reachable" in repr(report)


def test_a_sound_step_is_proved():
    (verdict,) = old_cast("(int32[4] x) => (bool[4] y) { a = Cast<to=7>(x) y = Cast<to=9>(a) }", ["cpu"]).check()
    assert (verdict.status, verdict.proved, verdict.witness) == ("same", True, None)


def test_a_result_that_becomes_undefined_has_changed():
    trace = old_cast("(float[1] x) => (uint32[1] y) { a = Cast<to=7>(x) y = Cast<to=12>(a) }", ["cpu"])
    verdict = trace[0].check({"x": [-1.0]})
    assert (verdict.status, "undefined" in verdict.why) == ("changed", True)


def test_a_value_that_was_undefined_counts_on_the_users_inputs_only():
    step = old_cast("(int8[8] x) => (uint64[8] y) { a = Cast<to=1>(x) y = Cast<to=13>(a) }", ["cpu"])[0]
    given, generated = step.check({"x": [-2] * 8}), step.check()
    assert (given.status, given.proved, generated.status) == ("changed", True, "same")
    assert "left undefined" in given.why and "left undefined" in generated.why


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        ("Constant<value=float[2]{2,2}>()", "Constant<value=float[2]{5,5}>()", "5.0 becomes 2.0"),
        ("Constant<value=float[2]{2,2}>()", "Constant<value=float[1]{2}>()", "float[1] to float[2]"),
        ("Neg(x)", "Abs(x)", "becomes"),
        ("Bernoulli(sure)", "Bernoulli(sure)", "Two random draws are made one"),
    ],
)
def test_the_checker_does_not_trust_the_pass(first, second, said):
    proto = model(f"""(float[2] x) => (float[2] y) <float[2] sure = {{1, 1}}>
        {{ [a] p = {first} [b] q = {second} y = Add(p, q) }}""")
    (verdict,) = inspector.trace(proto, [merging("b", into="a")]).check({"x": [1.0, 2.0]})
    assert (verdict.status, verdict.proved) == ("changed", False)
    assert said in verdict.why


def test_a_step_that_leaves_no_kernel_is_broken():
    text = "(int64[2] x) => (float16[2] y) { f = Cast<to=1>(x) y = Cast<to=10>(f) }"
    (verdict,) = inspector.trace(model(text), ["cast@1.24"]).check()
    assert (verdict.status, "no kernel on its provider" in verdict.why) == ("broken", True)


def test_what_cannot_run_is_never_called_same():
    text = """(float[4] w) => (bool[4] y) <float[4] x> { x = custom.Op(w) a = Cast<to=6>(x) y = Cast<to=9>(a) }"""
    (verdict,) = old_cast(text).check()
    assert (verdict.status, verdict.webgpu, any(verdict.cells.values())) == ("not-run", "not-run", False)
    assert "custom.Op" in verdict.why


def test_without_an_adapter_the_column_is_empty_and_says_how_to_get_one(no_adapter):
    verdict = old_cast(TO_BOOL)[0].check(HARMFUL)
    assert (verdict.status, verdict.webgpu) == ("changed", "not-run")
    assert verdict.cells["before", "webgpu"] == verdict.cells["after", "webgpu"] == {}
    assert "doctor --install-software-gpu" in verdict.why


def test_a_faulty_shader_shows_in_the_columns(gpu, monkeypatch):
    formula = elementwise.formula
    monkeypatch.setattr(elementwise, "formula", lambda text, *a, **k: formula(text.replace("neg", "abs"), *a, **k))
    proto = model("(float[2] x) => (float[2] y) { p = Neg(x) q = Neg(x) y = Add(p, q) }")
    (verdict,) = inspector.trace(proto).check({"x": [1.0, 2.0]})
    assert (verdict.status, verdict.webgpu, verdict.is_finding) == ("same", "differs", True)


BRANCH = """(float[4] x, bool c) => (bool[4] y) { y = If(c)<
    then_branch = t () => (bool[4] p) { a = Cast<to=6>(x) p = Cast<to=9>(a) },
    else_branch = e () => (bool[4] q) { q = Less(x, x) }> }"""


@pytest.mark.parametrize(("taken", "status"), [(True, "changed"), (False, "not-run")])
def test_a_branch_is_checked_only_if_it_is_taken(taken, status):
    assert old_cast(BRANCH)[0].check(HARMFUL | {"c": taken}).status == status


def test_a_fault_in_the_last_trip_of_a_loop_is_found():
    text = """(float x, int64 n) => (float y, bool[n] z) <float two = {2}> { y, z = Loop(n, "", x)<body =
        b (int64 i, bool c, float s) => (bool d, float t, bool u) {
            d = Identity(c) t = Div(s, two) a = Cast<to=6>(t) u = Cast<to=9>(a) }> }"""
    statuses = [old_cast(text)[0].check({"x": 256.0, "n": trips}).status for trips in (8, 9)]
    assert statuses == ["same", "changed"]


def test_a_gain_of_precision_is_rounding_until_it_flips_an_output():
    def report(last, x):
        text = f"(float16[2] x) => ({last[0]}[2] y) {{ a = Mul(x, x) y = {last[1]} }}"
        return inspector.trace(model(text), providers=["cpu"]).check({"x": np.float16(x)})

    mild = report(("float16", "Sqrt(a)"), [0.3, 1.7])
    assert (mild.findings, mild[-1].status) == ([], "rounding")
    # 0.9995² is 0.999023 in float16 and 0.9990237 in float.
    text = "(float16[2] x, float16[2] b) => (bool[2] y) { a = Mul(x, x) y = Greater(a, b) }"
    x = np.float16([0.9995, 1])
    flipped = inspector.trace(model(text), providers=["cpu"]).check({"x": x, "b": x * x})
    assert [verdict.status for verdict in flipped.findings] == ["changed"]
    assert "outputs" in flipped.findings[0].why


def test_a_mask_does_not_hide_a_change_beside_it():
    proto = model("""(float[4] x) => (float[4] y) <float[4] u = {-3e38, inf, 1, 2}, float[4] v = {-3e38, inf, 1, 2.5}>
        { [a] p = Add(x, u) [b] q = Add(x, v) y = Max(p, q) }""")
    assert inspector.trace(proto, [merging("b", into="a")])[0].check(HARMLESS).status == "changed"


def test_tolerances_can_be_set():
    proto = model("""(float[4] x) => (float[4] y) <float u = {1}, float v = {1.01}>
        { [a] p = Mul(x, u) [b] q = Mul(x, v) y = Max(p, q) }""")
    step = inspector.trace(proto, [merging("b", into="a")])[0]
    assert step.check(HARMLESS).status == "changed"
    assert step.check(HARMLESS, rtol=0.05).status == "changed"
    assert step.check(HARMLESS, rtol=0.05, output_rtol=0.05).status == "rounding"


@pytest.mark.parametrize(("factor", "status"), [("0.50000006", "rounding"), ("0.50002", "changed")])
def test_a_region_of_several_nodes_hides_no_small_fault(factor, status):
    text = "(float[64] x) => (float[64] y) <float one = {1}, float k = {%s}> { %s }"
    before = model(text % ("0.5", "a = Erf(x) b = Add(a, one) c = Mul(x, b) y = Mul(c, k)"))
    after = model(text % (factor, "d = Mul(x, k) e = Erf(x) f = Mul(d, e) y = Add(d, f)"))
    report = inspector.diff(before, after).check(np.linspace(-3, 3, 64))
    assert {verdict.status for verdict in report} - {"same"} == {status}


def test_a_rule_that_leaves_a_node_without_a_kernel_condemns_only_that_placement():
    @inspector.rule("Exp")
    def soften(graph, node):
        return inspector.Rewrite({node: replace(node, op="Softsign")}, "WebGPU has no Softsign.")

    (verdict,) = inspector.trace(model("(float[2] x) => (float[2] y) { [grow] y = Exp(x) }"), soften).check()
    assert verdict.status == "broken" and verdict.why.startswith("A session that keeps this placement cannot start.")


@pytest.mark.parametrize(
    ("kind", "after", "status"),
    [
        ("float", "a = Exp(x) y = SequenceConstruct(x, a)", "changed"),
        ("float", "a = Exp(x) b = Log(a) y = SequenceConstruct(b, x)", "rounding"),
        ("float16", "a = Exp(x) b = Log(a) y = SequenceConstruct(b, x)", "rounding"),
        ("float", "a = Neg(x) b = Abs(a) y = SequenceConstruct(b, a)", "changed"),
    ],
)
def test_a_sequence_that_leaves_a_region_is_held_to_a_tolerance(kind, after, status):
    models = (model(f"({kind}[3] x) => (y) {{ {body} }}") for body in ("y = SequenceConstruct(x, x)", after))
    assert [verdict.status for verdict in inspector.diff(*models).check({"x": [0.1, 0.7, 1.3]})] == [status]


def test_an_optional_that_changes_is_a_finding():
    models = (model(f"(float[3] x) => (y) {{ {body} }}") for body in ("y = Optional(x)", "a = Exp(x) y = Optional(a)"))
    assert [verdict.status for verdict in inspector.diff(*models).check({"x": [0.1, 0.7, 1.3]})] == ["changed"]
