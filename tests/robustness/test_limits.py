import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

import inspector
from tests.support.large_models import FLOATS
from tests.support.models import model

HUGE = "<int64[2] s = {1000000, 1000000}, int64 a = {0}, int64 b = {1000000000000}, int64 c = {1}>"


@pytest.mark.sliced(every=4)
@pytest.mark.parametrize("on", ["cpu", "webgpu"])
@pytest.mark.parametrize(
    "call",
    ["ConstantOfShape(s)", "Expand(x, s)", "Range(a, b, c)", "Add(row, column)", "MatMul(column, row)"],
)
def test_a_result_of_10_to_the_12_elements_is_refused(gpu, call, on):
    proto = model(f"(float[1,1] x, float[1,1000000] row, float[1000000,1] column) => (y) {HUGE} {{ y = {call} }}")
    with pytest.raises(inspector.InspectorError, match=r"would take [48]000.0 GB.*INSPECTOR_MAX_BYTES"):
        inspector.run(proto, on=on)


def test_so_is_one_that_onnx_reference_would_make():
    with pytest.raises(inspector.InspectorError, match="INSPECTOR_MAX_BYTES"):
        inspector.run(model(f"(float[1,1] x) => (y) {HUGE} {{ y = Tile(x, s) }}"))


def test_a_small_result_does_not_vouch_for_a_node_that_looks_the_same():
    proto = model("(int64[2] s) => (y) { y = ConstantOfShape(s) }")
    assert inspector.run(proto, {"s": np.array([2, 2])})["y"].size == 4
    with pytest.raises(inspector.InspectorError, match=r"would take 4000\.0 GB"):
        inspector.run(proto, {"s": np.array([10**6, 10**6])})


def test_the_budget_counts_what_is_alive_and_can_be_raised(monkeypatch):
    outputs = "(float[5000000] a, float[5000000] b, float[5000000] c)"
    graph = inspector.load(model(f"(float[5000000] x) => {outputs} {{ a = Neg(x) b = Abs(x) [third] c = Exp(x) }}"))
    inputs = {"x": np.zeros(5_000_000, "float32")}
    monkeypatch.setattr("inspector.evaluation.budget._held", {})
    monkeypatch.setenv("INSPECTOR_MAX_BYTES", "5e7")
    with pytest.raises(inspector.InspectorError, match=r"`third` \(Exp\) would take 20.0 MB of memory, beside 40.0 MB"):
        inspector.run(graph, inputs)
    monkeypatch.setenv("INSPECTOR_MAX_BYTES", "2e8")
    assert inspector.run(graph, inputs)["c"][0] == 1


LOOPING = """(float[1] x) => (float[1] y) <bool t = {1}> { y = Loop("", t, x)<body = b (int64 i, bool c, float[1] s)
    => (bool d, float[1] u) { d = Identity(c) u = Neg(s) }> }"""


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [
        ("INSPECTOR_MAX_NODES", "2", "has 3 nodes"),
        ("INSPECTOR_MAX_NESTING", "0", "nested too deeply"),
        ("INSPECTOR_MAX_LOOP_TRIPS", "50", "does not end after 50 trips"),
        ("INSPECTOR_MAX_BYTES", "1", "Generating the inputs"),
        ("INSPECTOR_MAX_NODES", "many", "Set it to a number"),
    ],
)
def test_a_refusal_names_its_limit(monkeypatch, variable, value, said):
    monkeypatch.setenv(variable, value)
    with pytest.raises(inspector.InspectorError, match=said) as caught:
        inspector.run(model(LOOPING))
    assert variable in str(caught.value)


def test_a_function_that_calls_itself_and_text_that_never_closes_are_refused():
    proto = model("(float[1] x) => (float[1] y) { y = custom.F(x) }")
    proto.functions.append(
        onnx.parser.parse_function('<domain: "custom", opset_import: ["custom": 1]> F (p) => (q) { q = custom.F(p) }')
    )
    for source, said in [(proto, "calls itself"), ("g () => (y) { y = If(c)<then_branch = " * 100_000, "brackets")]:
        with pytest.raises(inspector.InspectorError, match=said):
            inspector.load(source)


def test_functions_count_with_all_that_they_call():
    proto = model("(float[1] x) => (float[1] y) { y = custom.F20(x) }")
    for level in range(21):
        call = f"custom.F{level - 1}" if level else "Neg"
        text = f'<domain: "custom", opset_import: ["": 21, "custom": 1]> F{level} (p) => (r)'
        proto.functions.append(onnx.parser.parse_function(f"{text} {{ q = {call}(p) r = {call}(q) }}"))
    with pytest.raises(inspector.InspectorError, match=f"has {2**21:,} nodes.*INSPECTOR_MAX_NODES"):
        inspector.load(proto)


@pytest.mark.slow
def test_a_chain_of_100000_nodes_works():
    nodes = [helper.make_node("Neg", [f"t{i}"], [f"t{i + 1}"]) for i in range(100_000)]
    nodes += [helper.make_node("Cast", ["t100000"], ["a"], to=6), helper.make_node("Cast", ["a"], ["y"], to=9)]
    ends = [helper.make_value_info("t0", FLOATS)], [helper.make_tensor_value_info("y", 9, [4])]
    graph = inspector.load(helper.make_model(helper.make_graph(nodes[::-1], "chain", *ends)))
    trace = inspector.trace(graph, "cse,cast@1.25")
    assert trace.check({"t0": [0.5] * 4})[0].cells["after", "cpu"]["y"].all()
    assert "100,002 nodes" in graph._repr_svg_()
    assert [step.removed for step in inspector.diff(graph, trace.result)] == [trace[0].removed]


@pytest.mark.slow
def test_a_lost_device_is_reported_and_replaced(gpu):
    graph = inspector.load(model("(float[2] x) => (float[2] y) <float[2] w = {3, 4}> { y = Mul(x, w) }"))
    code = f"""
import inspector, pytest
from inspector.kernels.webgpu.adapter import device
graph = inspector.load({graph.to_onnx().SerializeToString()!r})
inspector.run(graph, [1, 2], "webgpu")
device()._device.destroy()
with pytest.raises(inspector.InspectorError, match="device was lost"):
    inspector.run(graph, [1, 2], "webgpu")
print(inspector.run(graph, [1, 2], "webgpu")["y"].tolist())"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[3.0, 8.0]\n"


def group_members(leader):
    members = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, group, *_ = path.read_text().rpartition(")")[2].split()
            members += [path] if int(group) == leader and state != "Z" else []
    return members


def test_ctrl_c_leaves_no_process_behind(real):
    command = [sys.executable, "-m", "inspector", "check", real("piper"), "--passes", "ort"]
    running = subprocess.Popen(
        command,
        start_new_session=True,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    while len(group_members(running.pid)) < 2:
        assert running.poll() is None
        time.sleep(0.1)
    os.killpg(running.pid, signal.SIGINT)
    said = running.communicate()[1]
    assert (said, running.returncode, group_members(running.pid)) == (b"inspector: Interrupted.\n", 130, [])
