"""What a back end is blamed for, and what it is forgiven."""

import numpy as np
import onnx
import pytest

import inspector
from inspector.backends.backend import Backend, backend_named, register
from inspector.backends.columns import run_column
from inspector.backends.experiment import Experiment
from inspector.backends.numpy import Numpy
from inspector.evaluation.runs import Computed, Fragment, Run
from inspector.evaluation.values import on_host
from inspector.inputs.chosen import ChosenInputs
from tests.support.decoders import decoder_inputs, quantised_decoder
from tests.support.models import model


class Altering(Backend):
    """numpy, with its results or its inputs passed through a function."""

    name, label, version, provider = "altering", "Altering", "1", "webgpu"

    def __init__(self, results=np.asarray, inputs=np.asarray, is_ours=True, origin="shader"):
        self.results, self.inputs, self.is_ours, self.origin = results, inputs, is_ours, origin

    def compute(self, fragment, values):
        run = Numpy().compute(fragment, {name: self.inputs(value) for name, value in values.items()})
        return Run(fragment, {name: Computed(self.results(value), self.origin) for name, value in run.results.items()})


def outcome(backend, call, x):
    inputs = {"x": np.float32(x)}
    fragment = Fragment.whole(inspector.load(model(f"(float[{len(x)}] x) => (y) {{ y = {call} }}")).record)
    return run_column(backend, Numpy().compute(fragment, inputs), Experiment(ChosenInputs(inputs, "these")))


def flushed(x):
    return np.where(abs(x) < 2.0**-126, 0 * x, x)


@pytest.mark.parametrize(
    ("is_ours", "error", "status"),
    [(True, 1e-5, "agrees"), (True, 3e-5, "differs"), (False, 1e-3, "agrees"), (False, 3e-3, "differs")],
)
def test_our_shaders_get_64_epsilons_and_another_runtime_the_tolerance_of_outputs(is_ours, error, status):
    """For equal elements the bound is twice the relative tolerance: 1.5e-5, and 2e-3."""
    assert outcome(Altering(lambda y: y * np.float32(1 + error), is_ours=is_ours), "Exp(x)", [1, 1]).status == status


@pytest.mark.parametrize("is_ours", [True, False])
def test_a_cast_must_be_exact(is_ours):
    next_up = Altering(lambda y: np.nextafter(y, y.dtype.type(9)), is_ours=is_ours)
    assert outcome(next_up, "Cast<to=10>(x)", [1, 2]).status == "differs"


@pytest.mark.parametrize(("x", "by", "status"), [(1, 1, "agrees"), (2, 1, "differs"), (1, 2, "differs")])
def test_a_requantised_sum_may_round_the_other_way_at_a_tie(x, by, status):
    proto = model("""(uint8[400,1] x) => (y) <float s = {1}, uint8 z = {0}, uint8[1,1] w = {3}, float t = {2}>
        { y = QLinearMatMul(x, s, z, w, s, z, t, z) }""")
    inputs, fragment = {"x": np.full((400, 1), x, np.uint8)}, Fragment.whole(inspector.load(proto).record)
    down = Altering(lambda y: y - np.uint8(by) * (np.arange(400) < 4)[:, None], on_host, is_ours=False)
    found = run_column(down, Numpy().compute(fragment, inputs), Experiment(ChosenInputs(inputs, "these")))
    assert found.status == status


@pytest.mark.parametrize(("factor", "status"), [(1.02, "agrees"), (1.5, "differs")])
def test_what_accuracy_level_permits_does_not_grow_without_bound(factor, status):
    proto = quantised_decoder(layers=4)
    for node in (node for node in proto.graph.node if node.op_type == "MatMulNBits"):
        node.attribute.append(onnx.helper.make_attribute("accuracy_level", 4))
    inputs, fragment = decoder_inputs(proto), Fragment.whole(inspector.load(proto).record)
    off = Altering(lambda y: y * np.float32(factor), on_host, is_ours=False)
    found = run_column(off, Numpy().compute(fragment, inputs), Experiment(ChosenInputs(inputs, "these")))
    assert found.status == status


def test_flushing_denormals_is_forgiven_but_excuses_no_other_fault_and_no_cast():
    x = [1e-40, 1.5]
    assert outcome(Altering(inputs=flushed), "Ceil(x)", x).status == "agrees"
    assert outcome(Altering(lambda y: 2 * y, flushed), "Ceil(x)", x).status == "differs"
    assert outcome(Altering(inputs=flushed), "Cast<to=9>(x)", x).status == "differs"


@pytest.mark.parametrize("provider", ["webgpu", "cuda"])
@pytest.mark.parametrize("origin", ["host", "borrowed", "misspelt"])
@pytest.mark.parametrize("factor", [1, 1.0001])
def test_a_device_does_not_agree_on_what_it_did_not_compute(provider, origin, factor):
    backend = Altering(lambda y: y * np.float32(factor), is_ours=False, origin=origin)
    backend.provider = provider
    found = outcome(backend, "Neg(x)", [1, 2])
    assert (found.status, "on its device" in found.why, found.values) == ("not-run", True, {})


def test_a_name_is_taken_in_any_case_and_only_once(monkeypatch):
    ours, theirs = backend_named("WebGPU"), Altering()
    monkeypatch.setattr("inspector.backends.backend._catalogue", {"webgpu": ours})
    theirs.name = "WEBGPU"
    with pytest.raises(ValueError, match="twice"):
        register(theirs)
    theirs.name = "Mine"
    register(theirs)
    assert backend_named("Mine") is theirs


@pytest.mark.parametrize(("on", "said"), [(True, "cannot be True"), ([3], "Unknown back end 3"), ("ort", "ort-cpu")])
def test_on_takes_only_names(on, said):
    with pytest.raises(inspector.InspectorError, match=said):
        inspector.compare(model("(float[2] x) => (y) { y = Neg(x) }"), on=on)


def test_a_column_that_no_node_is_placed_on_is_said(gpu):
    graph = inspector.load(model("(float[2] x) => (y) { y = Neg(x) }"), "cpu")
    assert "was tried on no node" in repr(inspector.compare(graph, on="ort-webgpu"))
    assert "was tried on no node" not in repr(inspector.compare(graph, on="ort-cpu"))


def test_a_node_that_needs_no_shader_is_bookkeeping_and_an_empty_region_is_not_run(gpu):
    nodes = inspector.compare(model("(float[2] x) => (y, z) { [size] y = Shape(x) [flip] z = Neg(x) }")).nodes
    assert [(node.status, node.own) for node in nodes.values()] == [("bookkeeping", None), ("same", 0)]
    (verdict,) = inspector.trace(model("(float[0] x) => (y) { a = Neg(x) b = Neg(x) y = Add(a, b) }")).check()
    assert (verdict.webgpu, verdict.cells["before", "webgpu"]) == ("not-run", {})


def test_without_an_adapter_not_even_bookkeeping_has_run(no_adapter):
    (node,) = inspector.compare(model("(float[2] x) => (y) { y = Shape(x) }")).nodes.values()
    assert (node.status, "No WebGPU adapter" in node.why) == ("not-run", True)


def test_another_runtime_is_not_blamed_for_its_own_random_numbers():
    found = outcome(backend_named("ort-cpu"), "RandomUniformLike(x)", [1, 2])
    assert (found.status, "random" in found.why) == ("not-run", True)


def test_orts_webgpu_does_not_agree_on_a_region_of_constants(gpu):
    twins = "a = Constant<value=float{2}>() b = Constant<value=float{2}>() c = Mul(x, a) y = Mul(c, b)"
    (verdict,) = inspector.trace(model(f"(float[2] x) => (float[2] y) {{ {twins} }}")).check(ort=True)
    assert verdict.ort == {"ort-cpu": "agrees", "ort-webgpu": "not-run"}


def test_a_row_that_differs_outweighs_one_that_was_not_run(gpu):
    text = "(float[2] x) => (float[2] y) { y = %s(x) }"
    wrong = inspector.kernel("Tanh")(np.sinh)
    trace = inspector.diff(inspector.load(model(text % "Tanh"), kernels=wrong), model(text % "Sinh"))
    (verdict,) = trace.check({"x": [1.0, 2.0]})
    assert (verdict.status, verdict.webgpu) == ("same", "differs")
