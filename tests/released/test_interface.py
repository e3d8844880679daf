"""The functions, members, flags and words that the released manual names."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from inspect import Parameter, signature
from operator import attrgetter

import numpy as np
import onnx
import pytest

import inspector
from inspector.cli import main

# fmt: off
SIGNATURES = {
    "load": lambda model, providers=None, *, overrides=None, kernels=None, ort=False: ...,
    "trace": lambda graph, passes=None, *, providers=None: ...,
    "diff": lambda before, after, *, providers=None: ...,
    "run": lambda graph, inputs=None, on="cpu", *, dims=None, kernels=None: ...,
    "compare": lambda graph, inputs=None, *, dims=None, rtol=None, output_rtol=None, kernels=None, ort=False: ...,
    "show": lambda model, inputs=None, passes=None, providers=None, *,
        dims=None, rtol=None, output_rtol=None, ort=False: ...,
    "cast_chain": lambda source, middle, target: ...,
    "cast_matrix": lambda: ...,
    "rule": lambda *ops, name=None: ...,
    "kernel": lambda op, since=1, *, domain="", wgsl=None, nodes=None: ...,
    "Refusal": lambda why, nodes=(), gate="guard": ...,
    "Graph.to_onnx": lambda self: ...,
    "Graph.save": lambda self, path, *, overwrite=False: ...,
    "Trace.check": lambda self, inputs=None, *, dims=None, rtol=None, output_rtol=None, ort=False: ...,
    "Step.check": lambda self, inputs=None, *, dims=None, rtol=None, output_rtol=None, ort=False: ...,
    "Verdict.repro": lambda self, folder: ...,
    "Comparison.repro": lambda self, folder, node=None: ...,
}
# fmt: on
CLASSES = ["Comparison", "Graph", "InspectorError", "Refusal", "Rewrite", "Step", "Trace", "Verdict"]

PLACEMENT, INPUTS = "--providers --override --ort-placement", "--inputs --dim"
VERDICTS = "--rtol --output-rtol --ort --no-ort --html --repro"
FLAGS = {
    "lab": f"--passes {PLACEMENT} {INPUTS} --port --no-browser",
    "steps": f"--passes {PLACEMENT} --json",
    "check": f"--passes {PLACEMENT} {INPUTS} {VERDICTS} --json",
    "diff": f"--providers {INPUTS} {VERDICTS} --json",
    "compare": f"{PLACEMENT} {INPUTS} {VERDICTS} --json",
    "place": f"{PLACEMENT} {INPUTS} --node --json",
    "scan": "--providers --release --passes --json",
    "doctor": "--install-software-gpu --json",
}

X = [0.5, -2, 0, 3]
DOUBLING = """
@group(0) @binding(0) var<uniform> count: u32;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < count { y[id.x] = 2 * x[id.x]; }
}
"""

pytestmark = pytest.mark.usefixtures("models")


def assert_takes_the_same_calls(function, released):
    """A new parameter needs a default, and comes after those that could be given by position."""

    def described(parameters):
        return [(each.name, each.kind, each.default) for each in parameters]

    then, now = signature(released).parameters, signature(function).parameters
    positional = [each for each in then.values() if each.kind is not Parameter.KEYWORD_ONLY]
    assert described(now.values())[: len(positional)] == described(positional)
    assert described(each for each in now.values() if each.name in then) == described(then.values())
    assert [name for name, each in now.items() if name not in then and each.default is Parameter.empty] == []


def assert_is_word(value, word):
    """An enum will do, if no user of the string can tell."""
    assert isinstance(value, str) and value == word and value in {word}
    assert (str(value), f"{value}", json.dumps(value)) == (word, word, f'"{word}"')


def assert_are_sentences(*values):
    assert all(isinstance(value, str) and value for value in values), values


def listed(arrays):
    return {name: array.tolist() for name, array in arrays.items()}


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_function_takes_the_calls_that_it_took(name):
    assert_takes_the_same_calls(attrgetter(name)(inspector), SIGNATURES[name])


def test_every_name_is_still_exported():
    assert {*CLASSES, *(name.split(".")[0] for name in SIGNATURES)} <= set(inspector.__all__)
    assert [name for name in CLASSES if not isinstance(getattr(inspector, name), type)] == []


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_has_its_flags(command, capsys):
    with pytest.raises(SystemExit) as ended:
        main([command, "--help"])
    usage = capsys.readouterr().out.split("\n\n")[0]
    assert (ended.value.code, set(FLAGS[command].split()) - set(re.findall(r"--[\w-]+", usage))) == (0, set())


def test_bad_input_is_an_inspector_error_and_exit_status_2():
    with pytest.raises(inspector.InspectorError):
        inspector.load("damaged.onnxtxt")
    assert main(["check", "damaged.onnxtxt"]) == 2


def test_a_graph(models):
    graph = inspector.load("gate.onnxtxt", ["webgpu", "cpu"], overrides={"Where": "none"})
    assert isinstance(graph, inspector.Graph) and "gate" not in graph.placement
    assert_is_word(graph.placement["flip"], "webgpu")
    assert_is_word(graph.placement["wide"], "cpu")
    assert_are_sentences(graph.reasons["flip"], graph.reasons["gate"])
    copied_to = {copy.tensor: copy.to for copy in graph.copies}
    assert_is_word(copied_to["d"], "host")
    assert_is_word(copied_to["f"], "device")
    graph.save("saved.onnx")
    graph.save("saved.onnx", overwrite=True)
    assert onnx.load("saved.onnx") == graph.to_onnx()


def test_each_form_of_a_model_is_taken(models):
    path = models / "gate.onnxtxt"
    graph = inspector.load(path)
    for model in (
        path,
        str(path),
        path.read_text("utf-8"),
        graph,
        graph.to_onnx(),
        graph.to_onnx().SerializeToString(),
    ):
        assert inspector.load(model).placement == graph.placement


@pytest.mark.parametrize("on", ["cpu", "webgpu", "placed"])
def test_the_outputs_of_a_run(gpu, on):
    outputs = inspector.run(graph="gate.onnxtxt", inputs="gate.json", on=on)
    assert isinstance(outputs, dict) and outputs.notes == ()
    assert listed(outputs) == {"y": [0.25, -4, 0, -9], "z": [0, -1, -2, -3]}


def test_a_trace_and_its_steps():
    trace = inspector.trace(graph="gate.onnxtxt", passes=["cse", "cast", "cast@1.25"])
    assert isinstance(trace, inspector.Trace) and isinstance(trace, Sequence)
    assert [(step.index, step.pass_name, step.removed, step.added) for step in trace] == [
        (0, "cse", ["flip_again"], []),
        (1, "cast@1.25", ["narrow"], []),
    ]
    (step,), (refusal,) = trace[1:], trace.refusals
    assert isinstance(step, inspector.Step) and step in trace and trace.index(step) == 1
    assert all(isinstance(graph, inspector.Graph) for graph in (step.before, step.after, trace.result))
    assert step.before.placement.keys() - step.after.placement.keys() == {"narrow"}
    assert trace.result.to_onnx() == step.after.to_onnx()
    assert (refusal.pass_name, refusal.nodes, refusal.gate) == ("cast", ("narrow", "test"), "bool gate")
    assert_are_sentences(step.why, step.provenance, refusal.why)


def test_a_report_and_its_verdicts(gpu):
    trace = inspector.trace("gate.onnxtxt", ["cse", "cast@1.25"])
    report = trace.check("gate.json", ort=True)
    sound, guilty = report
    assert isinstance(report, Sequence) and isinstance(guilty, inspector.Verdict)
    assert (report.findings, report[1:], guilty.step) == ([guilty], [guilty], trace[1])
    assert (sound.proved, sound.is_finding, sound.witness) == (True, False, None)
    assert (guilty.proved, guilty.is_finding, type(guilty.witness["a"])) == (False, True, np.ndarray)
    assert_are_sentences(sound.why, guilty.why)
    assert json.dumps(sound.ort) == '{"ort-cpu": "agrees", "ort-webgpu": "agrees"}'
    assert_is_word(guilty.webgpu, "agrees")
    assert_is_word(guilty.ort["ort-cpu"], "agrees")
    for column in ("cpu", "webgpu", "ort-cpu"):
        assert listed(guilty.cells["before", column]) == {"d": [False, True, False, True]}
        assert listed(guilty.cells["after", column]) == {"d": [True, True, False, True]}


@pytest.mark.parametrize(
    ("model", "passes", "providers", "inputs", "status"),
    [
        ("gate", "cse", None, "gate.json", "same"),
        ("halves", None, "cpu", "halves.json", "rounding"),
        ("gate", "cast@1.25", None, "gate.json", "changed"),
        ("to_half", "cast@1.24", None, None, "broken"),
        ("unknown", "cast@1.25", None, None, "not-run"),
    ],
)
def test_a_verdicts_status_is_its_word(model, passes, providers, inputs, status):
    assert_is_word(inspector.trace(f"{model}.onnxtxt", passes, providers=providers)[-1].check(inputs).status, status)


@pytest.mark.slow
def test_a_repro(models):
    repro = inspector.trace("gate.onnxtxt", "cast@1.25")[0].check("gate.json").repro(folder=models / "repro")
    assert (repro.folder, repro.shown_by_ort) == (models / "repro", False)
    assert_are_sentences(repro.why)


def test_a_comparison_and_its_nodes(gpu):
    doubled = inspector.kernel("Neg", nodes="flip")(lambda x: -2 * x)
    result = inspector.compare(graph="gate.onnxtxt", inputs="gate.json", kernels=[doubled], ort=True)
    assert isinstance(result, inspector.Comparison) and isinstance(result.nodes, Mapping)
    assert (result.faults, result.ort_faults) == (["flip"], ["flip"])
    assert (result.amplifiers, result.first_non_finite) == ([], None)
    faulty, sound = result.nodes["flip"], result.nodes["flip_again"]
    assert faulty.own == faulty.accumulated == result.nodes["narrow"].incoming == 0.25
    assert (sound.own, sound.from_float32, sound.cpu_kernel, sound.webgpu_kernel) == (0, None, "numpy", "WGSL")
    assert_is_word(faulty.status, "fault")
    assert_is_word(sound.status, "same")
    assert_is_word(faulty.ort["ort-cpu"].status, "differs")
    assert_is_word(sound.ort["ort-webgpu"].status, "agrees")
    assert_are_sentences(result.findings[0], faulty.ort["ort-cpu"].why, faulty.cpu_kernel)
    assert [listed(faulty.values[key]) for key in ("inputs", "cpu", "webgpu")] == [
        {"x": X},
        {"a": [-1, 4, 0, -6]},
        {"a": [-0.5, 2, 0, -3]},
    ]


@pytest.mark.parametrize(
    ("model", "node", "status"),
    [
        ("branch", "choose", "container"),
        ("branch", "fold", "bookkeeping"),
        ("sensitive", "grow", "rounding"),
        ("unknown", "mystery", "not-run"),
    ],
)
def test_a_nodes_status_is_its_word(gpu, model, node, status):
    assert_is_word(inspector.compare(f"{model}.onnxtxt").nodes[node].status, status)


def test_a_cast_chain():
    sound, unsound = inspector.cast_chain("int32", "int64", "bool"), inspector.cast_chain("float", "int32", "bool")
    assert (sound.proved, sound.witness, unsound.proved) == (True, None, False)
    assert 0 < abs(unsound.witness) < 1
    assert_are_sentences(sound.why, unsound.why)


def test_what_a_rule_sees():
    seen = []
    inspector.trace("clipped.onnxtxt", [inspector.rule("Clip")(lambda graph, node: seen.append((graph, node)))])
    ((graph, clip),) = seen
    relu = graph.producer(tensor="a")
    assert (clip.name, clip.op, clip.domain, dict(clip.attrs)) == ("clip", "Clip", "", {})
    assert (clip.inputs, clip.outputs) == (("a", "low", "high"), ("y",))
    assert_is_word(clip.provider, "webgpu")
    assert (graph.nodes, graph.readers(tensor="a")) == ([relu, clip], [clip])
    assert (graph.dtype(tensor="x"), graph.shape(tensor="x")) == (onnx.TensorProto.FLOAT, ("N",))
    assert (graph.constant(tensor="high").tolist(), graph.constant("x")) == (6, None)
    assert (graph.is_output(tensor="y"), graph.is_output("a")) == (True, False)
    assert (graph.can_run(node=relu), graph.can_run(replace(relu, op="Softsign"))) == (True, False)
    assert graph.unused_name(wanted="new") == "new" and graph.unused_name("a") != "a"


def test_a_rewrite_takes_the_arguments_that_it_took():
    names = ["replace", "why", "add", "redirect", "drop_initializers", "types", "kind", "prune"]
    first = list(signature(inspector.Rewrite).parameters.values())[: len(names)]
    assert [(each.name, each.kind) for each in first] == [(name, Parameter.POSITIONAL_OR_KEYWORD) for name in names]
    plain = inspector.Rewrite({}, "Why.")
    assert [getattr(plain, name) for name in names] == [{}, "Why.", (), {}, (), {}, "rewrites", True]


@pytest.mark.parametrize(("prune", "removed"), [(True, {"clip", "positive"}), (False, {"clip"})])
def test_what_a_rule_may_answer(prune, removed):
    @inspector.rule("Clip", "Abs", name="mine")
    def swap(graph, node):
        if node.op == "Abs":
            return inspector.Refusal("it is done", nodes=(node.name,), gate="done")
        new = replace(node, name="size", op="Abs", inputs=("x",))
        return inspector.Rewrite({node: None}, why="Why not.", add=[new], kind="swaps", prune=prune)

    trace = inspector.trace("clipped.onnxtxt", [swap])
    (step,), (refusal,) = trace, trace.refusals
    assert (step.pass_name, step.why, step.added) == ("mine", "Why not.", ["size"])
    assert set(step.removed) - {"low", "high"} == removed
    assert (refusal.pass_name, refusal.nodes, refusal.gate, refusal.why) == ("mine", ("size",), "done", "it is done")


def test_the_error_of_a_pass_has_the_steps_so_far():
    with pytest.raises(inspector.InspectorError) as raised:
        inspector.trace("gate.onnxtxt", ["cse", inspector.rule()(lambda graph, node: 1 / 0)])
    assert [step.pass_name for step in raised.value.trace] == ["cse"]


def test_what_a_shaders_function_gets(gpu):
    @inspector.kernel("Neg", since=6, domain="", wgsl=DOUBLING, nodes=["Neg_7"])
    def doubling(x, *, dispatch):
        assert (x.shape, x.dtype, x.size, x.ndim) == ((4,), np.float32, 4, 1)
        return dispatch(x, shape=x.shape, dtype=x.dtype, params=[3], invocations=4)

    assert inspector.run("gate.onnxtxt", "gate.json", "webgpu", kernels=[doubling])["z"].tolist() == [0, 2, 4, 0]


@pytest.mark.slow
def test_the_widgets(gpu):
    trace = inspector.trace("gate.onnxtxt", ["cse", "cast@1.25"])
    comparison = inspector.compare("gate.onnxtxt", "gate.json")
    for subject in ("gate.onnxtxt", trace, comparison, {"steps": trace, "nodes": comparison}):
        inspector.show(subject).close()
    widget = inspector.show(trace, "gate.json")
    assert (widget.position, widget.selection) == (0, None)
    widget.position, widget.selection = 2, "gate"
    assert (widget.position, widget.selection) == (2, "gate")
    widget.close()
    inspector.cast_matrix().close()
