"""All that the widget says belongs to the step that it shows."""

import threading
from collections import Counter
from dataclasses import replace

import numpy as np
import onnx
import pytest

import inspector
from inspector.regressions import GALLERY
from inspector.widgets import showing
from inspector.widgets.counts import Counts
from inspector.widgets.presenter import Presenter
from inspector.widgets.session import Session
from tests.support.models import NESTED_INPUTS, model, nested
from tests.support.widgets import after_message, at, boxes, drawn, settled, shown

pytestmark = pytest.mark.usefixtures("gpu")

X = {"x": [[1.5, -2.0, 3.0], [4.0, 5.0, 6.0]]}


def cells(state, column="cpu"):
    table = state["_verdict"]["tables"][0]["cells"]
    return [
        (each["type"], [v["text"] for v in each["values"]])
        for each in (table[f"{row} {column}"] for row in ("before", "after"))
    ]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("y = ReduceMax<keepdims=0>(x)", ("float[]", ["6.0"])),
        ("y = Concat<axis=0>(x, x)", ("float[4,3]", ["1.5", "-2.0", "3.0", "4.0", "5.0"])),
        ("y = Transpose(x)", ("float[3,2]", ["1.5", "4.0", "-2.0", "5.0", "3.0"])),
        ("y = Cast<to=6>(x)", ("int32[2,3]", ["1", "-2", "3", "4", "5"])),
        ("e = Constant<value_ints=[0]>() y = Slice(x, e, e)", ("float[0,3]", [])),
        ("y = SequenceConstruct(x, x)", ("a sequence of 2", [])),
    ],
)
def test_a_step_that_changes_a_shape_or_type_shows_both_with_their_values(after, expected):
    models = (model(f"(float[2,3] x) => (y) {{ {body} }}") for body in ("y = Neg(x)", after))
    with shown(inspector.diff(*models), X) as widget:
        state = after_message(widget, do="next finding")
        assert cells(state) == [("float[2,3]", ["-1.5", "2.0", "-3.0", "-4.0", "-5.0"]), expected]
        for pair in state["_step_values"]["pairs"]:
            assert after_message(widget, do="explore", of="_step_values", pair=pair)["_step_values"]["pair"] == pair


def test_the_split_of_the_gallery():
    widget = GALLERY["split"].show()
    settled(widget)
    state = after_message(widget, do="next finding")
    assert cells(state) == cells(state, "webgpu") == [("float[3]", ["0.0", "1.0", "2.0"]), ("float[2]", ["0.0", "1.0"])]
    widget.close()


@inspector.rule("Abs")
def to_neg(graph, node):
    return inspector.Rewrite({node: replace(node, op="Neg")}, "Abs is Neg.")


def test_each_side_of_a_step_wears_its_own_errors():
    @inspector.kernel("Neg")
    def off_by_half(x):
        return -1.5 * x

    graph = inspector.load(model("(float[2,3] x) => (y) { [n] y = Abs(x) b = Neg(x) }"), kernels=off_by_half)
    with shown(graph, X, [to_neg]) as widget:
        assert drawn(after_message(widget, do="colour", by="own error"))["n"][1][2] == "WebGPU · no error"
        widget.selection = "n"
        state = at(widget, 1)
        assert drawn(state, 0)["n"][1][2] == "WebGPU · no error"
        assert drawn(state, 1)["n"][1][2].startswith("WebGPU · error 0.")
        assert state["_node"]["errors"][0].startswith("numpy against WebGPU: fault")
        assert (state["_plot"]["position"], state["_table"]["rows"][0]["fault"]) == (1, True)
        assert not any(row["fault"] for row in at(widget, 0)["_table"]["rows"])


@pytest.mark.parametrize("name", ["nested", "cross-provider", "half-product-to-bool", "round-trip-into-if", "diff"])
def test_the_counts_are_those_of_each_step_by_whatever_way_it_is_reached(name):
    source = GALLERY[name].model if name in GALLERY else nested()
    trace = inspector.trace(source, "cse,insert-cast,cast@1.24", providers="cpu" if "half" in name else None)
    trace = inspector.diff(source, trace.result) if name == "diff" else trace
    graphs, counts = [trace[0].before, *(step.after for step in trace)], Counts()
    forth = list(range(len(graphs)))
    for position in [*forth, *forth[::-1], *np.random.default_rng(0).choice(forth, 5).tolist()]:
        found, placed = counts.at(trace.record, position), Counter(graphs[position].placement.values())
        assert [each["label"] for each in found["providers"]][:2] == [
            f"WebGPU {placed['webgpu']}",
            f"CPU {placed['cpu']}",
        ]
        assert int(found["facts"][1].split()[0]) == len(graphs[position].copies)


def test_the_pictures_sent_ahead_are_those_that_a_move_brings_and_never_in_old_colours():
    with shown(nested(), NESTED_INPUTS, "cse") as widget:
        for colouring in ("provider", "element type"):
            after_message(widget, do="colour", by=colouring)
            ahead = at(widget, 2)["_ahead"]
            assert ahead == {"1": at(widget, 1)["_picture"], "3": at(widget, 3)["_picture"]}
        assert after_message(widget, do="colour", by="own error")["_ahead"] == {}


def test_the_heading_follows_the_step():
    with shown(GALLERY["cross-provider"].model, None, "cast@1.24") as widget:
        assert [at(widget, position)["_counts"]["facts"][1] for position in (0, 1, 0)] == [
            "1 copy",
            "0 copies",
            "1 copy",
        ]


def test_a_step_is_not_blamed_before_the_check_ends_for_what_the_next_one_undoes(monkeypatch):
    """Without the first rounding the output changes, and without both it is as before."""
    text = """(float[1] x) => (float[1] y) { [a] h = Cast<to=10>(x) [b] p = Cast<to=1>(h)
        [c] g = Cast<to=10>(x) [d] q = Cast<to=1>(g) y = Sub(p, q) }"""

    @inspector.rule("Cast")
    def unrounded(graph, node):
        inner = graph.producer(node.inputs[0])
        return inner and inspector.Rewrite({node: None}, "No rounding.", redirect={node.outputs[0]: inner.inputs[0]})

    trace, inputs, go_on = inspector.trace(model(text), [unrounded]), {"x": [1.0003]}, threading.Event()
    assert trace[0].check(inputs).is_finding and not trace.check(inputs).findings
    check_all = Session.check_all
    monkeypatch.setattr(Session, "check_all", lambda *given: (go_on.wait(60), check_all(*given)))
    widget = inspector.show(trace, inputs)
    widget.position = 1
    widget._presenter.jobs.wait("verdict")
    early = widget.get_state()["_verdict"]
    go_on.set()
    state = settled(widget)
    assert (early["title"], early["finding"]) == ("rounding so far", False)
    assert (state["_verdict"]["title"], state["_sweep"]["conclusion"]) == ("rounding", "No finding.")
    widget.close()


def test_a_finding_in_a_kernel_is_not_titled_same():
    @inspector.kernel("Neg")
    def off_by_half(x):
        return -1.5 * x

    graph = inspector.load(model("(float[2,3] x) => (y) { a = Neg(x) b = Neg(x) y = Add(a, b) }"), kernels=off_by_half)
    with shown(graph, X, "cse") as widget:
        state = at(widget, 1)
        assert (state["_sweep"]["badges"], state["_verdict"]["status"]) == ("x", "same")
        assert (state["_verdict"]["tone"], state["_verdict"]["title"]) == ("changed", "CPU kernel at fault")


def test_the_node_at_which_float16_is_too_narrow_shows_that_finding():
    text = "(float16[2] x) => (y) { [square] s = Mul(x, x) [root] y = Sqrt(s) }"
    with shown(inspector.compare(model(text), {"x": [300.0, 2.0]})) as widget:
        state = after_message(widget, do="next finding")
        assert state["_node"]["findings"][0].startswith("float16 is too narrow")
        assert drawn(state)["square"][1][-1] == "✕ finding"
        tables = state["_node_values"]["summary"]["tables"]
        assert [table["rows"][0]["cells"][0]["text"] for table in tables] == ["inf", "90000.0"]


def test_a_rule_that_names_its_operator_in_the_wrong_case_is_no_all_clear():
    with shown(nested(), NESTED_INPUTS, [inspector.rule("cast")(lambda graph, node: None)]) as widget:
        state = after_message(widget, do="next finding")
        assert "no operator `cast`; did you mean `Cast`?" in state["_header"]["failure"]
        assert state["_sweep"]["is_open"] and "No finding" not in state["_sweep"]["conclusion"] + state["_notice"]


def test_an_omitted_input_keeps_its_place():
    with shown(nested(), NESTED_INPUTS, []) as widget:
        widget.selection = "clip"
        state = settled(widget)
        rows = [(row["role"], row["name"], row["remark"]) for row in state["_node"]["tensors"]]
        assert rows[1:3] == [("in min", "", "omitted"), ("in max", "top", "constant")]
        assert drawn(state)["clip"][1][0] == "Clip (max 6)"


@pytest.mark.parametrize(
    "node",
    [
        "If(c)<then_branch = t () => (p, q) { p = Neg(x) q = Shape(x) }, "
        "else_branch = e () => (r, s) { r = Abs(x) s = Shape(x) }>",
        'Loop(n, "", x, k)<body = b (int64 i, bool g, u, v) => (bool h, p, q) '
        "{ h = Identity(g) p = Neg(u) q = Shape(u) }>",
        "custom.Both(x)",
    ],
)
def test_a_host_value_that_leaves_a_body_is_not_shown_as_webgpus(node):
    proto = model(
        f"(float[2,3] x) => (y, z) <bool c = {{1}}, int64 n = {{1}}, int64[2] k = {{0, 0}}> {{ [it] y, z = {node} }}"
    )
    function = '<domain: "custom", opset_import: ["": 21]> Both (v) => (p, q) { p = Neg(v) q = Shape(v) }'
    proto.functions.append(onnx.parser.parse_function(function))
    with shown(proto, X, []) as widget:
        widget.selection = "it"
        assert {side: list(values) for side, values in widget.tensors.items() if side != "inputs"} == {
            "cpu": ["y", "z"],
            "webgpu": ["y"],
        }
        settled(widget)
        state = after_message(widget, do="explore", of="_node_values", pair="output z")
        assert state["_node_values"]["summary"]["labels"] == ["numpy"]
        assert "WebGPU did not compute `z`, which stayed on the host." in state["_node"]["remarks"]


def test_a_node_that_the_step_shown_does_not_have_says_so():
    with shown(nested(), NESTED_INPUTS, "cast@1.25") as widget:
        widget.position, widget.selection = 1, "narrow"
        state = after_message(widget, do="go", place={"mode": "around", "node": "narrow"})
        assert "not in the model after step 1" in state["_node"]["origin"]
        assert state["_picture"]["caption"].endswith("not in the model after step 1: this is the model as loaded.")


def test_a_graph_that_cannot_be_drawn_leaves_no_old_picture():
    @inspector.rule("Abs")
    def circular(graph, node):
        return inspector.Rewrite({node: replace(node, op="Neg", inputs=("y",))}, "A cycle.")

    with shown(model("(float[2,3] x) => (y) { [n] a = Abs(x) [r] y = Relu(a) }"), X, [circular]) as widget:
        assert at(widget, 1)["_verdict"]["title"] == "broken"
        after_message(widget, do="colour", by="own error")
        state = after_message(widget, do="go", place={"mode": "overview"})
        assert boxes(state) == [] and "cycle" in state["_picture"]["caption"]
        assert state["_plot"]["conclusion"].startswith("Nothing was compared.")


def test_a_large_model_is_drawn_before_it_is_traced_and_python_need_not_wait(monkeypatch):
    monkeypatch.setattr(showing, "_FEWEST_NODES_TRACED_LATER", 1)
    expected = len(inspector.trace(nested()))
    with monkeypatch.context() as held:
        held.setattr(Presenter, "start", lambda *_, **__: None)
        widget = inspector.show(nested(), NESTED_INPUTS)
    assert widget._header["is_tracing"] and boxes(widget.get_state())[0]
    widget.position = 99
    assert (widget.position, widget.step.index, widget._header["is_tracing"]) == (expected, expected - 1, False)
    widget.close()
    with shown(nested(), NESTED_INPUTS) as widget:
        assert len(widget._sweep["badges"]) == widget._header["steps"] == expected


@pytest.mark.parametrize(
    ("op", "place"),
    [("Neg", "On WebGPU: a rewrite gave it the provider"), ("Softsign", "A step has left it on WebGPU, although")],
)
def test_a_node_that_a_step_changes_has_no_reason_of_its_old_operator(op, place):
    swap = inspector.rule("Abs")(lambda graph, node: inspector.Rewrite({node: replace(node, op=op)}, "Swapped"))
    with shown(model("(float[2,3] x) => (y) { [n] y = Abs(x) }"), X, [swap]) as widget:
        widget.selection = "n"
        state = at(widget, 1)
        assert state["_node"]["place"].startswith(place) and "after the step" in state["_node"]["origin"]
        assert "Abs" not in widget.step.after.reasons["n"]
        assert state["_sweep"]["findings"][0]["text"].startswith("Swapped. ")


def test_an_all_clear_says_that_it_leaves_functions_out():
    with shown(nested(), NESTED_INPUTS, "cse") as widget:
        assert widget._header["caveat"].startswith("cse did not look inside 2 calls")
    assert "did not look inside 2 calls" in repr(inspector.trace(nested(), "cse").check(NESTED_INPUTS))
    assert "did not look" not in repr(inspector.diff(nested(), nested()))


def test_the_values_shown_are_those_that_differ_most():
    models = (model(f"(float[8] x) => (y) {{ y = {op}(x) }}") for op in ("Relu", "Abs"))
    with shown(inspector.diff(*models), [-1.0, -2, -50, -3, -40, -60, -70, -80]) as widget:
        assert at(widget, 1)["_verdict"]["tables"][0]["indices"] == ["[2]", "[4]", "[5]", "[6]", "[7]"]
