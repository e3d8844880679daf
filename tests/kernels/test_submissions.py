"""No submission holds more work than its budget, so that no watchdog resets the GPU."""

import re
import struct
from dataclasses import dataclass, field
from importlib.resources import files

import numpy as np
import pytest

import inspector
from inspector.graph.types import FLOAT
from inspector.kernels.webgpu.device import shader_file
from inspector.kernels.webgpu.launch import formula, launch
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.kernels.webgpu.work import uncounted_loops
from tests.kernels.random_nodes import Draw
from tests.support.nodes import one_node

BUDGET = 1 << 16
LARGER_BUDGETS = {"attention_weights": 1 << 20}  # one workgroup of its product with the values takes 2^19 steps
MICROSOFT = {"domain": "com.microsoft"}


def heavy_nodes(d):
    """By the shaders that they split. Their loops are well longer than what any element is granted."""
    image, queries, keys = d.tensor((1, 40, 9, 11)), d.tensor((1, 1, 17, 4)), d.tensor((1, 2, 150, 4))
    codes, scales = d.random.integers(0, 256, (301, 4, 16), np.uint8), d.tensor((301, 4))
    packed = {"K": 128, "N": 301, "block_size": 32, **MICROSOFT}
    groups, rows = d.random.integers(0, 4, 128, np.int32), d.random.integers(0, 3, (300, 1))
    grid, states = np.float32(d.random.uniform(-1, 1, (1, 15, 15, 2))), [(2, 61, 5), (1, 160, 5), (1, 160, 40)]
    hashed = [d.random.integers(1, 99, shape) for shape in [(1, 131), 40, 39]]
    hashing = {"max_ngram_size": 40, "n_head_per_ngram": 1, "pad_id": 0, "outputs": 2, **MICROSOFT}
    return {
        "main": ("Less", [d.tensor(20_001, "int8"), np.int8(3)], {}),
        "main_by_four": ("DequantizeLinear", [d.tensor(20_001, "int8"), np.float16(0.5)], {}),
        "product": ("MatMul", [d.tensor((2, 99)), d.tensor((99, 999))], {}),
        "product_tiled matmul": ("LSTM", [d.tensor(shape) / 8 for shape in states], {"hidden_size": 40}),
        "product_tiled conv": ("Conv", [image, d.tensor((70, 40, 2, 2))], {}),
        "packed_product_tiled": ("MatMulNBits", [d.tensor((61, 128)), codes, scales], packed),
        "packed_product": ("MatMulNBits", [d.tensor((3, 128)), codes, scales, None, groups], packed),
        "attention_scores": ("Attention", [d.tensor((1, 2, 300, 4)), keys, keys], {"opset": 23}),
        "attention_weights": ("Attention", [queries, *[d.tensor((1, 1, 9000, 4))] * 2], {"opset": 23}),
        "fold": ("ReduceMax", [d.tensor((1001, 150), "int8"), [1]], {}),
        "fourier_pass": ("DFT", [d.tensor((11, 101, 2))], {}),
        "overlap": ("ConvTranspose", [d.tensor((1, 1, 3000)), d.tensor((1, 1, 50))], {}),
        "interpolate": ("Resize", [d.tensor((2, 50_000)), None, None, [2, 2500]], {"mode": "linear", "antialias": 1}),
        "grid grid_filter": ("GridSample", [image[:, :12], grid], {"mode": "cubic"}),
        "local_response": ("LRN", [image], {"size": 31}),
        "causal_convolution": (
            "CausalConvWithState",
            [d.tensor((1, 3, 1000)), d.tensor((3, 1, 50))],
            {"outputs": 2, **MICROSOFT},
        ),
        "ngram_mix": ("NGramHashMapping", hashed, hashing),
        "merge": ("TopK", [d.tensor(7001), [7001]], {"outputs": 2}),
        "flat_index": ("GatherND", [d.tensor((2,) * 12), d.random.integers(0, 2, (7001, 12))], {}),
        "scatter_winners": ("ScatterElements", [d.tensor(20_001), d.random.permutation(20_001), d.tensor(20_001)], {}),
        "scatter_reduce": ("ScatterND", [d.tensor((3, 401)), rows, d.tensor((300, 401))], {"reduction": "add"}),
    }


HEAVY_NODES = heavy_nodes(Draw(0))


@dataclass
class Watch:
    """With `holds_to_estimates`, an invocation's loops end once it has taken the steps that were claimed for it."""

    holds_to_estimates: bool = False
    submissions: list[int] = field(default_factory=list)  # the steps of each
    split: set[str] = field(default_factory=set)  # the shaders of which one dispatch filled a submission and went on


def with_counted_turns(source):
    counted = "{ turns_taken++; if turns_taken > params.most_turns { break; }"
    for loop in set(uncounted_loops(source)):
        source = source.replace(loop, loop.replace("{", counted, 1))
    return source.replace("first_group: u32,", "first_group: u32, most_turns: u32,") + "var<private> turns_taken: u32;"


@pytest.fixture
def watch(gpu, monkeypatch):
    watch, dispatch, submit = Watch(), gpu.dispatch, gpu._submit

    def watched_dispatch(program, source, params, buffers, invocations, steps):
        before, most = len(watch.submissions), steps if watch.holds_to_estimates else 2**32 - 1
        params = struct.pack("<I", most) + params
        dispatch((program, "watched"), lambda: with_counted_turns(source()), params, buffers, invocations, steps)
        if len(watch.submissions) - before >= 2:
            watch.split |= {*program.shaders, program.entry}

    def watched_submit():
        if gpu._waiting:
            watch.submissions.append(sum(each.steps for each in gpu._waiting))
        submit()

    submit()
    monkeypatch.setattr(gpu, "dispatch", watched_dispatch)
    monkeypatch.setattr(gpu, "_submit", watched_submit)
    return watch


@pytest.mark.sliced(every=4)
@pytest.mark.parametrize("shaders", HEAVY_NODES)
def test_heavy_work_is_split_within_its_estimate_and_gives_the_same_bits(gpu, watch, monkeypatch, shaders):
    op, inputs, attributes = HEAVY_NODES[shaders]
    model, inputs = one_node(op, inputs, **attributes)
    budget = LARGER_BUDGETS.get(shaders, BUDGET)
    # In pieces first, as a reused buffer would otherwise hold the answer already.
    with monkeypatch.context() as patch:
        patch.setattr(gpu, "steps_per_submission", budget)
        patch.setattr(watch, "holds_to_estimates", True)
        pieces = inspector.run(model, inputs, "webgpu")
    assert max(watch.submissions) <= budget and watch.split >= set(shaders.split())
    watch.split.clear()
    whole = inspector.run(model, inputs, "webgpu")
    assert watch.split == set()
    assert {name: y.tobytes() for name, y in pieces.items()} == {name: y.tobytes() for name, y in whole.items()}


def test_each_entry_point_and_each_shader_with_a_loop_has_a_heavy_node():
    names = {path.name.removesuffix(".wgsl") for path in (files("inspector.kernels.webgpu") / "shaders").iterdir()}
    heavy = {name for name in names if "@compute" in shader_file(name) or uncounted_loops(shader_file(name))}
    assert heavy - {name for shaders in HEAVY_NODES for name in shaders.split()} == {"loop_probe"}


def test_light_dispatches_share_a_submission_until_it_is_full(gpu, watch, monkeypatch):
    """2,560 elements of 8 steps are 20,480, so three such dispatches fit into 65,536."""
    monkeypatch.setattr(gpu, "steps_per_submission", BUDGET)
    x = DeviceTensor.of(np.zeros(2560, np.float32))
    for _ in range(7):
        x = formula("{x} + 1.0", FLOAT, {"x": x})
    assert (np.asarray(x) == 7).all()
    assert watch.submissions == [61_440, 61_440, 20_480]


@pytest.mark.parametrize("loop", ["for (var k = 0u; k < i; k++) {", "while t < 9.0 {", "loop { if t > 9.0 { break; }"])
def test_a_loop_without_an_estimate_is_refused(gpu, loop):
    glue = f"fn spin(i: u32) -> f32 {{\nvar t = 0.0;\n{loop}\nt += 1.0; }}\nreturn t; }}"
    with pytest.raises(AssertionError, match=re.escape(f"needs `steps=` for this loop: {loop}")):
        launch([], "spin(i)", FLOAT, (3,), {}, glue=glue)
