"""Our replay against recordings of ONNX Runtime's sessions, and against the installed one."""

import json
import re

import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

import inspector
from inspector.graph.types import ElementType
from inspector.passes.cast import CastRules, fuses
from inspector.passes.releases import release_named
from tests.support import ort, random_graphs
from tests.support.models import TO_BOOL, case, model
from tests.support.recorded import RECORDED, code_of, in_fixed_order, spelt, table

INSTALLED = onnxruntime.__version__
CASES = json.loads((RECORDED / "cases.json").read_text())
# The others show constant sharing, level-1 Cast elimination, level 4, or the copying of DequantizeLinear.
COVERED = [name for name, each in CASES.items() if each["level"] in ("off", "cse") and name != "dq_two_users_off"]


def casts_of(release):
    return [f"insert-cast@{release}", f"cast@{release}"]


def replayed(proto, passes):
    return inspector.trace(proto, passes, providers=["cpu"])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cast_chains.csv", "cast_chains_feeding_node.csv"])
def test_every_recorded_chain(name):
    feeding, rows, wrong = "feeding" in name, table(name), []
    for row in rows:
        source, middle, target = row.pop("src"), row.pop("mid"), row.pop("dst")
        last = f"b = Cast<to={code_of(target)}>(a) y = Flatten(b)" if feeding else f"y = Cast<to={code_of(target)}>(a)"
        text = f"({source}[2,2] x) => ({target}[2,2] y) {{ a = Cast<to={code_of(middle)}>(x) {last} }}"
        graph = inspector.load(model(text, opset=17), ["cpu"])
        for release, recorded in row.items():
            left = inspector.trace(graph, casts_of(release)).result.record.order()
            ours = ">".join([source, *(str(node.attrs["to"]) for node in left if node.op == "Cast")])
            chain = map(ElementType.named, (source, middle, target))
            if ours != recorded or fuses(CastRules.of(release_named(release)), *chain) != (recorded.count(">") < 2):
                wrong.append((source, middle, target, release, ours, recorded))
    assert (len(rows), wrong) == (13**3, [])


def test_every_recorded_random_graph():
    records = [json.loads(line) for line in (RECORDED / "random_graphs.jsonl").read_text().splitlines()]
    for record in records:
        types = {output: element for *_, output, element in record["nodes"]}
        nodes = " ".join(
            f"[{name}] {output} = {op}{f'<to={code_of(element)}>' if op == 'Cast' else ''}({', '.join(inputs)})"
            for name, op, inputs, output, element in record["nodes"]
        )
        outputs = ", ".join(f"{types[name]}[2,2] {name}" for name in record["outputs"])
        proto = model(f"({record['input']['x']}[2,2] x) => ({outputs}) {{ {nodes} }}", opset=17)
        ours = [
            [node.name, node.op, list(node.inputs), node.outputs[0], str(node.attrs["to"]) if node.attrs else None]
            for node in replayed(proto, casts_of("1.32")).result.record.order()
        ]
        assert sorted(ours) == sorted(record["ort"]), (record["family"], record["seed"])
    assert len(records) == 600


def case_model(name):
    proto = model(CASES[name]["model"], opset=17)
    for node in proto.graph.node:
        if name.endswith("magic_name") and node.op_type == "Cast":
            node.name = f"InsertedPrecisionFreeCast_{node.output[0]}"
        for attribute in node.attribute if name.endswith("_raw") else ():
            attribute.t.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(attribute.t)))
    return proto


@pytest.mark.parametrize("name", COVERED)
def test_a_recorded_case_in_every_release(name):
    since = {release_named(release): result for release, result in CASES[name]["ort_from_release"].items()}
    for minor in range(15, 33):
        recorded = since[max(release for release in since if release <= (1, minor))]
        merging = [f"cse@1.{minor}"] if CASES[name]["level"] == "cse" else []
        trace = replayed(case_model(name), merging + casts_of(f"1.{minor}"))
        if "Type Error" in recorded or "RUN ERROR" in recorded:
            assert "broken" in [verdict.status for verdict in trace.check()]
        if name == "bf16_op":
            assert "Sqrt_1" not in trace.result.placement
        elif name == "cse_bernoulli":  # ORT goes on to inline the survivor
            assert spelt(trace.result.to_onnx().graph) == "b=Bernoulli(x) y=Sub(b,b)"
        elif not recorded.startswith("ERROR"):
            assert spelt(trace.result.to_onnx().graph) == in_fixed_order(recorded), minor


def saved_by_ort(proto, folder, **options):
    ort.session(proto, folder / "ort.onnx", **options)
    return spelt(onnx.load(folder / "ort.onnx").graph)


@pytest.mark.slow
def test_fresh_cast_graphs_against_the_installed_release(tmp_path):
    rewritten = 0
    for seed in range(400):
        proto = random_graphs.of_casts(seed)
        trace = replayed(proto, casts_of(INSTALLED))
        assert spelt(trace.result.to_onnx().graph) == saved_by_ort(proto, tmp_path), seed
        rewritten += len(trace) > 0
    assert rewritten > 200


OTHER_LEVEL_1 = ["ConstantSharing", "ConstantFolding", "TransposeOptimizer", "EliminateIdentity", "CastElimination"]


def test_fresh_graphs_with_duplicates_against_the_installed_release(tmp_path):
    for seed in range(150):
        proto = random_graphs.with_duplicates(seed)
        theirs = saved_by_ort(proto, tmp_path, level="ORT_ENABLE_BASIC", disabled=OTHER_LEVEL_1)
        assert spelt(replayed(proto, [f"cse@{INSTALLED}"]).result.to_onnx().graph) == theirs, seed


def test_chain_elimination_against_the_installed_release(tmp_path):
    disabled = [*OTHER_LEVEL_1, "CommonSubexpressionElimination"]
    options = {
        "level": "ORT_ENABLE_BASIC",
        "disabled": disabled,
        "config": ["optimization.enable_cast_chain_elimination"],
    }
    for seed in range(0, 300, 2):
        proto = random_graphs.of_casts(seed)
        ours = replayed(proto, ["cast-chain-elimination", *casts_of(INSTALLED)]).result
        assert spelt(ours.to_onnx().graph) == saved_by_ort(proto, tmp_path, **options), seed


def test_chain_elimination_brings_the_bool_fault_back_but_strands_no_cast():
    assert inspector.trace(model(TO_BOOL), ["cast-chain-elimination"]).check()[0].status == "changed"
    crossing = model("(int64[2] x) => (float16[2] y) { f = Cast<to=1>(x) y = Cast<to=10>(f) }")
    assert inspector.trace(crossing, ["cast-chain-elimination"]).check()[0].status == "same"


@pytest.mark.parametrize(("name", "said"), [("cse-split-outputs", "although they have"), ("cse-random-ops", "coin")])
def test_check_finds_the_two_live_faults_of_orts_cse(name, said):
    findings = inspector.trace(case(name).model, ["cse@1.32"]).check(case(name).inputs).findings
    assert {(finding.status, said in finding.step.why) for finding in findings} == {("changed", True)}


# Seen by running each case on ONNX Runtime 1.16.3.
@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("cast-f32-bf16-f32", True),
        ("cast-f32-f16-f32", True),
        ("cast-long-chain", True),
        ("cast-float-bool-float", False),
        ("cast-float-int-float", False),
    ],
)
def test_check_finds_the_cases_that_1_16_got_wrong(name, wrong):
    for inputs in (case(name).inputs, None):
        assert bool(replayed(case(name).model, ["cast@1.16"]).check(inputs).findings) == wrong


@pytest.mark.parametrize(
    ("name", "steps"),
    [("cast:no-bool-gate", 1), ("cast@1.24:bool-gate", 0), ("CAST@v1.25.1", 1), ("cast:no-cross-ep-gate", 0)],
)
def test_each_gate_has_its_own_switch(name, steps):
    assert len(inspector.trace(model(TO_BOOL), [name])) == steps


def test_the_narrowing_gate_can_be_switched_off():
    trip = case("cast-float-int-float")
    assert inspector.trace(trip.model, ["cast:no-narrowing-gate"]).check(trip.inputs).findings


def test_a_newer_release_gets_the_newest_rules_and_a_note():
    trace = inspector.trace(model(TO_BOOL), ["cast@1.40", "insert-cast@2.0", "cse@1.32.7"])
    assert (len(trace), repr(trace).count("newest release that we know is 1.32")) == (0, 2)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("cast@1.14", "from 1.15 on"),
        ("cast@1.9", "from 1.15 on"),
        ("cast@", "no release"),
        ("cast@new", "no release"),
        ("cse@exact", "Unknown pass"),
        ("cast:bool", "Unknown switch"),
        ("cse:bool-gate", "only `cast`"),
        ("cast-chain-elimination@1.22", "came with 1.23"),
    ],
)
def test_a_bad_release_or_switch_is_refused(name, cause):
    with pytest.raises(inspector.InspectorError, match=re.escape(cause)):
        inspector.trace(model(TO_BOOL), [name])
