import ml_dtypes
import numpy as np
import pytest

from inspector import InspectorError
from inspector.inputs.typed import as_text, typed_tensor

NAN, INF = float("nan"), float("inf")


@pytest.mark.parametrize(
    ("text", "like", "expected"),
    [
        (".5, nan, -inf", "float32 3", [0.5, NAN, -INF]),
        ("[NaN, Infinity, 5., +1e-3,]", "float64 4", [NAN, INF, 5, 0.001]),
        ("1 2\t3", "float32 2", [1, 2, 3]),
        ("1,2,3", "int8 3", [1, 2, 3]),
        ("[ 1.   -2.5]", "float16 2", [1, -2.5]),
        ("(\N{MINUS SIGN}1, np.inf, -0)", "float32 3", [-1, INF, -0.0]),
        ("1 2 3 4", "int32 2 2", [[1, 2], [3, 4]]),
        ("[[1. 2.]\n [3. 4.]]", "float32 2 2", [[1, 2], [3, 4]]),
        ("[1,2], [3,4], [5,6]", "float32 2 2", [[1, 2], [3, 4], [5, 6]]),
        ("7", "float32", 7),
        ("7", "float32 1", [7]),
        ("7", "float32 4", [7]),
        ("[]", "float32 4", []),
        ("True false 1", "bool 3", [True, False, True]),
        ("9007199254740993, 2.0", "int64 2", [2**53 + 1, 2]),
    ],
)
def test_values_are_taken_as_people_type_them(text, like, expected):
    dtype, *shape = like.split()
    found, wanted = typed_tensor("x", text, np.zeros(tuple(map(int, shape)), dtype)), np.array(expected, dtype)
    assert (found.dtype, found.shape, found.tobytes()) == (wanted.dtype, wanted.shape, wanted.tobytes())


@pytest.mark.parametrize(
    ("text", "dtype", "cause"),
    [
        (" ", "float32", "It is empty"),
        ("1, banana", "float32", "`banana` is no number"),
        ("[1, 2", "float32", "brackets do not match"),
        ("[1, 2)", "float32", "brackets do not match"),
        ("[[1, 2], [3]]", "float32", "ragged"),
        ("0,5 1,5", "float32", "commas may be inside numbers"),
        ("1,000, 2,000", "float32", "commas may be inside numbers"),
        ("1 2 3", "float32", r"3 values, and the shape \[2, 2\] takes 4"),
        ("1 2 3 300", "int8", "int8 does not hold `300`"),
        ("1 2 3 .5", "int8", "int8 does not hold `.5`"),
        ("1 2 3 1e5", "float16", "float16 does not hold `1e5`"),
        ("[" * 5000, "float32", "axes"),
    ],
)
def test_what_cannot_be_read_gets_its_cause(text, dtype, cause):
    with pytest.raises(InspectorError, match=cause):
        typed_tensor("x", text, np.zeros((2, 2), dtype))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", ml_dtypes.bfloat16, "int64", "uint64", "int8"])
def test_the_text_that_is_offered_gives_the_same_bits(dtype):
    array = np.frombuffer(np.random.default_rng(0).bytes(512 * np.dtype(dtype).itemsize), dtype)
    array = array[array == array][:500].reshape(-1, 2)
    assert typed_tensor("x", as_text(array), array).tobytes() == array.tobytes()
