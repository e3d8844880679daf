import random

import numpy as np
import onnx
import onnxoptimizer
import onnxslim
import pytest

import inspector
from inspector.cli import main
from tests.support import ort
from tests.support.large_models import layered
from tests.support.models import case, model
from tests.support.random_graphs import of_casts, with_duplicates
from tests.support.real_models import inputs_of


def graphs_of(graph):
    yield graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute if attribute.HasField("g")):
        yield from graphs_of(attribute.g)


def without_names(source):
    """Every inner tensor and every node gets a number, which another one may have had."""
    proto = onnx.ModelProto.FromString(source.SerializeToString())
    kept = {value.name for value in [*proto.graph.input, *proto.graph.output]} | {""}
    names, numbers = {}, (f"t{i}" for i in range(3, 10**6) if f"t{i}" not in kept)

    def new(name):
        return name if name in kept else names.get(name) or names.setdefault(name, next(numbers))

    for graph in graphs_of(proto.graph):
        graph.ClearField("value_info")
        for value in [*graph.input, *graph.output, *graph.initializer]:
            value.name = new(value.name)
        for node in graph.node:
            node.name, node.input[:], node.output[:] = "", map(new, node.input), map(new, node.output)
    return proto


def mutated(source, draw):
    """No optimiser's work: operators change, nodes come in, and inputs are swapped."""
    proto = onnx.ModelProto.FromString(source.SerializeToString())
    for graph in list(graphs_of(proto.graph)):
        for i, node in reversed(list(enumerate(graph.node))):
            if node.op_type in ("Neg", "Abs", "Add", "Sub") and draw.random() < 0.3:
                match draw.randrange(3):
                    case 0:
                        node.op_type = {"Neg": "Abs", "Abs": "Neg", "Add": "Sub", "Sub": "Mul"}[node.op_type]
                    case 1:
                        node.input[0] = "x"
                    case 2:
                        extra = onnx.helper.make_node("Relu", [node.input[0]], [f"{node.output[0]}_in"])
                        node.input[0] = extra.output[0]
                        graph.node.insert(i, extra)
    return proto


def assert_reaches(before, after):
    trace = inspector.diff(before, after)
    for step in trace:
        onnx.checker.check_model(step.after.to_onnx(), full_check=True)
    assert trace.result.to_onnx() == inspector.load(after if trace else before).to_onnx()
    assert trace or inspector.load(before).to_onnx().graph.node == inspector.load(after).to_onnx().graph.node
    return trace


@pytest.mark.sliced(every=10)
@pytest.mark.parametrize("seed", range(40))
def test_every_step_is_valid_and_replaying_reaches_after(seed):
    source, draw = with_duplicates(seed), random.Random(seed)
    merged = inspector.trace(source, ["cse"], providers="cpu").result.to_onnx()
    for sound in (merged, without_names(merged)):
        assert assert_reaches(source, sound).check().findings == []
    for other in (mutated(merged, draw), without_names(mutated(source, draw)), with_duplicates(seed + 1)):
        assert_reaches(source, other)
        assert_reaches(other, source)
    casts = of_casts(seed)
    assert_reaches(casts, inspector.trace(casts, providers="cpu").result.to_onnx())


@pytest.mark.sliced(every=4)
@pytest.mark.parametrize("seed", range(40))
def test_a_diff_that_changes_the_outputs_never_passes(seed):
    source = with_duplicates(seed)
    other = mutated(source, random.Random(seed))
    inputs = {"x": np.float32([[1, -2], [3, -4]]), "w": np.float32([[-5, 6], [7, -8]]), "c": np.array(seed % 2 == 0)}
    old, new = ort.run(source, inputs), ort.run(other, inputs)
    differs = not all(np.allclose(old[name], new[name], 1e-2, 1e-2, equal_nan=True) for name in old)
    for after in (other, without_names(other)):
        assert bool(inspector.diff(source, after).check(inputs).findings) >= differs


def test_changes_far_apart_are_steps_apart_even_without_names():
    source = layered(200)
    changed = onnx.ModelProto.FromString(source.SerializeToString())
    for i in (57, 157):
        changed.graph.node[i].op_type = "Mul"
    for after in (changed, without_names(changed)):
        assert max(len(step.removed) for step in assert_reaches(source, after)) <= 2


def test_a_tensor_that_keeps_its_name_but_not_its_value_ends_no_step():
    text = "(float[4] x) => (float[4] y) <float a = {%s}, float b = {%s}> { s = Mul(x, a) r = Relu(s) y = Mul(r, b) }"
    trace = assert_reaches(model(text % (2, 8)), model(text % (16, 1)))
    assert [verdict.status for verdict in trace.check({"x": [1.0, -2.0, 3.0, 4.0]})] == ["same"]


def test_another_spelling_of_a_shape_is_no_finding():
    text = "(float[2,6] x) => (float[2,2,3] y) <int64[3] s = {%s}> { y = Reshape(x, s) }"
    assert [verdict.status for verdict in inspector.diff(model(text % "2,2,3"), model(text % "0,-1,3")).check()] == [
        "same"
    ]


@pytest.mark.parametrize(
    ("after", "status", "said"),
    [
        (model("(float[2] x) => (float[2] y, float[2] z) { y = Neg(x) z = Abs(x) }", 17), "same", "opset"),
        (model("(float16[2] x) => (float16[2] y, float16[2] z) { y = Neg(x) z = Abs(x) }"), "changed", "float16"),
    ],
)
def test_another_opset_or_type_is_one_step(after, status, said):
    before = model("(float[2] x) => (float[2] y, float[2] z) { y = Neg(x) z = Abs(x) }")
    (verdict,) = assert_reaches(before, after).check({"x": [1.0, -2.0]})
    assert (verdict.status, said in repr(verdict)) == (status, True)


def test_onnxoptimizers_and_onnxslims_faults_are_found(tmp_path, capsys):
    for name, tool in [("ort-pass-pad-into-maxpool", onnxoptimizer.optimize), ("cse-signed-zero", onnxslim.slim)]:
        onnx.save(tool(inspector.load(case(name).model).to_onnx()), after := tmp_path / f"{name}.onnx")
        assert main(["diff", str(case(name).model), str(after), "--inputs", str(case(name).folder / "inputs.npz")]) == 1
    said = capsys.readouterr().out
    assert "Replaced `pool` and `pad`" in said and "`div_neg`" in said


def test_minilm_against_its_slim_form_has_small_steps_and_no_finding(real):
    trace = inspector.diff(real("minilm"), onnxslim.slim(onnx.load(real("minilm"))))
    assert len(trace) > 100 and max(len(step.removed) + len(step.added) for step in trace) <= 5
    assert {(verdict.status, verdict.is_finding) for verdict in trace.check(inputs_of("minilm"))} == {("same", False)}


def test_a_conversion_to_float16_is_one_step_that_ranks_the_nodes_of_the_original(real):
    (verdict,) = inspector.diff(real("minilm"), real("minilm_f16")).check(inputs_of("minilm"))
    assert (verdict.status, verdict.is_finding) == ("rounding", False)
    assert set() < set(verdict.culprits) <= {node.name for node in onnx.load(real("minilm")).graph.node}


def test_a_change_of_the_opset_names_where_the_values_part():
    """From opset 13 on, Softmax no longer takes in the later axes."""
    text = "(float[1,2,2] x) => (float[1,2,2] y) { a = Neg(x) [soft] b = Softmax<axis=1>(a) c = Exp(b) y = Neg(c) }"
    (verdict,) = inspector.diff(model(text, 11), model(text, 13)).check({"x": [[[1.0, 2.0], [3.0, 4.0]]]})
    assert (verdict.status, "first tensors to part are `b`" in verdict.why) == ("changed", True)
    assert verdict.culprits == ["soft"]


def with_default(name, value):
    return model(
        f"(float[1] x, float[1] {name}) => (float[1] y) <float[1] {name} = {{{value}}}> {{ y = Mul(x, {name}) }}"
    )


@pytest.mark.parametrize("name", ["w", "other"])
def test_a_changed_default_of_an_input_is_a_change(name):
    report = inspector.diff(with_default("w", 2), with_default(name, 3)).check({"x": [1.0]})
    assert [(verdict.status, verdict.proved) for verdict in report.findings] == [("changed", False)]


def test_a_node_that_only_looks_the_same_is_not_proved():
    softmax = "(float[1,2,2] x) => (float[1,2,2] y) { y = Softmax<axis=1>(x) }"
    calls = [model("(float[1,2,2] x) => (float[1,2,2] y) { y = custom.F(x) }") for _ in range(2)]
    for proto, op in zip(calls, ["Abs", "Relu"]):
        text = f'<domain: "custom", opset_import: ["": 21]> F (p) => (q) {{ q = {op}(p) }}'
        proto.functions.append(onnx.parser.parse_function(text))
    for before, after in [(model(softmax, 11), model(softmax, 13)), calls]:
        assert [(verdict.status, verdict.proved) for verdict in inspector.diff(before, after).check()] == [
            ("changed", False)
        ]


def test_a_scans_attribute_is_a_step_apart_from_its_body():
    text = """(float[2] h, float[3,2] x) => (float[2] y) { [scan] y = Scan(h, x)<num_scan_inputs=1, %s
        body = b (float[2] s, float[2] t) => (float[2] n) { %s n = Sub(d, t) }> }"""
    before, after = text % ("", "d = Add(s, s)"), text % ("scan_input_directions=[1],", "d = Sum(s, s)")
    sound, faulty = inspector.diff(model(before), model(after), providers="cpu").check()
    assert (sound.status, faulty.status) == ("same", "changed")
    assert faulty.step.why == "Replaced `scan` (Scan) by `scan` (Scan), with another `scan_input_directions`."
