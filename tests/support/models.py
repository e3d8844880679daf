"""Small models: from text, and from the cases."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

DATA = Path(__file__).parent.parent / "data"
NUMERIC = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float double".split()  # noqa: SIM905


def model(text, opset=21):
    """`text` starts at the graph's signature."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1, "custom": 1]>'
    return onnx.parser.parse_model(f"{header} g {text}")


TO_BOOL = "(float[4] x) => (bool[4] y) { [narrow] a = Cast<to=6>(x) [test] y = Cast<to=9>(a) }"


@dataclass
class Case:
    folder: Path

    @property
    def model(self):
        return self.folder / "model.onnxtxt"

    @property
    def inputs(self):
        return dict(np.load(self.folder / "inputs.npz"))

    @property
    def facts(self):
        return json.loads((self.folder / "case.json").read_text("utf-8"))

    def assert_expected(self, outputs):
        facts = self.facts
        for name in facts.get("must_not_be_all_zero", []):
            assert outputs[name].any()
        for name, expected in np.load(self.folder / "expected.npz").items() if facts["deterministic"] else ():
            np.testing.assert_allclose(outputs[name], expected, facts["rtol"], facts["atol"], strict=True, err_msg=name)

    def __str__(self):
        return self.folder.name


def cases(*patterns):
    found = [Case(folder) for pattern in patterns for folder in sorted((DATA / "cases").glob(pattern))]
    assert found
    return found


def case(name):
    return cases(name)[0]


def assert_same_bits(actual, expected):
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        assert (actual[name].dtype, actual[name].shape) == (value.dtype, value.shape), name
        assert actual[name].tobytes() == value.tobytes(), name
