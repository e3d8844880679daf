"""`compare` over several samples, and what it says of nodes that its inputs did not test."""

import tracemalloc

import numpy as np
import onnx
import pytest

import inspector
from inspector.kernels.registry import WGSL
from tests.support.models import NESTED_INPUTS, model, nested

pytestmark = pytest.mark.usefixtures("gpu")

PLAIN = "(float[N] x) => (float[N] y) { [size] a = Abs(x) [flip] y = Neg(a) }"
BRANCHES = """y = If(c)<then_branch = t () => (float[2] p) { [flip] p = Neg(x) },
    else_branch = e () => (float[2] q) { [size] q = Abs(x) }>"""
CHOICE = f"(float[2] x, bool c) => (float[2] y) {{ [choose] {BRANCHES} }}"
COUNTING = """(float[1] x, int64 n) => (float[1] y) <float one = {1}> { y = Loop(n, "", x)<
    body = b (int64 i, bool c, float[1] s) => (bool d, float[1] t) {
        [go] d = Identity(c) [size] m = Abs(s) [count] t = Add(m, one) }> }"""

KEEPS_SIGNS = inspector.kernel("Abs")(lambda x: x.copy())


def samples(*rows):
    return [{"x": np.float32(row)} for row in rows]


def test_a_finding_names_its_first_sample_and_counts_those_that_show_it():
    given = samples([1, 2], [3, -1], [0, 5], [-4, -4], [7, 7])
    result = inspector.compare(model(PLAIN), given, kernels=[KEEPS_SIGNS])
    (finding,) = result.record.findings
    assert (result.faults, finding.samples_showing) == (["size"], (1, 3))
    assert "2 of the 5 samples show it" in finding.sentence
    assert result.record.experiment.samples[1].label in finding.sentence
    assert result.nodes["size"].values["inputs"]["x"].tolist() == [3, -1]
    assert (result.complete, result.exit_status) == (True, 1)
    with pytest.raises(AssertionError, match="FINDING: `size`"):
        result.assert_ok()


def test_each_node_keeps_the_largest_errors_of_any_sample():
    given = samples([9, -1], [-4, -4], [1, 2])
    alone = [inspector.compare(model(PLAIN), each, kernels=[KEEPS_SIGNS]).nodes for each in given]
    together = inspector.compare(model(PLAIN), given, kernels=[KEEPS_SIGNS]).nodes
    assert together["size"].own == alone[1]["size"].own > alone[0]["size"].own > 0
    assert together["flip"].accumulated == alone[1]["flip"].accumulated > alone[0]["flip"].accumulated


def test_float16_is_blamed_and_reduced_on_the_sample_that_overflows(tmp_path):
    proto = model("(float16[2] x) => (float16[2] y) { [square] s = Mul(x, x) y = Div(s, x) }")
    result = inspector.compare(proto, [{"x": np.float16(row)} for row in ([1, 2], [3, 300], [4, 5], [400, 1])])
    (finding,) = result.record.findings
    assert (finding.kind, finding.nodes, finding.samples_showing) == ("precision", ("square",), (1, 3))
    result.repro(tmp_path / "repro")
    assert 300 in np.concatenate([each.ravel() for each in np.load(tmp_path / "repro/inputs.npz").values()])


def test_memory_does_not_grow_with_the_samples(tmp_path):
    def peak(number):
        (folder := tmp_path / str(number)).mkdir()
        for index in range(number):
            np.savez(folder / f"{index:02}.npz", x=np.full(100_000, -1 - index, np.float32))
        tracemalloc.start()
        result = inspector.compare(model(PLAIN), folder, kernels=[KEEPS_SIGNS])
        largest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert len(result.record.findings[0].samples_showing) == number
        return largest

    peak(2)  # which imports the kernels
    assert peak(24) < peak(4) + 5 * 400_000


def test_a_sample_that_a_node_rejects_is_named():
    proto = model("(int64[1] i) => (float[1] y) <float[2] table = {1, 2}> { y = Gather(table, i) }")
    with pytest.raises(inspector.InspectorError, match=r"^On .*sample 2"):
        inspector.compare(proto, [{"i": [0]}, {"i": [7]}])


def test_a_branch_that_no_sample_enters_is_not_run():
    result = inspector.compare(model(CHOICE), {"x": [1.0, -2.0], "c": True}, kernels=[KEEPS_SIGNS])
    assert {name: node.status for name, node in result.nodes.items()} == {
        "flip": "same",
        "size": "not-run",
        "choose": "container",
    }
    assert (result.complete, result.exit_status) == (False, 3)
    with pytest.raises(AssertionError, match=r"Left out: .* never entered.*`size`"):
        result.assert_ok()


def test_samples_that_enter_both_branches_are_complete():
    result = inspector.compare(model(CHOICE), [{"x": [1.0, -2.0], "c": c} for c in (True, False)])
    assert (result.complete, result.exit_status, result.assert_ok()) == (True, 0, None)


@pytest.mark.parametrize("op", ["Neg", "Abs"])
def test_generated_inputs_are_steered_into_both_branches(op, tmp_path):
    result = inspector.compare(model(CHOICE), kernels=[inspector.kernel(op)(lambda x: x + 1)])
    assert ([result.nodes[name].op for name in result.faults], result.complete) == ([op], True)
    assert result.repro(tmp_path / "repro").folder.is_dir()


def test_a_branch_that_no_input_can_enter_leaves_the_result_complete():
    proto = model(f"(float[2] x) => (float[2] y) <bool c = {{1}}> {{ {BRANCHES} }}")
    result = inspector.compare(proto, [1.0, 2.0])
    assert (result.nodes["size"].status, result.exit_status) == ("not-run", 0)
    assert "no input can reach that branch or body: `size`" in repr(result)


def test_branches_in_functions_and_loops_without_a_trip_count_too():
    result = inspector.compare(nested(), NESTED_INPUTS)
    not_run = [node.op for node in result.nodes.values() if node.gap]
    assert sorted(not_run) == ["Abs", "Abs", "Mul", "Neg", "Neg"]  # the else branches of the If and of both calls
    assert inspector.compare(model(COUNTING), {"x": [0.0], "n": 0}).exit_status == 3


def test_every_trip_is_compared_up_to_the_limit(monkeypatch):
    wrong_at_37 = inspector.kernel("Abs")(lambda x: np.where(x == 37, np.float32(37.5), abs(x)))
    inputs = {"x": [0.0], "n": 60}
    assert inspector.compare(model(COUNTING), inputs, kernels=[wrong_at_37]).faults == ["size"]
    monkeypatch.setenv("INSPECTOR_MAX_COMPARED_RUNS", "20")
    result = inspector.compare(model(COUNTING), inputs, kernels=[wrong_at_37])
    assert (result.faults, result.exit_status) == ([], 3)
    assert "from trip 21 on" in repr(result) and "INSPECTOR_MAX_COMPARED_RUNS" in repr(result)


def test_nodes_that_only_saw_empty_tensors_were_not_tested():
    proto = model("(float[N] x) => (float[N] y, float[1] z) { [flip] y = Neg(x) [sum] z = ReduceSum(x) }")
    result = inspector.compare(proto, samples([]))
    assert ({node.status for node in result.nodes.values()}, result.exit_status) == ({"not-run"}, 3)
    for given in (samples([], [1]), samples([1], [])):
        result = inspector.compare(proto, given)
        assert ({node.status for node in result.nodes.values()}, result.exit_status) == ({"same"}, 0)


def test_what_is_empty_by_construction_leaves_the_result_complete():
    proto = model("""(float[N] x, float[0] none) => (float[N] y) <int64[1] far = {9}> {
        s = Shape(x) r = Shape(s) [rest] e = Slice(s, r, far) whole = Concat<axis=0>(s, e)
        n = Neg(none) both = Concat<axis=0>(x, n) y = Reshape(both, whole) }""")
    assert inspector.compare(proto, {"x": [1.0, 2.0], "none": np.float32([])}).exit_status == 0


def test_a_column_that_ran_no_node_is_no_all_clear():
    result = inspector.compare(inspector.load(model(PLAIN), "cpu"), [1.0], on="ort-webgpu")
    assert repr(result).endswith("ran no node.")


def test_the_report_says_that_further_back_ends_get_one_run_of_a_loop():
    assert "only the first run" in repr(inspector.compare(model(COUNTING), {"x": [0.0], "n": 3}, on="ort-cpu"))


def test_no_error_is_given_for_what_numpy_alone_ran(lacking):
    lacking(WGSL, "Sinh")
    on_cpu = inspector.compare(inspector.load(model(PLAIN), "cpu"), [1.0])
    assert {(node.accumulated, node.incoming) for node in on_cpu.nodes.values()} == {(None, None)}
    stood_in = inspector.compare(model("(float[2] x) => (float[2] y) { [odd] a = Sinh(x) [flip] y = Neg(a) }")).nodes
    assert (stood_in["odd"].accumulated, stood_in["flip"].accumulated) == (None, 0)


@pytest.mark.parametrize(("providers", "exit_status"), [("cpu", 0), (None, 3)])
def test_an_uncompared_node_of_a_function_counts_only_if_it_is_on_webgpu(lacking, providers, exit_status):
    lacking(WGSL, "Sinh")
    proto = model("(float[2] x) => (float[2] y) { y = custom.Odd(x) }")
    proto.functions.append(
        onnx.parser.parse_function('<domain: "custom", opset_import: ["": 21]> Odd (p) => (q) { q = Sinh(p) }')
    )
    assert inspector.compare(inspector.load(proto, providers)).exit_status == exit_status
