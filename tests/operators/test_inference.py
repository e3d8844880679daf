"""Inference goes on behind ONNX Runtime's own operators, and their recorded schemas condemn nothing."""

import json
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import onnx
import pytest

import inspector
from inspector.operators import stretches
from inspector.operators.conformity import why_invalid
from inspector.operators.inference import read, why_shapes_clash
from inspector.operators.ort_schemas import ort_schema_at
from inspector.operators.schemas import attrs_with_defaults, formal_names
from tests.support.models import model

RECORDED = files("inspector.operators") / "ort_schemas.json"
GELU = "com.microsoft.FastGelu"


def types(proto, names):
    graph = read(proto)
    return [str(graph.type(name)) for name in names.split()]


def with_functions(proto, *texts):
    header = '<domain: "custom", opset_import: ["": 21, "com.microsoft": 1, "custom": 1]>'
    proto.functions.extend(onnx.parser.parse_function(f"{header} {text}") for text in texts)
    return proto


def test_the_cast_pass_finds_a_fault_behind_a_contrib_operator():
    proto = model(f"""(float[1] x) => (int8[1] y) <float k = {{0.09999}}> {{
        g = {GELU}(x) h = Mul(g, k) a = Cast<to=10>(h) y = Cast<to=3>(a) }}""")
    (finding,) = inspector.trace(proto, providers=["cpu"]).check({"x": [10]}).findings
    assert "1 becomes 0" in str(finding)


def test_constants_from_before_the_operator_still_shape_what_follows():
    proto = model(f"""(float[2,6] x) => (y) <int64[2] wide = {{3,4}}> {{
        tall = Constant<value_ints=[4,3]>() g = {GELU}(x) a = Reshape(g, wide) h = {GELU}(a) y = Reshape(h, tall) }}""")
    assert types(proto, "a y") == ["float[3,4]", "float[4,3]"]


def test_through_branches_loops_and_sequences():
    proto = model(f"""(float[2,3] x, bool c, int64 n) => (y) {{
        s = SequenceConstruct(x) g = {GELU}(x)
        i = If(c)<then_branch = t () => (p) {{ q = {GELU}(g) p = Cast<to=10>(q) }},
            else_branch = e () => (r) {{ r = Cast<to=10>(g) }}>
        last, all = Loop(n, "", i)<body = l (trip, go, old) => (on, new, each) {{
            on = Identity(go) new = {GELU}(old) each = {GELU}(x) }}>
        y = SequenceAt(s, n) }}""")
    assert types(proto, "q i new last y") == ["float[2,3]", "float16[2,3]", "float16", "float16", "float[2,3]"]
    assert read(proto).type("all").shape[1:] == (2, 3)


def test_through_nested_functions_with_their_defaults_and_constants():
    proto = with_functions(
        model("""(float[2,6] x) => (y) <int64[3] s = {2,3,2}> {
            a = custom.Outer(x, s) b = custom.Outer<kind=11>(x, s) y = custom.Plain(b) }"""),
        "Outer <kind: int = 10> (v, s) => (w) { w = custom.Inner<to: int = @kind>(v, s) }",
        f"""Inner <to, axis: int = 2> (v, s, bias) => (w) {{
            g = {GELU}(v, bias) r = Reshape(g, s) f = Flatten<axis: int = @axis>(r) w = Cast<to: int = @to>(f) }}""",
        "Plain (v) => (w) { w = Transpose(v) }",
    )
    assert types(proto, "a b y") == ["float16[6,2]", "double[6,2]", "double[2,6]"]


def test_calls_that_multiply_are_inferred_once():
    levels = (f"F{n} (v) => (w) {{ u = custom.F{n + 1}(v) w = custom.F{n + 1}(u) }}" for n in range(22))
    proto = with_functions(
        model("(float[2] x) => (y) { y = custom.F0(x) }"), *levels, f"F22 (v) => (w) {{ w = {GELU}(v) }}"
    )
    assert types(proto, "y") == ["float[2]"]


def test_two_unknown_sizes_get_two_names():
    graph = read(model(f"(float[5] x) => (a, b) {{ a = NonZero(x) g = {GELU}(x) b = NonZero(g) }}"))
    assert graph.type("a").shape[1] != graph.type("b").shape[1]


def test_a_declared_type_only_fills_what_inference_leaves_open():
    proto = model(f"""(float[?,3] x) => (y) <float[n,3] a, float16[9,9] b, float[7] c> {{
        a = {GELU}(x) b = {GELU}(a) c = com.microsoft.Rfft(b) y = Neg(c) }}""")
    assert types(proto, "a b y") == ["float[n,3]", "float[n,3]", "float[7]"]


def test_a_type_that_no_input_sets_stays_unknown():
    proto = model("(int16[2,2] x) => (y) { p = com.microsoft.MatMulInteger16(x, x) y = Abs(p) }")
    assert types(proto, "p y") == ["?", "?"]


def test_element_types_go_on_where_onnx_refuses_a_shape_that_runtimes_take():
    proto = model("(float[1,64] x, float[8] w, int64 n) => (y) { s = STFT(x, n, w) y = Abs(s) }")
    assert read(proto).dtype("y") == onnx.TensorProto.FLOAT


def test_onnx_is_shown_each_node_once(monkeypatch):
    shown, infer = [], stretches.inferred_by_onnx
    monkeypatch.setattr(stretches, "inferred_by_onnx", lambda m, inner: shown.append(m.ByteSize()) or infer(m, inner))
    layers = " ".join(f"g{n} = {GELU}(x{n}) x{n + 1} = Neg(g{n})" for n in range(200))
    assert types(model(f"(float[2] x0) => (x200) {{ {layers} }}"), "x200") == ["float[2]"]
    assert len(shown) == 200 and max(shown) < 1.2 * min(shown)


@pytest.mark.parametrize("op", ["com.microsoft.QuickGelu", "SimplifiedLayerNormalization"])
def test_a_node_of_another_release_is_valid_and_typed(op):
    graph = read(model(f"(double[2,3] x) => (y) {{ [n] y, a, b = {op}<novel=1>(x, x, x, x) }}"))
    node = graph.nodes["n"]
    assert not (node.flaw or why_invalid(graph, node) or why_shapes_clash(graph, node))
    assert str(graph.type("y")) == "double[2,3]"


def test_formal_names_and_defaults():
    graph = read(model("(float[2,3] x) => (y) { [n] y = com.microsoft.FusedMatMul<transB=1>(x, x) }"))
    assert formal_names(graph, graph.nodes["n"]) == (["A", "B"], ["Y"])
    assert attrs_with_defaults(graph, graph.nodes["n"]).items() >= {"alpha": 1, "transA": 0, "transB": 1}.items()


def test_twins_merge_by_their_defaults_unless_they_draw():
    def steps(first, second):
        proto = model(f"(float[2,2] x) => (y) {{ p = com.microsoft.{first} q = com.microsoft.{second} y = Add(p, q) }}")
        return len(inspector.trace(proto, "cse", providers=["cpu"]))

    assert steps("FusedMatMul(x, x)", "FusedMatMul<alpha=1.0>(x, x)") == 1
    assert steps("BiasDropout(x, x)", "BiasDropout(x, x)") == 0


def test_every_record_makes_a_schema_that_onnx_does_not_register():
    for record in json.loads(RECORDED.read_bytes()):
        schema = ort_schema_at(record["domain"], record["op"], record["since"])
        assert schema.attributes.keys() == record["attributes"].keys() and len(schema.inputs) == len(record["inputs"])
        assert not onnx.defs.has(record["op"], record["since"], record["domain"])


@pytest.mark.slow
def test_the_records_are_those_of_the_installed_runtime(tmp_path):
    script = Path(__file__).parents[2] / "scripts" / "record_schemas.py"
    subprocess.run([sys.executable, script, tmp_path / "schemas.json"], check=True)
    assert json.loads((tmp_path / "schemas.json").read_bytes()) == json.loads(RECORDED.read_bytes())
