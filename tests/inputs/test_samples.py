import json
import tracemalloc

import numpy as np
import onnx
import pytest

import inspector
from inspector.cli import main
from inspector.inputs.chosen import choose_samples
from tests.support.models import model

ONE = model("(float[n] x) => (y) { y = Neg(x) }")
THREE = model("(float[b,n] x, float[b,n] w, float[m] z) => (y, u) { y = Add(x, w) u = Neg(z) }")


def samples_of(proto, inputs, dims=None):
    return choose_samples(inspector.load(proto).record, inputs, dims)


def firsts(samples):
    return [each.values["x"][0] for each in samples]


def write_sets(folder, numbers):
    for number in numbers:
        (folder / f"test_data_set_{number}").mkdir()
        tensor = onnx.numpy_helper.from_array(np.float32([number]))
        onnx.save_tensor(tensor, folder / f"test_data_set_{number}" / "input_0.pb")


def test_a_list_holds_dicts_and_paths(tmp_path):
    np.savez(tmp_path / "b.npz", x=[2.0])
    samples = samples_of(ONE, [{"x": [1]}, str(tmp_path / "b.npz"), tmp_path / "b.npz"])
    assert (firsts(samples), [each.index for each in samples], str(samples)) == ([1, 2, 2], [0, 1, 2], "your 3 samples")
    assert [each.label for each in samples[:2]] == ["your sample 1", "your sample 2 (b.npz)"]


def test_a_folder_is_read_in_the_order_of_its_names_and_hidden_files_are_passed_over(tmp_path):
    np.savez(tmp_path / "b.npz", x=[2.0])
    np.save(tmp_path / "c.npy", [3.0])
    (tmp_path / "a.JSON").write_text('{"x": [1]}')
    for name in ("._b.npz", ".hidden.json", "README.md"):
        (tmp_path / name).write_text("no sample")
    assert firsts(samples_of(ONE, tmp_path)) == [1, 2, 3]


def test_test_data_sets_go_by_number_and_run_takes_the_first(tmp_path):
    write_sets(tmp_path, [10, 2, 0])
    assert firsts(samples_of(ONE, tmp_path)) == [0, 2, 10]
    outputs = inspector.run(ONE, tmp_path)
    assert (outputs["y"].tolist(), outputs.notes) == ([0], ("Ran on test_data_set_0 alone, the first of 3 samples.",))


def test_run_refuses_several_samples():
    with pytest.raises(inspector.InspectorError, match="takes one sample, but 2"):
        inspector.run(ONE, [{"x": [1]}, {"x": [2]}])


@pytest.mark.parametrize(
    ("declared", "value"),
    [("float[n]", [1, 2]), ("float[n,1]", [np.ones(1), np.ones(1)]), ("string[n]", ["a.npz", "b/c"])],
)
def test_a_bare_list_is_one_sample(declared, value):
    (sample,) = samples_of(model(f"({declared} x) => (y) {{ y = Identity(x) }}"), value)
    assert (len(sample.values["x"]), sample.label) == (2, "your inputs")


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ([], "list of samples is empty"),
        ([{"x": [1]}, {"X": [1]}], "Sample 2: The model has no input 'X'"),
        ([{"x": [1]}, {"x": [[1]]}], "Sample 2: The input `x` has shape"),
        ([{"x": [1]}, "gone.npz"], r"Sample 2 \(gone.npz\): .* does not exist"),
        ([{"x": [1]}, np.ones(1)], "Sample 2 is of type ndarray"),
        (iter([{"x": [1]}]), "Give a list"),
    ],
)
def test_bad_samples_are_refused_at_once(inputs, cause):
    with pytest.raises(inspector.InspectorError, match=cause):
        samples_of(ONE, inputs)


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(inspector.InspectorError, match="Name a folder of samples"):
        samples_of(ONE, tmp_path)


def test_memory_does_not_grow_with_the_samples(tmp_path):
    array = np.ones(100_000, np.float32)
    for number in range(40):
        np.savez(tmp_path / f"{number}.npz", x=array)
    samples_of(ONE, tmp_path / "0.npz")
    tracemalloc.start()
    try:
        assert sum(firsts(samples_of(ONE, tmp_path))) == 40
        assert tracemalloc.get_traced_memory()[1] < 10 * array.nbytes
    finally:
        tracemalloc.stop()


def test_inputs_may_be_repeated_on_the_command_line(tmp_path, capsys):
    onnx.save(ONE, tmp_path / "m.onnx")
    (tmp_path / "a.json").write_text("[1]")
    (tmp_path / "b.json").write_text("[[1]]")
    command = ["place", str(tmp_path / "m.onnx"), "--json", "--inputs", str(tmp_path / "a.json"), "--inputs"]
    assert main([*command, str(tmp_path / "a.json")]) == 0
    assert json.loads(capsys.readouterr().out)["inputs"] == "your sample 1 (a.json)"
    assert main([*command, str(tmp_path / "b.json")]) == 2
    assert "Sample 2 (b.json)" in capsys.readouterr().err


def test_what_is_left_out_is_generated_at_the_given_sizes():
    x = np.ones((3, 5), np.float32)
    (sample,) = samples_of(THREE, {"x": x}, {"m": 4})
    assert {name: value.shape for name, value in sample.values.items()} == {"x": (3, 5), "w": (3, 5), "z": (4,)}
    assert sample.label == "your inputs, with `w` and `z` generated (b=3, n=5, m=4)"
    assert all(np.array_equal(edges["x"], x) for edges in sample.generator.edges(3))
    assert not sample.generator.is_free("x")


def test_an_unnamed_dimension_follows_the_given_array():
    proto = model("(float[?,?] x, float[?,?] w) => (y) { y = Add(x, w) }")
    assert inspector.run(proto, {"x": np.ones((3, 5))})["y"].shape == (3, 5)


def test_dimensions_must_not_contradict_the_given_arrays():
    with pytest.raises(inspector.InspectorError, match="'n' is 5 in the given inputs, not 6"):
        samples_of(THREE, {"x": np.ones((3, 5))}, {"n": 6})
    with pytest.raises(inspector.InspectorError, match="not both"):
        samples_of(ONE, {"x": [1]}, {"n": 1})
