"""The installed ONNX Runtime, observed."""

import json
import os
import signal
import threading

import numpy as np
import onnx
import onnxruntime
import pytest

import inspector
from inspector.backends.ort import installed
from inspector.backends.ort.builds import INSTALLED
from inspector.cli import main
from inspector.graph.nodes import Reason
from inspector.placement import offering
from inspector.processes import ProcessDiedError
from tests.support.models import TO_BOOL, case, model
from tests.support.random_graphs import with_duplicates
from tests.support.real_models import inputs_of

TWICE = """(float[2] x, int64[2] n) => (float[2] y, int64[2] m) {
    [p] a = Exp(x) [q] b = Exp(x) y = Add(a, b) [wide] m = Add(n, n) }"""


@pytest.mark.parametrize(
    ("name", "optimiser"),
    [("ort-pass-double-qdq", "DoubleQDQPairsRemover"), ("cse-split-outputs", "CommonSubexpressionElimination")],
)
def test_check_blames_the_optimiser(name, optimiser, capsys):
    assert main(["check", str(case(name).model), "--passes", "ort", "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert {(report["steps"][i]["pass"], report["steps"][i]["provenance"]) for i in report["findings"]} == {
        (f"ort:{optimiser}", f"observed in ONNX Runtime {onnxruntime.__version__}")
    }


def test_a_rule_inside_the_bundle_is_named():
    proto = model("(float[2] x) => (float[2] y) { a = Neg(x) b = Identity(a) y = Abs(b) }")
    assert [step.pass_name for step in inspector.trace(proto, "ort")] == ["ort:EliminateIdentity"]


def test_nothing_is_found_on_minilm_and_every_step_is_run(real):
    trace = inspector.trace(real("minilm"), ["ort"])
    report = trace.check(inputs_of("minilm"))
    assert ({verdict.status for verdict in report}, report.findings) == ({"same", "rounding"}, [])
    assert "for want of" not in repr(report)
    assert max(len(step.removed) for step in trace) < 30


def test_placement_is_read_from_a_session_and_a_wrong_prediction_shows(gpu, monkeypatch, tmp_path, capsys):
    onnx.save(model(TWICE), path := tmp_path / "m.onnx")
    assert inspector.load(path, ort=True).placement == inspector.load(path).placement
    monkeypatch.setattr(offering, "_first_taker", lambda *_: ("webgpu", Reason("kernel", "a wrong table")))
    assert main(["place", str(path), "--ort-placement"]) == 0
    said = capsys.readouterr().out
    assert "Our prediction fails for 1 node" in said and "puts it on CPU; we predicted WebGPU" in said


def test_orts_columns_run_the_region_and_its_cast_pass_still_fires(gpu):
    (verdict,) = inspector.trace(model(TWICE)).check(ort=True)
    assert verdict.ort == {"ort-cpu": "agrees", "ort-webgpu": "agrees"}
    np.testing.assert_allclose(verdict.cells["after", "ort-webgpu"]["b"], verdict.cells["after", "cpu"]["b"], 1e-5)

    chain = model("(float[1] x) => (int8[1] y) { a = Cast<to=10>(x) y = Cast<to=3>(a) }")
    (verdict,) = inspector.trace(chain, providers="cpu").check({"x": [0.9999]}, ort=True)
    assert [verdict.cells["before", column]["y"].item() for column in ("cpu", "ort-cpu")] == [1, 0]
    assert verdict.ort == {"ort-cpu": "differs", "ort-webgpu": "not-run"}
    assert verdict.cells["before", "ort-webgpu"] == {}, "ORT would have run it on its CPU"


def test_the_compare_command_shows_orts_shaders_by_default(gpu, tmp_path, capsys):
    onnx.save(model(TWICE), path := tmp_path / "m.onnx")
    assert main(["compare", str(path), "--json"]) == 0
    nodes = {node["name"]: node["ort"] for node in json.loads(capsys.readouterr().out)["nodes"]}
    assert (nodes["p"]["ort-webgpu"]["status"], list(nodes["wide"])) == ("agrees", ["ort-cpu"])
    assert main(["compare", str(path), "--no-ort"]) == 0
    assert "Observed" not in capsys.readouterr().out


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGSEGV, "crashed"), (signal.SIGKILL, "agrees")])
def test_a_crash_is_a_verdict_and_a_kill_from_outside_is_none(gpu, sent, status):
    trace = inspector.trace(model(TO_BOOL), ["cast@1.25"])
    trace.check({"x": [1.0] * 4}, on="ort-cpu")
    worker = INSTALLED._shared._process
    worker.send_signal(signal.SIGSTOP)  # so that it dies with a request in hand
    threading.Timer(1, lambda: [os.kill(worker.pid, each) for each in (sent, signal.SIGCONT)]).start()
    (verdict,) = trace.check({"x": [1.0] * 4}, on="ort-cpu")
    assert (verdict.status, verdict.ort["ort-cpu"], verdict.is_finding) == ("same", status, status == "crashed")
    assert trace.check({"x": [1.0] * 4}, on="ort-cpu")[0].ort["ort-cpu"] == "agrees"


def test_a_worker_that_is_killed_every_time_is_no_finding(monkeypatch):
    def killed(*_):
        raise ProcessDiedError(-signal.SIGKILL)

    assert INSTALLED.facts
    monkeypatch.setattr(INSTALLED._shared, "ask", killed)
    assert not inspector.compare(model(TWICE), on="ort-cpu").ort_faults
    found = inspector.diagnose(model(TWICE))
    assert (found.status, found.exit_status, "killed from outside" in repr(found)) == ("not-run", 3, True)


def test_a_column_uses_the_layout_that_users_get(gpu):
    wrong = case("kernel-nhwc-conv-nine-channels")
    in_nchw = inspector.runtime("ort-webgpu", provider_options={"preferredLayout": "NCHW"})
    columns = inspector.compare(wrong.model, wrong.inputs, on=["ort-webgpu", in_nchw]).nodes["stem"].columns
    statuses = {name: outcome.status for name, outcome in columns.items()}
    assert statuses == {"ort-webgpu": "differs", "ort-webgpu (preferredLayout=NCHW)": "agrees"}


def test_webgpu_does_not_agree_where_it_started_no_shader(gpu):
    proto = model("""(float[2,4] x) => (float[?,?] y, int64[2] n) <int64[2] s = {4, 2}> {
        [reshape] r = Reshape(x, s) [relu] y = Relu(r) [shape] n = Shape(x) }""")
    statuses = {name: node.ort["ort-webgpu"].status for name, node in inspector.compare(proto, ort=True).nodes.items()}
    assert statuses == {"reshape": "not-run", "relu": "agrees", "shape": "not-run"}


def test_an_error_of_webgpu_on_a_node_that_the_cpu_runs_is_a_finding(gpu):
    proto = model(
        "(float[1,2,4] x) => (float[1,2,4] y) <float[4] s = {1, 2, 3, 4}> { [n] y = LayerNormalization<axis=1>(x, s) }"
    )
    result = inspector.compare(proto, ort=True)
    assert (result.ort_faults, result.exit_status) == (["n"], 1) and "Its CPU runs the same" in result.findings[0]


def test_a_column_is_not_blamed_for_an_order_that_onnx_leaves_open():
    proto = model("(float[8] x) => (v, i) <int64[1] k = {4}> { [n] v, i = TopK<sorted=0>(x, k) }")
    assert (
        inspector.compare(proto, [1, 5, 2, 7, 3, 9, 8, 6], on="ort-cpu").nodes["n"].ort["ort-cpu"].status == "not-run"
    )


def test_float8_comes_back_as_float8():
    proto = model("(float[2] x) => (float8e4m3fn[2] y) { [n] y = Cast<to=17>(x) }")
    y = inspector.run(proto, [-1, 2], on="ort-cpu")["y"]
    assert (y.dtype.name, y.tolist()) == ("float8_e4m3fn", [-1, 2])
    assert inspector.compare(proto, [-1, 2], on="ort-cpu").nodes["n"].ort["ort-cpu"].status == "agrees"


def test_without_the_extra_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(installed, "version", lambda module="": None)
    for attempt in (lambda m: inspector.trace(m, "ort"), lambda m: inspector.compare(m, ort=True)):
        with pytest.raises(inspector.InspectorError, match=r"pip install .*onnxruntime onnxruntime-ep-webgpu$"):
            attempt(model(TO_BOOL))


def test_a_fused_gelu_is_only_rounding_where_one_plus_erf_cancels():
    proto = model(
        """(float[4096] x) => (float[4096] y) <float root = {1.4142135}, float one = {1}, float half = {0.5}> {
        a = Div(x, root) b = Erf(a) c = Add(b, one) d = Mul(x, c) e = Mul(d, half) y = Sub(e, x) }""",
        opset=15,
    )
    report = inspector.trace(proto, "ort").check(np.r_[np.linspace(-5.5, -4, 4000), np.linspace(-4, 8, 96)])
    assert [(verdict.step.pass_name, verdict.status) for verdict in report] == [("ort:GeluFusionL2", "rounding")]


@pytest.mark.sliced(every=3)
@pytest.mark.parametrize("seed", range(150, 165))
def test_sound_optimisation_inside_subgraphs_is_no_finding(seed):
    inputs = {"x": [[1, -2], [3, -4]], "w": [[-5, 6], [7, -8]], "c": True}
    assert inspector.trace(with_duplicates(seed), "ort").check(inputs).findings == []
