import ml_dtypes
import numpy as np
import pytest

import inspector
from tests.support.models import model

SUB = model("(float[1] b, float[1] a) => (float[1] y) { y = Sub(b, a) }")


def widening(kind):
    return model(f"({kind}[2] x) => (float[2] y) {{ y = Cast<to=1>(x) }}")


@pytest.mark.parametrize(("unnamed", "named", "expected"), [([5, 2], {}, 3), ([5], {"a": 2}, 3), ([5], {"b": 2}, -3)])
def test_unnamed_arrays_are_the_other_inputs_in_the_models_order(tmp_path, unnamed, named, expected):
    np.savez(tmp_path / "in.npz", *([each] for each in unnamed), **{name: [each] for name, each in named.items()})
    assert inspector.run(SUB, tmp_path / "in.npz")["y"] == expected


def test_the_eleventh_comes_after_the_tenth(tmp_path):
    names = [f"x{i}" for i in range(12)]
    proto = model(f"({', '.join(f'float[1] {n}' for n in names)}) => (y) {{ y = Concat<axis=0>({', '.join(names)}) }}")
    np.savez(tmp_path / "in.npz", *np.arange(12).reshape(12, 1))
    assert inspector.run(proto, tmp_path / "in.npz")["y"].tolist() == list(range(12))


@pytest.mark.parametrize("number", [1, 3])
def test_another_number_of_them_is_ambiguous(tmp_path, number):
    np.savez(tmp_path / "in.npz", *np.ones((number, 1)))
    with pytest.raises(inspector.InspectorError, match=f"{number} arrays? without a name, for 2 inputs"):
        inspector.run(SUB, tmp_path / "in.npz")


def test_inputs_that_are_called_so_go_by_name():
    proto = model("(float[1] arr_1, float[1] arr_0) => (float[1] y) { y = Sub(arr_1, arr_0) }")
    assert inspector.run(proto, {"arr_0": [5], "arr_1": [2]})["y"] == -3


def test_a_typed_whole_number_is_rounded_as_one_with_a_point_is():
    assert inspector.run(widening("float16"), [1, 2049])["y"].tolist() == [1, 2048]
    with pytest.raises(inspector.InspectorError, match="does not hold"):
        inspector.run(widening("float16"), [1, 70000])


def test_what_numpy_cannot_read_is_refused(tmp_path):
    class NeedsGradient:
        def __array__(self, dtype=None, copy=None):
            raise RuntimeError("Call detach() first.")

    with pytest.raises(inspector.InspectorError, match=r"`x` gives no array: Call detach\(\) first"):
        inspector.run(widening("float"), NeedsGradient())
    np.savez(tmp_path / "in.npz", x=np.ones(2, ml_dtypes.float8_e5m2))
    with pytest.raises(inspector.InspectorError, match=r"float8_e5m2.*view"):
        inspector.run(widening("float8e5m2"), tmp_path / "in.npz")
    np.savez(tmp_path / "in.npz", x=np.ones(2, ml_dtypes.float8_e5m2).view("V1"))
    assert inspector.run(widening("float8e5m2"), tmp_path / "in.npz")["y"].tolist() == [1, 1]
