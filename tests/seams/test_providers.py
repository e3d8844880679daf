import inspector
from inspector.backends.ort.runtimes import Ort
from inspector.backends.runtime import Observation
from inspector.placement.providers import provider_of
from tests.support.models import model

CHAIN = "(float[2] x) => (float[2] y) { [p] a = Abs(x) [q] b = Neg(a) [twin] c = Neg(a) [r] y = Add(b, c) }"


def observed(monkeypatch, **providers):
    assigned = {node: f"{name}ExecutionProvider" for node, name in providers.items()}
    monkeypatch.setattr(Ort, "session", lambda *_, **__: Observation(assigned=assigned))
    return inspector.load(model(CHAIN), ort=True)


def test_a_provider_that_is_only_observed_is_drawn_and_is_not_taken_for_the_host(monkeypatch):
    graph = observed(monkeypatch, p="WebGpu", q="OpenVINO", twin="OpenVINO", r="WebGpu")
    assert graph.placement == {"p": "webgpu", "q": "openvino", "twin": "openvino", "r": "webgpu"}
    assert (graph.copies, "OpenVINO 2 · WebGPU 2" in repr(graph)) == ((), True)
    colours = {provider_of(name).colour for name in ("openvino", "webgpu", "cpu", None)}
    assert len(colours) == 4 and provider_of("openvino").colour in graph._repr_svg_()
    assert "OpenVINO · float" in graph._repr_svg_()
    assert [verdict.status for verdict in inspector.trace(graph).check()] == ["same"]


def test_the_same_nodes_on_the_cpu_cost_copies(monkeypatch):
    graph = observed(monkeypatch, p="WebGpu", q="CPU", twin="CPU", r="WebGpu")
    assert [(copy.tensor, copy.to) for copy in graph.copies] == [("a", "host"), ("b", "device"), ("c", "device")]


def test_a_session_gets_the_layout_for_which_the_table_holds(monkeypatch):
    asked = []
    monkeypatch.setattr(Ort, "session", lambda runtime, *_, **__: asked.append(runtime) or Observation())
    for providers in ("webgpu", "cpu"):
        inspector.load(model(CHAIN), providers, ort=True)
    options = {runtime.provider: runtime.settings.provider_options for runtime in asked}
    assert options == {"webgpu": {"preferredLayout": "NCHW"}, "cpu": {}}
