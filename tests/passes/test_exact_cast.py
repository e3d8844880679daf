import onnx
import pytest

import inspector
from tests.support import random_graphs
from tests.support.models import model
from tests.support.recorded import spelt


@pytest.mark.parametrize(
    ("nodes", "left"),
    [
        ("a = Cast<to=1>(x) y = Neg(a)", "y=Neg(x)"),
        ("a = Neg(x) y = Cast<to=1>(a)", "y=Neg(x)"),
        ("y = Cast<to=1>(x)", "y=Cast<float>(x)"),
        ("unread = Cast<to=6>(x) also = Cast<to=9>(unread) y = Neg(x)", "y=Neg(x)"),
        ("n = Neg(x) a = Cast<to=11>(n) y = Cast<to=1>(a)", "y=Neg(x)"),
        ("a = Cast<to=11>(x) b = Cast<to=1>(a) y = Pow(b, a)", "a=Cast<double>(x) y=Pow(x,a)"),
        ("a = Cast<to=11>(x) b = Cast<to=10>(a) y = Cast<to=1>(b)", "b=Cast<float16>(x) y=Cast<float>(b)"),
    ],
)
def test_needless_casts_go(nodes, left):
    trace = inspector.trace(model(f"(float[2] x) => (float[2] y) {{ {nodes} }}"), ["cast@exact"], providers=["cpu"])
    assert spelt(trace.result.to_onnx().graph) == left
    assert all(verdict.proved and verdict.status == "same" for verdict in trace.check())


def test_no_node_is_left_without_a_kernel():
    proto = model("(int8[2] x) => (float16[2] y) { f = Cast<to=1>(x) y = Cast<to=10>(f) }")
    trace = inspector.trace(proto, ["cast@exact"])
    assert (len(trace), trace.refusals[0].gate) == (0, "no kernel")
    assert len(inspector.trace(proto, ["cast@exact"], providers=["cpu"])) == 1


@pytest.mark.sliced(every=2)
@pytest.mark.parametrize("providers", [None, ["cpu"]])
def test_on_random_graphs_every_step_is_proved_and_valid_and_one_run_is_enough(providers):
    steps = 0
    for seed in range(80):
        trace = inspector.trace(random_graphs.of_casts(seed), ["cast@exact"], providers=providers)
        for verdict in trace.check():
            assert verdict.proved and not verdict.is_finding, (seed, verdict)
            onnx.checker.check_model(verdict.step.after.to_onnx(), full_check=True)
        assert len(inspector.trace(trace.result, ["cast@exact"])) == 0, seed
        steps += len(trace)
    assert steps > 100
