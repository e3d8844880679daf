"""A tool's stages are diffed one after another."""

import pytest

from inspector.backends.numpy import Numpy
from inspector.diffing.model_diff import read_result, steps_between
from inspector.evaluation import fitting
from inspector.operators.inference import read
from inspector.placement.partition import place
from tests.support.models import model


def stage(first, second, shape="n"):
    return model(f"(float[{shape}] x) => (float[{shape}] y) {{ a = {first} b = {second} y = Exp(b) }}")


@pytest.mark.parametrize(("last_shape", "searches"), [("n", 1), ("m, n", 2)])
def test_sizes_are_searched_for_again_only_if_the_inputs_change(monkeypatch, last_shape, searches):
    searched, search = [], fitting._search
    monkeypatch.setattr(fitting, "_search", lambda *given: searched.append(given) or search(*given))
    graph = place(read(stage("Sum(x, x)", "Sum(a, a)")), "cpu")
    for proto in [stage("Add(x, x)", "Sum(a, a)"), stage("Add(x, x)", "Add(a, a)", last_shape)]:
        *_, last = steps_between(graph, read_result(proto, graph), Numpy())
        assert last.kind == "Sum → Add"
        graph = last.after
    assert len(searched) == searches
