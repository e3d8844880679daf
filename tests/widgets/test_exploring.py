"""Search, neighbourhoods, the table, the plot, the user's colours, and values back in Python."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import inspector
from inspector.kernels.registry import WGSL
from tests.support.models import NESTED_INPUTS, model, nested
from tests.support.widgets import after_message, at, boxes, drawn, settled, shown

pytestmark = pytest.mark.usefixtures("gpu")

CHAIN = """(float[n] x) => (float[n] y, int64[1] s) <int64[1] k = {300}> { ["a/first"] a = Relu(x)
    ["a/wrong"] b = Neg(a) ["b/wide"] w = Tile(b, k) ["b/last"] y = Abs(b) [shape] s = Shape(w) }"""
X = {"x": [1.0, 2.0]}


@inspector.kernel("Neg")
def off_by_half(x):
    return -1.5 * x


def hits(widget, query, most=50):
    return after_message(widget, do="search", query=query, most=most)["_hits"]


def table(widget, **query):
    widget.set_state({"_table_query": query})
    return settled(widget)["_table"]


def rows(widget, **query):
    return [row["node"] for row in table(widget, **query)["rows"]]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("twin", ["Neg_0", "Neg_1"]),
        ("size", ["call/Abs_0", "again/Abs_0"]),
        ("root", ["call/If_1/then_branch/Sqrt_0", "again/If_1/then_branch/Sqrt_0"]),
        ("again sqrt", ["again/If_1/then_branch/Sqrt_0"]),
    ],
)
def test_nodes_in_functions_and_namesakes_are_found(query, found):
    with shown(nested(), NESTED_INPUTS) as widget:
        assert [hit["node"] for hit in hits(widget, query)["hits"]] == found


def test_every_node_can_be_gone_to_from_inside_a_function_at_any_step():
    with shown(nested(), NESTED_INPUTS, "cse") as widget:
        names = rows(widget)
        assert len(names) == 28
        for position in (0, 99):
            at(widget, position)
            for name in names[:: 1 if position else 4]:
                after_message(widget, do="go", place={"mode": "inside", "node": "call"})
                widget.selection = name
                state = after_message(widget, do="go", place={"mode": "around", "calls": ["call"], "node": name})
                assert name in boxes(state)[0] and state["_node"]["name"] == name and state["_failures"] == {}


def test_python_selects_by_the_name_in_the_file_unless_it_is_ambiguous():
    with shown(nested(), NESTED_INPUTS, []) as widget, pytest.raises(inspector.InspectorError) as raised:
        widget.selection = "twin"
    assert "2 nodes are named 'twin'" in str(raised.value) and "`Neg_0` and `Neg_1`" in str(raised.value)


def fan(size):
    readers = " ".join(f"[r{i}] r{i} = Sin(a) [s{i}] s{i} = Cos(r{i})" for i in range(size))
    ends = ", ".join(f"s{i}" for i in range(size))
    return model(f"(float[2] x) => (y) {{ p = Neg(x) q = Neg(x) [hub] a = Add(p, q) {readers} y = Sum({ends}) }}")


@pytest.mark.parametrize(("position", "place"), [(0, {"mode": "around", "node": "hub"}), (1, {})])
def test_asking_for_more_readers_only_ever_adds_nodes(position, place):
    with shown(fan(120), X, [inspector.rule("Add")(to_sub)]) as widget:
        at(widget, position)
        seen = [boxes(state := after_message(widget, do="go", place=place))[-1]]
        for opened in ["r0", "hub", "r1", "hub", "hub", "hub", "hub"]:
            place = state["_picture"]["place"]
            state = after_message(widget, do="go", place=place | {"opened": [*place["opened"], opened]})
            seen.append(boxes(state)[-1])
        assert all(earlier <= later for earlier, later in pairwise(seen))
        assert len(seen[-1]) == 100 > len(seen[4]) > len(seen[2]) and "full at 100" in state["_picture"]["caption"]


def to_sub(graph, node):
    return inspector.Rewrite({node: replace(node, op="Sub")}, "Add is Sub.")


def test_lists_can_be_read_to_their_end():
    with shown(fan(120), X, []) as widget:
        assert (hits(widget, "sin")["total"], len(hits(widget, "sin", 200)["hits"])) == (120, 120)
        assert (len(rows(widget)), len(rows(widget, rows=400))) == (100, 244)
        widget.selection = "Sum_243"
        state = settled(widget)
        assert len(state["_node"]["tensors"]) == len(state["_node_values"]["pairs"]) == 121


def test_the_table_is_sorted_and_filtered():
    with shown(inspector.load(model(CHAIN), kernels=off_by_half, overrides={"Abs": "cpu"}), X, []) as widget:
        assert settled(widget)["_table_query"] is None and widget._picture["colouring"] == "provider"
        assert rows(widget) == ["a/first", "a/wrong", "b/wide", "b/last", "shape"]
        assert table(widget, sort="size", descending=True)["rows"][0]["cells"][:4] == [
            "b/wide",
            "Tile",
            "WebGPU",
            "2.4 kB",
        ]
        assert rows(widget, sort="operator") == ["b/last", "a/wrong", "a/first", "shape", "b/wide"]
        assert rows(widget, size="from 1.0 kB") == ["b/wide"]
        assert rows(widget, provider="CPU", words="b/") == ["b/last"]
        assert rows(widget, operator="Relu") == ["a/first"]
        assert rows(widget, sort="own error", descending=True)[0] == "a/wrong"
        assert rows(widget, error="with a finding") == rows(widget, error="own error above 0.01") == ["a/wrong"]
        assert rows(widget, error="accumulated error above 0") == ["a/wrong", "b/wide", "b/last"]


def test_colouring_by_error_leads_to_the_worst_node_and_plots_where_the_error_jumps():
    with shown(inspector.load(model(CHAIN), kernels=off_by_half), X, []) as widget:
        state = after_message(widget, do="colour", by="accumulated error")
        plot, errors = state["_plot"], inspector.compare(inspector.load(model(CHAIN), kernels=off_by_half), X).nodes
        assert state["_table"]["rows"][0]["node"] == "a/wrong" == plot["leads"][0][0] == plot["leads"][1][0]
        points = {point["node"]: point for point in plot["series"][1]["points"]}
        assert list(points) == list(errors) and points["a/first"]["y"] == 0
        heights = {label: height for height, label in plot["ticks"]}
        decades = math.log10(errors["a/wrong"].accumulated) + 1
        expected = heights["0.1"] + decades * (heights["1"] - heights["0.1"])
        assert points["a/wrong"]["y"] == pytest.approx(expected, abs=1e-3)


def test_a_large_plot_keeps_the_one_bad_node():
    body = " ".join(f"[n{i}] t{i + 1} = {'Neg' if i == 301 else 'Abs'}(t{i})" for i in range(500))
    graph = inspector.load(model(f"(float[2] t0) => (t500) {{ {body} }}"), kernels=off_by_half)
    with shown(inspector.compare(graph, {"t0": [1.0, 2.0]})) as widget:
        own = settled(widget)["_plot"]["series"][0]["points"]
        assert len(own) == 250 and [point["node"] for point in own if point["y"]] == ["n301"]


def test_the_users_numbers_colour_nodes_and_a_group_takes_its_worst_member():
    with shown(model(CHAIN), X, []) as widget:
        widget.colour_by({"a/first": 0, "a/wrong": np.float32(10), "b/wide": 5, "gone": 1}, label="ms")
        assert settled(widget)["_notice"] == "Left out 1 name that no node has: `gone`."
        state = after_message(widget, do="go", place={"mode": "overview", "expanded": []})
        fills = {entry["label"]: entry["style"]["background"] for entry in state["_picture"]["legend"]}
        assert list(fills)[:6] == ["no number", "up to 2", "up to 4", "up to 6", "up to 8", "above 8"]
        shown_as = {lines[0]: (fill, lines[-1]) for fill, lines in drawn(state).values()}
        assert shown_as["a"] == (fills["above 8"], "worst: 10 ms")
        assert shown_as["b"] == (fills["up to 6"], "worst: 5 ms")
        assert shown_as["Shape"][0] == fills["no number"]
        assert [row["node"] for row in state["_table"]["rows"]][:3] == ["a/wrong", "b/wide", "a/first"]
        assert after_message(widget, do="colour", by="provider")["_table"]["columns"][-1] == "accumulated error"
        assert after_message(widget, do="colour", by="ms")["_picture"]["colouring"] == "ms"


def test_an_if_a_loop_and_a_call_take_their_worst_member_and_namesakes_share_a_number():
    with shown(nested(), NESTED_INPUTS, []) as widget:
        widget.colour_by({"twin": 1, "t2": 2, "l1": math.nan, "root": 3, "call/Abs_0": 4})
        remarks = {
            name: lines[2].partition(" · ")[2] for name, (_, lines) in drawn(settled(widget)).items() if len(lines) > 2
        }
        assert [remarks[name] for name in ("Neg_0", "Neg_1", "if", "loop", "call", "again")] == [
            *("1 value", "1 value", "worst: 2 value", "worst: NaN value", "worst: 4 value", "worst: 3 value")
        ]


@pytest.mark.parametrize(
    ("numbers", "label", "cause"),
    [
        ({"shap": 1}, "ms", "no node `shap`. Did you mean 'shape'"),
        ({"shape": "1"}, "ms", "not one number"),
        ({"shape": np.ones(2)}, "ms", "not one number"),
        ([1, 2], "ms", "by the names of nodes"),
        ({}, "ms", "by the names of nodes"),
        ({"shape": 1}, "provider", "empty or taken"),
    ],
)
def test_numbers_that_cannot_colour_get_their_cause(numbers, label, cause):
    with shown(model(CHAIN), X, []) as widget, pytest.raises(inspector.InspectorError, match=cause):
        widget.colour_by(numbers, label)


def test_the_step_and_the_selected_nodes_tensors_come_back_into_python():
    with shown(nested(), NESTED_INPUTS, "cast@1.25") as widget:
        assert widget.step is None
        with pytest.raises(inspector.InspectorError, match="No node is selected"):
            _ = widget.tensors
        widget.selection = "test"
        assert widget.tensors["cpu"]["z"].tolist() == [False, True]
        widget.position = 1
        assert widget.step.removed == ["narrow"] and widget.step.check(NESTED_INPUTS).status == "changed"
        widget.tensors["inputs"]["x"][:] = 0
        found = {side: {n: v.tolist() for n, v in values.items()} for side, values in widget.tensors.items()}
        assert found == {"inputs": {"x": [0.5, -7.0]}, "cpu": {"z": [True, True]}, "webgpu": {"z": [True, True]}}
        widget.selection = "e1"
        with pytest.raises(inspector.InspectorError, match="is not taken"):
            _ = widget.tensors


def test_an_export_that_fails_says_so_and_spoils_no_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with shown({"one": model(CHAIN), "other": model(CHAIN)}, X, []) as widget:
        for message in [{"what": "repro"}, {"what": "onnx"}, {"what": "svg"}, {"do": "switch", "side": "other"}]:
            widget._handle_custom_msg({"do": "export"} | message, [])
        assert [line["state"] for line in settled(widget)["_exports"]] == ["failed", "written", "written"]
        assert sorted(path.suffix for path in tmp_path.iterdir()) == [".onnx", ".svg"]


def test_the_users_numbers_stay_with_the_side_that_they_were_given_for():
    with shown({"one": model(CHAIN), "other": model(CHAIN)}, X, []) as widget:
        widget.colour_by({"shape": 1}, "ms")
        state = after_message(widget, do="switch", side="other")
        assert (state["_picture"]["colouring"], "ms" in state["_colourings"] + state["_table"]["columns"]) == (
            "provider",
            False,
        )
        assert "ms" in after_message(widget, do="switch", side="one")["_colourings"]


def test_a_model_without_a_node_on_webgpu_has_no_accumulated_error_to_show():
    with shown(model(CHAIN), X, [], "cpu") as widget:
        widget.selection = "a/wrong"
        state = after_message(widget, do="colour", by="accumulated error")
        assert drawn(state)["a/wrong"][1][2] == "CPU · not compared"
        assert "accumulated" not in state["_node"]["errors"][0] and state["_plot"]["series"][1]["points"] == []


def test_a_node_for_which_numpy_stood_in_is_not_said_to_have_no_error_on_webgpu(lacking):
    lacking(WGSL, "Tile")
    with shown(model(CHAIN), X, []) as widget:
        assert inspector.compare(model(CHAIN), X).record.stand_ins == {"b/wide"}
        remarks = drawn(after_message(widget, do="colour", by="accumulated error"))
        assert [remarks[name][1][2] for name in ("b/last", "b/wide")] == ["WebGPU · no error", "WebGPU · not compared"]


def test_functions_on_the_cpu_alone_have_no_accumulated_error():
    compared = inspector.compare(inspector.load(nested(), "cpu"), NESTED_INPUTS)
    assert "Accumulated error: none to measure" in repr(compared)
