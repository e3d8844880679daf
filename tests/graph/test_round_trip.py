import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import inspector
from tests.support.models import case, cases, model

WEIGHTED = "(float[300] x) => (float[300] y) { a = Add(x, u) b = Add(x, v) y = Mul(a, b) }"


@pytest.mark.parametrize("each", cases("c*", "k*", "o*", "file-awkward*"), ids=str)
def test_a_sorted_model_comes_back_equal(each):
    proto = onnx.parser.parse_model(each.model.read_text("utf-8"))
    assert inspector.load(proto).to_onnx() == proto


def test_a_real_model_comes_back_equal(real):
    assert inspector.load(real("minilm_q8")).to_onnx() == onnx.load(real("minilm_q8"))


def test_metadata_functions_and_repeated_names_survive_a_rewrite():
    proto = model("(float[2] x) => (float[2] y) { [n] a = Neg(x) [n] b = Neg(x) c = custom.Twice(a) y = Add(b, c) }")
    function = '<domain: "custom", opset_import: ["": 21]> Twice (p) => (q) { q = Add(p, p) }'
    proto.functions.append(onnx.parser.parse_function(function))
    helper.set_model_props(proto, {"licence": "MIT"})
    proto.doc_string, proto.graph.node[3].doc_string = "about the model", "about a node"
    proto.graph.node[3].metadata_props.add(key="source", value="model.py:3")

    trace = inspector.trace(proto, ["cse"])
    saved = trace.result.to_onnx()

    assert len(trace[0].before.reasons) == 4
    assert [node.name for node in saved.graph.node] == ["n", "", ""]
    assert (saved.functions, saved.metadata_props) == (proto.functions, proto.metadata_props)
    assert (saved.doc_string, saved.graph.node[2].doc_string) == ("about the model", "about a node")
    assert saved.graph.node[2].metadata_props == proto.graph.node[3].metadata_props
    assert inspector.run(saved, {"x": [1.0, 2.0]})["y"].tolist() == [-3, -6]


def test_unsorted_nodes_are_sorted():
    unsorted = case("file-unsorted-nodes")
    onnx.checker.check_model(inspector.load(unsorted.model).to_onnx(), full_check=True)
    unsorted.assert_expected(inspector.run(unsorted.model, unsorted.inputs))


def test_two_branches_may_use_one_name():
    branch = "b () => (float[2] r) {{ t = {}(x) r = Add(t, t) }}"
    proto = model(
        f"(float[2] x, bool c) => (float[2] y) "
        f"{{ y = If(c)<then_branch={branch.format('Neg')}, else_branch={branch.format('Abs')}> }}"
    )
    assert inspector.load(proto).to_onnx() == proto
    assert [inspector.run(proto, {"x": [1.0, -2.0], "c": c})["y"].tolist() for c in (True, False)] == [[-2, 4], [2, 4]]


@pytest.fixture
def external(tmp_path):
    proto = model(WEIGHTED)
    proto.graph.initializer.extend(numpy_helper.from_array(np.arange(300, dtype="float32"), name) for name in "uv")
    onnx.save(proto, tmp_path / "in.onnx", save_as_external_data=True, location="weights.bin", size_threshold=0)
    return tmp_path / "in.onnx"


def test_external_data_is_merged_and_saved_beside_the_new_file(external, tmp_path):
    target = tmp_path / "elsewhere" / "out.onnx"
    target.parent.mkdir()
    inspector.trace(external, ["cse"]).result.save(target)

    assert sorted(path.name for path in target.parent.iterdir()) == ["out.onnx", "out.onnx.data"]
    (weight,) = onnx.load(target).graph.initializer
    assert numpy_helper.to_array(weight).tolist() == list(range(300))


def test_saving_overwrites_nothing_unasked_and_never_the_source(external, tmp_path):
    graph, other = inspector.load(external), tmp_path / "other.onnx"
    other.write_text("mine")
    with pytest.raises(inspector.InspectorError, match="exists"):
        graph.save(other)
    assert other.read_text() == "mine"
    for source in (external, tmp_path / "weights.bin"):
        with pytest.raises(inspector.InspectorError, match="read from"):
            graph.save(source, overwrite=True)
    graph.save(other, overwrite=True)
    assert len(onnx.load(other).graph.node) == 3


def test_steps_share_their_weights(external):
    step = inspector.trace(external)[-1]
    assert step.before.record.initializers["u"].tensor is step.after.record.initializers["u"].tensor


def test_a_caller_cannot_change_a_loaded_graph():
    proto = model("(float[1] x) => (float[1] y) { y = Neg(x) }")
    graph = inspector.load(proto)
    proto.graph.node[0].op_type = graph.to_onnx().graph.node[0].op_type = "Abs"
    assert graph.to_onnx().graph.node[0].op_type == "Neg"
