"""Runtimes by name: their settings, and published releases."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import inspector
from inspector.backends.ort import releases
from inspector.diagnosing.releases import _edge, releases_between
from tests.support.models import case, model

NEGATES = "(float[2] x) => (float[2] y) { [n] y = Neg(x) }"


@pytest.mark.parametrize(
    ("name", "keywords", "said"),
    [
        ("ort-abacus", {}, "has no provider 'abacus'. It has: ort-cpu"),
        ("ort-cuda", {}, "add a release, as in ort-cuda@"),
        ("ort-cpu@latest", {}, "is no release"),
        ("ort-abacus@1.20", {}, "no published build for abacus. There are: cpu, webgpu"),
        ("webgpu", {}, "such as ort-webgpu"),
        ("ort-cpu", {"level": "most"}, "Choose from: disabled, basic"),
        ("ort-cpu", {"options": {"enable_mem_patern": False}}, "Did you mean 'enable_mem_pattern'"),
        ("ort-cpu", {"options": {"intra_op_num_threads": "many"}}, "cannot be 'many'"),
        ("ort-cpu", {"options": ["enable_mem_pattern"]}, "are a dict"),
        ("ort-cpu", {"python": "nowhere"}, "is no Python"),
        ("ort-cpu@1.26.0", {"python": sys.executable}, "Leave one out"),
        ("ort-webgpu", {"provider_options": {"preferredLayout": "sideways"}}, "Check its options"),
    ],
)
def test_what_cannot_be_had_is_a_clear_error(gpu, name, keywords, said):
    with pytest.raises(inspector.InspectorError, match=said):
        inspector.runtime(name, **keywords)


@pytest.mark.parametrize(
    ("keywords", "status"),
    [
        ({"level": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC}, "differs"),
        ({"level": "ORT_DISABLE_ALL"}, "agrees"),
        ({"options": {"graph_optimization_level": onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL}}, "agrees"),
        ({"options": {"session.disable_double_qdq_remover": True}}, "agrees"),
        ({"options": {"optimization.disable_specified_optimizers": "ConstantFolding;DoubleQDQPairsRemover"}}, "agrees"),
        (
            {"options": {"optimization.disable_specified_optimizers": "ConstantFolding,DoubleQDQPairsRemover"}},
            "differs",
        ),
        ({"options": {"execution_mode": onnxruntime.ExecutionMode.ORT_PARALLEL}}, "differs"),
    ],
)
def test_settings_reach_the_session_and_the_code_to_paste(keywords, status):
    wrong, runtime = case("ort-pass-double-qdq"), inspector.runtime("ort-cpu", **keywords)
    assert inspector.diagnose(wrong.model, wrong.inputs, runtime).status == status
    pasted = {"model": inspector.load(wrong.model).to_onnx().SerializeToString()}
    exec(runtime.code("model"), pasted)
    (y,) = pasted["session"].run(None, wrong.inputs)
    assert np.array_equal(y, inspector.run(wrong.model, wrong.inputs)["y"]) == (status == "agrees")
    assert np.array_equal(y, inspector.run(wrong.model, wrong.inputs, on=runtime)["y"])


@pytest.fixture
def index(tmp_path, monkeypatch):
    """A folder that pip takes for its index, with two empty releases, and an empty cache."""
    (folder := tmp_path / "index").mkdir()
    for version in ("1.30.0", "1.30.2"):
        with zipfile.ZipFile(folder / f"onnxruntime-{version}-py3-none-any.whl", "w") as wheel:
            info = f"onnxruntime-{version}.dist-info"
            wheel.writestr("onnxruntime.py", "")
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: onnxruntime\nVersion: {version}\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")
    for name, value in {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": folder, "XDG_CACHE_HOME": tmp_path / "cache"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(releases, "_listed", releases._listed.__wrapped__)
    return folder


@pytest.mark.slow
def test_two_processes_fetch_a_release_once_over_the_draft_of_a_killed_one(index):
    draft = Path(f"{releases._folder('cpu', '1.30.2')}.part")
    (draft / "half").mkdir(parents=True)
    command = [sys.executable, "-c", "from inspector.backends.ort.releases import *; print(folder_of('cpu', '1.30'))"]
    both = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    (folder, said), (other, said_too) = (each.communicate() for each in both)
    assert (folder, (said + said_too).count("Fetching onnxruntime==1.30.2")) == (other, 1)
    assert {each.name for each in Path(folder.strip()).iterdir()} == {"onnxruntime.py", "onnxruntime-1.30.2.dist-info"}
    shutil.rmtree(index)
    assert (releases.folder_of("cpu", "1.30.2"), draft.exists()) == (Path(folder.strip()), False)


@pytest.mark.slow
def test_a_release_that_cannot_be_fetched_leaves_nothing_and_says_why(index):
    with pytest.raises(inspector.InspectorError, match=r"no release 1\.29 .* Choose from: 1\.30\.0, 1\.30\.2\."):
        inspector.runtime("ort-cpu@1.29")
    (index / "onnxruntime-1.30.0-py3-none-any.whl").write_text("cut short")
    with pytest.raises(inspector.InspectorError, match=r"Could not fetch onnxruntime==1\.30\.0"):
        inspector.runtime("ort-cpu@1.30.0")
    assert [each for each in releases._folder("cpu", "1.30.0").parent.iterdir() if each.is_dir()] == []
    shutil.rmtree(index)
    with pytest.raises(inspector.InspectorError, match="Could not list the releases"):
        inspector.runtime("ort-cpu@1.30.2")


@pytest.mark.slow
def test_two_releases_stand_side_by_side():
    proto = model("""(float[1,1,6,6] x) => (float[1,1,?,?] y) {
        [pool] y = AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1],
            ceil_mode=1, count_include_pad=1>(x) }""")
    columns = inspector.compare(proto, on=["ort-cpu@1.20.1", "ort-cpu"]).nodes["pool"].columns
    assert {name: each.status for name, each in columns.items()} == {"ort-cpu@1.20.1": "differs", "ort-cpu": "agrees"}


@pytest.mark.slow
def test_openvino_is_diagnosed_and_drawn_from_its_own_environment():
    result = inspector.diagnose(model(NEGATES), on="ort-openvino@1.24.1")
    assert (result.status, result.graph.placement) == ("agrees", {"n": "openvino"})
    assert "OpenVINO · float" in result.graph._repr_svg_() and "OpenVINOExecutionProvider" not in (
        onnxruntime.get_available_providers()
    )


class Published:
    def releases(self):
        return ["1.9.0", "1.22.0", "1.22.1", "1.23.0", "1.32.1"]


@pytest.mark.parametrize(
    ("span", "first", "last"),
    [("1.22..1.32", "1.22.0", "1.32.1"), (" v1.22.1 .. 1.23.0", "1.22.1", "1.23.0"), ("..1.22", "1.9.0", "1.22.1")],
)
def test_a_range_takes_in_the_patches_of_its_ends(span, first, last):
    within = releases_between(Published(), span)
    assert (within[0], within[-1]) == (first, last)


@pytest.mark.parametrize("span", ["1.22", "1.22-1.32", "1.32..1.22", "a..b"])
def test_a_bad_range_is_refused(span):
    with pytest.raises(inspector.InspectorError, match="release"):
        releases_between(Published(), span)


@pytest.mark.parametrize(
    ("outcomes", "edge"), [("xxxx..", (3, 4)), ("xx??..", (1, 4)), ("x.????", (0, 1)), ("xxx?", (None, None))]
)
def test_bisection_passes_over_releases_that_cannot_tell(outcomes, edge):
    assert _edge(range(len(outcomes)), lambda at: {"x": True, ".": False}.get(outcomes[at])) == edge
