import onnxruntime
import pytest

import inspector
from inspector.evaluation.fitting import fitting
from inspector.evaluation.steering import is_unreachable, steered_into
from inspector.inputs.chosen import choose_inputs
from tests.support.models import model

CONSTANTS = """<float f0 = {0}, float f5 = {5}, float f6 = {6}, float f100 = {100}, int64 i0 = {0}, int64 i1 = {1},
    int64 i37 = {37}, int64[1] first = {0}, int64[1] four = {4}>"""


def branch(condition, result="y", then="[yes] one = Constant<value_float=1.0>()"):
    otherwise = f"[no_{result}] zero_{result} = Constant<value_float=0.0>()"
    written = then.rpartition(" = ")[0].split()[-1]
    return f"""{result} = If({condition}) <then_branch = t () => (float {written}) {{ {then} }},
        else_branch = e () => (float zero_{result}) {{ {otherwise} }}>"""


def loaded(inputs, nodes):
    proto = model(f"({inputs}) => (y) {CONSTANTS} {{ {nodes} }}")
    return proto, inspector.load(proto).record


def result_when_steered(proto, graph, node, given=None):
    sample = steered_into(graph, graph.nodes[node].scope, choose_inputs(graph, given, None, fitting(None)), None)
    return sample and onnxruntime.InferenceSession(proto.SerializeToString()).run(None, dict(sample.values))[0].item()


@pytest.mark.parametrize(
    ("inputs", "condition"),
    [
        ("bool b", "c = Identity(b)"),
        ("int64 k", "c = Equal(k, i37)"),
        ("bool b, int64 k, int64 j", "e = Equal(k, i37) n = Not(b) g = Less(j, i0) a = And(e, n) c = And(a, g)"),
        ("float[n] x", "s = ReduceSum<keepdims=0>(x) c = Greater(s, f100)"),
        ("float[n] x", "s = ReduceMax<keepdims=0>(x) c = Less(s, f0)"),
        ("float[n] x", "s = ReduceSum<keepdims=0>(x) a = Greater(s, f5) b = Less(s, f6) c = And(a, b)"),
        ("float[b,n] x", "s = Shape(x) d = Gather(s, i1) c = Equal(d, i37)"),
        ("float[?,4] x", "s = Shape(x) d = Gather(s, i0) c = Equal(d, i1)"),
        ("float f0", "c = Greater(f0, f100)"),
        ("int64[1,n] mask", "m = ReduceMin<keepdims=0>(mask) c = Equal(m, i0)"),
    ],
)
def test_ort_enters_each_branch_on_the_steered_inputs(inputs, condition):
    proto, graph = loaded(inputs, f"{condition} {branch('c')}")
    assert [result_when_steered(proto, graph, node) for node in ("yes", "no_y")] == [1, 0]


def test_a_nested_branch():
    inner = f"e = Equal(k, i37) {branch('e', 'q')} r = Identity(q)"
    proto, graph = loaded("bool b, int64 k", f"c = Not(b) {branch('c', then=inner)}")
    assert result_when_steered(proto, graph, "yes") == 1


def test_a_branch_on_a_late_trip_of_a_loop():
    body = f"""b (int64 i, bool go, float sum) => (bool on, float more)
        {{ on = Identity(go) e = Equal(i, i37) {branch("e", "q")} more = Add(sum, q) }}"""
    proto, graph = loaded("int64 trips", f'y = Loop(trips, "", f0) <body = {body}>')
    assert result_when_steered(proto, graph, "yes") == 1


def test_the_search_gives_up_and_leaves_given_inputs_alone():
    proto, graph = loaded("float x", f"a = Abs(x) c = Less(a, f0) {branch('c')}")
    assert result_when_steered(proto, graph, "yes") is None
    proto, graph = loaded("bool c, float x", branch("c"))
    assert result_when_steered(proto, graph, "yes", {"c": False}) is None


SECOND_IS_1 = "s = Shape(t) d = Gather(s, i1) c = Equal(d, i1)"


@pytest.mark.parametrize(
    ("inputs", "condition", "unreachable"),
    [
        ("float[n,4] x", f"t = Relu(x) {SECOND_IS_1}", ["yes"]),
        ("float[n,1] x", f"t = Relu(x) {SECOND_IS_1}", ["no_y"]),
        (
            "float[n,2,2] x",
            f"a = Shape(x) n = Gather(a, first) to = Concat<axis=0>(n, four) t = Reshape(x, to) {SECOND_IS_1}",
            ["yes"],
        ),
        ("float x", "c = Less(f5, f6)", ["no_y"]),
        ("float[4,n] x", f"t = Relu(x) {SECOND_IS_1}", []),
        ("float[4,n] x", "s = Shape(x) b = Cast<to=9>(s) c = Gather(b, i1)", []),
        ("float f5", "c = Less(f5, f6)", []),
        ("float x", "r = RandomUniformLike(f5) c = Less(r, f5)", []),
    ],
)
def test_only_constants_and_static_dimensions_make_a_branch_unreachable(inputs, condition, unreachable):
    _, graph = loaded(inputs, f"{condition} {branch('c')}")
    assert [node for node in ("yes", "no_y") if is_unreachable(graph, graph.nodes[node].scope)] == unreachable


def test_a_declared_inner_shape_is_not_trusted():
    nodes = f"t = Reshape(x, to) {SECOND_IS_1} {branch('c')}"
    proto = model(f"(float[4] x, int64[k] to) => (y) <float[2,2] t, int64 i1 = {{1}}> {{ {nodes} }}")
    graph = inspector.load(proto).record
    assert not is_unreachable(graph, graph.nodes["yes"].scope)
