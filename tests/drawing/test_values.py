import json
from html.parser import HTMLParser

import ml_dtypes
import numpy as np
import onnx
import pytest

from inspector.cli import main
from inspector.drawing.values import element, summary
from tests.support.models import TO_BOOL, case, model


@pytest.mark.parametrize(
    ("value", "text", "exact", "bits"),
    [
        (np.float32(0.1), "0.1", "0.100000001490116119384765625", "0 01111011 10011001100110011001101"),
        (np.float16(-0.0), "-0.0", "-0.0", "1 00000 0000000000"),
        (np.float16("-inf"), "-inf", "-inf", "1 11111 0000000000"),
        (np.float16("nan"), "NaN", "NaN", "0 11111 1000000000"),
        (ml_dtypes.bfloat16(-0.0), "-0.0", "-0.0", "1 00000000 0000000"),
        (ml_dtypes.float4_e2m1fn(-1.5), "-1.5", "-1.5", "1 01 1"),
        (ml_dtypes.float8_e8m0fnu(4), "4", "4", "10000001"),
        (ml_dtypes.int4(-3), "-3", "-3", "1101"),
        (ml_dtypes.uint2(2), "2", "2", "10"),
        (np.int64(2**53 + 1), "9007199254740993", "9007199254740993", f"{2**53 + 1:064b}"),
        (np.True_, "True", "True", "1"),
    ],
)
def test_an_element_is_spelt_three_ways(value, text, exact, bits):
    assert element(value) == {"text": text, "exact": exact, "bits": bits}


def test_one_wrong_element_in_a_million_is_found_and_little_is_sent():
    old = np.random.default_rng(0).standard_normal((4, 500, 500), "float32")
    new = old.copy()
    new[2, 499, 3], new[1, 0, 0] = old[2, 499, 3] + 2, old[1, 0, 0] + 1
    shown = summary({"old": old, "new": new})
    assert (shown["differing"], [each["index"] for each in shown["worst"]]) == (2, ["[2,499,3]", "[1,0,0]"])
    assert (shown["heat"]["slice"], np.argwhere(shown["heat"]["shades"]).tolist()) == ([2], [[31, 0]])
    assert not np.any(summary({"old": old, "new": new}, [3])["heat"]["shades"])
    assert sum(shown["histogram"]["counts"][0]) == old.size and len(json.dumps(shown)) < 10_000


@pytest.mark.parametrize("dtype", ["float64", "float16", ml_dtypes.bfloat16])
def test_nan_infinity_and_a_zeros_sign_are_counted_and_break_nothing(dtype):
    old = np.zeros(100, dtype)
    new = np.array([np.nan, np.inf, -0.0, ml_dtypes.finfo(dtype).max, ml_dtypes.finfo(dtype).min] * 20, dtype)
    shown = json.loads(json.dumps(summary({"old": old, "new": new}), allow_nan=False))
    assert [shown["statistics"][1][key] for key in ("NaN", "±inf", "-0.0")] == ["20"] * 3
    assert shown["differing"] == 100 and -1 in shown["heat"]["shades"][0]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_html_reports_are_static_and_hold_pictures_and_values(gpu, tmp_path):
    proto, fused = model(TO_BOOL), model("(float[4] x) => (bool[4] y) { y = Cast<to=9>(x) }")
    proto.graph.node[0].name = "<script>alert(1)</script>"
    for name, each in [("a", proto), ("b", fused)]:
        onnx.save(each, tmp_path / f"{name}.onnx")
    overflow, (a, b) = case("kernel-fp16-layernorm-overflow"), (str(tmp_path / f"{name}.onnx") for name in "ab")
    commands = {
        "check": [a, "--passes", "cast@1.25"],
        "diff": [a, b],
        "compare": [str(overflow.model), "--inputs", str(overflow.folder / "inputs.npz"), "--no-ort"],
    }
    for command, arguments in commands.items():
        path = tmp_path / f"{command}.html"
        assert main([command, *arguments, "--html", str(path)]) == 1
        page = Page(path)
        assert {"svg", "table"} <= page.tags and "script" not in page.tags and not {"src", "href"} & page.attributes
        assert ("square" if command == "compare" else "<script>alert(1)</script>") in page.text
        assert main([command, *arguments, "--html", str(path)]) == 2
