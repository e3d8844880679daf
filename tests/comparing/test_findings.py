"""Each kind of result of `compare`, on a small model."""

import numpy as np
import onnx

import inspector
from inspector.cli import main
from inspector.kernels.webgpu import elementwise
from tests.support.models import model


def test_a_shader_that_rejects_what_numpy_takes_is_at_fault(gpu, monkeypatch):
    def rejecting(*_, **__):
        raise ValueError("no")

    monkeypatch.setattr(elementwise, "formula", rejecting)
    result = inspector.compare(model("(float[2] x) => (y) { [n] y = Neg(x) }"))
    assert (result.faults, result.nodes["n"].why.startswith("Only on WebGPU")) == (["n"], True)


def test_a_sine_of_a_large_argument_amplifies_and_only_webgpus_nan_is_a_finding(gpu):
    off_by_rounding = inspector.kernel("Abs")(lambda x: np.nextafter(x, 2 * x))
    sine = inspector.compare(
        model("(float[1] x) => (y) { a = Abs(x) [sine] y = Sin(a) }"), [5e5], kernels=off_by_rounding
    )
    assert (sine.amplifiers, sine.findings) == (["sine"], [])
    text = "(float[1] x) => (y) { a = Abs(x) d = Sub(a, x) y = Div(d, d) }"
    (finding,) = inspector.compare(model(text), [5e5], kernels=off_by_rounding).findings
    assert finding == "Only on WebGPU, the model's outputs hold NaN."


def test_a_node_on_which_ort_differs_is_orts_fault_and_not_ours(gpu):
    """ONNX Runtime's CPU computes an int64 Pow through double, which cannot hold 3^39."""
    proto = model("(int64[1] x) => (int64[1] y) <int64 k = {39}> { [power] y = Pow(x, k) }")
    result = inspector.compare(proto, [3], on="ort-cpu")
    assert result.nodes["power"].values["cpu"]["y"].tolist() == [3**39]
    assert (result.faults, result.ort_faults, len(result.findings)) == ([], ["power"], 1)


def test_a_run_that_does_not_reach_the_outputs_exits_3(gpu, tmp_path):
    onnx.save(model("(float[2] x) => (float[2] y) { y = custom.Op(x) }"), tmp_path / "m.onnx")
    assert main(["compare", str(tmp_path / "m.onnx"), "--no-ort"]) == 3


def test_without_an_adapter_even_a_model_on_the_cpu_exits_3(no_adapter, tmp_path):
    onnx.save(model("(float[2] x) => (float[2] y) { y = Neg(x) }"), tmp_path / "m.onnx")
    assert main(["compare", str(tmp_path / "m.onnx"), "--no-ort", "--providers", "cpu"]) == 3
