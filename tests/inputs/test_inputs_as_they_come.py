import json

import ml_dtypes
import numpy as np
import onnx
import pytest

import inspector
from tests.support.models import model

TWO = model("(float[2] x, int64[1] n) => (float[2] y, int64[1] m) { y = Neg(x) m = Neg(n) }")
VALUES = {"x": np.float32([0.1, np.inf]), "n": np.array([2**53 + 1])}


def passed_through(element, value):
    return inspector.run(model(f"({element}[n] x) => ({element}[n] y) {{ y = Identity(x) }}"), value)["y"]


def test_every_format_gives_the_same_values(tmp_path):
    np.savez(tmp_path / "a.npz", **VALUES)
    (tmp_path / "a.json").write_text(json.dumps({"x": [0.1, float("inf")], "n": [2**53 + 1]}))
    (data := tmp_path / "test_data_set_0").mkdir()
    for i, value in enumerate(VALUES.values()):
        onnx.save_tensor(onnx.numpy_helper.from_array(value), data / f"input_{i}.pb")
    for source in (tmp_path / "a.npz", str(tmp_path / "a.json"), data, tmp_path):
        outputs = inspector.run(TWO, source)
        assert (outputs["y"].tolist(), outputs["m"].tolist()) == ((-VALUES["x"]).tolist(), [-(2**53) - 1])


def test_a_single_input_needs_no_name(tmp_path):
    np.save(tmp_path / "x.npy", np.array([1, 2], ">i4"))
    (tmp_path / "x.json").write_text("[1, 2]")
    for source in (tmp_path / "x.npy", tmp_path / "x.json", [1, 2], np.array([1.0, 2.0])):
        assert passed_through("int32", source).tolist() == [1, 2]
    with pytest.raises(inspector.InspectorError, match="has 2 inputs"):
        inspector.run(TWO, tmp_path / "x.npy")


@pytest.mark.parametrize(
    ("element", "value", "expected"),
    [
        ("int64", np.int32([-1, 7]), [-1, 7]),
        ("uint64", [2**64 - 1, 0], [2**64 - 1, 0]),
        ("int64", [2**53 + 1, 2.0], [2**53 + 1, 2]),
        ("bool", np.array([0, 1]), [False, True]),
        ("float16", np.float32([0.5, np.inf]), [0.5, np.inf]),
        ("float16", np.array([0.1]), [0.0999755859375]),
        ("bfloat16", [1, 2], [1, 2]),
        ("float", np.array([1.5], ml_dtypes.bfloat16), [1.5]),
        ("int4", [-8, 7], [-8, 7]),
        ("int64", [], []),
        ("string", np.array([b"a"]), ["a"]),
    ],
)
def test_what_converts_exactly_is_converted(element, value, expected):
    assert passed_through(element, value).tolist() == expected


@pytest.mark.parametrize(
    ("element", "value"),
    [
        ("int32", np.array([2**31])),
        ("uint8", [-1]),
        ("uint64", np.array([-1])),
        ("int64", [0.5]),
        ("int64", np.float32([np.nan])),
        ("int64", [2**70]),
        ("int4", [8]),
        ("bool", [2]),
        ("float", np.array([2**24 + 1])),
        ("double", np.array([2**53 + 1])),
        ("float16", np.float32([0.1])),
        ("float16", [1e6]),
        ("float", ["1"]),
        ("float", [None]),
        ("float", [1j]),
        ("string", [1]),
    ],
)
def test_the_rest_is_refused_with_the_inputs_name(element, value):
    with pytest.raises(inspector.InspectorError, match="The input `x`"):
        passed_through(element, value)


class Marking:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (self.path, "w")


def test_no_pickle_is_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.array([Marking(str(tmp_path / "mark"))]))
    with pytest.raises(inspector.InspectorError, match="plain arrays"):
        passed_through("float", tmp_path / "a.npz")
    assert not (tmp_path / "mark").exists()


def test_a_double_just_above_a_tie_is_rounded_up_to_float8():
    """ml_dtypes before 0.7 rounds it to float first, and so onto the tie."""
    widen = model("(float8e4m3fn[1] x) => (float[1] y) { y = Cast<to=1>(x) }")
    assert inspector.run(widen, {"x": [1.0625 + 1e-10]})["y"].tolist() == [1.125]
