import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import inspector
from tests.support.models import model

pytestmark = pytest.mark.filterwarnings("ignore:The onnxtxt format is experimental")

SUFFIXES = ["onnx", "pb", "textproto", "txtpb", "prototxt", "pbtxt", "json", "onnxjson", "onnxtxt", "onnxtext"]


def weighted():
    proto = model("(float[2] x) => (float[2] y) { y = Add(x, w) }")
    proto.graph.initializer.append(numpy_helper.from_array(np.float32([1 / 3, 1e-40]), "w"))
    proto.doc_string = "é (x) => (y)"
    return proto


def assert_adds(source):
    assert inspector.run(source, [0, 0])["y"].tobytes() == np.float32([1 / 3, 1e-40]).tobytes()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_each_suffix_is_read_and_written_as_onnx_does(tmp_path, suffix):
    onnx.save(weighted(), theirs := tmp_path / f"theirs.{suffix}")
    assert_adds(theirs)
    inspector.load(weighted()).save(ours := tmp_path / f"ours.{suffix}")
    assert_adds(onnx.load(ours))


@pytest.mark.parametrize("form", ["protobuf", "textproto", "json", "onnxtxt"])
@pytest.mark.parametrize("name", ["m.onnx", "m.onnxtxt", "m.JSON", "m.txt"])
def test_any_format_is_read_under_any_name(tmp_path, form, name):
    onnx.save(weighted(), tmp_path / name, form)
    assert_adds(tmp_path / name)
    assert_adds((tmp_path / name).read_bytes())


@pytest.mark.parametrize("suffix", ["textproto", "json"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_as_an_editor_saves_it(tmp_path, suffix, encoding):
    onnx.save(weighted(), path := tmp_path / f"m.{suffix}")
    path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    assert_adds(path)


@pytest.mark.parametrize("suffix", ["textproto", "json", "onnxtxt"])
def test_text_with_external_data_also_runs_in_a_session(tmp_path, suffix):
    onnx.save(weighted(), tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    inspector.load(tmp_path / "m.onnx").save(path := tmp_path / f"m.{suffix}")
    assert_adds(path)
    assert inspector.run(path, [1, 1], "ort-cpu")["y"][1] == 1


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("m.json", '{"x": [1, 2]}', "not valid JSON of a model"),
        ("m.textproto", "graph { node { ", "not valid protobuf text"),
        ("m.textproto", "graph { " + "node { attribute { g { " * 5000, "not valid protobuf text"),
    ],
    ids=["inputs", "truncated", "deep"],
)
def test_bad_text_is_refused_as_what_it_is(tmp_path, name, text, said):
    (tmp_path / name).write_text(text)
    with pytest.raises(inspector.InspectorError, match=said):
        inspector.load(tmp_path / name)


@pytest.mark.parametrize("kind", ["sparse", "4-bit"])
def test_onnx_text_is_not_written_if_it_would_lose_a_tensor(tmp_path, kind):
    proto = weighted()
    if kind == "sparse":
        values, places = proto.graph.initializer.pop(), numpy_helper.from_array(np.int64([0, 1]))
        proto.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [2]))
    else:
        proto.graph.initializer.append(numpy_helper.from_array(np.ones(2, ml_dtypes.int4), "packed"))
    with pytest.raises(inspector.InspectorError, match="would not hold all of this model"):
        inspector.load(proto).save(tmp_path / "m.onnxtxt")
    assert not list(tmp_path.iterdir())
