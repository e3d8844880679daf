import io
import json
import pickle
import struct
import subprocess
import sys
import warnings
import zipfile

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

import inspector
from tests.support import ort
from tests.support.models import TO_BOOL, cases, model

WEIGHTED = "(float[4] x) => (float[4] y) <float[4] w = {1,2,3,4}> { [p] a = Mul(x, w) [q] b = Mul(x, w) y = Add(a, b) }"


@pytest.mark.parametrize("each", cases("file-*"), ids=str)
def test_a_file_case_opens_draws_steps_and_runs(gpu, each):
    trace = inspector.trace(each.model)
    assert "<svg" in trace.result._repr_svg_() and trace.check(each.inputs).findings == []
    for on in ("cpu", "placed"):
        each.assert_expected(inspector.run(trace.result, each.inputs, on))


@pytest.mark.slow
def test_every_conformance_model_loads_draws_and_saves_back_equal():
    with warnings.catch_warnings(action="ignore"):
        models = {each.name: each.model for each in collect_testcases(None)}
    graphs = {name: inspector.load(proto) for name, proto in models.items()}
    assert [name for name, graph in graphs.items() if graph.to_onnx() != models[name]] == []
    assert [name for name, graph in graphs.items() if "data-box" not in graph._repr_svg_()] == []
    assert [node for graph in graphs.values() for node in graph.record.nodes.values() if node.flaw] == []
    assert len(models) > 2000


def stored_in(folder, location, size=16, **entries):
    """A model whose weight is said to lie there."""
    proto = model(WEIGHTED)
    weight = proto.graph.initializer[0]
    weight.ClearField("float_data")
    weight.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": location, "length": size, **entries}.items():
        weight.external_data.add(key=key, value=str(value))
    folder.mkdir(exist_ok=True)
    (folder / "Modèle 1.ONNX").write_bytes(proto.SerializeToString())
    return folder / "Modèle 1.ONNX"


def test_without_the_weights_file_drawing_and_stepping_work(tmp_path):
    trace = inspector.trace(stored_in(tmp_path, "wëights 1.bin"))
    assert trace[0].removed == ["q"] and "Mul (4)" in trace[0]._repr_svg_()
    assert (trace.check()[0].status, "wëights 1.bin" in trace.check()[0].why) == ("not-run", True)
    (tmp_path / "wëights 1.bin").write_bytes(np.float32([1, 2, 3, 4]).tobytes())
    assert inspector.run(tmp_path / "Modèle 1.ONNX", [1, 1, 1, 1])["y"].tolist() == [2, 4, 6, 8]


@pytest.mark.parametrize("location", ["../other", "ABSOLUTE", "link", "inner/../../other"])
def test_external_data_cannot_lie_outside_the_models_folder(tmp_path, location):
    (tmp_path / "other").write_bytes(bytes(16))
    graph = inspector.load(stored_in(tmp_path / "model", location.replace("ABSOLUTE", str(tmp_path / "other"))))
    (tmp_path / "model/link").symlink_to(tmp_path / "other")
    for attempt in (lambda: inspector.run(graph), graph.to_onnx, lambda: graph.save(tmp_path / "copy.onnx")):
        with pytest.raises(inspector.InspectorError, match="outside the model's folder"):
            attempt()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "other"]


@pytest.mark.parametrize("entries", [{"offset": 8}, {"offset": -4}, {"offset": "x"}, {"size": 12}])
def test_external_data_that_does_not_fit_is_refused(tmp_path, entries):
    (tmp_path / "w").write_bytes(bytes(16))
    with pytest.raises(inspector.InspectorError, match="stored in 'w'"):
        inspector.run(stored_in(tmp_path, "w", **entries))


@pytest.mark.slow
def test_a_model_of_3_gb_opens_steps_and_runs_without_being_read(tmp_path):
    proto = model("(int64[1] x) => (float[1,1000] y) { a = Gather(w, x) b = Gather(w, x) y = Add(a, b) }")
    weight = proto.graph.initializer.add(name="w", data_type=1, dims=[750_000, 1000], data_location=1)
    weight.external_data.add(key="location", value="w.bin")
    (tmp_path / "big.onnx").write_bytes(proto.SerializeToString())
    with (tmp_path / "w.bin").open("wb") as file:  # sparse, so it takes no disk
        file.seek(3_000_000_000 - 4)
        file.write(struct.pack("f", 21))
    code = """import inspector, sys
trace = inspector.trace(sys.argv[1])
print(len(trace), inspector.run(trace.result, [749_999])["y"][0, -1], "<svg" in trace[0]._repr_svg_())
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])"""
    *results, peak_kb = subprocess.check_output([sys.executable, "-c", code, tmp_path / "big.onnx"], text=True).split()
    assert (results, int(peak_kb) < 1_000_000) == (["1", "42.0", "True"], True)


def test_an_old_file_with_its_initializers_as_inputs_and_wrong_value_info():
    proto = model(WEIGHTED, opset=7)
    proto.ir_version = 3
    proto.graph.input.append(helper.make_tensor_value_info("w", 1, [4]))
    proto.graph.value_info.append(helper.make_tensor_value_info("a", 7, [9, 9]))
    proto.graph.node[1].name = "p"
    trace = inspector.trace(proto)
    assert [verdict.status for verdict in trace.check([1, 1, 1, 1])] == ["same"]
    assert ort.run(trace.result.to_onnx(), {"x": np.ones(4, "float32")})["y"].tolist() == [2, 4, 6, 8]


def test_sparse_initializers_sequences_optionals_strings_and_unknown_operators():
    proto = model("""(string[2] words, seq(float[2]) parts, optional(float[2]) maybe)
        => (string[4] twice, float[4] y, bool has) {
        twice = Concat<axis=0>(words, words) has = OptionalHasElement(maybe)
        joined = ConcatFromSequence<axis=0>(parts) y = Add(joined, sparse) unused = custom.Thing(y) }""")
    stored = (numpy_helper.from_array(np.float32([10]), "sparse"), numpy_helper.from_array(np.array([3])))
    proto.graph.sparse_initializer.append(helper.make_sparse_tensor(*stored, [4]))
    outputs = inspector.run(proto, {"words": ["a", "é"], "parts": [[1, 2], [3, 4]], "maybe": None})
    assert [value.tolist() for value in outputs.values()] == [["a", "é", "a", "é"], [1, 2, 3, 14], False]
    assert "Thing" in inspector.load(proto)._repr_svg_()


def test_a_malformed_node_is_drawn_and_left_alone():
    proto = model(TO_BOOL)
    proto.graph.node[0].ClearField("attribute")
    trace = inspector.trace(proto, "cse,cast@1.25")
    assert (len(trace), "narrow" in trace.result._repr_svg_()) == (0, True)
    with pytest.raises(inspector.InspectorError, match="`narrow` is malformed: it lacks the attribute `to`"):
        inspector.run(proto)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_as_editors_save_it(tmp_path, encoding, newline):
    text = (
        '<ir_version: 8, opset_import: ["": 17]>\n# a remark\ng (float[1] "é") => (float[1] y) {\n\ty = Neg("é")\n}\n'
    )
    for name, content in [("m.ONNXTXT", text), ("m.onnx", text), ("in.JSON", '{\n"é": [2]\n}\n')]:
        (tmp_path / name).write_text(content, encoding, newline=newline)
    for name in ("m.ONNXTXT", "m.onnx"):
        assert inspector.run(tmp_path / name, tmp_path / "in.JSON")["y"].tolist() == [-2]


def as_torch_saves():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps({}))
    return data.getvalue()


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 9\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html>\n<html>", "web page"),
        (as_torch_saves(), "a PyTorch file"),
        (pickle.dumps({"weight": 1}, 2), "a pickle"),
        (struct.pack("<Q", 13) + json.dumps({"w": {}}).encode(), "safetensors"),
        (None, r"\.ort format"),
    ],
)
def test_other_files_are_named_for_what_they_are(tmp_path, data, said):
    if data is None:
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "m.ort"), 4
        onnxruntime.InferenceSession(model(TO_BOOL).SerializeToString(), options)
        data = (tmp_path / "m.ort").read_bytes()
    (tmp_path / "model.onnx").write_bytes(data)
    for source in (tmp_path / "model.onnx", data):
        with pytest.raises(inspector.InspectorError, match=said):
            inspector.load(source)


def test_names_are_taken_in_any_case_and_in_orts_spelling():
    names = ["CSE", "Insert_Cast", "RemoveDuplicateCastTransformer@1.25", "CommonSubexpressionElimination"]
    trace = inspector.trace(model(TO_BOOL), names, providers=["WebGpuExecutionProvider", "CPU"])
    assert "by cse, insert-cast, cast@1.25, cse@1.32" in repr(trace)
    assert inspector.cast_chain("tensor(float)", "np.Int32", "BOOL") == inspector.cast_chain("float32", "int32", "bool")
