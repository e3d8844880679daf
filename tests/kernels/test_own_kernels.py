import numpy as np
import pytest

import inspector
from tests.support.models import model

LEAKY = model("(float[3] x) => (float[3] y) { [one] a = LeakyRelu<alpha=0.5>(x) [two] y = LeakyRelu<alpha=0.5>(a) }")
INPUTS = {"x": np.float32([-8, 0, 3])}
SHADER = """struct Params { count: u32, alpha: f32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < params.count { y[id.x] = x[id.x] * params.alpha; }
}"""


def shader(source=SHADER, **options):
    @inspector.kernel("LeakyRelu", wgsl=source, **options)
    def always_leaking(x, *, alpha=0.01, dispatch):
        return dispatch(x, shape=x.shape, dtype=x.dtype, params=[x.size, alpha])

    return always_leaking


@inspector.kernel("LeakyRelu")
def in_place(x, *, alpha=0.01):
    x *= alpha
    return x


def test_a_kernel_stands_in_for_one_run_and_is_named(gpu):
    graph = inspector.load(LEAKY)
    for on, own in [("cpu", in_place), ("webgpu", shader())]:
        outputs = inspector.run(graph, INPUTS, on, kernels=[own])
        assert (outputs["y"].tolist(), outputs.notes) == ([-2, 0, 0.75], (f"2 nodes ran on {own}.",))
        assert inspector.run(graph, INPUTS, on)["y"].tolist() == [-2, 0, 3]


def test_a_shader_beyond_the_budget_and_one_dimension_still_runs_whole(gpu, monkeypatch):
    monkeypatch.setattr(gpu, "steps_per_submission", 1)
    monkeypatch.setattr(gpu, "widest_grid", 3)
    source = SHADER.replace("id.x", "i").replace(
        "id: vec3u) {", "id: vec3u, @builtin(num_workgroups) grid: vec3u) { let i = id.y * grid.x * 64u + id.x;"
    )
    x, before = np.arange(500, dtype=np.float32), gpu.dispatches
    one = model("(float[500] x) => (float[500] y) { y = LeakyRelu<alpha=0.5>(x) }")
    assert inspector.run(one, {"x": x}, "webgpu", kernels=[shader(source)])["y"].tolist() == (x / 2).tolist()
    assert gpu.dispatches - before == 1


def test_compare_names_the_node_and_keeps_the_evidence(gpu):
    for own in (shader(nodes="two"), inspector.kernel("LeakyRelu", nodes=["two"])(in_place.function)):
        result = inspector.compare(LEAKY, INPUTS, kernels=[own])
        assert (result.faults, str(own) in result.findings[0]) == (["two"], True)
        assert result.nodes["two"].values["inputs"]["a"].tolist() == [-4, 0, 3]


def test_check_says_whose_kernel_ran(gpu):
    twice = model("(float[3] x) => (float[3] y) { a = LeakyRelu(x) b = LeakyRelu(x) y = Add(a, b) }")
    (verdict,) = inspector.trace(inspector.load(twice, kernels=[shader()])).check(INPUTS)
    assert (verdict.webgpu, "your WGSL kernel always_leaking" in verdict.why) == ("differs", True)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("x[id.x] *", "z[id.x] *", "line 7, column 40.*`z`"),
        ("alpha: f32 }", "alpha f32 }", "line 1"),
        ("* params.alpha", "* params.count", "line 7"),
        ("binding(2)", "binding(5)", "then its output"),
        ("fn main", "fn start", "entry point `main`"),
        ("alpha: f32 }", "alpha: f32, more: array<vec4f, 9> }", "refused"),
    ],
)
def test_a_bad_shader_comes_back_with_its_line_and_spoils_nothing(gpu, old, new, said):
    with pytest.raises(inspector.InspectorError, match=said):
        inspector.compare(LEAKY, INPUTS, kernels=[shader(SHADER.replace(old, new))])
    assert inspector.run(LEAKY, INPUTS, "webgpu")["y"].tolist() == [-2, 0, 3]


def test_host_numbers_cannot_pass_for_a_shaders(gpu):
    pretending = inspector.kernel("LeakyRelu", wgsl=SHADER)(lambda x, *, alpha, dispatch: np.asarray(x) * alpha)
    with pytest.raises(inspector.InspectorError, match="ran no shader"):
        inspector.run(LEAKY, INPUTS, "webgpu", kernels=[pretending])


@pytest.mark.parametrize(
    ("kernel", "said"),
    [
        (inspector.kernel("LeakyRelU")(abs), "Did you mean 'LeakyRelu'"),
        (inspector.kernel("LeakyRelu", nodes=["three"])(abs), "no LeakyRelu named 'three'"),
        (inspector.kernel("LeakyRelu", since=99)(abs), "too old"),
        (inspector.kernel("LeakyRelu")(lambda x, alpha: 1 / 0), "raised ZeroDivisionError"),
        (inspector.kernel("LeakyRelu")(lambda x, alpha: None), "returned None"),
        (abs, "is no kernel"),
    ],
)
def test_a_kernel_that_cannot_run_is_refused(kernel, said):
    with pytest.raises(inspector.InspectorError, match=said):
        inspector.run(LEAKY, INPUTS, kernels=[kernel])
