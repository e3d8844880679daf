import csv

import pytest

import inspector
from tests.support.models import DATA, model

MIXED = """(float[2] x, int64[2] n) => (float[2] y) {
    one = Constant<value=float{1}>() [square] m = Mul(n, n) [convert] f = Cast<to=1>(m)
    [add] a = Add(x, f) [again] y = Add(a, one) }"""


def recorded(name):
    with (DATA / "onnxruntime" / "placement" / name).open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", ["minilm", "minilm_q8", "piper"])
def test_every_node_and_copy_is_where_ort_put_it(real, name):
    graph = inspector.load(real(name))
    nodes = {row["node"]: row["ep"].removesuffix("ExecutionProvider").lower() for row in recorded(f"{name}.csv")}
    copies = [
        (row["input"], "device") if row["op_type"] == "MemcpyFromHost" else (row["output"], "host")
        for row in recorded(f"{name}.memcpy.csv")
    ]
    assert graph.placement == nodes
    assert sorted((copy.tensor, copy.to) for copy in graph.copies) == sorted(copies)


def test_each_node_has_its_reason():
    graph = inspector.load(model(MIXED))
    assert graph.placement == {"square": "cpu", "convert": "cpu", "add": "webgpu", "again": "webgpu"}
    assert "Mul does not take int64" in graph.reasons["square"]
    assert [(copy.tensor, copy.to) for copy in graph.copies] == [("f", "device")]


def test_the_cpu_alone_needs_no_copy():
    graph = inspector.load(model(MIXED), ["cpu"])
    assert (set(graph.placement.values()), graph.copies) == ({"cpu"}, ())


def test_an_override_by_name_outranks_one_by_operator():
    graph = inspector.load(model(MIXED), overrides={"Add": "cpu", "again": "WebGpuExecutionProvider"})
    assert (graph.placement["add"], graph.placement["again"]) == ("cpu", "webgpu")
    assert "an override" in graph.reasons["add"]
    with pytest.raises(inspector.InspectorError, match="Did you mean 'square'"):
        inspector.load(model(MIXED), overrides={"sqare": "cpu"})


def test_a_node_that_no_provider_takes_is_left_out():
    graph = inspector.load(model("(float16[2] x) => (float16[2] y) { [n] y = Mul(x, x) }"), ["cpu"])
    assert graph.placement == {}
    assert "does not take float16" in graph.reasons["n"]
