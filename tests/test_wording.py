import numpy as np
import pytest

from inspector.wording import exact, listed, number


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (-0.0, "0"),
        (0.5, "0.5"),
        (-2.0, "-2"),
        (1 / 3, "0.333"),
        (12.345, "12.3"),
        (999.9, "1,000"),
        (1000, "1,000"),
        (np.float16(65504), "65,500"),
        (999_000, "999,000"),
        (999_999, "1e6"),
        (2**31, "2.15e9"),
        (0.00123456, "0.00123"),
        (0.00012, "1.2e-4"),
        (-1e-46, "-1e-46"),
        (1.797e308, "1.8e308"),
        (np.inf, "infinity"),
        (-np.inf, "-infinity"),
        (np.nan, "NaN"),
    ],
)
def test_a_number_has_three_digits_and_no_padded_exponent(value, text):
    assert number(value) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (np.float16(1000), "1000.0"),
        (np.float16(65504), "65504.0"),
        (np.float32(0.1), "0.1"),
        (np.float32(1e-8), "1e-8"),
        (np.float32(2**53), "9.007199e15"),
        (np.float32(-0.0), "-0.0"),
        (np.float32("nan"), "NaN"),
        (np.int64(2**62), "4611686018427387904"),
        (np.True_, "True"),
        ("banana", "'banana'"),
    ],
)
def test_an_element_keeps_the_digits_that_name_it(value, text):
    assert exact(value) == text


def test_a_backtick_in_a_name_does_not_turn_the_rest_of_the_sentence_into_a_name():
    assert f"{listed(['a`b', 'c'])} differ.".split("`")[::2] == ["", " and ", " differ."]
