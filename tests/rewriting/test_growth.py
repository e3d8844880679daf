"""Ten times the size costs about ten times the work, however the model grows."""

import tracemalloc
from dataclasses import replace
from functools import partial

import pytest

import inspector
from inspector.graph import rewiring
from inspector.graph.core import Patch, by_index
from inspector.progress import supervisor
from tests.support import wide_models
from tests.support.models import model
from tests.support.work import lines_run

SMALL, MOST_GROWTH = 80, 13
GROWING = [
    (wide_models.duplicates, "cse"),
    (wide_models.duplicates, "cse@1.30"),
    (wide_models.constants, "cse"),
    (wide_models.round_trips, "cast"),
    (wide_models.round_trips, "cast@exact"),
    (wide_models.cast_chains, "cast-chain-elimination"),
    (wide_models.halves, None),
    (wide_models.inside_an_if, None),
    (wide_models.outputs, None),
]


def bytes_taken(job):
    """The sum of each step's peak, so that a copy counts even if it is made in C and dropped at once."""
    total = held = 0

    def add_peak():
        nonlocal total, held
        now, peak = tracemalloc.get_traced_memory()
        total, held = total + peak - held, now
        tracemalloc.reset_peak()

    token = supervisor.set(add_peak)
    tracemalloc.start()
    try:
        job()
        add_peak()
    finally:
        tracemalloc.stop()
        supervisor.reset(token)
    return total


@pytest.mark.parametrize(("make", "passes"), GROWING)
def test_the_work_and_the_memory_grow_as_the_model_does(make, passes):
    small, large = (inspector.load(make(size), "cpu") for size in (SMALL, 10 * SMALL))
    assert len(inspector.trace(small, passes)) >= SMALL - 1
    for cost in (lines_run, bytes_taken):
        less, more = (cost(partial(inspector.trace, graph, passes)) for graph in (small, large))
        assert more <= MOST_GROWTH * less, cost.__name__


def wiring(graph, tensors):
    nodes = {name: (node.inputs, node.outputs, node.provider) for name, node in graph.nodes.items()}
    readers = {name: [node.name for node in graph.readers(name)] for name in tensors}
    assert readers == {
        name: [n.name for n in sorted(graph.nodes.values(), key=by_index) if name in n.inputs] for name in tensors
    }
    return nodes, dict(graph.types.items())


def story(graph, passes):
    """The last step comes first, so that no version of a node can lean on the one before it."""
    steps = inspector.trace(graph, passes).record.steps
    return [(step.why, list(step.patch.nodes), wiring(step.after, graph.record.types)) for step in reversed(steps)]


@pytest.mark.parametrize(("make", "passes"), GROWING)
def test_a_node_that_is_kept_as_a_difference_gives_the_steps_of_one_that_is_copied(make, passes, monkeypatch):
    graph = inspector.load(make(6), "cpu")
    copied = story(graph, passes)
    monkeypatch.setattr(rewiring, "MOST_INPUTS_COPIED", 0)
    assert story(graph, passes) == copied != []


@pytest.mark.parametrize("copies", [1, 40])
def test_a_redirect_is_applied_once_and_retypes_the_reader(copies):
    graph = model(f"""(float[1] x, double[1] u, double[1] v) => (float[?] y) {{
        [n] a = Neg(x) b = Abs(x) [wide] c = Sum({"a, " * copies} b) y = Cast<to=1>(c) }}""")
    redirects = [{"a": "b", "b": "a"}, {"a": "u", "b": "v", "y": "x"}]

    @inspector.rule("Neg")
    def rewire(_, node):
        if redirects:
            return inspector.Rewrite({}, "Rewires.", redirect=redirects.pop(0), prune=False)
        return None

    swapped, widened = (step.after for step in inspector.trace(graph, rewire).record.steps)
    assert widened.nodes["wide"].inputs == ("v",) * copies + ("u",)
    assert swapped.nodes["wide"].inputs == ("b",) * copies + ("a",)
    assert [swapped.reader_count(name) for name in "abuv"] == [1, 1, 0, 0]
    assert [widened.reader_count(name) for name in "abuv"] == [0, 0, 1, 1]
    assert [str(each.dtype("c")) for each in (swapped, widened)] == ["float", "double"]


def test_a_copy_of_a_rewired_node_has_inputs_of_its_own():
    last = inspector.trace(wide_models.duplicates(40), "cse")[-1].record
    (wide,) = filter(None, last.patch.nodes.values())
    for copy in (wide.but(inputs=("x",)), replace(wide, inputs=("x",))):
        after = last.before.patched(Patch({wide.name: copy}))
        assert (copy.inputs, after.reader_count("t0"), after.is_read_by("x", copy)) == (("x",), 0, True)
    assert wide.but(provider=None).inputs == ("t0",) * 40
