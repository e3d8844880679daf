"""A model is exported again while the old one is loaded."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import inspector
from tests.support.checkout import ROOT
from tests.support.models import model

CHANGED = "has changed since the model was loaded. Load the model again"


def export(folder, size, value, last=None):
    """In place, as `cp` writes. It computes the greatest of `u` and `w`, whose checksummed parts are equal."""
    proto = model("(float[1] x) => (float[1] y) { a = Add(x, u) b = Add(x, w) s = Max(a, b) y = ReduceMax(s) }")
    weights = np.full((2, size), value, "float32")
    weights[1, size // 4] = last or value
    Path(folder, "m.data").write_bytes(weights.tobytes())
    for index, name in enumerate("uw"):
        stored = proto.graph.initializer.add(name=name, data_type=1, dims=[size], data_location=1)
        for key, text in {"location": "m.data", "offset": 4 * size * index}.items():
            stored.external_data.add(key=key, value=str(text))
    onnx.save(proto, path := Path(folder, "m.onnx"))
    return path


@pytest.mark.parametrize("size", [100_000, 9_000_000], ids=["in memory", "mapped"])
def test_weights_that_were_used_stay_whole(tmp_path, size):
    code = f"""
import inspector, os
from tests.robustness.test_rewritten_files import export
graph = inspector.load(export(".", {size}, 1))
for size in [{size}, {size}, 10]:
    print(inspector.run(graph, [0])["y"][0], end=" ")
    export(".", size, 2)
os.remove("m.data")
graph.save("old.onnx")
export(".", 10, 2)
print(*(inspector.run(each, [0])["y"][0] for each in [graph, "old.onnx", "m.onnx"]))"""
    command = [sys.executable, "-c", f"import sys; sys.path.append({str(ROOT)!r}){code}"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).split() == ["1.0"] * 5 + ["2.0"]


@pytest.mark.parametrize("size", [1000, 10])
@pytest.mark.parametrize(
    "use",
    [
        lambda graph: inspector.run(graph, [0]),
        lambda graph: inspector.run(graph, [0], "ort-cpu"),
        lambda graph: inspector.diagnose(graph, [0]),
        lambda graph: graph.to_onnx(),
        lambda graph: graph.save(graph.record.model.path.with_name("copy.onnx")),
    ],
)
def test_weights_that_were_not_used_are_refused(tmp_path, use, size):
    graph = inspector.load(export(tmp_path, 1000, 1))
    export(tmp_path, size, 2)
    with pytest.raises(inspector.InspectorError, match=CHANGED):
        use(graph)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.data", "m.onnx"]


def test_weights_that_can_no_longer_be_read_are_not_taken_for_equal(tmp_path):
    graph = inspector.load(export(tmp_path, 100_000, 1, last=5))
    assert len(inspector.trace(graph, "cse")) == 0
    export(tmp_path, 100_000, 1)
    assert len(inspector.trace(graph, "cse")) == 0


def test_the_old_export_is_not_taken_for_the_new_one(tmp_path):
    old = inspector.load(export(tmp_path, 1000, 1))
    inspector.run(old, [0])
    assert inspector.diff(old, export(tmp_path, 1000, 2)).check([0]).exit_status == 1
    unused = inspector.load(export(tmp_path, 1000, 3))
    assert inspector.diff(unused, export(tmp_path, 1000, 4)).check([0]).exit_status == 3
