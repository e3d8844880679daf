import numpy as np
import pytest

from inspector.numerics.differences import compare
from inspector.numerics.tolerances import Tolerance

ONE = np.float32([1])


@pytest.mark.parametrize(
    ("old", "new", "relative", "status"),
    [
        (1, 1.19, 0.1, "rounding"),
        (1, 1.21, 0.1, "changed"),
        (np.inf, 3e38, 0.1, "changed"),
        (np.inf, -np.inf, 0.1, "changed"),
        (np.nan, 1, 0.1, "changed"),
        (1, np.nan, 0.1, "changed"),
        (np.nan, -np.nan, 0, "same"),
        (0.0, -0.0, 0.1, "rounding"),
        (0.0, -0.0, 0, "changed"),
    ],
)
def test_two_floats(old, new, relative, status):
    assert compare("t", np.float32([old]), np.float32([new]), lambda _: Tolerance(relative)).status == status


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ([ONE], [ONE], "same"),
        ([ONE], [ONE, ONE], "changed"),
        ([ONE, ONE], [ONE, 2 * ONE], "changed"),
        (None, ONE, "changed"),
        (np.int64([1000]), np.int64([1001]), "changed"),
    ],
)
def test_sequences_optionals_and_integers(old, new, status):
    assert compare("t", old, new, lambda _: Tolerance(0.1)).status == status


def test_the_first_integer_to_differ_does_not_hide_a_worse_one():
    found = compare("t", np.uint8([5, 5, 5]), np.uint8([4, 16, 5]), lambda _: Tolerance(0))
    assert found.text.endswith("at [0] 5 becomes 4, and others move by up to 11")
