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


def nested():
    """An If, a Loop and a function with an If, each with work for `cse`. Two nodes are named `twin`."""
    proto = model("""(float[2] x, bool c) => (float[2] y, bool[2] z) <int64 n = {3}, float top = {6}> {
        [twin] a = Neg(x) [twin] b = Neg(x) [clip] k = Clip(a, "", top)
        [call] f = custom.Fold(k, c) [again] g = custom.Fold(b, c) [sum] h = Add(f, g)
        [if] i = If(c)<then_branch = t () => (float[2] p) { [t1] t1 = Exp(h) [t2] t2 = Exp(h) [t3] p = Add(t1, t2) },
            else_branch = e () => (float[2] q) { [e1] e1 = Abs(h) [e2] e2 = Abs(h) [e3] q = Mul(e1, e2) }>
        [loop] y = Loop(n, "", i)<body = l (int64 trip, bool go, float[2] s) => (bool on, float[2] u) {
            [l0] on = Identity(go) [l1] l1 = Sin(s) [l2] l2 = Sin(s) [l3] u = Add(l1, l2) }>
        [narrow] whole = Cast<to=6>(x) [test] z = Cast<to=9>(whole) }""")
    proto.functions.append(
        onnx.parser.parse_function("""<domain: "custom", opset_import: ["": 21]> Fold (v, flag) => (w) {
            [size] m = Abs(v) [choose] w = If(flag)<then_branch = t () => (float[2] r) { [root] r = Sqrt(m) },
                else_branch = e () => (float[2] o) { [flip] o = Neg(m) }> }""")
    )
    return proto


NESTED_INPUTS = {"x": [0.5, -7.0], "c": True}
